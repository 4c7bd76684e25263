"""The audit pages of a run and of a family."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from transect_site.measures.tokens import total
from transect_site.pages.audit.judgements import Judged, LayerJudgements
from transect_site.reliability.audit import Audit, Unit, audit
from transect_site.reliability.doubts import Doubt, ranked_doubts
from transect_site.reliability.flags import Flag, flags
from transect_site.settings import JudgeSettings
from transect_site.support.names import digest
from transect_site.tables.judged import JudgeCall, Review

_MOST_DOUBTS_LISTED = 20


@dataclass(frozen=True)
class SurfaceAudit:
    surface: str
    title: str
    noun: str
    settings: JudgeSettings
    audit: Audit
    flags: list[Flag]
    doubts: list[Doubt]
    more_doubts: int


@dataclass(frozen=True)
class Use:
    """What one judge was asked for one purpose."""

    model: str
    purpose: str
    calls: int
    failed: int
    cached: int
    input_tokens: int | None
    output_tokens: int | None


@dataclass
class Pool:
    """Runs that were judged under one rubric by one method, and so can be audited together."""

    settings: JudgeSettings
    audited: bool = True
    layer: str | None = None
    """The title of the layer whose labels these are."""
    names: dict[str, tuple[str, str]] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)
    units: dict[str, list[list[Unit]]] = field(default_factory=lambda: defaultdict(list))
    reviews: dict[str, list[Review]] = field(default_factory=lambda: defaultdict(list))
    calls: list[JudgeCall] = field(default_factory=list)

    @classmethod
    def like(cls, judged: Judged) -> Self:
        layer = judged.title if isinstance(judged, LayerJudgements) else None
        return cls(judged.settings, judged.audited, layer)

    @classmethod
    def of(cls, judged: Judged) -> Self:
        pool = cls.like(judged)
        pool.add(judged)
        return pool

    def add(self, judged: Judged, folder: str = "", title: str = "") -> None:
        for surface, definitions in judged.definitions.items():
            self.names[surface], self.labels[surface] = judged.describe(surface), list(definitions)
            self.units[surface].append(judged.units(surface, folder, title))
            self.reviews[surface] += judged.reviews(surface)
        self.calls += judged.calls.values()

    def audits(self) -> list[SurfaceAudit]:
        judged = (surface for surface, runs in self.units.items() if any(runs))
        return [self._audit(surface) for surface in judged if self.audited]

    def _audit(self, surface: str) -> SurfaceAudit:
        runs, reviews = self.units[surface], self.reviews[surface]
        found = audit([unit for units in runs for unit in units], reviews, self.labels[surface])
        doubts = ranked_doubts(runs)
        return SurfaceAudit(
            surface,
            *self.names[surface],
            self.settings,
            found,
            flags(found, self.settings.regime),
            doubts[:_MOST_DOUBTS_LISTED],
            len(doubts[_MOST_DOUBTS_LISTED:]),
        )

    @property
    def uses(self) -> list[Use]:
        return uses_of(self.calls)


def pool_key(judged: Judged) -> str:
    layer = [judged.name] if isinstance(judged, LayerJudgements) else []
    return digest(judged.rubric, judged.settings.method, *layer, length=8)


def uses_of(calls: Iterable[JudgeCall]) -> list[Use]:
    groups: dict[tuple[str, str], list[JudgeCall]] = defaultdict(list)
    for call in calls:
        groups[call.model, call.purpose].append(call)
    return [_use(model, purpose, made) for (model, purpose), made in groups.items()]


def _use(model: str, purpose: str, calls: Sequence[JudgeCall]) -> Use:
    return Use(
        model,
        purpose,
        calls=len(calls),
        failed=sum(call.status != "ok" for call in calls),
        cached=sum(call.cached for call in calls),
        input_tokens=total(call.input_tokens for call in calls),
        output_tokens=total(call.output_tokens for call in calls),
    )
