"""The runs of a family that a reader may want to open first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median, quantiles

from transect_site.pages.family.runs import FamilyRun
from transect_site.pages.numbers import compact, percent
from transect_site.support.names import turn_address, turn_name

_MOST_OF_A_KIND = 3
_SHORTEST_LOOP = 3


@dataclass(frozen=True)
class Standout:
    kind: str
    run: FamilyRun
    reason: str
    href: str


def standouts(runs: Sequence[FamilyRun]) -> Iterator[Standout]:
    measures: list[tuple[str, str, str, Callable[[FamilyRun], float | None]]] = [
        ("Most tokens", "new-work tokens", "#tokens", lambda run: run.info.new_work),
        ("Most turns", "turns", "#timeline", lambda run: run.info.turns),
        ("Most interventions", "by people", "#interventions", lambda run: run.info.interventions),
        ("Most failed tool calls", "failed", "#timeline", lambda run: run.info.failed_tool_calls),
    ]
    for kind, noun, anchor, measure in measures:
        for run, value, usual in _highest(runs, measure):
            reason = f"{compact(value)} {noun}, where the median run has {compact(usual)}"
            yield Standout(kind, run, reason, run.href + anchor)
    yield from _loops(runs)
    for pool in dict.fromkeys(run.pool for run in runs):
        alike = [run for run in runs if run.pool == pool]
        for run, value, usual in _highest(alike, lambda run: run.phases.disagreement):
            reason = (
                f"{percent(value)} of pairs of votes differ, and in the median run {percent(usual)}"
            )
            yield Standout("Most disagreement", run, reason, f"runs/{run.entry.slug}/audit.html")


def _highest(
    runs: Sequence[FamilyRun], measure: Callable[[FamilyRun], float | None]
) -> Iterator[tuple[FamilyRun, float, float]]:
    """The highest, if it is above the median, and the next ones if they are outliers too."""
    known = [(run, value) for run in runs if (value := measure(run)) is not None]
    if len(known) < 2:
        return
    values = [value for _, value in known]
    low, _, high = quantiles(values, method="inclusive")
    usual, fence = median(values), high + 1.5 * (high - low)
    ranked = sorted(known, key=lambda pair: -pair[1])[:_MOST_OF_A_KIND]
    for place, (run, value) in enumerate(ranked):
        if value > (fence if place else usual):
            yield run, value, usual


def _loops(runs: Sequence[FamilyRun]) -> Iterator[Standout]:
    looping = (run for run in runs if run.info.longest_loop >= _SHORTEST_LOOP)
    for run in sorted(looping, key=lambda run: -run.info.longest_loop)[:_MOST_OF_A_KIND]:
        lane, turn = run.info.loop_lane or "", run.info.loop_turn or 0
        turns = run.info.longest_loop
        reason = f"The same call in {turns:,} turns running, from {turn_name(lane, turn)}"
        href = f"runs/{run.entry.slug}/{turn_address(lane, turn, 0)}"
        yield Standout("Longest loop", run, reason, href)
