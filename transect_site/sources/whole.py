"""A run's log as a user's own scanner expects it, and the turn that each of its parts is in."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from inspect_ai.event import Event, ModelEvent, ToolEvent, timeline_build
from inspect_ai.log import EvalSample, resolve_sample_attachments
from inspect_scout import Transcript

from transect_site.run import Placed, Run
from transect_site.sources.base import EXTRAS, Extras
from transect_site.support.names import MAIN


def whole_transcript(read: Transcript, timeline: bool) -> Transcript:
    """Put attachments back in their places, and leave out what only our converter reads."""
    extras = read.metadata.get(EXTRAS) or Extras()
    parts = {"messages": read.messages, "events": read.events, "attachments": extras.attachments}
    sample = resolve_sample_attachments(
        EvalSample(id=0, epoch=1, input="", target="").model_copy(update=parts)
    )
    for number, event in enumerate(sample.events):
        event.uuid = event.uuid or f"event-{number}"
    facts: Any = extras.setup.get("sample") or {}
    metadata = {name: value for name, value in read.metadata.items() if name != EXTRAS}
    metadata |= {"sample_metadata": facts.get("metadata", {}), "target": facts.get("target")}
    score = next(iter(extras.scores), None)
    return read.model_copy(
        update={
            "messages": sample.messages,
            "events": sample.events,
            "timelines": [timeline_build(sample.events)] if timeline else [],
            "metadata": metadata,
            **({"score": score.text, "success": score.success} if score else {}),
        }
    )


def places(transcript: Transcript, run: Run) -> dict[str, Placed]:
    """By the id of a message or an event. A tool's result belongs to the turn that called it."""
    items = (*run.compactions, *run.interventions, *run.loose_tools, *run.calls)
    # Old logs have no ids for events.
    logged = {item.event_id or item.time: item for item in items if item.event_id or item.time}
    found: dict[str, Placed] = {}
    for event in transcript.events:
        caller = found.get(event.id) if isinstance(event, ToolEvent) else None
        if item := caller or logged.get(event.uuid or "") or logged.get(event.timestamp):
            found |= {name: item for name in _ids(event) if name and name not in found}
    for message in transcript.messages:
        if message.id and (caller := found.get(getattr(message, "tool_call_id", ""))):
            found[message.id] = caller
    # An agent may rewrite its last message, which gives that a new id.
    last, turns = transcript.messages[-1:], run.lane_turns[MAIN]
    if last and turns and last[0].role == "assistant" and last[0].id:
        found.setdefault(last[0].id, turns[-1])
    return found


def _ids(event: Event) -> Iterator[str | None]:
    yield event.uuid
    if isinstance(event, ModelEvent):
        new = takewhile(lambda message: message.role != "assistant", reversed(event.input))
        yield from (message.id for message in new if message.role != "tool")
        for choice in event.output.choices:
            yield choice.message.id
            yield from (call.id for call in choice.message.tool_calls or ())
