"""What a family's page says across its runs, and the data that its scripts draw."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa

from transect_site.pages.charts.notes import family_notes
from transect_site.pages.family.breakdowns import (
    Breakdown,
    PairComparison,
    breakdowns,
    pair_comparisons,
)
from transect_site.pages.family.common_questions import CommonAnswer, replies
from transect_site.pages.family.effort import Effort, effort_unit
from transect_site.pages.family.found import Found, what_was_found
from transect_site.pages.family.groups import MOST_DOTS, Grouping, groupings
from transect_site.pages.family.outcome import FamilyOutcome
from transect_site.pages.family.rates import rates_of
from transect_site.pages.family.read_first import Suggestion, suggestions
from transect_site.pages.family.runs import FamilyPool, FamilyRun
from transect_site.pages.numbers import compact, duration
from transect_site.rates import FamilyRates
from transect_site.spec import label_name
from transect_site.spec.categories import NO_LABEL
from transect_site.store.references import References
from transect_site.support.grouping import grouped
from transect_site.support.names import MAIN, turn_address
from transect_site.tables.answers import PHASES


class Transition:
    """How often one phase followed another, over the runs of a pool."""

    def __init__(self, places: Sequence[tuple[FamilyRun, int]], most: int) -> None:
        run, turn = places[0]
        self.href = run.folder + turn_address(MAIN, turn, 0)
        self.times = len(places)
        self.runs = len({run for run, _ in places})
        self.share = round(self.times / most, 2)
        """Of the commonest transition's times."""


class FamilyOverview:
    def __init__(
        self,
        runs: Sequence[FamilyRun],
        pools: Mapping[str, FamilyPool],
        references: Sequence[References] = (),
    ) -> None:
        self.runs, self._references = runs, references
        self.counted = [run for run in runs if run.excluded is None]
        """The runs that statistics are made of. An excluded one is only shown."""
        self.pools = {run.pool: pools[run.pool] for run in runs if run.pool}
        """Those that have phases, by key."""

    @cached_property
    def rates(self) -> FamilyRates:
        return rates_of(self.runs, self._references)

    @cached_property
    def setups(self) -> dict[str, str | None]:
        """Each run's model or agent by the run's name, if the family has several."""
        setup = self.rates.setup
        return {one.run: setup.group_of(one) for one in self.rates.runs} if setup else {}

    @cached_property
    def outcome(self) -> FamilyOutcome:
        return FamilyOutcome(self.runs, self.rates)

    @cached_property
    def found(self) -> dict[str, Found]:
        return what_was_found(self.runs, self.rates)

    @cached_property
    def replies(self) -> list[CommonAnswer]:
        return list(replies(self.found, self.runs[0].entry, bool(self.outcome.failures)))

    @cached_property
    def effort(self) -> Effort:
        return effort_unit(self.counted)

    @cached_property
    def breakdowns(self) -> dict[str, Breakdown]:
        return breakdowns(self.runs, self.rates)

    @cached_property
    def pairs(self) -> list[PairComparison]:
        return pair_comparisons(self.runs, self.rates)

    @cached_property
    def groupings(self) -> list[Grouping]:
        labels = {key: pool.phase_labels for key, pool in self.pools.items()}
        return groupings(self.counted, labels, self.rates)

    @cached_property
    def suggestions(self) -> list[Suggestion]:
        return suggestions(self.counted)

    @property
    def dot_note(self) -> str:
        """What the dot plots leave out, if anything."""
        sizes = (len(runs) for by in self.groupings for runs in by.groups.values())
        if max(sizes) <= MOST_DOTS:
            return ""
        return f"A group of over {MOST_DOTS} runs shows {MOST_DOTS} at evenly spaced ranks."

    def counted_in(self, pool: str) -> list[FamilyRun]:
        return [run for run in self.counted if run.pool == pool]

    def transitions(self, pool: str) -> tuple[list[str], dict[tuple[str, str], Transition]]:
        """The labels that take part, and each move from one to another."""
        found = grouped(
            ((source, target), (run, turn))
            for run in self.counted_in(pool)
            for source, target, turn in run.phases.transitions
        )
        most = max(map(len, found.values()), default=1)
        moves = {pair: Transition(places, most) for pair, places in found.items()}
        used = {label for pair in moves for label in pair}
        return [label for label in self.pools[pool].phase_labels if label in used], moves

    def plots(self) -> dict[str, Any]:
        index = {run.entry.slug: number for number, run in enumerate(self.runs)}
        problems = (problem for run in self.counted for problem in run.summary.problems)
        notes = family_notes([run.info for run in self.counted], problems)
        if self.dot_note:
            notes.append(self.dot_note)
        plots = (pair for by in self.groupings for pair in by.chart_data(index).items())
        return {name: plot | {"notes": notes} for name, plot in plots}

    def data(self) -> dict[str, Any]:
        """The scripts call a pool a `way`."""
        pools = {key: _pool_data(pool) for key, pool in self.pools.items()}
        return {"runs": [self._run(run) for run in self.runs], "ways": pools}

    def _run(self, run: FamilyRun) -> dict[str, Any]:
        entry, info = run.entry, run.info
        labels = self.pools[run.pool].phase_labels if run.pool else []
        counts = {
            "Turns": info.turns,
            "Sub-agents": info.subagents,
            "New-work tokens": info.new_work,
            "Tool calls": info.tool_calls,
            "Failed tool calls": info.failed_tool_calls,
            "Of those, inferred": info.inferred_failures,
            "Interventions": info.interventions,
            "Compactions": info.compactions,
        }
        return {
            "run": entry.slug,
            "href": run.href,
            "caption": f"{entry.sample_id}, epoch {entry.epoch} · {run.model} · {run.outcome}",
            "sample": entry.sample_id,
            "epoch": entry.epoch,
            "model": run.model,
            "outcome": run.outcome,
            "turns": info.turns,
            "way": run.pool,
            "phases": [(start, end, labels.index(x)) for start, end, x in run.phases.stretches],
            "facts": {name: None if n is None else compact(n) for name, n in counts.items()}
            | {"Duration": None if info.seconds is None else duration(info.seconds)},
        }

    def shares(self) -> dict[str, pa.Table]:
        rows = [
            run.entry.identity
            | {
                "model": run.info.model,
                "success": run.info.success,
                "pool": run.pool,
                "label": label,
            }
            | {"turns": run.phases.turns.get(label, 0), "turn_share": run.turn_share(label)}
            | {"new_work": run.info.new_work and run.phases.tokens.get(label, 0)}
            | {"new_work_share": run.token_share(label), "invalidated": run.is_invalidated}
            for run in self.runs
            if run.pool
            for label in (*self.pools[run.pool].phase_labels, NO_LABEL)
        ]
        return {"label_shares": pa.Table.from_pylist(rows)} if rows else {}


def _pool_data(pool: FamilyPool) -> dict[str, Any]:
    labels = pool.palette[PHASES]
    keys = [
        {
            "name": label_name(x),
            "colour": labels.colour(x),
            "shape": "square",
            "href": labels.href(x),
        }
        for x in pool.phase_labels
    ]
    return {"name": pool.name, "keys": keys}
