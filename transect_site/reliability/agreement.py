"""Agreement between raters on nominal labels."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd


class Agreement(NamedTuple):
    """Over units with at least two labels. A figure that is undefined is None."""

    percent_agreement: float | None
    """Agreeing pairs of labels over all pairs within units, from 0 to 1."""
    alpha: float | None
    """Krippendorff's nominal alpha. None where only one category was used."""
    ac1: float | None
    """Gwet's AC1, over the categories that were used. None where that is only one."""
    n: int
    """The number of labels in those units."""


def agreeing_pairs(labels: Sequence[Hashable]) -> tuple[int, int]:
    """Count one unit's ordered pairs of labels: those that agree, and all."""
    same = sum(uses * (uses - 1) for uses in Counter(labels).values())
    return same, len(labels) * (len(labels) - 1)


def unit_agreement(units: Iterable[Sequence[Hashable]]) -> Agreement:
    """Measure agreement from each unit's list of labels."""
    uses: Counter[Hashable] = Counter()
    same = pairs = 0
    # Exact arithmetic, so that a value on a warning's threshold falls on the right side.
    mismatch = Fraction()
    for labels in units:
        if len(labels) > 1:
            unit_same, unit_pairs = agreeing_pairs(labels)
            same, pairs = same + unit_same, pairs + unit_pairs
            mismatch += Fraction(unit_pairs - unit_same, len(labels) - 1)
            uses.update(labels)
    n = uses.total()
    if len(uses) < 2:
        return Agreement(1.0 if n else None, None, None, n)
    unlike = n * n - sum(count * count for count in uses.values())
    observed, chance = Fraction(same, pairs), Fraction(unlike, n * n * (len(uses) - 1))
    alpha = 1 - (n - 1) * mismatch / unlike
    return Agreement(float(observed), float(alpha), float((observed - chance) / (1 - chance)), n)


def cohort_agreement(
    votes: "pd.DataFrame", unit_col: str | Sequence[str], label_col: str
) -> Agreement:
    """Measure agreement from a table with a row for each rater's label of each unit.

    Missing labels are left out. So that our own vote tables give the audit's figures, units of
    different `transcript_id`s are kept apart, and a row whose `basis` is not `judged` is no vote.
    """
    columns = [unit_col] if isinstance(unit_col, str) else list(unit_col)
    if "transcript_id" in votes and "transcript_id" not in columns:
        columns.append("transcript_id")
    if "basis" in votes:
        votes = votes[votes["basis"].eq("judged")]
    labelled = votes.dropna(subset=[label_col])
    return unit_agreement(
        list(unit) for _, unit in labelled.groupby(columns, dropna=False)[label_col]
    )
