"""Estimates with 95% confidence intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000
LARGE_SAMPLE = 5000  # From here on Student's interval matches the bootstrap's, at no cost.


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval. A format applies to all three numbers.

    >>> f"{Interval(0.9, 0.83, 0.94):.0%}"
    '90% (83% to 94%)'
    """

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".3g"
        if math.isnan(self.low):
            return format(self.value, spec)
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)


def success_rate(successes: ArrayLike) -> Interval:
    """The share of true values, with Wilson's interval.

    >>> print(f"{success_rate([True] * 81 + [False] * 182):.4f}")
    0.3080 (0.2553 to 0.3662)
    """
    from scipy import stats

    outcomes = _sample(successes)
    if not np.isin(outcomes, (0, 1)).all():
        raise ValueError("success_rate takes a true or false for each run. For other numbers use mean_interval.")
    low, high = stats.binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci(method="wilson")
    return Interval(float(outcomes.mean()), float(low), float(high))


def mean_interval(values: ArrayLike) -> Interval:
    """The mean, with a percentile bootstrap interval. One value alone, or an infinite one, has no interval."""
    from scipy import stats

    sample = _sample(values)
    mean = float(sample.mean())
    if len(sample) < 2 or not math.isfinite(mean):
        return Interval(mean, math.nan, math.nan)
    if sample.min() == sample.max():
        return Interval(*[float(sample[0])] * 3)
    if len(sample) >= LARGE_SAMPLE:
        return Interval(mean, *map(float, stats.ttest_1samp(sample, 0).confidence_interval()))
    return Interval(mean, *bootstrap(np.mean, sample))


def bootstrap(statistic: Callable[..., Any], *samples: NDArray[np.float64]) -> tuple[float, float]:
    """The percentile interval of a statistic of paired samples; the same data give the same interval."""
    from scipy import stats

    with np.errstate(divide="ignore", invalid="ignore"):
        found = stats.bootstrap(
            samples, statistic, paired=len(samples) > 1, n_resamples=RESAMPLES, batch=200, method="percentile", rng=0
        )
    return float(found.confidence_interval.low), float(found.confidence_interval.high)


def _sample(values: ArrayLike) -> NDArray[np.float64]:
    sample = np.asarray(values, dtype=np.float64).ravel()
    if len(sample) == 0 or np.isnan(sample).any():
        raise ValueError(f"An interval needs numbers, but got {'NaN among them' if len(sample) else 'none'}.")
    return sample
