"""What a family's page says across its runs, and the data that its scripts draw."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from transect_site.pages.family.groups import Grouping, groupings
from transect_site.pages.family.profiles import NO_LABEL, Profile
from transect_site.pages.family.standouts import Standout, standouts
from transect_site.pages.numbers import compact, duration
from transect_site.pages.palette import Labels
from transect_site.settings import JudgeSettings
from transect_site.spec import Spec
from transect_site.support.names import MAIN, turn_address


@dataclass(frozen=True)
class Way:
    """A rubric and its judges. Only runs that were judged the same way are put together."""

    name: str
    spec: Spec
    settings: JudgeSettings
    vocabulary: list[str]
    labels: Labels


@dataclass(frozen=True)
class Move:
    times: int
    runs: int
    share: float
    """Of the commonest move's times."""
    href: str


@dataclass(frozen=True)
class Across:
    runs: Sequence[Profile]
    ways: Mapping[str, Way]
    """By pool."""

    @cached_property
    def counted(self) -> list[Profile]:
        """The runs that statistics are made of. An invalidated one is only shown."""
        return [run for run in self.runs if not run.is_invalidated]

    @cached_property
    def groupings(self) -> list[Grouping]:
        return groupings(self.counted, {pool: way.vocabulary for pool, way in self.ways.items()})

    @cached_property
    def standouts(self) -> list[Standout]:
        return list(standouts(self.counted))

    def of(self, pool: str) -> list[Profile]:
        return [run for run in self.counted if run.pool == pool]

    def transitions(self, pool: str) -> tuple[list[str], dict[tuple[str, str], Move]]:
        """The labels that take part, and each move from one to another."""
        found = defaultdict(list)
        for run in self.of(pool):
            for row in run.transitions or ():
                found[row["source"], row["target"]].append((run.entry.slug, row["turn"]))
        most = max(map(len, found.values()), default=1)
        moves = {
            pair: Move(
                len(made),
                len(dict(made)),
                round(len(made) / most, 2),
                f"runs/{made[0][0]}/{turn_address(MAIN, made[0][1], 0)}",
            )
            for pair, made in found.items()
        }
        used = {label for pair in moves for label in pair}
        return [label for label in self.ways[pool].vocabulary if label in used], moves

    def plots(self) -> dict[str, Any]:
        index = {run.entry.slug: number for number, run in enumerate(self.runs)}
        return {name: plot for by in self.groupings for name, plot in by.chart_data(index).items()}

    def data(self) -> dict[str, Any]:
        ways = {
            pool: {
                "name": way.name,
                "keys": [
                    {
                        "name": x,
                        "colour": way.labels.colour(x),
                        "shape": "square",
                        "href": way.labels.href(x),
                    }
                    for x in way.vocabulary
                ],
            }
            for pool, way in self.ways.items()
        }
        return {"runs": [self._run(run) for run in self.runs], "ways": ways}

    def _run(self, run: Profile) -> dict[str, Any]:
        info, vocabulary = run.info, self.ways[run.pool].vocabulary if run.pool else []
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
            "phases": [(start, end, vocabulary.index(label)) for start, end, label in run.phases],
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
            | {"turns": run.turns.get(label, 0), "turn_share": run.turn_share(label)}
            | {"new_work": run.info.new_work and run.tokens.get(label, 0)}
            | {"new_work_share": run.token_share(label), "invalidated": run.is_invalidated}
            for run in self.runs
            if run.pool
            for label in (*self.ways[run.pool].vocabulary, NO_LABEL)
        ]
        return {"label_shares": pa.Table.from_pylist(rows)} if rows else {}
