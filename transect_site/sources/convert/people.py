"""The events that record something a person did."""

from inspect_ai.event import (
    ApprovalEvent,
    Event,
    InputEvent,
    InterruptEvent,
    ReviewEvent,
    SampleLimitEvent,
)

from transect_site.run import Channel
from transect_site.sources.convert.content import ContentReader
from transect_site.text import as_text

STOPPED = "The operator stopped the run."


def _is_human(name: str) -> bool:
    """Inspect's own is `human`. One that a package registers is `package/human`."""
    return name.rpartition("/")[2] == "human"


def intervention_in(event: Event, read: ContentReader) -> tuple[Channel, str] | None:
    match event:
        case InputEvent():
            return "input_event", read.text(event.input).strip()
        case ApprovalEvent(approver=name) | ReviewEvent(reviewer=name) if _is_human(name):
            why = f": {read.text(event.explanation)}" if event.explanation else ""
            if modified := getattr(event, "modified", None):
                why += f"\nIt ran with {as_text(read.json(modified.arguments))}"
            return "approval", f"{event.decision} {read.text(event.call.function)}{why}"
        case InterruptEvent(source="user_cancel"):
            return "interrupt", f"Interrupted ({event.interrupted.replace('_', ' ')})."
        case SampleLimitEvent(type="operator"):
            return "stop", read.text(event.message) or STOPPED
    return None
