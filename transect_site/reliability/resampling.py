"""Intervals that respect dependence, by drawing whole samples with all their runs and turns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from transect_site.reliability.intervals import FEWEST_FOR_AN_INTERVAL, Interval

DRAWS = 2_000

Observations = Iterable[tuple[str, float]]
"""Values, each with the sample that it belongs to."""


@dataclass(frozen=True)
class SampleEstimate:
    value: float
    interval: Interval | None
    """None with fewer than eight samples, or where they are all alike."""
    n: int
    samples: int


class Resampler:
    """The same draws serve every mean, so a difference between groups is paired by sample."""

    def __init__(self, samples: Iterable[str]) -> None:
        self._index = {sample: i for i, sample in enumerate(sorted(set(samples)))}
        size = max(len(self._index), 1)
        # Unlike that of numpy's Generator, this stream never changes.
        self._weights = np.random.RandomState(0).multinomial(size, [1 / size] * size, DRAWS)

    def _means(self, observations: Observations) -> tuple[SampleEstimate, NDArray[np.float64]]:
        sums, counts = np.zeros((2, self._weights.shape[1]))
        for sample, value in observations:
            sums[self._index[sample]] += value
            counts[self._index[sample]] += 1
        with np.errstate(invalid="ignore"):
            drawn = (self._weights @ sums) / (self._weights @ counts)
        samples = int(np.count_nonzero(counts))
        mean = float(sums.sum() / counts.sum())
        return SampleEstimate(mean, _interval(drawn, samples), int(counts.sum()), samples), drawn

    def mean(self, observations: Observations) -> SampleEstimate:
        return self._means(observations)[0]

    def difference(self, first: Observations, second: Observations) -> SampleEstimate:
        (a, drawn_a), (b, drawn_b) = self._means(first), self._means(second)
        samples = min(a.samples, b.samples)
        interval = _interval(drawn_a - drawn_b, samples, unless_flat=False)
        return SampleEstimate(a.value - b.value, interval, a.n + b.n, samples)


def _interval(
    drawn: NDArray[np.float64], samples: int, unless_flat: bool = True
) -> Interval | None:
    if samples < FEWEST_FOR_AN_INTERVAL:
        return None
    low, high = np.nanquantile(drawn, [0.025, 0.975]).round(9)
    return None if unless_flat and low == high else (float(low), float(high))


def mean_by_sample(observations: Sequence[tuple[str, float]]) -> SampleEstimate | None:
    return Resampler(s for s, _ in observations).mean(observations) if observations else None
