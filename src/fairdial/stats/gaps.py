"""The gap between the highest and the lowest group, with a simultaneous interval."""

from dataclasses import dataclass

import numpy as np

from fairdial.stats import intervals
from fairdial.stats.arrays import Array, divide
from fairdial.stats.estimates import Estimate
from fairdial.stats.intervals import Bounded


@dataclass(frozen=True)
class Gap:
    """The largest difference and the smallest ratio over pairs of groups. Means have no ratio."""

    gap: float = np.nan
    low: float = np.nan
    high: float = np.nan
    ratio: float = np.nan
    ratio_low: float = np.nan
    ratio_high: float = np.nan


def widening(confidence: float, n_pairs: int) -> float:
    """By how much normal intervals have to grow for all to hold at once."""
    each = bonferroni(confidence, n_pairs)
    return intervals.normal_quantile(each) / intervals.normal_quantile(confidence)


def bonferroni(confidence: float, n_pairs: int) -> float:
    """The confidence that each pair needs for all to hold at once."""
    return 1 - (1 - confidence) / max(n_pairs, 1)


def cautious_limits(
    estimate: Estimate, confidence: float, pooled: tuple[float, float] | None = None
) -> Bounded:
    """Limits that a small group cannot narrow by luck.

    Rates take Clopper-Pearson's. Means take the larger of their own variance and the `pooled` one,
    given with its degrees of freedom.
    """
    value = estimate.value
    if pooled is None:
        limits = intervals.clopper_pearson(value, estimate.size, confidence)
        if estimate.kind == "estimated rate":
            limits = estimate.at_least_normal(*limits, confidence)
        return value, *limits
    floor = divide(pooled[0], estimate.size)
    own = estimate.variance > floor
    freedom = np.where(own, estimate.size - 1, pooled[1])
    half = intervals.t_quantile(confidence, freedom) * np.sqrt(np.fmax(estimate.variance, floor))
    half = np.where(np.isnan(half), np.inf, half)
    return value, value - half, value + half


def pooled_variance(spread: Array, size: Array) -> tuple[float, float]:
    """The variance within cells, pooled over them, and its degrees of freedom."""
    freedom = np.where(np.isnan(spread), 0, size - 1).sum()
    return float(divide(np.nansum(spread * (size - 1)), freedom)), float(freedom)


def gap_of_pairs(
    first: Bounded, second: Bounded, rates: bool, correlation: Array | float = 0.0
) -> Gap:
    """The gap over pairs of defined values, each pair taken in both orders."""
    found = []
    for a, b in ((first, second), (second, first)):
        gap, low, high = (
            float(part.max()) for part in intervals.mover_difference(a, b, correlation)
        )
        ratios = [np.nan] * 3
        if rates:
            ratio, _, ratio_high = intervals.mover_ratio(a, b, correlation)
            floor = intervals.ratio_floor(a[0], a[1], b[0], b[2], correlation)
            ratios = [float(np.fmin.reduce(part)) for part in (ratio, floor, ratio_high)]
        found.append(Gap(gap, max(low, 0.0), high, *ratios))
    return widest(found)


def widest(gaps: list[Gap]) -> Gap:
    """The worst of several gaps in each respect, so that opposite gaps never cancel."""
    if not gaps:
        return Gap()
    table = np.array([list(vars(gap).values()) for gap in gaps])
    differences = np.fmax.reduce(table[:, :3])
    ratios = np.minimum(np.fmin.reduce(table[:, 3:]), 1)
    return Gap(*differences.tolist(), *ratios.tolist())


def spanning(gap: Gap, other: Gap) -> Gap:
    """The first, with intervals that hold the other's too."""
    if np.isnan(gap.gap):
        return gap
    low, ratio_low = np.fmin([gap.low, gap.ratio_low], [other.low, other.ratio_low]).tolist()
    high, ratio_high = np.fmax([gap.high, gap.ratio_high], [other.high, other.ratio_high]).tolist()
    return Gap(gap.gap, low, high, gap.ratio, ratio_low, ratio_high)


def gap_of_groups(limits: Bounded, rates: bool, correlation: Array | None = None) -> Gap:
    """The gap over groups with defined values."""
    if len(limits[0]) > 50 and correlation is None:
        # Many groups are mostly small ones, whose figures recur. Two of a kind make every pair.
        distinct, times = np.unique(np.column_stack(limits), axis=0, return_counts=True)
        limits = tuple(np.repeat(distinct, np.minimum(times, 2), axis=0).T)
    i, j = np.triu_indices(len(limits[0]), 1)
    if not len(i):
        return Gap()
    value, low, high = limits
    first, second = ((value[k], low[k], high[k]) for k in (i, j))
    return gap_of_pairs(first, second, rates, 0.0 if correlation is None else correlation[i, j])
