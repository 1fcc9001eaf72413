"""Kendall's tau, cell by cell."""

import numpy as np
import pandas as pd
from scipy.stats import kendalltau


def tau_table(features, sensitive):
    """In the order of fairdial's table: by column and level, then by group."""
    groups = pd.get_dummies(sensitive).to_numpy().T
    columns = [c for name in features for c in pd.get_dummies(features[[name]]).to_numpy().T]
    return np.array([kendalltau(column, group).statistic for column in columns for group in groups])
