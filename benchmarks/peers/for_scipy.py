"""Kendall's tau, cell by cell."""

import numpy as np
import pandas as pd
from scipy.stats import kendalltau


def columns_of(series):
    """A numeric column itself, or each level's indicator."""
    if pd.api.types.is_numeric_dtype(series):
        return [series.to_numpy()]
    codes, levels = pd.factorize(series, sort=True)
    return [codes == level for level in range(len(levels))]


def tau_table(features, sensitive):
    """In the order of fairdial's table: by column and level, then by group."""
    groups = columns_of(sensitive)
    columns = [column for name in features for column in columns_of(features[name])]
    return np.array([kendalltau(column, group).statistic for column in columns for group in groups])
