"""Which labels are most worth a person's look."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from transect_site.reliability.audit import LOW_CONFIDENCE_BAND, Unit
from transect_site.spec import NONE_OF_THE_ABOVE, label_key


@dataclass(frozen=True)
class Doubt:
    units: list[Unit]
    """Neighbours that have the same label and the same reasons."""
    reasons: list[str]
    weight: float


def reasons_to_look(unit: Unit) -> dict[str, float]:
    """Each reason with its weight. The weights order a list, and are no probabilities."""
    decided, review, reasons = unit.decided, unit.review, {}
    if unit.label is None:
        reasons["no label"] = 1.0
    elif label_key(unit.label) == label_key(NONE_OF_THE_ABOVE):
        reasons["fits no category"] = 0.4
    if decided.disagreement:
        reasons["judges disagree"] = decided.disagreement
    if decided.label_source == "tie_break":
        reasons["tie"] = 0.5
    if unit.basis == "filled":
        reasons["not judged itself"] = 0.3
    elif decided.confidence is not None and decided.confidence < LOW_CONFIDENCE_BAND:
        reasons["low confidence"] = 1 - decided.confidence
    if review and review.applied:
        reasons["verifier changed it"] = 0.8
    elif review and review.proposed_label not in (None, review.original_label):
        reasons["verifier had doubts"] = 0.6
    return reasons


def ranked_doubts(runs: Iterable[Iterable[Unit]]) -> list[Doubt]:
    """Rank the units of each run together, the most doubtful first."""
    doubts = [
        Doubt(list(alike), list(reasons), sum(reasons.values()))
        for units in runs
        for (_, reasons), alike in groupby(units, key=lambda u: (u.label, reasons_to_look(u)))
        if reasons
    ]
    return sorted(doubts, key=lambda doubt: (-doubt.weight, -len(doubt.units)))
