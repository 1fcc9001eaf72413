"""Figures with their uncertainty, one for each group, and comparisons between them."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from fairdial.stats import intervals
from fairdial.stats.arrays import Array, divide, sum_by
from fairdial.stats.intervals import Bounded
from fairdial.stats.significance import normal_p, rate_p, standardised
from fairdial.stats.weights import Weights, effective_size

Kind = Literal["rate", "estimated rate", "f1", "auc", "mean", "skewed mean", "tau", "other"]
"""It says how the interval is made. An estimated rate is of a group known as probabilities."""
_MEANS = ("mean", "skewed mean")


@dataclass(frozen=True)
class Estimate:
    """Arrays of one shape. NaN marks a figure that is undefined."""

    kind: Kind
    value: Array
    low: Array
    high: Array
    variance: Array
    """The squared standard error."""
    n: Array
    """The people behind the figure."""
    size: Array
    """The effective sample size."""
    correlation: Array | None = None
    """Shape (groups, groups), unless the figures are independent."""

    @classmethod
    def bare(cls, kind: Kind, value: Array, variance: Array, n: Array, size: Array) -> Estimate:
        """Without an interval yet."""
        return cls(kind, value, value * np.nan, value * np.nan, variance, n, size)

    @property
    def bounded(self) -> Bounded:
        return self.value, self.low, self.high

    def take(self, groups: Array | tuple[Array, ...]) -> Estimate:
        arrays = (self.value, self.low, self.high, self.variance, self.n, self.size)
        value, low, high, variance, n, size = (array[groups] for array in arrays)
        among = None if self.correlation is None else self.correlation[groups][..., groups]
        return Estimate(self.kind, value, low, high, variance, n, size, among)

    def between(self, first: Array, second: Array) -> Array | float:
        """The correlations of these pairs of figures."""
        return 0.0 if self.correlation is None else self.correlation[first, second]

    def scaled(self, share: Array, confidence: float) -> Estimate:
        """At this share of its effective size."""
        changed = replace(self, variance=self.variance / share, size=self.size * share)
        return changed.with_interval(confidence)

    def with_interval(self, confidence: float) -> Estimate:
        """Wilson's for rates and AUC; Student's for means, on the log scale if they are skewed."""
        value, error = self.value, np.sqrt(self.variance)
        if self.kind in ("rate", "auc", "estimated rate"):
            low, high = intervals.wilson(value, self.size, confidence)
            if self.kind == "estimated rate":
                low, high = self.at_least_normal(low, high, confidence)
        elif self.kind in _MEANS:
            half = intervals.t_quantile(confidence, self.size - 1) * error
            low, high = value - half, value + half
            if self.kind == "skewed mean":
                factor = np.exp(np.minimum(np.where(half == 0, 0, divide(half, np.abs(value))), 50))
                low, high = value / factor, value * factor
        else:
            half = intervals.normal_quantile(confidence) * error
            low, high = np.maximum(value - half, -1), np.minimum(value + half, 1)
        return replace(self, low=low, high=high)

    def at_least_normal(self, low: Array, high: Array, confidence: float) -> intervals.Limits:
        """A rate's limits, widened to what its variance asks for.

        An estimated group's rate has the noise of everyone who might be in it, even if it is 0.
        """
        half = intervals.normal_quantile(confidence) * np.sqrt(self.variance)
        lowest, highest = np.minimum(low, self.value - half), np.maximum(high, self.value + half)
        return np.maximum(lowest, 0), np.minimum(highest, 1)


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
    ) -> Moments:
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
    size = moments.size
    parts = moments.mean, divide(moments.spread, size), moments.sums[0], size
    return Estimate.bare("skewed mean" if skewed else "mean", *parts).with_interval(confidence)


def compare_groups(found: Estimate, first: Array, second: Array, confidence: float) -> Comparison:
    """`compare` for pairs of one estimate's figures."""
    apart = replace(found, correlation=None) if found.correlation is not None else found
    return compare(apart.take(first), apart.take(second), confidence, found.between(first, second))


def independent_sizes(
    first: Estimate, second: Estimate, correlation: Array | float
) -> tuple[Array, Array]:
    """The sizes of two independent rates whose difference is as precise as that of these."""
    if not np.any(correlation):
        return first.size, second.size
    share = divide(2 * np.sqrt(first.size * second.size), first.size + second.size)
    factor = np.maximum(1 - correlation * share, 1e-3)
    return first.size / factor, second.size / factor


def compare_differences(
    first: Estimate, second: Estimate, confidence: float, correlation: Array | float = 0.0
) -> Bounded:
    """Welch's interval for means, and otherwise MOVER, which for rates is Newcombe's."""
    if first.kind not in _MEANS:
        return intervals.mover_difference(first.bounded, second.bounded, correlation)
    variance, freedom = _welch(first, second, correlation)
    half = intervals.t_quantile(confidence, freedom) * np.sqrt(variance)
    difference = first.value - second.value
    return difference, difference - half, difference + half


def _welch(first: Estimate, second: Estimate, correlation: Array | float) -> tuple[Array, Array]:
    """The variance of the difference, and its degrees of freedom."""
    apart = first.variance + second.variance
    variance = np.maximum(apart - 2 * correlation * np.sqrt(first.variance * second.variance), 0)
    shares = divide(first.variance**2, first.size - 1) + divide(second.variance**2, second.size - 1)
    return variance, np.where(apart == 0, 1, divide(apart**2, shares))


def compare(
    first: Estimate, second: Estimate, confidence: float, correlation: Array | float = 0.0
) -> Comparison:
    """With a z or Fisher test for rates, Welch's for means, and otherwise a z test."""
    difference = compare_differences(first, second, confidence, correlation)
    ratio = intervals.mover_ratio(first.bounded, second.bounded, correlation)
    if first.kind in ("rate", "f1"):
        a, b = (x.value if x.kind == "rate" else x.value / (2 - x.value) for x in (first, second))
        a_size, b_size = independent_sizes(first, second, correlation)
        return Comparison(difference, ratio, rate_p(a, a_size, b, b_size))
    variance, freedom = _welch(first, second, correlation)
    z = standardised(difference[0], variance)
    p_value = 2 * special.stdtr(freedom, -np.abs(z)) if first.kind in _MEANS else normal_p(z)
    return Comparison(difference, ratio, p_value)
