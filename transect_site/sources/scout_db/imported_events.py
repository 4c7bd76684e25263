"""Giving imported transcripts the events that Inspect would have recorded."""

from collections import defaultdict
from collections.abc import Sequence

from inspect_ai.event import Event, ModelEvent, SpanBeginEvent, ToolEvent
from inspect_ai.model import ChatMessage
from inspect_ai.tool import ToolCall

from transect_site.sources.base import NO_TIME
from transect_site.sources.rebuilding import model_call


def turns_of(
    messages: Sequence[ChatMessage], events: Sequence[Event], model: str | None
) -> list[Event]:
    """Make a turn of each of the assistant's messages."""
    turns: list[Event] = []
    start = 0
    for index, message in enumerate(messages):
        message.id = message.id or f"message-{index}"
        if message.role == "assistant":
            told, by = messages[start:index], message.model or model
            turns.append(model_call(told, message, by, uuid=f"turn-{index}", timestamp=NO_TIME))
            start = index + 1
    # The messages have the tools' calls and results already.
    called = any(message.role == "assistant" and message.tool_calls for message in messages)
    return turns + [event for event in events if not (called and isinstance(event, ToolEvent))]


def repair_trace(events: Sequence[Event], source: str) -> None:
    """Mark the agents and match up the tool calls in a trace, which only records functions."""
    if source == "langsmith":
        # Its import calls every chain an agent, down to a prompt template.
        for event in events:
            if isinstance(event, SpanBeginEvent):
                event.type = None
    _find_agents(events)
    _match_tools(events)


def _find_agents(events: Sequence[Event]) -> None:
    """A span that a tool opens, and in which a model is called, is a sub-agent."""
    tools = {event.id: event for event in events if isinstance(event, ToolEvent)}
    launched: dict[str | None, SpanBeginEvent] = {}
    """For each span under a tool, the outermost span under the nearest one."""
    for event in events:
        if isinstance(event, SpanBeginEvent):
            if outermost := event if event.parent_id in tools else launched.get(event.parent_id):
                launched[event.id] = outermost
        elif isinstance(event, ModelEvent) and (agent := launched.get(event.span_id)):
            agent.type = "agent"
            tools[agent.parent_id or ""].agent_span_id = agent.id
        elif isinstance(event, ModelEvent) and event.span_id in tools:
            event.origin, event.utility = "agent", True


def _match_tools(events: Sequence[Event]) -> None:
    """Give a tool's event the id of the call that it ran, or it would count as another."""
    waiting: dict[str, list[ToolCall]] = defaultdict(list)
    for event in events:
        if isinstance(event, ModelEvent) and event.output.choices:
            # The latest turn's calls come first, in their own order.
            for call in reversed(event.output.message.tool_calls or []):
                waiting[call.function].insert(0, call)
        elif isinstance(event, ToolEvent) and (calls := waiting[event.function]):
            likeness = [(c.id == event.id, c.arguments == event.arguments) for c in calls]
            event.id = calls.pop(likeness.index(max(likeness))).id
