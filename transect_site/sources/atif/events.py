"""Turning a run's steps into Inspect's events."""

from collections.abc import Iterator, Sequence
from typing import Any

from inspect_ai.event import CompactionEvent, ToolEvent
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    ContentImage,
    ContentReasoning,
    ContentText,
)
from inspect_ai.tool import ToolCall, ToolCallError

from transect_site.sources.atif.human_input import is_from_harness
from transect_site.sources.atif.references import AtifAgent, LinkedTrajectories
from transect_site.sources.atif.schema import AtifStep, MessagePart, ObservationResult
from transect_site.sources.atif.stages import TrialStage
from transect_site.sources.atif.usage import TokenConvention, context_of
from transect_site.sources.rebuilding import not_shown
from transect_site.sources.recorder import AgentRecorder, Stamp, Timed
from transect_site.sources.stop_reasons import stop_reason
from transect_site.support.names import MAIN

# How Terminus marked a compaction before ATIF had `context_management`.
_SUMMARISED = "Performed context summarization"


class AtifRecorder(AgentRecorder):
    """One agent. All the agents of a run write to one list of events."""

    def __init__(self, span_id: str | None, events: list[Timed]) -> None:
        super().__init__(span_id, events)
        self.window: str | None = None
        self.latest_calls: dict[str | None, ToolEvent] = {}
        self.has_task = False
        self.under_way = False
        """Whether it has had a turn since it started or was compacted."""

    def at(self, step: AtifStep | None) -> Stamp:
        time = step.timestamp if step else None
        return Stamp(f"event-{len(self.events)}", time, window=self.window)

    def open_child(
        self, name: str, first: AtifStep | None, parent: str | None, call: ToolEvent | None
    ) -> "AtifRecorder":
        """Begin a sub-agent's span inside `parent`, and link it to the call that started it."""
        span = f"agent-{len(self.events)}"
        child = AtifRecorder(span, self.events)
        self.open_subagent(child.at(first), span, name, parent)
        if call:
            call.agent_span_id = call.agent_span_id or span
        return child


def record_stages(stages: Sequence[TrialStage], attended: bool) -> AgentRecorder:
    """Record every agent, and return the orchestrator. If `attended`, a person may speak."""
    main = AtifRecorder(None, [])
    said: set[tuple[str, str]] = set()
    for stage in stages:
        if stage.linked:
            if stage.name is not None and not stage.resumes:
                main.window = f"{MAIN}:{stage.name}"
            _StepReader(stage.linked, attended, said).add_agent(stage.linked.main, main)
    return main


class _StepReader:
    """Hands each step of one stage to the recorder of the agent that it belongs to."""

    def __init__(
        self, linked: LinkedTrajectories, attended: bool, said: set[tuple[str, str]]
    ) -> None:
        """`said` has the source and text of every step so far, and is added to."""
        self.linked, self.attended, self.said = linked, attended, said
        self.by_prompt: dict[str, list[ToolEvent]] = {}
        """The calls that may have started a sidechain."""

    def add_agent(self, agent: AtifAgent, own: AtifRecorder) -> None:
        children = dict(agent.children)
        sidechains: dict[str, AtifRecorder] = {}
        for trajectory in agent.chain:
            convention = TokenConvention.of(trajectory)
            for step in trajectory.steps:
                aside = own.span_id is None and step.extra.get("is_sidechain") is True
                lane = self._sidechain(step, own, sidechains) if aside else own
                if step.is_copied_context:
                    # Copied context is not work, and is shown only if the run lacks its original.
                    if (step.source, step.text) not in self.said:
                        self._add_message(step, lane)
                    continue
                model = step.model_name or trajectory.agent.model_name
                calls = self._add_step(step, lane, model, convention)
                for result, call in _pair(step.observation.results, calls, lane):
                    self._add_result(result, call, step, lane)
                    for reference in result.subagent_trajectory_ref:
                        if child := children.pop(id(reference), None):
                            self._add_subagent(child, lane, call)
                _add_any_compaction(step, lane)
        for child in children.values():
            self._add_subagent(child, own, None)
        for lane in (*sidechains.values(), own):
            lane.flush(lane.at(None))

    def _add_subagent(self, agent: AtifAgent, parent: AtifRecorder, call: ToolEvent | None) -> None:
        first = next((step for step in agent.steps if not step.is_copied_context), None)
        self.add_agent(agent, parent.open_child(agent.name, first, parent.span_id, call))

    def _sidechain(
        self, step: AtifStep, main: AtifRecorder, lanes: dict[str, AtifRecorder]
    ) -> AtifRecorder:
        """Find a step's sub-agent. Harbor mixes Claude Code's in with the orchestrator's steps."""
        key = str(step.extra.get("agent_id") or "")
        if key and key in lanes:
            return lanes[key]
        waiting = self.by_prompt.get(step.text.strip()) if step.source == "user" else None
        if not (key or waiting) and lanes:
            # Older versions give no id, which leaves only the sub-agent that started last.
            return lanes[next(reversed(lanes))]
        call = waiting.pop(0) if waiting else None
        name = str((call and call.arguments.get("subagent_type")) or "agent")
        lane = main.open_child(name, step, call.span_id if call else None, call)
        return lanes.setdefault(key or str(lane.span_id), lane)

    def _message_fields(
        self, parts: list[MessagePart], step: AtifStep, lane: AtifRecorder
    ) -> dict[str, Any]:
        return {
            "id": f"{lane.span_id or 'message'}-{len(lane.messages)}",
            "content": [self._content(part) for part in parts],
            "metadata": {"time": step.timestamp},
        }

    def _content(self, part: MessagePart) -> ContentText | ContentImage:
        if part.type == "image" and part.source:
            return ContentImage(image=self.linked.image(part.source.path))
        return ContentText(text=part.text) if part.type == "text" else not_shown(part.type)

    def _add_message(self, step: AtifStep, lane: AtifRecorder) -> None:
        self.said.add((step.source, step.text))
        if not step.message:
            return
        fields = self._message_fields(step.message, step, lane)
        if step.source != "user":
            role = ChatMessageSystem if step.source == "system" else ChatMessageAssistant
            lane.tell(role(**fields))
            return
        inherited = step.is_copied_context and (lane.has_task or lane.span_id is not None)
        if not (inherited or is_from_harness(step)):
            if not lane.has_task:
                fields["source"], fields["metadata"]["task"], lane.has_task = "input", True, True
            elif self.attended and lane.span_id is None and lane.under_way:
                fields["source"] = "operator"
        lane.tell(ChatMessageUser(**fields))

    def _add_step(
        self, step: AtifStep, lane: AtifRecorder, model: str | None, convention: TokenConvention
    ) -> list[ToolEvent]:
        calls = [ToolCall(c.tool_call_id, c.function_name, c.arguments) for c in step.tool_calls]
        # With no call to a model, an agent's step is its harness running tools.
        if step.source == "agent" and step.llm_call_count != 0:
            fields = self._message_fields(step.message, step, lane)
            if step.reasoning_content:
                fields["content"].insert(0, ContentReasoning(reasoning=step.reasoning_content))
            reason = step.extra.get("stop_reason") or step.extra.get("finish_reason")
            lane.add_turn(
                lane.at(step),
                ChatMessageAssistant(tool_calls=calls or None, **fields),
                model=model,
                usage=convention.usage(step.metrics) if step.metrics else None,
                stop_reason=stop_reason(reason),
                context=context_of(step.metrics) if step.metrics else None,
            )
            self.said.add((step.source, step.text))
            lane.under_way = True
        else:
            self._add_message(step, lane)
        events = [lane.add_tool_call(lane.at(step), call) for call in calls]
        for event in events:
            lane.latest_calls[event.id] = event
            if isinstance(prompt := event.arguments.get("prompt"), str):
                self.by_prompt.setdefault(prompt.strip(), []).append(event)
        return events

    def _add_result(
        self, result: ObservationResult, call: ToolEvent | None, step: AtifStep, lane: AtifRecorder
    ) -> None:
        if result.content is None:
            return
        fields = self._message_fields(result.content, step, lane)
        if call is None:
            # An agent that has no tool calls gets its terminal's output as the next prompt.
            lane.tell(ChatMessageUser(**fields))
            self.said.add(("user", "\n".join(part.text for part in result.content)))
            return
        earlier = call.result if isinstance(call.result, list) else []
        call.result, call.pending = [*earlier, *fields["content"]], None
        if result.extra.get("is_error") or result.extra.get("tool_result_is_error"):
            call.error = ToolCallError("unknown", "The tool reported an error.")
        fields |= {"tool_call_id": call.id, "function": call.function, "error": call.error}
        lane.messages.append(ChatMessageTool(**fields))


def _add_any_compaction(step: AtifStep, lane: AtifRecorder) -> None:
    match step.source, step.extra.get("context_management"):
        case "system", {"type": "compaction"}:
            method = "summary"
        case "system", {"type": "pruning"}:
            method = "trim"
        case "system", None if step.text.startswith(_SUMMARISED):
            method = "summary"
        case _:
            return
    lane.flush(lane.at(None))
    lane.add(CompactionEvent, lane.at(step), type=method)
    # The user step that follows a summary is the harness handing it over.
    lane.under_way &= method != "summary"


def _pair(
    results: list[ObservationResult], calls: list[ToolEvent], lane: AtifRecorder
) -> Iterator[tuple[ObservationResult, ToolEvent | None]]:
    """Find each result's call: by position if their numbers and ids allow it, and else by id."""
    ids = [result.source_call_id for result in results]
    if len(ids) == len(calls) and all(i in (None, c.id) for i, c in zip(ids, calls, strict=True)):
        yield from zip(results, calls, strict=True)
        return
    waiting = list(calls)
    for result in results:
        # A step's calls may share an id, and then they are answered in order.
        call = next((call for call in waiting if call.id == result.source_call_id), None)
        waiting = [other for other in waiting if other is not call]
        yield result, call or lane.latest_calls.get(result.source_call_id)
