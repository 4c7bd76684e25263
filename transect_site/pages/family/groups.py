"""A family's runs in groups, and each group's values and mean of each quantity."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, cycle
from typing import Any

from transect_site.pages.family.quantities import (
    AMOUNTS,
    SHARES,
    Amount,
    mean_name,
    phase_share,
    share_name,
    written_mean,
)
from transect_site.pages.family.runs import OUTCOMES, FamilyRun
from transect_site.rates import OUTCOME, FamilyRates, RateRow
from transect_site.spec import label_name
from transect_site.spec.categories import NO_LABEL
from transect_site.support.grouping import grouped
from transect_site.support.text import natural_key

# Mostly Okabe and Ito's, which are also unlike the labels' colours.
_COLOURS = (
    *("var(--ts-own)", "#e69f00", "#009e73", "#cc79a7"),
    *("#d55e00", "#8a8a8a", "var(--ts-layer)"),
)
_OUTCOME_COLOURS = {"Success": "#009e73", "Failure": "#d55e00", "Unscored": "#8a8a8a"}
_ALL = "all"
MOST_DOTS = 500
"""For one group in one chart. More would only hide each other, and slow the page."""


class Distribution:
    """One quantity's values in each group of runs, and its means as the table `rates` has them."""

    def __init__(
        self, measure: str, name: str, of: Amount, grouping: "Grouping", label: str | None = None
    ) -> None:
        """`label` is the name of the phase whose share it is."""
        self.measure, self.name, self.label = measure, name, label
        measured = ((g, run, of(run)) for g, runs in grouping.groups.items() for run in runs)
        self.values = grouped((g, (run, float(v))) for g, run, v in measured if v is not None)
        self.all = [value for runs in self.values.values() for _, value in runs]
        rows = ((group, grouping.row(measure, group)) for group in self.values)
        self.means = {group: row for group, row in rows if row and row.mean is not None}
        """A small group has none."""
        self.written = partial(written_mean, measure)

    def series(self, index: Mapping[str, int]) -> Iterator[dict[str, Any]]:
        for group, values in self.values.items():
            runs, row = _spread_evenly(values), self.means.get(group)
            yield {
                "label": self.label,
                "group": group,
                "mean": row and row.mean,
                "interval": (row.low, row.high) if row and row.low is not None else None,
                "runs": [index[run.entry.slug] for run, _ in runs],
                "values": [round(value, 6) for _, value in runs],
            }


def _spread_evenly(values: list[tuple[FamilyRun, float]]) -> list[tuple[FamilyRun, float]]:
    """Of too many runs, those at evenly spaced ranks from the lowest to the highest."""
    if len(values) <= MOST_DOTS:
        return values
    ranked = sorted(values, key=lambda pair: pair[1])
    return [ranked[n * (len(ranked) - 1) // (MOST_DOTS - 1)] for n in range(MOST_DOTS)]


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
        rates: FamilyRates,
    ) -> None:
        """`labels` are by pool."""
        self.by, self.groups, self._labels, self._rates = by, groups, labels, rates
        own = _OUTCOME_COLOURS if by == OUTCOME else {}
        self.colours = {g: own.get(g, c) for g, c in zip(groups, cycle(_COLOURS), strict=False)}

    def row(self, measure: str, group: str) -> RateRow | None:
        if self.by == _ALL:
            return self._rates.row(measure)
        return self._rates.row(measure, self.by, group.lower() if self.by == OUTCOME else group)

    @cached_property
    def measures(self) -> list[DotPlot]:
        spreads = (Distribution(mean_name(name), *about, self) for name, about in AMOUNTS.items())
        varied = (spread for spread in spreads if len(set(spread.all)) > 1)
        return [DotPlot(f"{self.by}-{n}", spread.name, [spread]) for n, spread in enumerate(varied)]

    @cached_property
    def shares(self) -> dict[str, list[DotPlot]]:
        """By pool, since labels from different rubrics or judges cannot be put together."""
        return {pool: list(self._shares(pool)) for pool in self._labels}

    def _shares(self, pool: str) -> Iterator[DotPlot]:
        for noun in SHARES:
            spreads = (self._share(noun, label, pool) for label in (*self._labels[pool], NO_LABEL))
            if used := [spread for spread in spreads if any(spread.all)]:
                title = "Share of turns" if noun == "turns" else "Share of new-work tokens"
                yield DotPlot(f"{self.by}-{pool}-{noun}", title, used)

    def _share(self, noun: str, label: str, pool: str) -> Distribution:
        of, name = partial(phase_share, noun=noun, label=label, pool=pool), label_name(label)
        title = f"Share of {noun} in {name}"
        return Distribution(share_name(noun, label, pool), title, of, self, name)

    def chart_data(self, index: Mapping[str, int]) -> dict[str, Any]:
        """Runs are given by their `index` in the family's list."""
        plots = chain(self.measures, *self.shares.values())
        return {plot.id: self.plot_data(plot, index) for plot in plots}

    def plot_data(self, plot: DotPlot, index: Mapping[str, int]) -> dict[str, Any]:
        return {
            "title": plot.title,
            "share": plot.spreads[0].label is not None,
            "colours": list(self.colours.items()),
            "series": [series for spread in plot.spreads for series in spread.series(index)],
        }


def groupings(
    runs: Sequence[FamilyRun], labels: Mapping[str, Sequence[str]], rates: FamilyRates
) -> list[Grouping]:
    """Each way to divide the runs that says something new, or else all of them as one group."""
    models = grouped((run.model, run) for run in runs)
    outcomes = grouped((run.outcome, run) for run in runs)
    agents = grouped((run.agent, run) for run in runs)
    ways = {
        "model": {name: models[name] for name in sorted(models, key=natural_key)},
        OUTCOME: {name: outcomes[name] for name in OUTCOMES.values() if name in outcomes},
    }
    # Agents say nothing new unless some model ran under more than one.
    if len({(run.model, run.agent) for run in runs}) > len(models):
        ways["agent"] = {name: agents[name] for name in sorted(agents, key=natural_key)}
    ways = {by: groups for by, groups in ways.items() if len(groups) > 1}
    ways = ways or {_ALL: {"All runs": list(runs)}}
    return [Grouping(by, groups, labels, rates) for by, groups in ways.items()]
