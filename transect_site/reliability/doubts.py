"""Which labels are most worth a person's look."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from transect_site.reliability.audit import LOW_CONFIDENCE_BAND, JudgedItem
from transect_site.spec import NONE_OF_THE_ABOVE, label_key


@dataclass(frozen=True)
class Doubt:
    units: list[JudgedItem]
    """Neighbours that have the same label and the same reasons."""
    reasons: list[str]
    weight: float


def reasons_to_look(item: JudgedItem) -> dict[str, float]:
    """Each reason with its weight. The weights order a list, and are not probabilities."""
    answer, review, reasons = item.answer, item.answer.review, {}
    if item.label is None:
        reasons["no label"] = 1.0
    elif label_key(item.label) == label_key(NONE_OF_THE_ABOVE):
        reasons["fits no category"] = 0.4
    if answer.disagreement:
        reasons["judges disagree"] = answer.disagreement
    if answer.label_source == "tie_break":
        reasons["tie"] = 0.5
    if item.basis == "filled":
        reasons["not judged itself"] = 0.3
    elif answer.confidence is not None and answer.confidence < LOW_CONFIDENCE_BAND:
        reasons["low confidence"] = 1 - answer.confidence
    if review and review.applied:
        reasons["verifier changed it"] = 0.8
    elif review and review.proposed_label not in (None, review.original_label):
        reasons["verifier had doubts"] = 0.6
    return reasons


def ranked_doubts(runs: Iterable[Iterable[JudgedItem]]) -> list[Doubt]:
    """Rank the units of each run together, the most doubtful first."""
    doubts = [
        Doubt(list(alike), list(reasons), sum(reasons.values()))
        for units in runs
        for (_, reasons), alike in groupby(units, key=lambda u: (u.label, reasons_to_look(u)))
        if reasons
    ]
    return sorted(doubts, key=lambda doubt: (-doubt.weight, -len(doubt.units)))
