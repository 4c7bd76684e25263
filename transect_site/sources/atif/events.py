"""A run's steps as Inspect events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.event import CompactionEvent, Event, SpanBeginEvent, ToolEvent
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    ContentImage,
    ContentReasoning,
    ContentText,
)
from inspect_ai.tool import ToolCall, ToolCallError

from transect_site.sources.atif.folder import Agent, Folder
from transect_site.sources.atif.people import is_from_harness
from transect_site.sources.atif.schema import Part, Result, Step
from transect_site.sources.atif.stages import Stage
from transect_site.sources.atif.usage import Counting, context_of
from transect_site.sources.base import NO_TIME
from transect_site.sources.rebuilding import model_call, not_shown, unanswered
from transect_site.sources.stop_reasons import stop_reason
from transect_site.support.names import MAIN

# How Terminus marked a compaction before ATIF had `context_management`.
_SUMMARISED = "Performed context summarization"


def events_of(stages: Sequence[Stage], attended: bool) -> tuple[list[Event], list[ChatMessage]]:
    """Every agent's events, and the orchestrator's messages. If `attended`, a person may speak."""
    events: list[Event] = []
    said: set[tuple[str, str]] = set()
    main = _Lane()
    for stage in stages:
        if stage.folder:
            if stage.name is not None and not stage.resumes:
                main.session = f"{MAIN}:{stage.name}"
            _Builder(stage.folder, attended, events, said).add_agent(stage.folder.main, main)
    return events, main.thread


@dataclass
class _Lane:
    span: str | None = None
    session: str | None = None
    """Its current context window, if it has several."""
    thread: list[ChatMessage] = field(default_factory=list)
    unseen: list[ChatMessage] = field(default_factory=list)
    calls: dict[str | None, ToolEvent] = field(default_factory=dict)
    briefed: bool = False
    under_way: bool = False
    """Whether it has had a turn since it started or was compacted."""

    def hear(self, message: ChatMessage) -> None:
        self.unseen.append(message)
        self.thread.append(message)

    def take_unseen(self) -> list[ChatMessage]:
        unseen, self.unseen = self.unseen, []
        return unseen


class _Builder:
    def __init__(
        self, folder: Folder, attended: bool, events: list[Event], said: set[tuple[str, str]]
    ) -> None:
        """It adds to `events`, and to `said`, which has each step's source and text."""
        self.folder, self.attended = folder, attended
        self.events, self.said = events, said
        self.by_prompt: dict[str, list[ToolEvent]] = {}
        """The calls that may have started a sidechain."""

    def add_agent(self, agent: Agent, own: _Lane) -> None:
        children = dict(agent.children)
        sidechains: dict[str, _Lane] = {}
        for trajectory in agent.chain:
            counting = Counting.of(trajectory)
            for step in trajectory.steps:
                aside = own.span is None and step.extra.get("is_sidechain") is True
                lane = self._sidechain(step, sidechains) if aside else own
                if step.is_copied_context:
                    self._copy(step, lane)
                    continue
                model = step.model_name or trajectory.agent.model_name
                calls = self._step(step, lane, model, counting)
                for result, call in _pair(step.observation.results, calls, lane):
                    self._result(result, call, step, lane)
                    for reference in result.subagent_trajectory_ref:
                        if child := children.pop(id(reference), None):
                            self._subagent(child, lane, call)
                self._compaction(step, lane)
        for child in children.values():
            self._subagent(child, own, None)
        for lane in (*sidechains.values(), own):
            self._flush(lane)

    # Lanes

    def _subagent(self, agent: Agent, parent: _Lane, call: ToolEvent | None) -> None:
        first = next((step for step in agent.steps if not step.is_copied_context), None)
        self.add_agent(agent, self._open(agent.name, first, parent.span, call))

    def _sidechain(self, step: Step, lanes: dict[str, _Lane]) -> _Lane:
        """Harbor mixes the steps of Claude Code's sub-agents in with the orchestrator's."""
        key = str(step.extra.get("agent_id") or "")
        if key and key in lanes:
            return lanes[key]
        waiting = self.by_prompt.get(step.text.strip()) if step.source == "user" else None
        if not (key or waiting) and lanes:
            # Older versions give no id, which leaves only the sub-agent that started last.
            return lanes[next(reversed(lanes))]
        call = waiting.pop(0) if waiting else None
        name = str((call and call.arguments.get("subagent_type")) or "agent")
        lane = self._open(name, step, call.span_id if call else None, call)
        return lanes.setdefault(key or str(lane.span), lane)

    def _open(
        self, name: str, first: Step | None, parent: str | None, call: ToolEvent | None
    ) -> _Lane:
        span = f"agent-{len(self.events)}"
        fields = self._fields(first, _Lane(parent))
        fields["metadata"] = {"delegated": True}
        self.events.append(
            SpanBeginEvent(id=span, parent_id=parent, type="agent", name=name, **fields)
        )
        if call:
            call.agent_span_id = call.agent_span_id or span
        return _Lane(span)

    def _fields(self, step: Step | None, lane: _Lane) -> dict[str, Any]:
        time = (step and step.timestamp) or NO_TIME
        return {
            "uuid": f"event-{len(self.events)}",
            "span_id": lane.span,
            "timestamp": time,
            "metadata": {"session": lane.session} if lane.session else None,
        }

    # Messages

    def _message(self, parts: list[Part], step: Step, lane: _Lane) -> dict[str, Any]:
        return {
            "id": f"{lane.span or 'message'}-{len(lane.thread)}",
            "content": self._content(parts),
            "metadata": {"time": step.timestamp},
        }

    def _content(self, parts: list[Part]) -> list[Any]:
        return [
            ContentImage(image=self.folder.image(part.source.path))
            if part.type == "image" and part.source
            else (ContentText(text=part.text) if part.type == "text" else not_shown(part.type))
            for part in parts
        ]

    def _copy(self, step: Step, lane: _Lane) -> None:
        """Copied context is no work, and is shown only where the run lacks its original."""
        if (step.source, step.text) not in self.said:
            self._say(step, lane)

    def _say(self, step: Step, lane: _Lane) -> None:
        self.said.add((step.source, step.text))
        if not step.message:
            return
        fields = self._message(step.message, step, lane)
        if step.source != "user":
            role = ChatMessageSystem if step.source == "system" else ChatMessageAssistant
            lane.hear(role(**fields))
            return
        inherited = step.is_copied_context and (lane.briefed or lane.span is not None)
        if not (inherited or is_from_harness(step)):
            if not lane.briefed:
                fields["source"], fields["metadata"]["task"], lane.briefed = "input", True, True
            elif self.attended and lane.span is None and lane.under_way:
                fields["source"] = "operator"
        lane.hear(ChatMessageUser(**fields))

    # Steps

    def _step(
        self, step: Step, lane: _Lane, model: str | None, counting: Counting
    ) -> list[ToolEvent]:
        # With no call to a model, an agent's step is its harness running tools.
        if step.source == "agent" and step.llm_call_count != 0:
            self._turn(step, lane, model, counting)
        else:
            self._say(step, lane)
        calls = []
        for call in step.tool_calls:
            event = lane.calls[call.tool_call_id] = ToolEvent(
                id=call.tool_call_id,
                function=call.function_name,
                arguments=call.arguments,
                pending=True,
                **self._fields(step, lane),
            )
            self.events.append(event)
            calls.append(event)
            if isinstance(prompt := call.arguments.get("prompt"), str):
                self.by_prompt.setdefault(prompt.strip(), []).append(event)
        return calls

    def _turn(self, step: Step, lane: _Lane, model: str | None, counting: Counting) -> None:
        fields = self._message(step.message, step, lane)
        if step.reasoning_content:
            fields["content"].insert(0, ContentReasoning(reasoning=step.reasoning_content))
        calls = [ToolCall(c.tool_call_id, c.function_name, c.arguments) for c in step.tool_calls]
        reply = ChatMessageAssistant(tool_calls=calls or None, **fields)
        call = model_call(
            lane.take_unseen(),
            reply,
            model,
            counting.usage(step.metrics) if step.metrics else None,
            stop_reason=stop_reason(
                step.extra.get("stop_reason") or step.extra.get("finish_reason")
            ),
            context=context_of(step.metrics) if step.metrics else None,
            **self._fields(step, lane),
        )
        self.events.append(call)
        self.said.add((step.source, step.text))
        lane.thread.append(reply)
        lane.under_way = True

    def _flush(self, lane: _Lane) -> None:
        if lane.unseen:
            self.events.append(unanswered(lane.take_unseen(), **self._fields(None, lane)))

    def _result(self, result: Result, call: ToolEvent | None, step: Step, lane: _Lane) -> None:
        if result.content is None:
            return
        fields = self._message(result.content, step, lane)
        if call is None:
            # An agent that has no tool calls gets its terminal's output as the next prompt.
            lane.hear(ChatMessageUser(**fields))
            self.said.add(("user", "\n".join(part.text for part in result.content)))
            return
        earlier = call.result if isinstance(call.result, list) else []
        call.result, call.pending = [*earlier, *fields["content"]], None
        if result.extra.get("is_error") or result.extra.get("tool_result_is_error"):
            call.error = ToolCallError("unknown", "The tool reported an error.")
        lane.thread.append(
            ChatMessageTool(
                tool_call_id=call.id, function=call.function, error=call.error, **fields
            )
        )

    def _compaction(self, step: Step, lane: _Lane) -> None:
        match step.source, step.extra.get("context_management"):
            case "system", {"type": "compaction"}:
                method: Any = "summary"
            case "system", {"type": "pruning"}:
                method = "trim"
            case "system", None if step.text.startswith(_SUMMARISED):
                method = "summary"
            case _:
                return
        self._flush(lane)
        self.events.append(CompactionEvent(type=method, **self._fields(step, lane)))
        # The user step that follows a summary is the harness handing it over.
        lane.under_way &= method != "summary"


def _pair(
    results: list[Result], calls: list[ToolEvent], lane: _Lane
) -> Iterator[tuple[Result, ToolEvent | None]]:
    """Give each result its call: by order if there is one for each, and the ids do not differ."""
    ids = [result.source_call_id for result in results]
    if len(ids) == len(calls) and all(i in (None, c.id) for i, c in zip(ids, calls, strict=True)):
        yield from zip(results, calls, strict=True)
        return
    waiting = list(calls)
    for result in results:
        # A step's calls may share an id, and then they are answered in order.
        call = next((call for call in waiting if call.id == result.source_call_id), None)
        waiting = [other for other in waiting if other is not call]
        yield result, call or lane.calls.get(result.source_call_id)
