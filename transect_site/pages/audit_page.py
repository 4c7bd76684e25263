"""The audit pages of a run and of a family."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from transect_site.frames.judged import JudgeCall, Review
from transect_site.frames.measures import total
from transect_site.names import digest
from transect_site.pages.judgements import SURFACES, Judgements
from transect_site.reliability.audit import Audit, Unit, audit
from transect_site.reliability.doubts import Doubt, ranked_doubts
from transect_site.reliability.flags import Flag, flags
from transect_site.settings import JudgeSettings

_MOST_DOUBTS_LISTED = 20


@dataclass(frozen=True)
class SurfaceAudit:
    surface: str
    title: str
    noun: str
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
    labels: dict[str, list[str]] = field(default_factory=dict)
    units: dict[str, list[list[Unit]]] = field(default_factory=lambda: defaultdict(list))
    reviews: list[Review] = field(default_factory=list)
    calls: list[JudgeCall] = field(default_factory=list)

    def add(self, judged: Judgements, folder: str = "", title: str = "") -> None:
        for surface, definitions in judged.definitions.items():
            self.labels[surface] = list(definitions)
            self.units[surface].append(judged.units(surface, folder, title))
        self.reviews += judged.tables.verifier_reviews
        self.calls += judged.tables.judge_calls

    def audits(self) -> list[SurfaceAudit]:
        return [self._audit(surface) for surface in SURFACES if any(self.units[surface])]

    def _audit(self, surface: str) -> SurfaceAudit:
        runs = self.units[surface]
        reviews = [review for review in self.reviews if review.surface == surface]
        found = audit([unit for units in runs for unit in units], reviews, self.labels[surface])
        doubts = ranked_doubts(runs)
        return SurfaceAudit(
            surface,
            SURFACES[surface],
            "turn" if surface == "phases" else "sub-agent",
            found,
            flags(found, self.settings.regime),
            doubts[:_MOST_DOUBTS_LISTED],
            len(doubts[_MOST_DOUBTS_LISTED:]),
        )

    @property
    def uses(self) -> list[Use]:
        return uses_of(self.calls)


def pool_key(spec: str, settings: JudgeSettings) -> str:
    return digest(spec, settings.method, length=8)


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
