"""One pass over a transcript's events, recording what each lane was told, said and did."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from inspect_ai.event import CompactionEvent, Event, ModelEvent, ToolEvent
from inspect_ai.model import ChatMessage
from inspect_ai.tool import ToolCallError
from inspect_scout import Transcript

from transect_site.names import MAIN
from transect_site.problems import Code, Problem
from transect_site.run import (
    Call,
    CallKind,
    Compaction,
    Intervention,
    Lane,
    LooseTool,
    Message,
    Placed,
    Run,
)
from transect_site.sources.base import EXTRAS, Extras
from transect_site.sources.convert.content import ContentReader
from transect_site.sources.convert.conversation import Conversation, head, tail
from transect_site.sources.convert.lanes import Layout, Subagent
from transect_site.sources.convert.ledger import Draft, Ledger
from transect_site.sources.convert.people import STOPPED, intervention_in
from transect_site.sources.convert.scopes import Scope, Tree, recorded
from transect_site.sources.convert.usage import cache_in_input, usage_of
from transect_site.sources.scores import read_score
from transect_site.text import count

_MEMORY_WARNING = "Context compaction approaching."
_TASK_ARGUMENTS = ("input", "task", "prompt", "instructions")

ToolFields = dict[str, Any]


@dataclass
class _LaneState:
    session: str
    conversation: Conversation | None = None
    agent: Scope | None = None
    """The agent that spoke last; in `main` several may follow one another."""
    sessions: dict[Scope, str] = field(default_factory=dict)
    awaiting: dict[str, list[ToolFields]] = field(default_factory=dict)
    """Tool calls whose results are still to come, by id."""
    system: list[str] = field(default_factory=list)
    task: list[str] = field(default_factory=list)
    briefed: bool = False
    """Whether `task` is known to be the agent's input, and not just its first message."""
    typed: str = ""
    """What a person entered at a prompt since the lane's last turn."""
    compaction_prompt: str | None = None
    memory_warning: str | None = None


def to_run(transcript: Transcript) -> Run:
    """Turn a transcript, with all its messages and events, into a `Run`."""
    return _Walk(transcript).run()


class _Walk:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.extras: Extras = transcript.metadata.get(EXTRAS) or _extras_of(transcript)
        self.read = ContentReader(self.extras.attachments)
        self.layout = Layout(Tree(transcript.events))
        self.ledger = Ledger()
        self.parents = {sub.lane: sub.parent for sub in self.layout.subagents}
        self.states = {lane: _LaneState(lane) for lane in (MAIN, *self.parents)}
        self.before_reply = _before_each_reply(transcript.messages)
        self.counted: set[str | None] = set()
        self.launches: dict[int, tuple[ToolFields, Draft]] = {}
        self.callers: dict[int, Draft] = {}
        self.index, self.lane = 0, MAIN
        self.event: Event | None = None
        self.stopped = False

    @property
    def state(self) -> _LaneState:
        return self.states[self.lane]

    def _add(self, record: type[Placed], /, **fields: Any) -> Draft:
        event = self.event
        placing = {
            "session": self.state.session,
            "time": recorded(event.timestamp) if event else None,
            "event_id": event.uuid if event else None,
        }
        return self.ledger.add(record, self.index, self.lane, **placing | fields)

    def run(self) -> Run:
        for index, (event, scope) in enumerate(self.layout.tree.events):
            self.index, self.event, self.lane = index, event, self.layout.lane_of(scope)
            if session := (event.metadata or {}).get("session"):
                self.state.session = self.read.text(str(session))
            if isinstance(event, ModelEvent):
                self._model(event, scope)
            elif isinstance(event, ToolEvent):
                self._tool(event)
            elif isinstance(event, CompactionEvent):
                self._compaction(event)
            elif acted := intervention_in(event, self.read):
                self._add(Intervention, channel=acted[0], content=acted[1])
                self.state.typed += acted[1] if acted[0] == "input_event" else ""
                self.stopped |= acted[0] == "stop"
        self.index, self.event, self.lane = len(self.layout.tree.events), None, MAIN
        self._ending()
        return self._assemble()

    # Model calls

    def _model(self, event: ModelEvent, scope: Scope) -> None:
        purpose = self.layout.purposes[self.index]
        if purpose == "agent":
            self._turn_input(event, self.layout.agent_of(scope))
        elif purpose == "compaction" and len(event.input) > 1:
            # A message that arrives just before a compaction is seen by the summariser alone.
            self._hear(event.input[:-1])
        if not event.pending:
            self._call(event, purpose)

    def _call(self, event: ModelEvent, purpose: CallKind) -> None:
        reply = event.output.message if event.output.choices else None
        failed = event.error is not None or (reply is None and purpose == "agent")
        body = self.read.body(reply.content if reply else "")
        usage = usage_of(event)
        asked = purpose != "agent" and event.input
        prompt = self.read.body(event.input[-1].content).text if asked else None
        calls = (reply.tool_calls if reply else None) or []
        tools: list[ToolFields] = [
            {"name": self.read.text(call.function), "arguments": self.read.json(call.arguments)}
            for call in calls
        ]
        for choice in event.output.choices[1:]:
            self._add(Message, role="alternative", text=self.read.body(choice.message.content).text)
        draft = self._add(
            Call,
            kind="failed" if failed else purpose,
            model=self.read.text(event.model),
            ended=event.completed,
            usage=usage,
            cache_in_input=cache_in_input(usage, event.model),
            prompt=prompt,
            reasoning=body.reasoning,
            text=body.text,
            images=body.images,
            tools=[*body.tools, *tools],
            error=self.read.optional(event.error or event.output.error),
        )
        # A bridge may hand the agent other ids than the model chose.
        ids = event.agent_tool_call_ids or [call.id for call in calls]
        awaiting: dict[str, list[ToolFields]] = defaultdict(list)
        for call_id, tool in zip(ids, tools, strict=False):
            awaiting[call_id].append(tool)
            self.callers[id(tool)] = draft
        self.state.awaiting |= awaiting
        if purpose == "compaction":
            self.state.compaction_prompt = prompt
        elif purpose == "agent" and reply:
            self.state.typed = ""
            self._conversation().said(reply)

    def _turn_input(self, event: ModelEvent, agent: Scope) -> None:
        state = self.state
        handed_over = state.agent not in (None, agent)
        if handed_over and agent in state.sessions:
            state.session = state.sessions[agent]
        elif handed_over and not any(message.role == "assistant" for message in event.input):
            state.session = f"{MAIN}:{len(self.ledger.turns[MAIN])}"
        state.agent, state.sessions[agent] = agent, state.session
        reply = event.output.message.id if event.output.choices else None
        # Where a call's input was not logged, or was trimmed, the final thread says what came
        # before its reply. That holds for the orchestrator alone, and not across sessions.
        one_thread = self.lane == MAIN and "session" not in (event.metadata or {})
        thread = self.before_reply.get(reply, []) if one_thread else []
        messages = event.input or thread
        self._hear(messages, prompting=handed_over)
        if sent := [message for message in thread if message.source == "operator"]:
            shown = {self.read.body(m.content).text for m in messages if m.role == "user"}
            for message in sent:
                if self.read.body(message.content).text not in shown:
                    self._tell(message, prompting=False, once=True)

    # Messages

    def _conversation(self) -> Conversation:
        if self.state.conversation is None:
            parent = self.parents.get(self.lane)
            self.state.conversation = Conversation(
                self.read, self.states[parent].conversation if parent else None
            )
        return self.state.conversation

    def _hear(self, messages: Sequence[ChatMessage], prompting: bool = False) -> None:
        """Record what is new in a model's input. When `prompting`, that is an agent's brief."""
        self._results(messages)
        conversation = self._conversation()
        opening = not conversation.started
        fresh = conversation.advance(messages)
        if opening:
            self._brief(fresh)
        # What changes ahead of the first reply is the prompt, which a solver has rewritten.
        prompt = {id(message) for message in head(messages)}
        for message in fresh:
            self._tell(message, prompting or opening or id(message) in prompt)

    def _brief(self, messages: list[ChatMessage]) -> None:
        said = [m for m in messages if m.role == "user" and m.source != "operator"]
        if any("task" in (m.metadata or {}) for m in said) and self.lane == MAIN:
            said = []  # The format marks the task itself, wherever it comes.
        task = [m for m in said if m.source == "input"] or said[:1]
        self.state.briefed = any(message.source == "input" for message in task)
        self.state.task = [self.read.body(m.content).text for m in task]
        self.state.system = [self.read.body(m.content).text for m in messages if m.role == "system"]

    def _tell(self, message: ChatMessage, prompting: bool, once: bool = False) -> None:
        if message.id and message.id in self.counted and (once or message.source == "operator"):
            return
        body, state, marks = self.read.body(message.content), self.state, message.metadata or {}
        fields: dict[str, Any] = {"images": body.images}
        if isinstance(marks.get("time"), datetime):
            fields["time"] = marks["time"]
        if marks.get("task") is True:
            state.task = [body.text]
        # An `input` message is a brief wherever an agent starts, and in a sub-agent's lane it
        # comes from the parent. What was typed at a prompt has been counted there.
        person = message.role == "user" and (
            message.source == "operator"
            or (message.source == "input" and self.lane == MAIN and not prompting)
        )
        if (
            person
            and marks.get("task") is not True
            and not (body.text and body.text in state.typed)
        ):
            self.counted.add(message.id)
            self._add(Intervention, channel=message.source, content=body.text, **fields)
        else:
            self._add(Message, role=message.role, text=body.text, **fields)
        if body.text.startswith(_MEMORY_WARNING):
            state.memory_warning = body.text

    def _ending(self) -> None:
        """Record what follows the last turn, or the whole thread of a run that has none."""
        thread = self.transcript.messages
        if not self._conversation().started:
            self._hear(thread)
        else:
            self._results(thread)
            closing = {id(message) for message in tail(thread)}
            for message in self._conversation().advance(thread):
                if id(message) in closing or message.source == "operator":
                    self._tell(message, prompting=False, once=True)
        if self.transcript.limit == "operator" and not self.stopped:
            self._add(Intervention, channel="stop", content=STOPPED)

    # Tools and compactions

    def _outcome(self, content: Any, error: ToolCallError | None) -> ToolFields:
        body = self.read.body(content)
        failure = error and (self.read.text(error.message) or error.type)
        return {"result": body.text, "images": body.images, "error": failure}

    def _results(self, messages: Sequence[ChatMessage]) -> None:
        """An agent behind a bridge runs its own tools, so only its messages have the results."""
        for message in tail(messages):
            if message.role == "tool" and (
                waiting := self.state.awaiting.get(message.tool_call_id or "")
            ):
                waiting.pop(0).update(self._outcome(message.content, message.error))

    def _tool(self, event: ToolEvent) -> None:
        if waiting := self.state.awaiting.get(event.id):
            tool = waiting.pop(0)
            caller = self.callers[id(tool)]
        else:
            tool = {"name": self.read.text(event.function)}
            tool["arguments"] = self.read.json(event.arguments)
            caller = self._add(LooseTool, tool=tool)
        tool.update(self._outcome(event.result, event.error))
        if event.pending or (event.metadata or {}).get("result_recorded") is False:
            tool["result"] = None
        if event.failed and not tool["error"]:
            tool["error"] = "The tool raised an exception."
        self.launches[id(event)] = tool, caller

    def _compaction(self, event: CompactionEvent) -> None:
        details, state = event.metadata or {}, self.state
        if details.get("error"):
            return  # Inspect also logs an attempt that failed and left the context as it was.
        self._add(
            Compaction,
            method=event.type,
            tokens_before=event.tokens_before,
            tokens_after=event.tokens_after,
            prompt=state.compaction_prompt,
            memory_warning=state.memory_warning,
            summary=self.read.optional(details.get("summary")),
        )
        state.compaction_prompt = state.memory_warning = None

    # The finished run

    def _lanes(self) -> tuple[Lane, ...]:
        root = self.layout.tree.root
        name = self.layout.main_name if self.layout.peers else "orchestrator"
        lanes = {MAIN: Lane(id=MAIN, name=self.read.text(name or MAIN), ended=root.ended)}
        for sub in self.layout.subagents:
            lanes[sub.lane] = self._subagent(sub, lanes.get(sub.parent or ""))
        return tuple(lanes.values())

    def _subagent(self, sub: Subagent, parent: Lane | None) -> Lane:
        scope, latest = sub.scope, self.ledger.latest_turn
        tool, caller = self.launches.get(id(sub.launch), ({}, None))
        tool["spawned"] = (*tool.get("spawned", ()), sub.lane)
        launched_at = caller.index if caller else scope.first
        parent_turn = latest(launched_at, sub.parent) if sub.parent else None
        task, task_source = self._task(sub, tool, caller)
        return Lane(
            id=sub.lane,
            name=self.read.text(scope.name),
            span_id=self.read.text(scope.id),
            parent=sub.parent,
            depth=parent.depth + 1 if parent else 0,
            task=task,
            task_source=task_source,
            parent_turn=parent_turn,
            spawn_turn=parent.spawn_turn if parent and parent.id != MAIN else parent_turn,
            end_turn=latest(scope.last, MAIN),
            spawn_model_turn=latest(launched_at, None),
            end_model_turn=latest(scope.last, None),
            started=scope.started,
            ended=scope.ended,
        )

    def _task(
        self, sub: Subagent, tool: ToolFields, caller: Draft | None
    ) -> tuple[str | None, Any]:
        state, arguments = self.states[sub.lane], tool.get("arguments", {})
        told = "\n\n".join(state.task)
        passed = (arguments.get(name) for name in _TASK_ARGUMENTS)
        argument = next((text for text in passed if text and isinstance(text, str)), None)
        # A tool may write the brief itself, from an argument that is only its topic.
        if argument and (argument == told or not state.briefed):
            return argument, "arguments"
        if sub.launch and sub.launch.agent and caller and caller.fields.get("text"):
            return caller.fields["text"], "handoff"
        told = told or self.read.text(sub.scope.metadata.get("task") or "")
        return (told, "message") if told else (None, None)

    def _assemble(self) -> Run:
        transcript, read, main = self.transcript, self.read, self.states[MAIN]
        lanes = self._lanes()
        calls = self.ledger.placed(Call)
        times = [
            time for event, _ in self.layout.tree.events if (time := recorded(event.timestamp))
        ]
        started, ended = min(times, default=None), self.layout.tree.root.ended
        elapsed = (ended - started).total_seconds() if started and ended else None
        setup = read.json(self.extras.setup)
        return Run(
            transcript_id=read.text(transcript.transcript_id),
            format=transcript.source_type or "transcript",
            task=read.optional(transcript.task_set),
            sample_id=read.text(transcript.task_id or transcript.transcript_id),
            epoch=transcript.task_repeat or 1,
            model=read.optional(transcript.model),
            agent=read.optional(transcript.agent),
            scores=self.extras.scores,
            error=read.optional(transcript.error),
            limit=transcript.limit,
            started=started,
            seconds=transcript.total_time or elapsed or None,
            system_prompt="\n\n".join(main.system) or None,
            task_prompt="\n\n".join(main.task) or None,
            setup=setup,
            peers=self.layout.peers,
            lanes=lanes,
            calls=calls,
            messages=self.ledger.placed(Message),
            loose_tools=self.ledger.placed(LooseTool),
            compactions=self.ledger.placed(Compaction),
            interventions=self.ledger.placed(Intervention),
            problems=(*self.extras.problems, *self._problems(calls)),
        )

    def _problems(self, calls: Sequence[Call]) -> list[Problem]:
        found = []
        place = f"sample {self.transcript.task_id}, epoch {self.transcript.task_repeat}"
        if self.read.missing:
            detail = (
                f"The log refers to {count(len(self.read.missing), 'attachment')} that it lacks."
            )
            found.append(Problem.of(Code.ATTACHMENT_MISSING, place, detail))
        if normalised := sum(call.cache_in_input for call in calls):
            detail = f"Cached tokens were logged inside the input of {count(normalised, 'call')}."
            found.append(Problem.of(Code.CACHE_NORMALISED, place, detail))
        events = (event for event, _ in self.layout.tree.events if isinstance(event, ModelEvent))
        if replayed := sum(event.cache == "read" for event in events):
            detail = f"Inspect's response cache answered {count(replayed, 'call')}."
            found.append(Problem.of(Code.CALLS_REPLAYED, place, detail))
        return found


def _before_each_reply(thread: Sequence[ChatMessage]) -> dict[str | None, list[ChatMessage]]:
    """The messages of the final thread that precede each reply, by the reply's id."""
    groups: dict[str | None, list[ChatMessage]] = {}
    group: list[ChatMessage] = []
    for message in thread:
        if message.role != "assistant":
            group.append(message)
        elif message.id:
            groups[message.id], group = group, []
    return groups


def _extras_of(transcript: Transcript) -> Extras:
    """Make do with Scout's own fields, for a transcript that none of our formats read."""
    agent = {"agent_args": transcript.agent_args, "model_options": transcript.model_options}
    score = read_score("score", transcript.score, transcript.score_explanation, transcript.success)
    return Extras(
        setup={"agent": {name: value for name, value in agent.items() if value}},
        scores=() if transcript.score is None else (score,),
    )
