"""The audit of one vocabulary's judgements, for one run or pooled over several."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

from transect_site.reliability.agreement import Agreement, unit_agreement
from transect_site.reliability.intervals import Mean, Rate
from transect_site.tables.answers import Answer, MemberVote
from transect_site.tables.judged import Review

LOW_CONFIDENCE_BAND = 0.66
HIGH_CONFIDENCE_BAND = 0.80


@dataclass(frozen=True, slots=True)
class JudgedItem:
    """A turn, a sub-agent or a layer's item, with the judges' answer about it."""

    surface: str
    name: str
    href: str
    """Where the reasons for its label are, from the run's folder."""
    anchor: str
    basis: str
    """`judged`, `filled`, `attributed`, or why it has no label."""
    answer: Answer

    @property
    def label(self) -> str | None:
        return self.answer.label

    @property
    def votes(self) -> list[str]:
        return [label for vote in self.answer.votes if (label := vote.counted_label)]

    @property
    def clarity(self) -> tuple[float, ...]:
        """Higher where the judges were surer."""
        answer = self.answer
        return -(answer.disagreement or 0), answer.voters or 0, answer.confidence or 0

    def within(self, folder: str, title: str) -> Self:
        """As a page outside the run's folder names it and links to it."""
        if not folder:
            return self
        return replace(self, name=f"{title}, {self.name}", href=folder + self.href)


@dataclass(frozen=True)
class MemberCoverage:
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
    """Of members' votes for this label, those where the item got another."""
    changed: Rate
    """Of usable reviews of this label, those that changed it."""


@dataclass(frozen=True)
class Confusion:
    labels: tuple[str, str]
    units: list[JudgedItem]
    """Those on which one member gave the first label and another the second."""


@dataclass(frozen=True)
class Audit:
    missing: Rate
    filled: int
    agreement: Agreement
    vote_agreement: Mean
    confidence: Mean
    confidence_bands: dict[str, int]
    coverage: list[MemberCoverage]
    labels: list[LabelSummary]
    changed: Rate
    spot_check_changed: Rate
    unusable_reviews: int
    confusions: list[Confusion]


def confidence_band(confidence: float) -> str:
    if confidence < LOW_CONFIDENCE_BAND:
        return "low"
    return "medium" if confidence < HIGH_CONFIDENCE_BAND else "high"


def audit(items: Sequence[JudgedItem], reviews: Sequence[Review], labels: Sequence[str]) -> Audit:
    judged = [item for item in items if item.basis == "judged"]
    usable = [review for review in reviews if review.status == "ok"]
    stated = [c for item in judged if (c := item.answer.confidence) is not None]
    bands = Counter(map(confidence_band, stated))
    return Audit(
        missing=Rate.of(item.label is None for item in items),
        filled=sum(item.basis == "filled" for item in items),
        agreement=unit_agreement(item.votes for item in items),
        vote_agreement=Mean.of(item.answer.judge_agreement for item in judged),
        confidence=Mean.of(stated),
        confidence_bands={band: bands[band] for band in ("low", "medium", "high")},
        coverage=_coverage(vote for item in items for vote in item.answer.votes),
        labels=[_label_summary(label, judged, usable) for label in labels],
        changed=Rate.of(review.applied for review in usable),
        spot_check_changed=Rate.of(r.applied for r in usable if "random_sample" in r.triggers),
        unusable_reviews=len(reviews) - len(usable),
        confusions=_confusions(items),
    )


def clearest_by_label(items: Iterable[JudgedItem]) -> dict[str | None, JudgedItem]:
    """For each label, the first of the items that the judges were surest of."""
    clearest: dict[str | None, JudgedItem] = {}
    for item in sorted(items, key=lambda item: item.clarity, reverse=True):
        if item.basis == "judged":
            clearest.setdefault(item.label, item)
    return clearest


def _coverage(votes: Iterable[MemberVote]) -> list[MemberCoverage]:
    outcomes: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    for vote in votes:
        outcomes[vote.model, vote.roll][vote.basis if vote.status == "ok" else vote.status] += 1
    return [
        MemberCoverage(
            member,
            Rate(counts["judged"], counts.total()),
            {outcome: n for outcome, n in sorted(counts.items()) if outcome != "judged"},
        )
        for member, counts in outcomes.items()
    ]


def _label_summary(
    label: str, judged: Sequence[JudgedItem], reviews: Sequence[Review]
) -> LabelSummary:
    given = [item.answer for item in judged if item.label == label]
    return LabelSummary(
        label=label,
        units=len(given),
        confidence=Mean.of(answer.confidence for answer in given),
        agreement=Mean.of(answer.judge_agreement for answer in given),
        sources=dict(sorted(Counter(str(answer.label_source) for answer in given).items())),
        minority=Rate.of(
            item.label != label
            for item in judged
            if item.answer.label_source != "verifier"
            for vote in item.votes
            if vote == label
        ),
        changed=Rate.of(review.applied for review in reviews if review.original_label == label),
    )


def _confusions(items: Iterable[JudgedItem]) -> list[Confusion]:
    split: dict[tuple[str, str], list[JudgedItem]] = defaultdict(list)
    for item in items:
        for pair in combinations(sorted(set(item.votes)), 2):
            split[pair].append(item)
    ranked = sorted(split.items(), key=lambda item: (-len(item[1]), item[0]))
    return [Confusion(pair, found) for pair, found in ranked]
