"""How far judges' labels match reference labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from transect_site.reliability.audit import confidence_band
from transect_site.reliability.intervals import Rate
from transect_site.reliability.resampling import SampleEstimate, mean_by_sample
from transect_site.tables.judged import Decided


@dataclass(frozen=True, slots=True)
class LabelPair:
    """A unit that has a reference label."""

    sample: str
    run: str
    name: str
    href: str
    place: dict[str, object]
    reference: str
    label: str | None
    """None where it has no judgement, which counts as wrong."""
    decided: Decided

    @property
    def right(self) -> bool:
        return self.label == self.reference


@dataclass(frozen=True)
class LabelScore:
    label: str
    precision: Rate
    recall: Rate


@dataclass(frozen=True)
class Validity:
    accuracy: SampleEstimate
    kappa: float | None
    runs: int
    unjudged: int
    labels: list[LabelScore]
    confusion: dict[tuple[str, str | None], list[LabelPair]]
    """By the reference's label and the judges'."""
    by_confidence: dict[str, Rate]
    by_agreement: dict[str, Rate]
    verifier: dict[str, int]
    """Of its changes, those that `helped`, those that `harmed`, and those that did `neither`."""

    @property
    def given_labels(self) -> list[str | None]:
        """The labels that the judges gave, and last None if they left anything unlabelled."""
        given = [score.label for score in self.labels if score.precision.total]
        return [*given, None] if self.unjudged else [*given]

    def share_of_reference(self, score: LabelScore, judged: str | None) -> float:
        """Of the reference's uses of one label, the share that the judges gave this one."""
        return len(self.confusion[score.label, judged]) / score.recall.total


def cohen_kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """Agreement between two raters, corrected for chance. None where both used only one label."""
    n, others = len(first), Counter(second)
    same = sum(a == b for a, b in zip(first, second, strict=True))
    by_chance = sum(uses * others[label] for label, uses in Counter(first).items())
    return None if by_chance == n * n else float(Fraction(n * same - by_chance, n * n - by_chance))


def validity(pairs: Sequence[LabelPair], vocabulary: Iterable[str]) -> Validity:
    accuracy = mean_by_sample([(pair.sample, pair.right) for pair in pairs])
    if accuracy is None:
        raise ValueError("There is nothing to measure.")
    confusion: dict[tuple[str, str | None], list[LabelPair]] = defaultdict(list)
    for pair in pairs:
        confusion[pair.reference, pair.label].append(pair)
    used = {label for cell in confusion for label in cell}
    changes = Counter(_effect(p) for p in pairs if p.decided.label_source == "verifier")
    return Validity(
        accuracy=accuracy,
        kappa=cohen_kappa([pair.reference for pair in pairs], [pair.label for pair in pairs]),
        runs=len({pair.run for pair in pairs}),
        unjudged=sum(pair.label is None for pair in pairs),
        labels=[
            LabelScore(
                label,
                precision=Rate.of(pair.right for pair in pairs if pair.label == label),
                recall=Rate.of(pair.right for pair in pairs if pair.reference == label),
            )
            for label in vocabulary
            if label in used
        ],
        confusion=dict(confusion),
        by_confidence=_by(pairs, _confidence, ("high", "medium", "low")),
        by_agreement=_by(pairs, _agreement, ("unanimous", "majority", "half or less")),
        verifier={effect: changes[effect] for effect in ("helped", "harmed", "neither")},
    )


def _by(
    pairs: Sequence[LabelPair], band: Callable[[Decided], str | None], bands: Sequence[str]
) -> dict[str, Rate]:
    rates = {name: Rate.of(p.right for p in pairs if band(p.decided) == name) for name in bands}
    return {name: rate for name, rate in rates.items() if rate.total}


def _confidence(decided: Decided) -> str | None:
    """A filled turn has a confidence that nobody stated."""
    stated = decided.confidence if decided.label_source else None
    return None if stated is None else confidence_band(stated)


def _agreement(decided: Decided) -> str | None:
    share = decided.judge_agreement
    if share is None:
        return None
    return "unanimous" if share == 1 else "majority" if share > 0.5 else "half or less"


def _effect(pair: LabelPair) -> str:
    was_right = pair.decided.voted_label == pair.reference
    return "neither" if pair.right == was_right else "helped" if pair.right else "harmed"
