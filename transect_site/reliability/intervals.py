"""Nominal 95% intervals. They take units to be independent, which turns of one run are not."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from statistics import fmean, stdev
from typing import Any, Self

Z = 1.96
FEWEST_FOR_AN_INTERVAL = 8

Interval = tuple[float, float]


def wilson_interval(successes: int, trials: int) -> Interval | None:
    """Wilson's score interval for a proportion. None if there were no trials."""
    if not 0 <= successes <= trials:
        raise ValueError(f"{successes} successes cannot come from {trials} trials")
    if not trials:
        return None
    centre = successes + Z**2 / 2
    spread = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4)
    low, high = ((centre + side * spread) / (trials + Z**2) for side in (-1, 1))
    return (low if successes else 0.0, high if successes < trials else 1.0)


def half_width(values: Sequence[float]) -> float:
    """1.96 s/√n. It is 0 for fewer than two values, which is no evidence of certainty."""
    return Z * stdev(values) / math.sqrt(len(values)) if len(values) > 1 else 0.0


def _present(values: Iterable[Any]) -> list[float]:
    # The type test also drops pandas's NA, which is neither true nor false.
    return [float(v) for v in values if isinstance(v, Real) and not math.isnan(v)]


def mean_interval(values: Iterable[float | None]) -> Interval | None:
    """The normal interval for a mean, without missing values. None below eight values."""
    present = _present(values)
    if len(present) < FEWEST_FOR_AN_INTERVAL:
        return None
    return fmean(present) - half_width(present), fmean(present) + half_width(present)


@dataclass(frozen=True)
class Rate:
    """A counted proportion."""

    count: int
    total: int

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> Self:
        outcomes = list(outcomes)
        return cls(sum(outcomes), len(outcomes))

    @property
    def value(self) -> float | None:
        return self.count / self.total if self.total else None

    @property
    def interval(self) -> Interval | None:
        return wilson_interval(self.count, self.total)


@dataclass(frozen=True)
class Mean:
    """The mean of the values that are present."""

    value: float | None
    interval: Interval | None
    n: int

    @classmethod
    def of(cls, values: Iterable[float | None]) -> Self:
        present = _present(values)
        return cls(fmean(present) if present else None, mean_interval(present), len(present))
