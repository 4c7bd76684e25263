"""One agent's lines as Inspect events."""

from datetime import datetime
from typing import Any

from inspect_ai.event import (
    ApprovalEvent,
    CompactionEvent,
    Event,
    InterruptEvent,
    SpanBeginEvent,
    SpanEndEvent,
    ToolEvent,
)
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    ContentText,
    ModelFallback,
)
from inspect_ai.tool import ToolCall, ToolCallError

from transect_site.sources.base import NO_TIME, REPORTED
from transect_site.sources.claude_code import people
from transect_site.sources.claude_code.agents import Agent
from transect_site.sources.claude_code.calls import Call
from transect_site.sources.claude_code.content import content_of, reasoning_of
from transect_site.sources.claude_code.lines import Line, get, text_of
from transect_site.sources.claude_code.queue import with_queued_prompts
from transect_site.sources.claude_code.reports import report_on
from transect_site.sources.claude_code.requests import SideRequest, requests_of
from transect_site.sources.claude_code.responses import Response
from transect_site.sources.rebuilding import Timed, model_call, token_count, unanswered
from transect_site.support.names import MAIN


class Stream:
    def __init__(self, agent: Agent, start: float) -> None:
        self.events: list[Timed] = []
        self.messages: list[ChatMessage] = []
        self.starts: dict[Agent, float] = {}
        """Where each agent that this one spawned begins."""
        self._agent, self._now, self._purpose = agent, start, agent.thread.purpose
        self._span = (
            agent.thread.id if agent.thread.id != MAIN and self._purpose == "agent" else None
        )
        self._unseen: list[ChatMessage] = []
        self._compaction: dict[str, Any] = {}
        self._stopped = False
        self._responses = {response.lines[0]: response for response in agent.thread.responses}
        lines = with_queued_prompts(agent.thread.lines)
        inherited_task = people.inherited_task_line(agent.inherited)
        self._task = inherited_task or people.task_line(lines)
        self._begun = self._task is None
        self._clock_start = self._task
        if inherited_task:
            # A fork works on its original's task, but only from its own first prompt.
            self._user(inherited_task)
            self._clock_start = people.task_line(lines)
        if self._span and not agent.launch:
            self._now = agent.thread.began
            self._open(agent, lines[0])
        for line in lines:
            self._add(line)
        self._flush()

    def _fields(self, line: Line, suffix: str = "") -> dict[str, Any]:
        return {
            "uuid": line.uuid + suffix,
            "span_id": self._span,
            "timestamp": line.time or NO_TIME,
        }

    def _emit(self, event: Event) -> None:
        self.events.append((self._now, event))

    def _add(self, line: Line) -> None:
        self._now = max(self._now, line.time.timestamp() if line.time else 0)
        match line.kind:
            case "assistant" if line in self._responses:
                self._respond(self._responses[line])
            case _ if self._purpose != "agent":
                pass  # Of a chore, only the calls are kept.
            case "user" if line.record.get("isCompactSummary") and self._compaction:
                self._compaction["summary"] = line.text
            case "user":
                self._results(line)
                self._user(line)
                if line is self._clock_start:
                    # The run's clock starts at its prompt, not at the first reply.
                    self._flush(line.time)
            case "compact_boundary":
                self._compact(line)
            case "api_error_message":
                self._flush()
                self._tell(ChatMessageSystem(id=line.uuid, content=line.text), line)

    # What the agent was told

    def _tell(self, message: ChatMessage, line: Line) -> None:
        message.metadata = {"task": message.source == "input", "time": line.time}
        self._unseen.append(message)
        self.messages.append(message)

    def _flush(self, time: datetime | None = None) -> None:
        """Record waiting messages ahead of what follows.

        They have their own times. The event has none, or an `/exit` that is typed hours after
        the work would lengthen the run.
        """
        if self._unseen:
            uuid, time = f"{self._unseen[-1].id}/unanswered", time or NO_TIME
            self._emit(unanswered(self._unseen, uuid=uuid, timestamp=time, span_id=self._span))
            self._unseen = []

    def _user(self, line: Line) -> None:
        typed, is_task = people.typed(line), line is self._task
        self._begun |= is_task
        if line.text.startswith(people.INTERRUPTED) and self._counts_interrupts:
            self._interrupt(line, line.text)
        elif typed is not None:
            if context := people.context(line):
                self._tell(ChatMessageUser(id=f"{line.uuid}/context", content=context), line)
            attached = content_of(block for block in line.blocks if block.get("type") != "text")
            said = ChatMessageUser(id=line.uuid, content=[ContentText(text=typed), *attached])
            said.source = "input" if is_task else "operator" if self._begun else None
            self._tell(said, line)
            self._stopped = False
        elif content := list(content_of(line.blocks)):
            said = ChatMessageUser(id=line.uuid, content=[*content])
            said.source = "input" if is_task else None
            self._tell(said, line)

    def _results(self, line: Line) -> None:
        for call in self._agent.calls.answered_by.get(line, ()):
            text = text_of(call.result)
            if decision := people.decision_on(call, self._fields(line, f"/{call.id}")):
                self._flush()
                self._emit(decision)
                self._stopped = isinstance(decision, ApprovalEvent) and call.failed
            elif text.startswith(people.TOOL_INTERRUPTED) and self._counts_interrupts:
                self._interrupt(line, text)
            child = self._agent.children.get(call)
            if child and call.details.get("status") == "completed":
                self._emit(SpanEndEvent(id=child.thread.id, **self._fields(line, "/end")))

    @property
    def _counts_interrupts(self) -> bool:
        """One key stops every running sub-agent too, and each of them logs it."""
        return self._begun and self._span is None

    def _interrupt(self, line: Line, text: str) -> None:
        in_tool = text.startswith(people.TOOL_INTERRUPTED)
        # A refusal also interrupts, and an interrupt is logged for each tool that it stops.
        if not (in_tool and self._stopped):
            self._flush()
            fields = self._fields(line)
            fields["interrupted"] = "tool_call" if in_tool else "generate"
            self._emit(InterruptEvent(source="user_cancel", **fields))
        self._stopped = True

    def _compact(self, line: Line) -> None:
        self._flush()
        sizes = get(line.record, "compactMetadata", dict)
        before, after = token_count(sizes.get("preTokens")), token_count(sizes.get("postTokens"))
        event = CompactionEvent(tokens_before=before, tokens_after=after, **self._fields(line))
        event.metadata = self._compaction = {"summary": None}
        self._emit(event)

    # What the agent did

    def _respond(self, response: Response) -> None:
        first, calls = response.lines[0], self._agent.calls.made_in[response]
        requests, blocks = requests_of(response), response.blocks
        abandoned = first in self._agent.abandoned
        for request in requests.before:
            self._side_request(request, first, abandoned)
        reply = ChatMessageAssistant(
            id=first.uuid,
            content=[*reasoning_of(blocks), *content_of(blocks)],
            tool_calls=[ToolCall(call.id, call.name, call.arguments) for call in calls] or None,
        )
        event = model_call(
            self._unseen,
            reply,
            requests.asked_model,
            requests.usage,
            stop_reason=requests.stop_reason,
            context=requests.context,
            origin=self._purpose,
            completed=response.lines[-1].time,
            metadata={"abandoned": True} if abandoned else None,
            **self._fields(first),
        )
        if requests.fallback_model:
            event.output.fallback = ModelFallback(
                model=requests.asked_model, fallback_model=requests.fallback_model
            )
        self._emit(event)
        self._unseen = []
        self.messages.append(reply)
        self._stopped, self._compaction = False, {}
        for call in calls:
            self._use(call)
        for request in requests.during:
            self._side_request(request, first, abandoned)

    def _side_request(self, request: SideRequest, line: Line, abandoned: bool) -> None:
        self._flush()
        suffix = f"/request-{len(self.events)}"
        event = model_call(
            [],
            ChatMessageAssistant(id=line.uuid + suffix, content=request.text),
            request.model,
            request.usage,
            origin=request.origin,
            error=request.error,
            metadata={"abandoned": True} if abandoned else None,
            **self._fields(line, suffix),
        )
        self._emit(event)
        if request.origin == "compaction" and not request.error and self._purpose == "agent":
            fields = self._fields(line, f"{suffix}/compaction")
            self._emit(CompactionEvent(metadata={"summary": request.text or None}, **fields))

    def _use(self, call: Call) -> None:
        child = self._agent.children.get(call)
        error = ToolCallError("unknown", text_of(call.result) or "failed") if call.failed else None
        event = ToolEvent(
            id=call.id,
            function=call.name,
            arguments=call.arguments,
            result=[] if error else [*content_of(call.result)],
            error=error,
            pending=call.answer is None,
            completed=call.answer.time if call.answer else None,
            agent_span_id=child.thread.id if child else None,
            **self._fields(call.line, f"/{call.id}"),
        )
        self._emit(event)
        if child:
            self.starts[child] = self._now
            self._open(child, call.line)

    def _open(self, agent: Agent, line: Line) -> None:
        span, time = agent.thread.id, line.time or NO_TIME
        metadata: dict[str, Any] = {"delegated": True}
        if agent.launch and not agent.thread.lines:
            runs = [agent.launch, *agent.resumptions]
            metadata[REPORTED] = report_on(span, runs, self._agent.thread.lines)
        fields: dict[str, Any] = {"uuid": span, "timestamp": time, "metadata": metadata}
        self._emit(SpanBeginEvent(id=span, type="agent", name=agent.name, **fields))
