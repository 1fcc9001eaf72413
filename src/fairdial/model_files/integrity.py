"""Checks on the parts of a loaded model. Kernels trust their indices, so these come first."""

from typing import Any

import numpy as np

from fairdial.learners.neighbors.model import Neighbors
from fairdial.learners.trees.binning import Binning
from fairdial.learners.trees.ensemble import Ensemble
from fairdial.learners.trees.growing import COLUMN_SHIFT, MISSING_BIN
from fairdial.stats.arrays import Array


def check_binning(part: Binning) -> None:
    _shaped(part.n_levels, np.int64, None)
    _require((part.n_levels >= 0).all(), "a count of levels is negative")
    _shaped(part.edges, np.float64, int((part.n_levels == 0).sum()), MISSING_BIN)


def check_neighbors(part: Neighbors) -> None:
    _shaped(part.points, np.float64, None, None)
    n_columns, n_rows = part.points.shape
    _shaped(part.values, np.float64, n_rows, None)
    _shaped(part.categorical, np.bool_, n_columns)
    for array in (part.centres, part.factors):
        _shaped(array, np.float64, n_columns)
    numbers = (part.points, part.values, part.centres, part.factors)
    _require(all(np.isfinite(array).all() for array in numbers), "a row is not finite")
    _require(n_rows and part.k >= 1 and (part.values[:, 0] > 0).all(), "a weight is not positive")


def check_forest(forest: Ensemble) -> None:
    splits, starts = forest.splits, forest.starts
    _require(isinstance(forest.binning, Binning), "the bins are missing")
    _shaped(splits, np.int32, None, 3)
    _shaped(forest.leaves, np.float32, None, None)
    _shaped(forest.level_bins, np.uint8, None, forest.binning.slots.sum())
    _shaped(starts, np.int64, len(forest.level_bins) + 1, 2)
    sizes = np.diff(starts, axis=0)
    ends = [[0, 0], [len(splits), len(forest.leaves)]]
    inside = ((starts >= 0) & (starts <= ends[1])).all()
    _require(
        len(sizes) and inside and (sizes > 0).all() and starts[[0, -1]].tolist() == ends,
        "the trees overlap",
    )
    columns = splits[:, 0] >> COLUMN_SHIFT
    _require(
        ((columns >= 0) & (columns < max(len(forest.binning.n_levels), 1))).all(),
        "a split has no column",
    )
    for (start, _), (n_splits, n_leaves) in zip(starts, sizes, strict=False):
        children = splits[start : start + n_splits, 1:]
        later = (children > np.arange(n_splits)[:, None]) & (children < n_splits)
        _require(
            (later | ((children < 0) & (children >= -n_leaves))).all(),
            "a branch leads outside its tree",
        )


def _shaped(array: Array, dtype: type, *shape: int | None) -> None:
    _require(
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.ndim == len(shape)
        and all(want in (None, have) for want, have in zip(shape, array.shape, strict=True)),
        "an array has the wrong type or shape",
    )


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
