"""The public `s_correlation`."""

from typing import Any

import numpy as np
import pandas as pd

from fairdial.docstrings import documented
from fairdial.fairness.correlation import correlated_groups, numeric_correlation
from fairdial.stats.arrays import Array
from fairdial.stats.ranks import rank
from fairdial.stats.tau import group_tau
from fairdial.stats.weights import Weights
from fairdial.tables.attributes import Attributes
from fairdial.tables.groups import as_groupings
from fairdial.tables.labels import all_truths, as_labels, truth
from fairdial.tables.table import Table
from fairdial.tables.values import as_numbers, kind_of


@documented
def s_correlation(values: Any, sensitive: Any, unknown: Any = None) -> pd.Series:
    """Kendall's tau-b between scores, or yes/no decisions, and each group's indicator.

    A continuous `sensitive` gives one figure, and several attributes give a Series indexed by
    attribute and group. Rows with a missing value are left out. The size of tau is capped by the
    group's share of the rows, so read it beside the group's rates, as `audit` shows it.

    Parameters
    ----------
    values : array of shape (rows,)
        Scores, or yes/no decisions.
    sensitive : array of shape (rows,), or DataFrame
        Each row's group, or a column for each of several attributes.

    Returns
    -------
    Series
        Tau by group.

    Examples
    --------
    >>> s_correlation([0.9, 0.8, 0.3, 0.1], ["a", "a", "b", "b"]).round(3).to_dict()
    {'a': 0.816, 'b': -0.816}
    """
    table = Table(None)
    numbers = _as_scores(table.column(values, "values"))
    groupings = as_groupings(Attributes.of(table, sensitive), unknown=unknown)
    missing = np.isnan(numbers)
    if missing.any():
        numbers, groupings = numbers[~missing], [grouping.take(~missing) for grouping in groupings]
    ranked = rank(numbers, Weights())
    found = {}
    for grouping in groupings:
        index = pd.Index(correlated_groups(grouping), dtype=object, name=grouping.name)
        if not len(numbers):
            tau = np.full(len(index), np.nan)
        elif grouping.values is None and not grouping.estimated:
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
