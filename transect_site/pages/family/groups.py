"""A family's runs in groups: each group's mean of each quantity, and which of them differ."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import cycle
from math import isclose
from statistics import pstdev
from typing import Any

from transect_site.pages.family.runs import OUTCOMES, FamilyRun
from transect_site.pages.family.summary import NO_LABEL
from transect_site.pages.numbers import compact, duration, percent
from transect_site.reliability.resampling import Resampler, SampleEstimate
from transect_site.support.text import natural_key

# Mostly Okabe and Ito's, which are also unlike the labels' colours.
_COLOURS = (
    *("var(--ts-own)", "#e69f00", "#009e73", "#cc79a7"),
    *("#d55e00", "#8a8a8a", "var(--ts-layer)"),
)
_OUTCOME_COLOURS = {"Success": "#009e73", "Failure": "#d55e00", "Unscored": "#8a8a8a"}
_MOST_DIFFERENCES = 6


def _number(value: float) -> str:
    return compact(round(value, 0 if abs(value) >= 100 else 1 if abs(value) >= 1 else 2))


@dataclass(frozen=True)
class Quantity:
    name: str
    of: Callable[[FamilyRun], float | None]
    written: Callable[[float], str] = _number
    label: str | None = None
    """The label whose share it is."""


_SUCCESS = Quantity("Success", lambda run: run.info.success, percent)
_MEASURES = (
    Quantity("Turns", lambda run: run.info.turns),
    Quantity("New-work tokens", lambda run: run.info.new_work),
    Quantity("Output tokens", lambda run: run.summary.output_tokens),
    Quantity("Tool calls", lambda run: run.info.tool_calls),
    Quantity("Failed tool calls", lambda run: run.info.failed_tool_calls),
    Quantity("Sub-agents", lambda run: run.info.subagents),
    Quantity("Interventions", lambda run: run.info.interventions),
    Quantity("Seconds", lambda run: run.info.seconds, duration),
)


@dataclass(frozen=True)
class Difference:
    quantity: Quantity
    high: tuple[str, SampleEstimate]
    low: tuple[str, SampleEstimate]
    gap: SampleEstimate
    size: float
    """The gap, in standard deviations of the runs."""
    pool: str | None

    @property
    def is_clear(self) -> bool:
        return self.gap.interval is not None and self.gap.interval[0] > 0


class Distribution:
    """One quantity's values and mean in each group of runs."""

    def __init__(
        self, quantity: Quantity, groups: Mapping[str, Sequence[FamilyRun]], draws: Resampler
    ) -> None:
        self.quantity, self._draws = quantity, draws
        found = {name: [(run, quantity.of(run)) for run in runs] for name, runs in groups.items()}
        known = {
            name: [(r, float(v)) for r, v in runs if v is not None] for name, runs in found.items()
        }
        self.values = {name: runs for name, runs in known.items() if runs}
        self.means = {name: draws.mean(self._observed(name)) for name in self.values}

    def _observed(self, group: str) -> list[tuple[str, float]]:
        return [(run.entry.sample_id, value) for run, value in self.values[group]]

    @property
    def all(self) -> list[float]:
        return [value for runs in self.values.values() for _, value in runs]

    def difference(self, pool: str | None) -> Difference | None:
        """Between the groups that lie furthest apart."""
        ranked = sorted(self.means.items(), key=lambda pair: pair[1].value)
        # The means of one value over groups of different sizes can differ in their last digit.
        if not ranked or isclose(ranked[0][1].value, ranked[-1][1].value):
            return None
        gap = self._draws.difference(self._observed(ranked[-1][0]), self._observed(ranked[0][0]))
        return Difference(
            self.quantity, ranked[-1], ranked[0], gap, gap.value / pstdev(self.all), pool
        )


@dataclass(frozen=True)
class DotPlot:
    """A chart, and the table beneath it."""

    id: str
    title: str
    spreads: list[Distribution]


class Grouping:
    def __init__(
        self,
        by: str,
        groups: dict[str, list[FamilyRun]],
        labels: Mapping[str, Sequence[str]],
        draws: Resampler,
    ) -> None:
        """`labels` are by pool."""
        self.by, self.groups, self._labels, self._draws = by, groups, labels, draws
        own = _OUTCOME_COLOURS if by == "outcome" else {}
        self.colours = {g: own.get(g, c) for g, c in zip(groups, cycle(_COLOURS), strict=False)}

    @cached_property
    def measures(self) -> list[DotPlot]:
        quantities = _MEASURES if self.by == "outcome" else (_SUCCESS, *_MEASURES)
        spreads = (Distribution(quantity, self.groups, self._draws) for quantity in quantities)
        varied = (spread for spread in spreads if len(set(spread.all)) > 1)
        return [DotPlot(f"{self.by}-{n}", s.quantity.name, [s]) for n, s in enumerate(varied)]

    @cached_property
    def shares(self) -> dict[str, list[DotPlot]]:
        """By pool, since labels from different rubrics or judges cannot be put together."""
        return {pool: list(self._shares(pool)) for pool in self._labels}

    def _shares(self, pool: str) -> Iterator[DotPlot]:
        groups = {name: [r for r in runs if r.pool == pool] for name, runs in self.groups.items()}
        for noun, share in (("turns", FamilyRun.turn_share), ("tokens", FamilyRun.token_share)):
            quantities = (
                Quantity(f"Share of {noun} in {x}", partial(share, label=x), percent, x)
                for x in (*self._labels[pool], NO_LABEL)
            )
            spreads = (Distribution(quantity, groups, self._draws) for quantity in quantities)
            if used := [spread for spread in spreads if any(spread.all)]:
                title = "Share of turns" if noun == "turns" else "Share of new-work tokens"
                yield DotPlot(f"{self.by}-{pool}-{noun}", title, used)

    @cached_property
    def differences(self) -> list[Difference]:
        """The largest first."""
        plots = [(None, self.measures), *self.shares.items()]
        found = (s.difference(pool) for pool, some in plots for plot in some for s in plot.spreads)
        return sorted(filter(None, found), key=lambda difference: -difference.size)

    @property
    def headline(self) -> list[Difference]:
        """The clear ones, or if there are none the three largest."""
        clear = [difference for difference in self.differences if difference.is_clear]
        return clear[:_MOST_DIFFERENCES] or self.differences[:3]

    def chart_data(self, index: Mapping[str, int]) -> dict[str, Any]:
        """Runs are given by their `index` in the family's list."""
        plots = [*self.measures, *(plot for some in self.shares.values() for plot in some)]
        return {plot.id: self._plotted(plot, index) for plot in plots}

    def _plotted(self, plot: DotPlot, index: Mapping[str, int]) -> dict[str, Any]:
        series = [
            {
                "label": spread.quantity.label,
                "group": group,
                "mean": round(spread.means[group].value, 6),
                "interval": spread.means[group].interval,
                "runs": [index[run.entry.slug] for run, _ in runs],
                "values": [round(value, 6) for _, value in runs],
            }
            for spread in plot.spreads
            for group, runs in spread.values.items()
        ]
        is_share = plot.spreads[0].quantity.written is percent
        return {
            "title": plot.title,
            "share": is_share,
            "colours": list(self.colours.items()),
            "series": series,
        }


def groupings(runs: Sequence[FamilyRun], labels: Mapping[str, Sequence[str]]) -> list[Grouping]:
    """Each way to divide the runs that says something new, or else all of them as one group."""
    keys: dict[str, Callable[[FamilyRun], str]] = {
        "model": lambda run: run.info.model or "Not recorded",
        "outcome": lambda run: run.outcome,
        "agent": lambda run: run.info.agent or "Not recorded",
    }
    draws, found = Resampler(run.entry.sample_id for run in runs), []
    for by, key in keys.items():
        groups = defaultdict(list)
        for run in runs:
            groups[key(run)].append(run)
        as_models = by == "agent" and len({(keys["model"](r), key(r)) for r in runs}) == len(
            {keys["model"](r) for r in runs}
        )
        if len(groups) > 1 and not as_models:
            order = (
                [g for g in OUTCOMES.values() if g in groups]
                if by == "outcome"
                else sorted(groups, key=natural_key)
            )
            found.append(Grouping(by, {name: groups[name] for name in order}, labels, draws))
    return found or [Grouping("all", {"All runs": list(runs)}, labels, draws)]
