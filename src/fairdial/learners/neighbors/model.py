"""Nearest neighbours under a weighted, standardised distance."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairdial.errors import ModelFileError
from fairdial.learners.level_effects import has_many_levels, prior_people
from fairdial.learners.neighbors.indexes import KdTree, Scanner
from fairdial.runtime import progress
from fairdial.runtime.threads import blocks, map_threads, single_blas
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target
from fairdial.stats.scaling import standardising

_TRIAL_ROWS = 2000
_FULL_SHARE = 0.1
"""A category of many levels counts in full if it explains this share of the outcome's variance."""


@dataclass(frozen=True)
class Neighbors:
    """The training rows, placed so that their distances are the definition's.

    The definition's factor (n − 1)/n is common to all columns, so it is left out.
    """

    centres: Array
    factors: Array
    """Shape (columns,): a coordinate is (value or code − centre)·factor, and 0 if missing."""
    categorical: Array
    points: Array
    """Shape (columns, rows)."""
    values: Array
    """Shape (rows, 1 + outputs): the weight, then the weighted outcome."""
    k: int
    decimals: int

    @cached_property
    def _finder(self) -> KdTree | Scanner:
        """A tree, unless a trial shows that it spares too few distances to beat a scan."""
        caps, k = np.where(self.categorical, self.factors**2, np.inf), float(self.k)
        # A wide tree takes long to build, so a small one goes first.
        step = len(self.values) // _TRIAL_ROWS
        if len(caps) >= 50 and step > 1:
            sample = KdTree(self.points[:, ::step], caps, self.values[::step], k)
            if sample.values[:, 0].sum() > k and sample.measured() > 0.9 * len(sample.values):
                return Scanner(self.points, caps, np.array(self.values, order="C"), k)
        tree = KdTree(self.points, caps, self.values, k)
        # Relative costs of one row: in the tree, and in a float32 matrix product.
        in_tree, in_scan = 4 + len(caps) / 3, 0.8 + len(caps) / 50 + self.categorical.sum() / 4
        live = tree.values[:, 0] > 0
        if len(live) < 1000 or tree.measured() * in_tree < live.sum() * in_scan:
            return tree
        return Scanner(tree.points[:, live], caps, tree.values[live], k)

    def predict(self, columns: Columns, n_jobs: int | None = -1) -> Array:
        """Shape (rows, outputs), rounded so that equal means are equal floats."""
        if len(columns) != len(self.points):
            raise ModelFileError("The model's rows do not fit its columns. Fit it again.")
        finder = self._finder
        queries = np.ascontiguousarray(_place(columns, self.centres, self.factors).T)
        means = np.empty((columns.n_rows, self.values.shape[1] - 1))

        parts = blocks(columns.n_rows, 256)
        with single_blas(isinstance(finder, Scanner) and len(parts) > 1):
            done = map_threads(lambda rows: finder.fill(queries[rows], means[rows]), parts, n_jobs)
            list(progress.track(done, "Finding neighbours", len(parts)))
        return means.round(self.decimals)


def place_neighbors(columns: Columns, target: Target, weights: Array, k: int) -> Neighbors:
    centres, factors = np.zeros(len(columns)), np.zeros(len(columns))
    for j, (array, n_levels) in enumerate(columns):
        if n_levels:
            shares = np.bincount(array + 1, target.weight)[1:] / target.total
            mismatch = 1 - (shares**2).sum()
            factors[j] = np.sqrt(2 / mismatch) if mismatch > 1e-12 else 0
            if has_many_levels(array, n_levels, target):
                explained = 1 / (1 + prior_people(array, n_levels, target))
                factors[j] *= np.sqrt(min(explained / _FULL_SHARE, 1))
        else:
            centres[j], factors[j] = standardising(array, target.weight)
    # Only the weights' ratios matter, and this keeps the tie margin in proportion.
    factors *= weights / weights.max(initial=0)
    weight = np.ones(columns.n_rows) if target.weight is None else target.weight
    values = np.column_stack([np.ones(columns.n_rows), target.matrix()]) * weight[:, None]
    largest = 0 if target.n_classes else np.abs(target.values).max()
    decimals = 11 - int(np.floor(np.log10(largest))) if largest else 12
    # A row of a rare level matches no other, not even one of an unseen level.
    arrays = [np.where(array < 0, -2, array) if n_levels else array for array, n_levels in columns]
    points = _place(replace(columns, arrays=arrays), centres, factors)
    return Neighbors(centres, factors, np.array(columns.n_levels) > 0, points, values, k, decimals)


def _place(columns: Columns, centres: Array, factors: Array) -> Array:
    points = np.empty((len(columns), columns.n_rows))
    for j, array in enumerate(columns.arrays):
        points[j] = (array - centres[j]) * factors[j]
    points[np.isnan(points)] = 0
    return points
