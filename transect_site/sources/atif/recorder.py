"""Recording a run's steps on their agents' lanes."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from transect_site.run import LooseTool
from transect_site.sources.atif.schema import AtifStep, AtifToolCall, MessagePart, ObservationResult
from transect_site.sources.atif.trajectories import AtifAgent, TrialStage
from transect_site.sources.atif.usage import TokenConvention, context_of
from transect_site.sources.builder import LaneBuilder
from transect_site.sources.chat import (
    ChatContent,
    image_block,
    known_stop_reason,
    paragraphs,
    read_content,
    text_block,
)
from transect_site.sources.drafts import RecordDraft, ToolDraft
from transect_site.sources.inbox import Inbox, Sender, WaitingMessage
from transect_site.sources.jsonl import Record
from transect_site.sources.rebuilding import not_shown
from transect_site.support.names import MAIN

# How Terminus marked a compaction before ATIF had `context_management`.
_SUMMARISED = "Performed context summarization"
# A file is published as an image only if it starts like one, since images are not redacted.
_IMAGES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}
# ATIF gives the source `user` to a person and to the harness, whose messages begin with these.
_HARNESS = (
    # Claude Code
    "<local-command-",
    "<system-reminder>",
    "<task-notification>",
    "Base directory for this skill:",
    "Caveat: The messages below",
    "Stop hook feedback:",
    "This session is being continued from",
    # Codex
    "# AGENTS.md instructions",
    "<environment_context>",
    "<skill>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_instructions>",
    # OpenClaw
    "[Inter-session message]",
    "Read HEARTBEAT.md",
    # OpenHands and mini-swe-agent
    "Please continue working on the task",
    "Please continue on whatever approach",
    "<returncode>",
    "Please always provide EXACTLY ONE action",
)


def record_stages(lane: LaneBuilder, stages: Sequence[TrialStage], attended: bool) -> None:
    """Record every agent, from the orchestrator's lane on. If `attended`, a person may speak."""
    run = _RunState(attended)
    main = _AtifRecorder(lane, run)
    for stage in stages:
        if stage.linked:
            if stage.name is not None and not stage.resumes:
                lane.session = f"{MAIN}:{stage.name}"
            run.images, run.by_prompt = stage.linked.images, {}
            main.add_agent(stage.linked.main)


class _Launch(NamedTuple):
    lane: LaneBuilder
    call: ToolDraft


@dataclass
class _RunState:
    """What the recorders of a run's agents share."""

    attended: bool
    numbers: Iterator[int] = field(default_factory=count)
    """Each record, tool call and lane takes one, since ATIF has no ids that a whole run shares."""
    said: set[tuple[str, str]] = field(default_factory=set)
    """The source and text of every step so far."""
    images: dict[str, Path] = field(default_factory=dict)
    """This stage's image files."""
    by_prompt: dict[str, list[_Launch]] = field(default_factory=dict)
    """The calls of this stage that may have started a sidechain."""
    launches: set[ToolDraft | None] = field(default_factory=set)
    """The calls that have started a sub-agent."""

    def event_id(self) -> str:
        return f"event-{next(self.numbers)}"


class _AtifRecorder:
    """Records one agent's steps, and through further recorders its sub-agents'."""

    def __init__(self, lane: LaneBuilder, run: _RunState) -> None:
        self._lane, self._run = lane, run
        self._is_main = lane.lane.parent is None
        self._inbox = Inbox()
        self._has_task = False
        self._under_way = False
        """Whether it has had a turn since it started or was compacted."""

    def add_agent(self, agent: AtifAgent) -> None:
        children = dict(agent.children)
        sidechains: dict[str, _AtifRecorder] = {}
        for trajectory in agent.chain:
            convention = TokenConvention(trajectory)
            for step in trajectory.steps:
                aside = self._is_main and step.extra.get("is_sidechain") is True
                recorder = self._sidechain(step, sidechains) if aside else self
                if not step.is_copied_context:
                    model = step.model_name or trajectory.agent.model_name
                    recorder._add_step(step, model, convention, children)
                elif (step.source, step.text) not in self._run.said:
                    # Copied context is not work, and is shown only if the run lacks its original.
                    recorder._add_message(step)
        for child in children.values():
            self._add_subagent(child, None)
        for recorder in (*sidechains.values(), self):
            recorder._flush()
            recorder._settle_task()

    def _flush(self) -> None:
        """Record waiting messages ahead of what follows, which is no turn."""
        if self._inbox.waiting:
            self._inbox.deliver(self._lane, self._run.event_id(), None)

    def _settle_task(self) -> None:
        draft = self._lane.lane
        told = draft.task if self._has_task else self._inbox.first_prompt
        draft.settle_task(told, is_certain=self._has_task)

    def _open_child(
        self, name: str, first: AtifStep | None, parent: LaneBuilder, call: ToolDraft | None
    ) -> "_AtifRecorder":
        """Start a sub-agent's lane. A call's arguments are the task of only its first."""
        by = None if call in self._run.launches else call
        self._run.launches.add(call)
        started, span = first.timestamp if first else None, f"agent-{next(self._run.numbers)}"
        lane = parent.spawn(name, by=by, span_id=span, started=started)
        lane.saw(started)
        return _AtifRecorder(lane, self._run)

    def _add_subagent(self, agent: AtifAgent, call: ToolDraft | None) -> None:
        steps = (step for trajectory in agent.chain for step in trajectory.steps)
        first = next((step for step in steps if not step.is_copied_context), None)
        self._open_child(agent.name, first, self._lane, call).add_agent(agent)

    def _sidechain(self, step: AtifStep, lanes: dict[str, "_AtifRecorder"]) -> "_AtifRecorder":
        """Find a step's sub-agent. Harbor mixes Claude Code's in with the orchestrator's steps."""
        key = str(step.extra.get("agent_id") or "")
        if key in lanes:
            return lanes[key]
        waiting = self._run.by_prompt.get(step.text.strip()) if step.source == "user" else None
        if not (key or waiting) and lanes:
            # Older versions give no id, which leaves only the sub-agent that started last.
            return lanes[next(reversed(lanes))]
        parent, call = waiting.pop(0) if waiting else (self._lane, None)
        name = str((call and call.fields["arguments"].get("subagent_type")) or "agent")
        child = self._open_child(name, step, parent, call)
        return lanes.setdefault(key or child._lane.lane.fields["span_id"], child)

    def _add_step(
        self,
        step: AtifStep,
        model: str | None,
        convention: TokenConvention,
        children: dict[int, AtifAgent],
    ) -> None:
        """Record a step, and take any sub-agents that it ran out of `children`."""
        turn = None
        # With no call to a model, an agent's step is its harness running tools.
        if step.source == "agent" and step.llm_call_count != 0:
            turn = self._add_turn(step, model, convention)
        else:
            self._add_message(step)
        calls = [self._add_call(call, turn, step) for call in step.tool_calls]
        results = step.observation.results
        for result, call in zip(results, self._answered(results, calls), strict=True):
            self._add_result(result, call, step)
            for reference in result.subagent_trajectory_ref:
                if child := children.pop(id(reference), None):
                    self._add_subagent(child, call)
        if method := _compaction_method(step):
            self._flush()
            self._lane.compaction(method, event_id=self._run.event_id(), time=step.timestamp)
            # The user step that follows a summary is the harness handing it over.
            self._under_way &= method != "summary"

    def _add_turn(
        self, step: AtifStep, model: str | None, convention: TokenConvention
    ) -> RecordDraft:
        event_id, content = self._run.event_id(), self._content(step.message)
        self._inbox.deliver(self._lane, event_id, step.timestamp)
        self._run.said.add((step.source, step.text))
        self._under_way = True
        reason = step.extra.get("stop_reason") or step.extra.get("finish_reason")
        return self._lane.turn(
            content.text,
            reasoning=step.reasoning_content,
            images=content.images,
            model=model,
            spend=convention.spend_of(step.metrics) if step.metrics else None,
            context_tokens=context_of(step.metrics) if step.metrics else None,
            stop_reason=known_stop_reason(reason),
            event_id=event_id,
            time=step.timestamp,
        )

    def _add_call(
        self, logged: AtifToolCall, turn: RecordDraft | None, step: AtifStep
    ) -> ToolDraft:
        event_id = self._run.event_id()
        caller = turn or self._lane.add(LooseTool, event_id=event_id, time=step.timestamp)
        name, arguments = logged.function_name, logged.arguments
        call = self._lane.tool_call(name, arguments, logged.tool_call_id, turn=caller)
        if isinstance(prompt := arguments.get("prompt"), str):
            self._run.by_prompt.setdefault(prompt.strip(), []).append(_Launch(self._lane, call))
        return call

    def _content(self, parts: list[MessagePart]) -> ChatContent:
        return read_content([_block(part, self._run.images) for part in parts])

    def _add_message(self, step: AtifStep) -> None:
        is_repeat = (step.source, step.text) in self._run.said
        self._run.said.add((step.source, step.text))
        content = self._content(step.message)
        if step.source == "agent":
            if content.text and not is_repeat:
                self._inbox.add(WaitingMessage(content, step.timestamp, role="assistant"))
        elif step.message:
            sender = self._sender(step)
            self._has_task |= sender == "task"
            self._inbox.add(WaitingMessage(content, step.timestamp, sender, step.source))

    def _sender(self, step: AtifStep) -> Sender:
        inherited = step.is_copied_context and (self._has_task or not self._is_main)
        if step.source != "user" or inherited or step.text.lstrip().startswith(_HARNESS):
            return "harness"
        if not self._has_task:
            return "task"
        return "person" if self._run.attended and self._is_main and self._under_way else "harness"

    def _answered(
        self, results: list[ObservationResult], calls: list[ToolDraft]
    ) -> Iterator[ToolDraft | None]:
        """Find each result's call: by position if their numbers and ids allow it, or else by id."""
        ids = [result.source_call_id for result in results]
        in_order = (i in (None, call.id) for i, call in zip(ids, calls, strict=True))
        if len(ids) == len(calls) and all(in_order):
            yield from calls
            return
        for call_id in ids:
            # A step's calls may share an id, and then they are answered in order.
            call = next((call for call in calls if call.id == call_id), None)
            calls = [other for other in calls if other is not call]
            yield call or next(reversed(self._lane.calls_with(call_id)), None)

    def _add_result(
        self, result: ObservationResult, call: ToolDraft | None, step: AtifStep
    ) -> None:
        if result.content is None:
            return
        content = self._content(result.content)
        if call is None:
            # An agent that has no tool calls gets its terminal's output as the next prompt.
            self._inbox.add(WaitingMessage(content, step.timestamp))
            self._run.said.add(("user", "\n".join(part.text for part in result.content)))
            return
        # A call may have several results.
        call.answer(
            paragraphs([call.fields.get("result", ""), content.text]),
            images=[*call.fields.get("images", ()), *content.images],
        )
        if result.extra.get("is_error") or result.extra.get("tool_result_is_error"):
            call.fields["error"] = "The tool reported an error."


def _block(part: MessagePart, images: dict[str, Path]) -> Record:
    if part.type == "image" and part.source:
        written = part.source.path
        data = images[written].read_bytes() if written in images else b""
        kind = next((kind for start, kind in _IMAGES.items() if data.startswith(start)), None)
        uri = f"data:image/{kind};base64,{b64encode(data).decode()}"
        return image_block(uri if kind else written)
    return text_block(part.text if part.type == "text" else not_shown(part.type))


def _compaction_method(step: AtifStep) -> str | None:
    match step.source, step.extra.get("context_management"):
        case "system", {"type": "compaction"}:
            return "summary"
        case "system", {"type": "pruning"}:
            return "trim"
        case "system", None if step.text.startswith(_SUMMARISED):
            return "summary"
    return None
