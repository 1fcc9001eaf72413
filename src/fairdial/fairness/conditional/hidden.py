"""What a pooled conditional figure can hide: opposite gaps, and people with nobody to compare."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

from fairdial.fairness.conditional.pairs import Conditional, Local
from fairdial.stats import intervals
from fairdial.stats.arrays import Array, divide
from fairdial.stats.gaps import bonferroni
from fairdial.stats.strata import Matched

_MOST_ALONE = 0.5


@dataclass(frozen=True)
class StratumGap:
    """A disparity within one stratum."""

    confounder: Any
    stratum: Any
    higher: int
    lower: int
    gap: float
    low: float
    """The gap's simultaneous lower limit."""


@dataclass
class Hidden:
    disparities: list[StratumGap] = field(default_factory=list)
    """The best supported first."""
    disagreeing: list[Any] = field(default_factory=list)
    """The confounders between whose strata the gap differs by more than the tolerance."""
    alone: list[int] = field(default_factory=list)
    """The groups of which under half have anyone comparable in some other."""


def examine(
    each: list[tuple[Conditional, Array]], confidence: float, tolerance: float, min_ratio: float
) -> Hidden:
    """For comparisons, each with its groups. `confidence` holds for one pair, over all strata."""
    found = Hidden()
    for conditional, groups in each:
        n_strata = sum(partition.size for partition in conditional.partitions)
        level = bonferroni(confidence, len(conditional.partitions))
        for pairs in conditional.among(groups):
            found.alone += pairs.groups[pairs.alone_share > _MOST_ALONE].tolist()
            for local in pairs.local():
                strict = bonferroni(confidence, n_strata)
                lines = tolerance, min_ratio
                found.disparities += _disparities(conditional, local, pairs.groups, strict, *lines)
                if _disagree(local.matched, level, tolerance):
                    found.disagreeing.append(local.partition.name)
    found.disparities.sort(key=lambda each: -each.low)
    return found


def _disparities(
    conditional: Conditional,
    local: Local,
    groups: Array,
    confidence: float,
    tolerance: float,
    min_ratio: float,
) -> list[StratumGap]:
    matched = local.matched
    z = divide(np.abs(matched.difference), np.sqrt(matched.chance))
    pair, place = np.nonzero(z > intervals.normal_quantile(confidence))
    if not len(pair):
        return []
    limits: Array = np.array(conditional.limits(matched.take((pair, place)), confidence))
    turned = limits[0, 0] < limits[1, 0]
    high, low = (tuple(side) for side in np.where(turned, limits[::-1], limits))
    gap, least, _ = intervals.mover_difference(high, low)
    clear = least > tolerance
    if conditional.binary:
        clear |= intervals.mover_ratio(low, high)[2] < min_ratio
    higher, lower = np.where(turned, groups[::-1, pair], groups[:, pair]).tolist()
    name, labels = local.partition.name, local.partition.labels
    return [
        StratumGap(name, labels[local.strata[place[k]]], higher[k], lower[k], gap[k], least[k])
        for k in np.flatnonzero(clear)
    ]


def _disagree(matched: Matched, confidence: float, tolerance: float) -> bool:
    """Cochran's Q, and then DerSimonian and Laird's spread of the differences beyond chance.

    Each stratum has the variance that it would have if its groups were alike. With their own
    variances, small strata always seem to disagree.
    """
    usable = (matched.chance > 0) & ~np.isnan(matched.difference)
    precision = np.where(usable, divide(1, matched.chance), 0)
    difference, total = np.where(usable, matched.difference, 0), precision.sum(axis=1)
    centre = divide((precision * difference).sum(axis=1), total)
    q = (precision * (difference - centre[:, None]) ** 2).sum(axis=1)
    freedom = np.maximum(usable.sum(axis=1) - 1, 1)
    spread = divide(q - freedom, total - divide((precision**2).sum(axis=1), total))
    return bool(((special.chdtrc(freedom, q) < 1 - confidence) & (spread > tolerance**2)).any())
