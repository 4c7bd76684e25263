"""Two analyses of the same runs: which labels changed, and what else differed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

import pyarrow as pa

from transect_site.pages.audit.judgements import SURFACES
from transect_site.pages.family.downloads import download_files
from transect_site.pages.family.rubric import changes, current_last
from transect_site.pages.folder import File
from transect_site.pages.links import run_title
from transect_site.pages.palette import Labels, Palette
from transect_site.pages.templating import render_page
from transect_site.reliability.intervals import Rate
from transect_site.reliability.resampling import Estimate, Resampler, mean_by_sample
from transect_site.spec import Spec
from transect_site.spec.scramble import unscrambled
from transect_site.store.door import Door
from transect_site.store.records import Catalog, Comparison, Entry, Variant
from transect_site.support.names import MAIN, turn_address, turn_name, turn_page
from transect_site.support.text import as_text
from transect_site.tables.run_tables import Tables

_MOST_STRETCHES = 500


@dataclass(frozen=True, slots=True)
class Unit:
    entry: Entry
    lane: str
    turn: int | None
    before: str | None
    after: str | None
    varies: bool | None
    """Whether the repeat gave it another label. None unless both of those gave it one."""

    @property
    def matched(self) -> bool:
        return self.before is not None and self.after is not None

    @property
    def name(self) -> str:
        where = self.lane if self.turn is None else turn_name(self.lane, self.turn)
        return f"{run_title(self.entry)}, {where}"

    @property
    def href(self) -> str:
        page = turn_page(self.lane, 0) if self.turn is None else turn_address(MAIN, self.turn, 0)
        return f"../runs/{self.entry.slug}/{page}"


@dataclass
class Surface:
    name: str
    units: list[Unit] = field(default_factory=list)

    @property
    def title(self) -> str:
        return SURFACES[self.name]

    @property
    def noun(self) -> str:
        return "turn" if self.name == "phases" else "sub-agent"

    @property
    def coverage(self) -> tuple[Rate, Rate]:
        before, after = zip(
            *((u.before is not None, u.after is not None) for u in self.units), strict=True
        )
        return Rate.of(before), Rate.of(after)

    @cached_property
    def changed(self) -> Estimate | None:
        return mean_by_sample(
            [(u.entry.sample_id, u.before != u.after) for u in self.units if u.matched]
        )

    @cached_property
    def beside_repeat(self) -> tuple[Estimate, Estimate, Estimate] | None:
        """The change, the variation and their difference, on the units that all three labelled."""
        units = [unit for unit in self.units if unit.matched and unit.varies is not None]
        if not units:
            return None
        draws = Resampler(unit.entry.sample_id for unit in units)
        changed = [(unit.entry.sample_id, float(unit.before != unit.after)) for unit in units]
        varies = [(unit.entry.sample_id, float(bool(unit.varies))) for unit in units]
        return draws.mean(changed), draws.mean(varies), draws.difference(changed, varies)

    @cached_property
    def moves(self) -> list[list[Unit]]:
        """The units that went from one label to another, the commonest move first."""
        found = defaultdict(list)
        for unit in self.units:
            if unit.before != unit.after:
                found[unit.before, unit.after].append(unit)
        return sorted(found.values(), key=len, reverse=True)

    @cached_property
    def stretches(self) -> list[list[Unit]]:
        groups = groupby(self.units, key=lambda u: (u.entry.slug, u.lane, u.before, u.after))
        return [list(alike) for (*_, before, after), alike in groups if before != after]


class Compared:
    def __init__(
        self,
        comparison: Comparison,
        entries: Sequence[Entry],
        door: Door,
        is_clean: Callable[[Entry], bool],
    ) -> None:
        self.comparison, self._door = comparison, door
        self.sides = [door.catalog.variant(n) for n in (comparison.before, comparison.after)]
        self.repeat = door.catalog.variant(comparison.repeat) if comparison.repeat else None
        self.runs: list[Entry] = []
        self.left_out: list[tuple[Entry, str]] = []
        self.shared_replies = 0
        self._surfaces = {name: Surface(name) for name in SURFACES}
        for entry in entries:
            if lacking := [side.number for side in self.sides if entry.slug not in side.analyses]:
                self.left_out += [(entry, f"Analysis {lacking[0]} lacks it")] * (len(lacking) == 1)
            else:
                self._add(entry, is_clean(entry))

    def _add(self, entry: Entry, is_clean: bool) -> None:
        def tables(analysis: str) -> Tables:
            return self._door.analysis(
                entry.model_copy(update={"analysis_key": analysis}), is_clean
            ).all_tables

        variants = [*self.sides, *([self.repeat] if self.repeat else [])]
        found = {
            v.number: tables(v.analyses[entry.slug]) for v in variants if entry.slug in v.analyses
        }
        shown = _turns(tables(entry.analysis_key))
        if any(_turns(one) != shown for one in found.values()):
            self.left_out.append((entry, "Its log changed between the analyses"))
            return
        self.runs.append(entry)
        calls = [{call.call_id for call in found[side.number].judge_calls} for side in self.sides]
        self.shared_replies += len(calls[0] & calls[1])
        labels = {v.number: self._labels(v, found[v.number]) for v in variants if v.number in found}
        before, after = (labels[side.number] for side in self.sides)
        again = labels.get(self.repeat.number, {}) if self.repeat else {}
        original = labels[self.repeated.number] if self.repeated else {}
        for place in dict.fromkeys([*before, *after]):
            once, twice = original.get(place), again.get(place)
            varies = None if once is None or twice is None else once != twice
            unit = Unit(entry, *place, before.get(place), after.get(place), varies)
            self._surfaces["subagents" if unit.turn is None else "phases"].units.append(unit)

    def _labels(self, variant: Variant, tables: Tables) -> dict[tuple[str, int | None], str | None]:
        names = (self.spec(variant).scrambled or {}).values()
        real: dict[str | None, str] = {
            name: label for part in names for name, label in part.items()
        }
        given: dict[tuple[str, int | None], str | None] = {
            (MAIN, t.turn): t.phase for t in tables.phase_turns
        }
        given |= {(sub.lane, None): sub.label for sub in tables.subagents if sub.status}
        return {place: real.get(label, label) for place, label in given.items()}

    def spec(self, variant: Variant) -> Spec:
        return self._door.spec(variant.spec_key)

    def standing(self, variant: Variant) -> str:
        return self._door.catalog.standing(variant)

    @property
    def repeated(self) -> Variant | None:
        """The side that the repeat repeats."""
        repeat = self.repeat
        return repeat and next(v for v in self.sides if v.is_like(repeat) and v is not repeat)

    @property
    def surfaces(self) -> list[Surface]:
        return [surface for surface in self._surfaces.values() if surface.units]

    @property
    def settings(self) -> list[tuple[str, str, str]]:
        before, after = (side.judging.method for side in self.sides)
        return [(k, as_text(before[k]), as_text(after[k])) for k in before if before[k] != after[k]]


def _turns(tables: Tables) -> list[Any]:
    return [(c.lane, c.lane_turn, c.time, c.output_tokens) for c in tables.token_timeline]


def revisions(catalog: Catalog, family: str) -> dict[str, Comparison]:
    """By each revised Spec: the latest analyses of shared runs under it and the one before."""
    entries = [entry for entry in catalog.runs.values() if entry.family == family]
    return _steps(catalog, family, current_last(catalog.rubrics[family], entries))


def _steps(catalog: Catalog, family: str, specs: Sequence[str]) -> dict[str, Comparison]:
    runs = {slug for slug, entry in catalog.runs.items() if entry.family == family}
    real = [variant for variant in reversed(catalog.variants) if not variant.diagnostic]
    found = {}
    for old, new in pairwise(specs):
        pairs = [
            (before, after)
            for after in real
            for before in real
            if (before.spec_key, after.spec_key) == (old, new)
            and runs & before.analyses.keys() & after.analyses.keys()
        ]
        # With the same judges, the rubric is all that differs.
        pairs.sort(key=lambda pair: pair[0].judging.method != pair[1].judging.method)
        if pairs:
            found[new] = Comparison(before=pairs[0][0].number, after=pairs[0][1].number)
    return found


def family_comparisons(catalog: Catalog, family: str) -> list[Comparison]:
    runs = {slug for slug, entry in catalog.runs.items() if entry.family == family}
    # Going back to a Spec reorders the history, but findings may link to the pages that it had.
    first_uses = dict.fromkeys(
        variant.spec_key
        for variant in catalog.variants
        if not variant.diagnostic and runs & variant.analyses.keys()
    )
    histories = (
        revisions(catalog, family),
        _steps(catalog, family, catalog.rubrics[family]),
        _steps(catalog, family, list(first_uses)),
    )
    unasked = (comparison for history in histories for comparison in history.values())
    every = {c.page: c for c in (*unasked, *catalog.comparisons)}
    return [
        c
        for c in every.values()
        if runs
        & catalog.variant(c.before).analyses.keys()
        & catalog.variant(c.after).analyses.keys()
    ]


def comparison_files(compared: Compared, family: str, palette: Palette) -> Iterator[File]:
    before, after = compared.sides
    mark = " (diagnostic)" if before.diagnostic or after.diagnostic else ""
    name = f"compare-{before.number}-{after.number}"
    yield (
        f"{compared.comparison.page}.md",
        render_page(
            "family/comparison.md",
            f"Analyses {before.number} and {after.number} of {family}{mark}",
            family=family,
            compared=compared,
            changes=list(changes(*(unscrambled(compared.spec(side)) for side in compared.sides))),
            palette={s: Labels(colours, None, s, "../") for s, colours in palette.items()},
            most=_MOST_STRETCHES,
            data=name,
        ),
    )
    rows = [
        unit.entry.identity
        | {"surface": surface.name, "lane": unit.lane, "turn": unit.turn}
        | {"before": unit.before, "after": unit.after, "varies_in_repeat": unit.varies}
        | {"diagnostic": bool(mark)}
        for surface in compared.surfaces
        for unit in surface.units
    ]
    yield from download_files({name: pa.Table.from_pylist(rows)} if rows else {})
