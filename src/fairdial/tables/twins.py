"""Rows that are equal in every column, more often than chance explains."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairdial.stats.arrays import Array, sample_rows, sum_by
from fairdial.stats.groups import equal_rows
from fairdial.tables.screening import FEWEST_SCREENED

_MOST_TWINS, _PROBES = 50, 256
_LEAST_SHARE = 0.05
"""Fewer rows with a twin hardly flatter a model."""
_RARE_CHANCE = 0.02
"""Columns are rich if a row would have fewer twins than this, were they independent."""


def find_twins(arrays: list[Array], outcome: Array | pd.Series | None) -> Array | None:
    """A number for each set of equal rows, or None if they may be different people."""
    n = len(arrays[0]) if arrays else 0
    if n < FEWEST_SCREENED or not _probes_recur(arrays):
        return None
    codes = equal_rows(arrays)
    sizes = np.bincount(codes)
    share = sizes[sizes > 1].sum() / n
    if share <= (0.5 if outcome is None else _LEAST_SHARE) or n > _MOST_TWINS * len(sizes):
        return None
    if outcome is not None:
        # Different people who happen to look alike have different outcomes.
        differing = (equal_rows([codes, outcome]).max() + 1 - len(sizes)) / (sizes > 1).sum()
        if differing > (0.1 if share > 0.5 else 0.1 * (1 - _agreement(outcome))):
            return None
    # The fewer the twins, the less likely chance has to make one.
    return codes if is_rich(arrays, len(sizes) / min(2 * share, 1)) else None


def _probes_recur(arrays: list[Array]) -> bool:
    """A quick way out for nearly all tables: hardly any of some probed rows has a twin."""
    probes = sample_rows(len(arrays[0]), _PROBES)
    probed = np.sort([array[probes] for array in arrays], axis=1)
    richest = np.argmax((probed[:, 1:] > probed[:, :-1]).sum(axis=1))
    known = pd.Index(pd.unique(probed[richest]), float)
    rows = np.flatnonzero(known.get_indexer(arrays[richest].astype(float, copy=False)) >= 0)
    hashes = np.zeros(len(rows), np.uint64)
    for array in arrays:
        hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + (array[rows] + 0.0).view(np.uint64)
        hashes ^= hashes >> np.uint64(29)
    codes = pd.factorize(hashes)[0]
    twinned = np.bincount(codes)[codes[np.isin(rows, probes)]] > 1
    return bool(twinned.mean() > _LEAST_SHARE / 2)


def _agreement(array: Array | pd.Series) -> float:
    """The chance that two rows have the same value."""
    counts = sum_by(pd.factorize(array, use_na_sentinel=False)[0], 0)
    return float(((counts / len(array)) ** 2).sum())


def is_rich(arrays: Sequence[Array], n_rows: float) -> bool:
    """Whether the columns tell `n_rows` people apart, so that equal rows are not chance."""
    twins = n_rows
    for array in arrays:
        twins *= _agreement(array)
        if twins < _RARE_CHANCE:
            return True
    return False
