"""Finding the events that record something a person did."""

from collections.abc import Iterator, Sequence

from inspect_ai.event import (
    ApprovalEvent,
    Event,
    InputEvent,
    InterruptEvent,
    ReviewEvent,
    SampleLimitEvent,
    SentinelEvent,
)

from transect_site.run import Channel
from transect_site.sources.convert.content import ContentReader
from transect_site.support.text import as_text

STOPPED = "The operator stopped the run."


def _is_human(name: str) -> bool:
    """Whether an approver is a person: Inspect's own `human`, or a package's `package/human`."""
    return name.rpartition("/")[2] == "human"


def _is_human_decision(event: SentinelEvent) -> bool:
    """Whether it is a person's decision, and not the second record of one that was overruled."""
    return _is_human(event.factory) and (event.kind, event.status) == ("decision", "reported")


class InterventionFinder:
    def __init__(self, read: ContentReader, events: Sequence[Event]) -> None:
        self._read = read
        self._decided_steps = {
            (event.step_id, event.stage)
            for event in events
            if isinstance(event, SentinelEvent) and _is_human_decision(event)
        }

    def interventions_in(self, event: Event) -> Iterator[tuple[Channel, str]]:
        read = self._read
        match event:
            case InputEvent():
                yield "input_event", read.text(event.input).strip()
            case ApprovalEvent(approver=name) | ReviewEvent(reviewer=name) if _is_human(name):
                subject = read.text(event.call.function)
                yield "approval", f"{event.decision} {subject}{self._reason(event)}"
            case SentinelEvent():
                yield from (("approval", text) for text in self._sentinel_decisions(event))
            case InterruptEvent(source="user_cancel"):
                yield "interrupt", f"Interrupted ({event.interrupted.replace('_', ' ')})."
            case SampleLimitEvent(type="operator"):
                yield "stop", read.text(event.message) or STOPPED

    def _sentinel_decisions(self, event: SentinelEvent) -> Iterator[str]:
        subject = event.stage.replace("_", " ")
        if _is_human_decision(event):
            yield f"{event.action} {subject}{self._reason(event)}"
        elif event.remote and (event.step_id, event.stage) not in self._decided_steps:
            # A remote sentinel may send only its outcome, and the questions that it asked.
            for review in event.remote.human_reviews or ():
                if review.resolution == "answered":
                    yield f"{self._read.optional(review.decision)} {subject}"

    def _reason(self, event: ApprovalEvent | ReviewEvent | SentinelEvent) -> str:
        reason = f": {self._read.text(event.explanation)}" if event.explanation else ""
        if modified := getattr(event, "modified", None):
            reason += f"\nIt ran with {as_text(self._read.json(modified.arguments))}"
        return reason
