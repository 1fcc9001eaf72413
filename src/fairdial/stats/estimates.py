"""Figures with their uncertainty, one for each group, and comparisons between them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from fairdial.stats import intervals
from fairdial.stats.arrays import Array, divide, sum_by
from fairdial.stats.intervals import Bounded
from fairdial.stats.significance import normal_p, rate_p, standardised
from fairdial.stats.weights import Weights, effective_size


@dataclass(frozen=True)
class Estimate:
    """Arrays of one shape. NaN marks a figure that is undefined."""

    kind: Literal["rate", "f1", "mean", "skewed mean", "other"]
    value: Array
    low: Array
    high: Array
    variance: Array
    """The squared standard error."""
    n: Array
    """The people behind the figure."""
    size: Array
    """The effective sample size."""

    @property
    def bounded(self) -> Bounded:
        return self.value, self.low, self.high

    def take(self, groups: Array) -> "Estimate":
        arrays = (self.value, self.low, self.high, self.variance, self.n, self.size)
        return Estimate(self.kind, *(array[groups] for array in arrays))


@dataclass(frozen=True)
class Comparison:
    """Groups against their references."""

    difference: Bounded
    ratio: Bounded
    p_value: Array


def binomial(rate: Array, n: Array, size: Array, confidence: float) -> Estimate:
    """A rate with Wilson's interval."""
    low, high = intervals.wilson(rate, size, confidence)
    return Estimate("rate", rate, low, high, divide(rate * (1 - rate), size), n, size)


@dataclass(frozen=True)
class Moments:
    """Sums from which each group's mean and variance follow. Sums of groups add up."""

    sums: Array
    """Shape (5, ...): count, weight, squared weights, Σw·d and Σw·d², with d = value − centre."""
    centre: float

    @classmethod
    def of(
        cls, values: Array, codes: Array, size: int, weights: Weights, spread: Array | None = None
    ) -> "Moments":
        """`spread` is the variance among the people of a row, where rows are aggregates."""
        # A centre that is one of the values keeps a constant column's variance at exactly 0.
        centre = float(values[np.argmin(np.abs(values - values.mean()))])
        first = values - centre
        second = first * first if spread is None else first * first + spread
        if weights.weight is not None:
            first, second = first * weights.weight, second * weights.weight
        own = [sum_by(codes, size, first), sum_by(codes, size, second)]
        return cls(np.vstack([weights.tally(codes, size), *own]), centre)

    @property
    def mean(self) -> Array:
        return self.centre + divide(self.sums[3], self.sums[1])

    @property
    def size(self) -> Array:
        return effective_size(self.sums)

    @property
    def spread(self) -> Array:
        """The variance among people, on size − 1 degrees of freedom."""
        raw = divide(self.sums[4], self.sums[1]) - divide(self.sums[3], self.sums[1]) ** 2
        size = self.size
        return np.maximum(raw, 0) * divide(size, np.where(size > 1 + 1e-9, size - 1, 0))

    @property
    def deviation(self) -> float:
        """The whole sample's standard deviation."""
        return float(np.sqrt(Moments(self.sums.reshape(5, -1).sum(axis=1), self.centre).spread))


def mean(moments: Moments, confidence: float, skewed: bool = False) -> Estimate:
    """A mean with Student's interval; for a `skewed`, positive one, on the log scale."""
    value, size = moments.mean, moments.size
    variance = divide(moments.spread, size)
    half = intervals.t_quantile(confidence, size - 1) * np.sqrt(variance)
    if not skewed:
        return Estimate("mean", value, value - half, value + half, variance, moments.sums[0], size)
    factor = np.exp(np.minimum(np.where(half == 0, 0, divide(half, np.abs(value))), 50))
    low, high = value / factor, value * factor
    return Estimate("skewed mean", value, low, high, variance, moments.sums[0], size)


def compare(first: Estimate, second: Estimate, confidence: float) -> Comparison:
    """Newcombe's interval and a z or Fisher test for rates; Welch's for means; otherwise MOVER."""
    difference = intervals.mover_difference(first.bounded, second.bounded)
    ratio = intervals.mover_ratio(first.bounded, second.bounded)
    variance = first.variance + second.variance
    if first.kind in ("rate", "f1"):
        a, b = (x.value if x.kind == "rate" else x.value / (2 - x.value) for x in (first, second))
        return Comparison(difference, ratio, rate_p(a, first.size, b, second.size))
    z = standardised(difference[0], variance)
    if first.kind == "other":
        return Comparison(difference, ratio, normal_p(z))
    shares = divide(first.variance**2, first.size - 1) + divide(second.variance**2, second.size - 1)
    freedom = np.where(variance == 0, 1, divide(variance**2, shares))
    half = intervals.t_quantile(confidence, freedom) * np.sqrt(variance)
    welch = difference[0], difference[0] - half, difference[0] + half
    return Comparison(welch, ratio, 2 * special.stdtr(freedom, -np.abs(z)))
