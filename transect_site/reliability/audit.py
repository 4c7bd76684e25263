"""The audit of one vocabulary's judgements, for one run or pooled over several."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from transect_site.reliability.agreement import Agreement, unit_agreement
from transect_site.reliability.intervals import Mean, Rate
from transect_site.tables.judged import Decided, Review

LOW_CONFIDENCE_BAND = 0.66
HIGH_CONFIDENCE_BAND = 0.80


@dataclass(frozen=True, slots=True)
class Ballot:
    """One member's record for one unit."""

    member: tuple[str, int]
    label: str | None
    """None unless it is a vote."""
    outcome: str
    """`judged`, or what happened instead."""


@dataclass(frozen=True, slots=True)
class Unit:
    """A turn or a sub-agent that was put to the judges."""

    name: str
    href: str
    label: str | None
    basis: str
    """`judged`, `filled`, or why it has no label."""
    decided: Decided
    ballots: Sequence[Ballot]
    review: Review | None = None

    @property
    def votes(self) -> list[str]:
        return [ballot.label for ballot in self.ballots if ballot.label is not None]


@dataclass(frozen=True)
class Coverage:
    member: tuple[str, int]
    judged: Rate
    others: dict[str, int]


@dataclass(frozen=True)
class LabelSummary:
    label: str
    units: int
    confidence: Mean
    agreement: Mean
    sources: dict[str, int]
    minority: Rate
    """Of members' votes for this label, those where the unit got another."""
    changed: Rate
    """Of usable reviews of this label, those that changed it."""


@dataclass(frozen=True)
class Confusion:
    labels: tuple[str, str]
    units: list[Unit]
    """Those on which one member gave the first label and another the second."""


@dataclass(frozen=True)
class Audit:
    missing: Rate
    filled: int
    agreement: Agreement
    vote_agreement: Mean
    confidence: Mean
    confidence_bands: dict[str, int]
    coverage: list[Coverage]
    labels: list[LabelSummary]
    changed: Rate
    spot_check_changed: Rate
    unusable_reviews: int
    confusions: list[Confusion]


def confidence_band(confidence: float) -> str:
    if confidence < LOW_CONFIDENCE_BAND:
        return "low"
    return "medium" if confidence < HIGH_CONFIDENCE_BAND else "high"


def audit(units: Sequence[Unit], reviews: Sequence[Review], labels: Sequence[str]) -> Audit:
    judged = [unit for unit in units if unit.basis == "judged"]
    usable = [review for review in reviews if review.status == "ok"]
    stated = [c for unit in judged if (c := unit.decided.confidence) is not None]
    bands = Counter(map(confidence_band, stated))
    return Audit(
        missing=Rate.of(unit.label is None for unit in units),
        filled=sum(unit.basis == "filled" for unit in units),
        agreement=unit_agreement(unit.votes for unit in units),
        vote_agreement=Mean.of(unit.decided.judge_agreement for unit in judged),
        confidence=Mean.of(stated),
        confidence_bands={band: bands[band] for band in ("low", "medium", "high")},
        coverage=_coverage(ballot for unit in units for ballot in unit.ballots),
        labels=[_label_summary(label, judged, usable) for label in labels],
        changed=Rate.of(review.applied for review in usable),
        spot_check_changed=Rate.of(r.applied for r in usable if "random_sample" in r.triggers),
        unusable_reviews=len(reviews) - len(usable),
        confusions=_confusions(units),
    )


def _coverage(ballots: Iterable[Ballot]) -> list[Coverage]:
    outcomes: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    for ballot in ballots:
        outcomes[ballot.member][ballot.outcome] += 1
    return [
        Coverage(
            member,
            Rate(counts["judged"], counts.total()),
            {outcome: n for outcome, n in sorted(counts.items()) if outcome != "judged"},
        )
        for member, counts in outcomes.items()
    ]


def _label_summary(label: str, judged: Sequence[Unit], reviews: Sequence[Review]) -> LabelSummary:
    given = [unit.decided for unit in judged if unit.label == label]
    return LabelSummary(
        label=label,
        units=len(given),
        confidence=Mean.of(decided.confidence for decided in given),
        agreement=Mean.of(decided.judge_agreement for decided in given),
        sources=dict(sorted(Counter(str(decided.label_source) for decided in given).items())),
        minority=Rate.of(
            unit.label != label
            for unit in judged
            if unit.decided.label_source != "verifier"
            for vote in unit.votes
            if vote == label
        ),
        changed=Rate.of(review.applied for review in reviews if review.original_label == label),
    )


def _confusions(units: Iterable[Unit]) -> list[Confusion]:
    split: dict[tuple[str, str], list[Unit]] = defaultdict(list)
    for unit in units:
        for pair in combinations(sorted(set(unit.votes)), 2):
            split[pair].append(unit)
    ranked = sorted(split.items(), key=lambda item: (-len(item[1]), item[0]))
    return [Confusion(pair, found) for pair, found in ranked]
