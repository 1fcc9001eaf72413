"""S-correlation: Kendall's tau between a sensitive attribute and a column."""

from typing import Any

import numpy as np
import pandas as pd

from fairdial.results.base import CONTINUOUS
from fairdial.stats.arrays import Array
from fairdial.stats.concordance import numeric_tau_estimate
from fairdial.stats.estimates import Estimate
from fairdial.stats.ranks import Ranked, rank
from fairdial.stats.tau import cross_tau_estimate, group_tau, group_tau_estimate
from fairdial.stats.weights import Weights
from fairdial.tables.groups import Grouping, as_groupings
from fairdial.tables.labels import all_truths, as_labels, truth
from fairdial.tables.table import Table
from fairdial.tables.values import as_numbers, kind_of


def s_correlation(values: Any, sensitive: Any, unknown: Any = None) -> pd.Series:
    """Kendall's tau-b between scores, or yes/no decisions, and each group's indicator.

    A continuous `sensitive` gives one figure, and several attributes give a Series indexed by
    attribute and group. Rows with a missing value are left out. The size of tau is capped by the
    group's share of the rows, so read it beside the group's rates, as `audit` shows it.

    >>> s_correlation([0.9, 0.8, 0.3, 0.1], ["a", "a", "b", "b"]).round(3).to_dict()
    {'a': 0.816, 'b': -0.816}
    """
    table = Table(None)
    numbers = _as_scores(table.column(values, "values"))
    groupings = as_groupings(table.columns(sensitive, "sensitive"), unknown=unknown)
    missing = np.isnan(numbers)
    if missing.any():
        numbers, groupings = numbers[~missing], [grouping.take(~missing) for grouping in groupings]
    ranked = rank(numbers, Weights())
    found = {}
    for grouping in groupings:
        index = pd.Index(correlated_groups(grouping), dtype=object, name=grouping.name)
        if not len(numbers):
            tau = np.full(len(index), np.nan)
        elif grouping.values is None:
            tau = group_tau(ranked, grouping.codes, grouping.size)
        else:
            tau = numeric_correlation(numbers, ranked, grouping, 0.95).value
        found[grouping.name] = pd.Series(tau, index, name="s_correlation")
    if len(found) == 1:
        return found.popitem()[1]
    return pd.concat(found, names=["attribute", "group"])


def _as_scores(series: pd.Series) -> Array:
    if kind_of(series) == "category":
        labels = as_labels(series)
        if all_truths(labels.levels):
            return np.array([*map(truth, labels.levels), np.nan], float)[labels.codes]
    return as_numbers(series)


def correlated_groups(grouping: Grouping) -> list[Any]:
    """What an attribute's correlations are labelled with."""
    return grouping.labels if grouping.values is None else [CONTINUOUS]


def numeric_correlation(
    values: Array, ranked: Ranked, grouping: Grouping, confidence: float
) -> Estimate:
    """Tau of a numeric column, ranked, against each group or against a continuous attribute."""
    weights = ranked.weights
    if grouping.values is None:
        tally = weights.tally(grouping.codes, grouping.size)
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
        size = grouping.size
        tally = weights.tally(codes * np.int64(size) + grouping.codes, n_levels * size)
        return cross_tau_estimate(tally.reshape(3, n_levels, size), confidence)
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
