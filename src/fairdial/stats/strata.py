"""Comparisons within strata: Mantel-Haenszel differences and the Cochran-Mantel-Haenszel test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairdial.stats import estimates
from fairdial.stats.arrays import Array, divide
from fairdial.stats.estimates import Estimate, Moments
from fairdial.stats.intervals import t_quantile
from fairdial.stats.significance import normal_p, standardised


@dataclass(frozen=True)
class Matched:
    """Pairs of groups, each side's figure being for the same kind of people."""

    first: Estimate
    second: Estimate
    chance: Array
    """The variance that their difference would have if the groups were alike."""

    @classmethod
    def stacked(cls, parts: Sequence[Matched]) -> Matched:
        """Along a new first axis."""

        def stack(sides: list[Estimate]) -> Estimate:
            names = ("value", "variance", "n", "size")
            arrays = (np.array([getattr(side, name) for side in sides]) for name in names)
            return Estimate.bare(sides[0].kind, *arrays)

        first, second = stack([x.first for x in parts]), stack([x.second for x in parts])
        return cls(first, second, np.array([x.chance for x in parts]))

    def take(self, places: Any) -> Matched:
        return Matched(self.first.take(places), self.second.take(places), self.chance[places])

    @property
    def difference(self) -> Array:
        return self.first.value - self.second.value

    @property
    def p_value(self) -> Array:
        """For rates in strata, that of the Cochran-Mantel-Haenszel test."""
        return normal_p(standardised(np.round(self.difference, 13), self.chance))


def cell_means(moments: Moments, binary: bool) -> Estimate:
    """Each cell's rate or mean, without an interval."""
    value, n, size = moments.mean, moments.sums[0], moments.size
    if not binary:
        return Estimate.bare("mean", value, divide(moments.spread, size), n, size)
    value = np.clip(np.round(value, 14), 0, 1)
    return Estimate.bare("rate", value, divide(value * (1 - value), size), n, size)


def match_within(first: Moments, second: Moments, binary: bool) -> Matched:
    """The sums that `match` takes, stratum by stratum."""
    sides = [Moments(sums, first.centre) for sums in np.broadcast_arrays(first.sums, second.sums)]
    spread = Moments(first.sums + second.sums, first.centre).spread
    chance = spread * (divide(1, sides[0].size) + divide(1, sides[1].size))
    return Matched(cell_means(sides[0], binary), cell_means(sides[1], binary), chance)


def match(first: Moments, second: Moments, binary: bool, confidence: float) -> Matched:
    """Compare sums of shape (5, pairs, strata); either side may hold one group for all pairs.

    Each side is averaged over the strata that hold both, with the weights n₁n₂/(n₁ + n₂). So
    first − second is the Mantel-Haenszel difference, and first / second the Mantel-Haenszel ratio.
    """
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
    return Matched(found[0], found[1], total((factors[0] + factors[1]) * pooled_spread) + empty)
