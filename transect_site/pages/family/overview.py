"""What a family's page says across its runs, and the data that its scripts draw."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from transect_site.pages.family.groups import Grouping, groupings
from transect_site.pages.family.runs import FamilyPool, FamilyRun
from transect_site.pages.family.standouts import Standout, standouts
from transect_site.pages.family.summary import NO_LABEL
from transect_site.pages.numbers import compact, duration
from transect_site.support.names import MAIN, turn_address
from transect_site.tables.answers import PHASES


@dataclass(frozen=True)
class Transition:
    """How often one phase followed another, over the runs of a pool."""

    times: int
    runs: int
    share: float
    """Of the commonest transition's times."""
    href: str


@dataclass(frozen=True)
class FamilyOverview:
    runs: Sequence[FamilyRun]
    pools: Mapping[str, FamilyPool]
    """Those that have phases, by key."""

    @cached_property
    def counted(self) -> list[FamilyRun]:
        """The runs that statistics are made of. An invalidated one is only shown."""
        return [run for run in self.runs if not run.is_invalidated]

    @cached_property
    def groupings(self) -> list[Grouping]:
        return groupings(self.counted, {key: pool.phase_labels for key, pool in self.pools.items()})

    @cached_property
    def standouts(self) -> list[Standout]:
        return list(standouts(self.counted))

    def counted_in(self, pool: str) -> list[FamilyRun]:
        return [run for run in self.counted if run.pool == pool]

    def transitions(self, pool: str) -> tuple[list[str], dict[tuple[str, str], Transition]]:
        """The labels that take part, and each move from one to another."""
        found: dict[tuple[str, str], list[tuple[str, int]]] = defaultdict(list)
        for run in self.counted_in(pool):
            for source, target, turn in run.phases.transitions:
                found[source, target].append((run.entry.slug, turn))
        most = max(map(len, found.values()), default=1)
        moves = {
            pair: Transition(
                len(made),
                len(dict(made)),
                round(len(made) / most, 2),
                f"runs/{made[0][0]}/{turn_address(MAIN, made[0][1], 0)}",
            )
            for pair, made in found.items()
        }
        used = {label for pair in moves for label in pair}
        return [label for label in self.pools[pool].phase_labels if label in used], moves

    def plots(self) -> dict[str, Any]:
        index = {run.entry.slug: number for number, run in enumerate(self.runs)}
        return {name: plot for by in self.groupings for name, plot in by.chart_data(index).items()}

    def data(self) -> dict[str, Any]:
        """The scripts call a pool a `way`."""
        pools = {key: _pool_data(pool) for key, pool in self.pools.items()}
        return {"runs": [self._run(run) for run in self.runs], "ways": pools}

    def _run(self, run: FamilyRun) -> dict[str, Any]:
        info, vocabulary = run.info, self.pools[run.pool].phase_labels if run.pool else []
        counts = {
            "Turns": info.turns,
            "Sub-agents": info.subagents,
            "New-work tokens": info.new_work,
            "Tool calls": info.tool_calls,
            "Failed tool calls": info.failed_tool_calls,
            "Interventions": info.interventions,
            "Compactions": info.compactions,
        }
        model, outcome = info.model or "Not recorded", run.outcome
        return {
            "run": run.entry.slug,
            "href": run.href,
            "caption": f"{run.entry.sample_id}, epoch {run.entry.epoch} · {model} · {outcome}",
            "sample": run.entry.sample_id,
            "epoch": run.entry.epoch,
            "model": model,
            "outcome": outcome,
            "turns": info.turns,
            "way": run.pool,
            "phases": [
                (start, end, vocabulary.index(label)) for start, end, label in run.phases.stretches
            ],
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
        {"name": x, "colour": labels.colour(x), "shape": "square", "href": labels.href(x)}
        for x in pool.phase_labels
    ]
    return {"name": pool.name, "keys": keys}
