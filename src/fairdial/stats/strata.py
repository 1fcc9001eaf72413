"""Comparisons within strata: Mantel-Haenszel differences and the Cochran-Mantel-Haenszel test."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairdial.stats import estimates
from fairdial.stats.arrays import Array, divide
from fairdial.stats.estimates import Estimate, Moments
from fairdial.stats.intervals import t_quantile
from fairdial.stats.significance import normal_p, standardised


@dataclass(frozen=True)
class Matched:
    """Pairs of groups, each side averaged over the strata that hold both, with the same weights.

    A stratum weighs n₁n₂/(n₁ + n₂). So first − second is the Mantel-Haenszel difference, and
    first / second the Mantel-Haenszel ratio.
    """

    first: Estimate
    second: Estimate
    p_value: Array
    one_sided: Array
    """For each pair, the number of strata that hold one side only."""


def match(first: Moments, second: Moments, binary: bool, confidence: float) -> Matched:
    """Compare sums of shape (5, pairs, strata); either side may hold one group for all pairs."""
    sides = [Moments(sums, first.centre) for sums in np.broadcast_arrays(first.sums, second.sums)]
    both = Moments(first.sums + second.sums, first.centre)
    shared = (sides[0].sums[1] > 0) & (sides[1].sums[1] > 0)

    def total(values: Array) -> Array:
        return np.where(shared, values, 0).sum(axis=-1)

    weight = divide(sides[0].sums[1] * sides[1].sums[1], both.sums[1])
    weight = divide(weight, total(weight)[:, None])
    # A side's variance is Σ factor · (the variance among its people in that stratum).
    factors = [divide(weight**2, side.size) for side in sides]
    empty = np.where(shared.any(axis=-1), 0, np.nan)
    pooled_spread, pooled = both.spread, total(weight * both.mean) + empty
    found = []
    for side, factor in zip(sides, factors, strict=True):
        value, n = total(weight * side.mean) + empty, total(side.sums[0])
        size = divide(1, total(factor))
        if binary:
            # Strata that explain the decision leave less variance than a plain rate has.
            left = divide(total(factor * pooled_spread) * size, pooled * (1 - pooled))
            left = (size * np.clip(np.nan_to_num(left, nan=1), 0, 1) + 4) / (size + 4)
            value = np.clip(np.round(value, 14), 0, 1)
            found.append(estimates.binomial(value, n, size / left, confidence))
        else:
            variance = total(factor * np.where(np.isnan(side.spread), pooled_spread, side.spread))
            freedom = total(np.maximum(side.size - 1, 1))
            half = t_quantile(confidence, freedom) * np.sqrt(variance)
            low, high = value - half, value + half
            found.append(Estimate("mean", value, low, high, variance + empty, n, freedom + 1))
    null_variance = total((factors[0] + factors[1]) * pooled_spread)
    difference = total(weight * (sides[0].mean - sides[1].mean)) + empty
    p_value = normal_p(standardised(difference, null_variance))
    return Matched(found[0], found[1], p_value, ((both.sums[1] > 0) & ~shared).sum(axis=-1))


def match_pairs(
    moments: Moments, groups: Array, binary: bool, confidence: float
) -> Iterator[Matched]:
    """From sums (5, groups, strata): the first of `groups` against the later ones, and so on."""
    for position, group in enumerate(groups[:-1]):
        held = moments.sums[:, :, moments.sums[0, group] > 0]
        sides = held[:, [group]], held[:, groups[position + 1 :]]
        first, second = (Moments(side, moments.centre) for side in sides)
        yield match(first, second, binary, confidence)
