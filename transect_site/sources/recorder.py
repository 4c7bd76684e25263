"""Writing down what one agent was told, said and did, as Inspect's messages and events."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from inspect_ai.event import Event, ModelEvent, SpanBeginEvent, ToolEvent
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser, ModelOutput
from inspect_ai.tool import ToolCall, ToolCallError

from transect_site.sources.base import NO_TIME, Candidate, Extras, Recording
from transect_site.sources.rebuilding import UNKNOWN_MODEL, model_call, model_event

E = TypeVar("E", bound=Event)

Timed = tuple[float, Event]
"""An event, with the `position` of its stamp."""

UserSource = Literal["input", "operator"] | None
"""`input` is the task, `operator` is a person's later words, and None is the harness."""

ANY_SESSION = "*"
"""The session of an agent that has only one, and of a message whose session is not known."""


class Stamp(NamedTuple):
    """An event's id, and when and where it happened."""

    uuid: str
    """It must be the same each time that the log is read."""
    time: datetime | None = None
    position: float = 0
    """Orders several agents' events: a time in seconds, but never before the agent's last."""
    session: str = ANY_SESSION
    """The conversation, if the agent holds several at once."""
    window: str | None = None
    """The name of the context window, if the agent has had several."""


class AgentRecorder:
    """Collects one agent's events and messages. The orchestrator's has no `span_id`."""

    def __init__(self, span_id: str | None = None, events: list[Timed] | None = None) -> None:
        """Pass `events` to have several agents write to one list, in the log's order."""
        self.span_id = span_id
        self.events = [] if events is None else events
        self.messages: list[ChatMessage] = []
        self.unseen: dict[str, list[ChatMessage]] = defaultdict(list)
        """For each session, the messages that will be the input of its next model call."""
        self._tool_calls: dict[str, dict[str, list[ToolEvent]]] = defaultdict(dict)
        """By id and then by session, the tool calls of the latest turn that used the id."""

    def add(self, make_event: Callable[..., E], at: Stamp, **fields: Any) -> E:
        """Record an event of any class, such as `CompactionEvent`."""
        if at.window:
            fields["metadata"] = {"session": at.window} | (fields.get("metadata") or {})
        stamped = {"uuid": at.uuid, "span_id": self.span_id, "timestamp": at.time or NO_TIME}
        event = make_event(**stamped | fields)
        self.events.append((at.position, event))
        return event

    def tell(self, message: ChatMessage, session: str = ANY_SESSION) -> None:
        """Record a message that the agent was given."""
        self.unseen[session].append(message)
        self.messages.append(message)

    def add_turn(self, at: Stamp, reply: ChatMessageAssistant, **fields: Any) -> ModelEvent:
        """Record the model's reply to what it was told. `fields` are those of `model_call`."""
        self.messages.append(reply)
        for call in reply.tool_calls or ():
            self._tool_calls[call.id][at.session] = []
        return self.add(model_call, at, told=self._take_unseen(at.session), reply=reply, **fields)

    def flush(self, at: Stamp) -> None:
        """Record any messages that no turn has followed, as the input of an unfinished call."""
        if told := self._take_unseen(at.session):
            self.add(model_event, at, told=told, output=ModelOutput(), pending=True)

    def add_tool_call(self, at: Stamp, call: ToolCall) -> ToolEvent:
        """Record a tool call. It is pending until `set_result` completes it."""
        fields = {"id": call.id, "function": call.function, "arguments": call.arguments}
        event = self.add(ToolEvent, at, pending=True, **fields)
        self._tool_calls[call.id].setdefault(at.session, []).append(event)
        return event

    def find_tool_call(self, call_id: str, session: str = ANY_SESSION) -> ToolEvent | None:
        """The call that a result answers. Calls that share an id are answered in order."""
        by_session = self._tool_calls[call_id]
        calls = by_session.get(session) or next(iter(by_session.values()), [])
        return next((call for call in calls if call.pending), calls[-1] if calls else None)

    def open_subagent(
        self, at: Stamp, span_id: str, name: str, parent: str | None = None, **metadata: Any
    ) -> None:
        """Begin a sub-agent's span. The tool call that started it names it in `agent_span_id`."""
        span = {"id": span_id, "type": "agent", "name": name, "parent_id": parent}
        metadata["delegated"] = True
        self.add(SpanBeginEvent, at, span_id=parent, metadata=metadata, **span)

    def to_recording(
        self, format: str, path: Path, run: Candidate, others: Iterable[Timed] = (), **fields: Any
    ) -> Recording:
        """Make the run that this agent leads. `others` are its sub-agents' events."""
        calls = (e for _, e in self.events if isinstance(e, ModelEvent) and not e.pending)
        models = Counter(call.model for call in calls if call.model != UNKNOWN_MODEL)
        known: dict[str, Any] = {
            "transcript_id": f"{format}-{run.origin}",
            "source_type": format,
            "source_uri": str(path),
            "task_id": str(run.sample_id),
            "task_repeat": run.epoch,
            "agent": format,
            "model": max(models, key=models.__getitem__, default=None),
            "extras": Extras(scores=run.scores),
        }
        events = [event for _, event in sorted([*self.events, *others], key=lambda pair: pair[0])]
        return Recording(messages=self.messages, events=events, **known | fields)

    def _take_unseen(self, session: str) -> list[ChatMessage]:
        return [*self.unseen.pop(ANY_SESSION, []), *self.unseen.pop(session, [])]


def user_message(
    uuid: str, content: Any, time: datetime | None, source: UserSource
) -> ChatMessageUser:
    """Make a message that has its own time, and says whether it is the task."""
    metadata = {"task": source == "input", "time": time}
    return ChatMessageUser(id=uuid, content=content, source=source, metadata=metadata)


def set_result(
    call: ToolEvent, content: Sequence[Any], time: datetime | None, error: str | None = None
) -> None:
    """Complete a tool call with its content, or with the text of its error."""
    call.pending, call.completed = None, time
    if error is None:
        call.result = list(content)
    else:
        call.error = ToolCallError("unknown", error or "failed")
