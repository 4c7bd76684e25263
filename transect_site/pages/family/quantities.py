"""The amounts whose means a family's rates give and compare."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from transect_site.pages.family.runs import FamilyRun
from transect_site.pages.numbers import compact, dollars, duration, percent
from transect_site.rates import Measure
from transect_site.spec import label_name
from transect_site.spec.categories import NO_LABEL
from transect_site.support.grouping import grouped

Amount = Callable[[FamilyRun], float | None]

AMOUNTS: dict[str, tuple[str, Amount]] = {
    "turns": ("Turns", lambda run: run.info.turns),
    "cost": ("Cost, in dollars", lambda run: run.info.cost),
    "new_work": ("New-work tokens", lambda run: run.info.new_work),
    "output_tokens": ("Output tokens", lambda run: run.summary.output_tokens),
    "tool_calls": ("Tool calls", lambda run: run.info.tool_calls),
    "failed_tool_calls": (
        "Failed tool calls, logged or inferred",
        lambda run: run.info.failed_tool_calls,
    ),
    "subagents": ("Sub-agents", lambda run: run.info.subagents),
    "interventions": ("Interventions", lambda run: run.info.interventions),
    "seconds": ("Seconds", lambda run: run.info.seconds),
}
SHARES = {"turns": FamilyRun.turn_share, "tokens": FamilyRun.token_share}


def mean_name(amount: str) -> str:
    """A quantity's `measure`, such as `mean(turns)`. No signal or question can be named so."""
    return f"mean({amount})"


def share_name(noun: str, label: str, pool: str) -> str:
    """The `measure` of a phase's share of `turns` or `tokens`, in runs that were judged alike."""
    return mean_name(f"share of {noun} in {label}, {pool}")


def written_mean(measure: str, value: float) -> str:
    """A quantity's value, with its unit unless it is a count."""
    if measure == mean_name("seconds"):
        return duration(value)
    if measure == mean_name("cost"):
        return dollars(value).striptags() if value > 0 else "$0"
    if measure not in map(mean_name, AMOUNTS):
        return percent(value)
    return compact(round(value, 0 if abs(value) >= 100 else 1 if abs(value) >= 1 else 2))


def quantities(runs: Sequence[FamilyRun]) -> Iterator[tuple[Measure, Amount]]:
    """Those that some run has more than none of."""
    return (found for found in _candidates(runs) if any(map(found[1], runs)))


def _candidates(runs: Sequence[FamilyRun]) -> Iterator[tuple[Measure, Amount]]:
    for name, (title, amount) in AMOUNTS.items():
        yield Measure(mean_name(name), "quantity", title), amount
    labels = grouped((run.pool, label) for run in runs if run.pool for label in run.phases.turns)
    for pool, used in labels.items():
        for noun in SHARES:
            for label in dict.fromkeys((*used, NO_LABEL)):
                title = f"Share of {noun} in {label_name(label)}"
                measure = Measure(share_name(noun, label, pool), "quantity", title)
                yield measure, partial(phase_share, noun=noun, label=label, pool=pool)


def phase_share(run: FamilyRun, noun: str, label: str, pool: str) -> float | None:
    return SHARES[noun](run, label) if run.pool == pool else None
