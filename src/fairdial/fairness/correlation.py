"""Kendall's tau of a column with each group, or with a continuous attribute."""

from typing import Any

import numpy as np

from fairdial.stats.arrays import Array
from fairdial.stats.concordance import numeric_tau_estimate
from fairdial.stats.estimates import Estimate
from fairdial.stats.groups import CONTINUOUS, Grouping
from fairdial.stats.ranks import Ranked, rank
from fairdial.stats.tau import cross_tau_estimate, group_tau_estimate
from fairdial.stats.weights import Weights


def correlated_groups(grouping: Grouping) -> list[Any]:
    """What an attribute's correlations are labelled with."""
    return grouping.labels if grouping.values is None else [CONTINUOUS]


def numeric_correlation(
    values: Array, ranked: Ranked, grouping: Grouping, confidence: float
) -> Estimate:
    """Tau of a numeric column, ranked, against each group or against a continuous attribute."""
    weights = ranked.weights
    if grouping.values is None:
        tally = grouping.tally(weights)
        return group_tau_estimate(ranked, grouping.codes, tally, confidence)
    known = ~np.isnan(grouping.values)
    if not known.any():
        return undefined(1)
    if not known.all():
        weights = weights.take(known)
        ranked = rank(values[known], weights)
    return numeric_tau_estimate(ranked, rank(grouping.values[known], weights), confidence)


def level_correlation(
    codes: Array, n_levels: int, grouping: Grouping, weights: Weights, confidence: float
) -> Estimate:
    """Tau of each level's indicator, of shape (levels, groups)."""
    if grouping.values is None:
        tally = grouping.tally(weights, codes, n_levels)
        return cross_tau_estimate(np.ascontiguousarray(tally.swapaxes(1, 2)), confidence)
    known = ~np.isnan(grouping.values)
    if not known.any():
        return undefined((n_levels, 1))
    codes, weights = codes[known], weights.take(known)
    ranked = rank(grouping.values[known], weights)
    found = group_tau_estimate(ranked, codes, weights.tally(codes, n_levels), confidence)
    return found.take(np.arange(n_levels)[:, None])


def undefined(shape: int | tuple[int, ...]) -> Estimate:
    """The correlation where there are no rows."""
    nan, zero = np.full(shape, np.nan), np.zeros(shape)
    return Estimate("other", nan, nan, nan, nan, zero, zero)
