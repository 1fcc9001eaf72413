"""Nearest neighbours under a weighted, standardised distance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairdial import progress
from fairdial.errors import ModelFileError
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target
from fairdial.stats.neighbor_search import build, scan, search
from fairdial.stats.scaling import standardising
from fairdial.stats.threads import blocks, map_threads, single_blas

_FLOOR_CELLS = 500_000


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
    def _tree(self) -> tuple[Array, Array, Array, Array, Array]:
        caps = np.where(self.categorical, self.factors**2, np.inf)
        points, values = np.array(self.points, order="C"), np.array(self.values, order="C")
        room, n_nodes = len(values) // 8 + 2, 0
        while not n_nodes:
            nodes, boxes = np.empty((room, 3), np.int64), np.empty((room, 2, len(points)))
            n_nodes = build(points, caps, values, nodes, boxes)
            room *= 4
        return points, caps, values, nodes[:n_nodes].copy(), boxes[:n_nodes].copy()

    @cached_property
    def _scanner(self) -> "_Scanner | None":
        """A scan, if a trial shows that the tree spares too few distances to beat one."""
        points, caps, values = self._tree[:3]
        trial = np.ascontiguousarray(points[:, :: len(values) // 6 + 1].T)
        measured = search(
            *self._tree, trial, float(self.k), np.empty((len(trial), values.shape[1] - 1))
        )
        # Relative costs of one row: in the tree, and in a float32 matrix product.
        in_tree, in_scan = 4 + len(caps) / 3, 0.8 + len(caps) / 50 + self.categorical.sum() / 4
        live = values[:, 0] > 0
        if len(values) < 1000 or measured * in_tree < len(trial) * live.sum() * in_scan:
            return None
        return _Scanner(points[:, live], caps, values[live], float(self.k))

    def predict(self, columns: Columns, n_jobs: int | None = -1) -> Array:
        """Shape (rows, outputs), rounded so that equal means are equal floats."""
        if len(columns) != len(self.points):
            raise ModelFileError("The model's rows do not fit its columns. Fit it again.")
        tree, scanner = self._tree, self._scanner
        queries = np.ascontiguousarray(_place(columns, self.centres, self.factors).T)
        means = np.empty((columns.n_rows, self.values.shape[1] - 1))

        def work(rows: slice) -> None:
            if scanner is None:
                search(*tree, queries[rows], float(self.k), means[rows])
            else:
                scanner.fill(queries[rows], means[rows])

        parts = blocks(columns.n_rows, 256)
        with single_blas(scanner is not None and len(parts) > 1):
            list(progress.track(map_threads(work, parts, n_jobs), "Finding neighbours", len(parts)))
        return means.round(self.decimals)


class _Scanner:
    """Bounds every distance by |p|² − 2p·q + |q|² in float32, less its error."""

    def __init__(self, points: Array, caps: Array, values: Array, k: float) -> None:
        self._numeric, self._k = np.isinf(caps), k
        categories = np.flatnonzero(~self._numeric)
        rows, codes = np.ascontiguousarray(points.T), np.ascontiguousarray(points[categories])
        self._fixed = rows, caps, values, categories, codes
        self._kept = 1 - (2 * len(caps) + 8) * 2.0**-22
        self._points = self._extended(rows, -2).T[[*range(self._numeric.sum()), -1, -2]]

    def _extended(self, rows: Array, factor: float) -> Array:
        numbers = rows[:, self._numeric]
        norms = self._kept * np.einsum("ij,ij->i", numbers, numbers) - 1e-30
        return np.column_stack([factor * numbers, np.ones(len(rows)), norms]).astype(np.float32)

    def fill(self, queries: Array, means: Array) -> None:
        size = max(_FLOOR_CELLS // self._points.shape[1], min(len(self._points), 256))
        floors = np.empty((min(size, len(queries)), self._points.shape[1]), np.float32)
        for part in blocks(len(queries), size):
            # A query too far out for float32 gets floors of 0, which let every row through.
            near = np.all(np.abs(queries[part]) < 1e15, axis=1, keepdims=True)
            extended = self._extended(np.where(near, queries[part], 0), 1) * near
            own = np.matmul(extended, self._points, out=floors[: len(extended)])
            scan(*self._fixed, queries[part], own, self._k, means[part])


def place_neighbors(columns: Columns, target: Target, weights: Array, k: int) -> Neighbors:
    centres, factors = np.zeros(len(columns)), np.zeros(len(columns))
    for j, (array, n_levels) in enumerate(columns):
        if n_levels:
            counts = np.bincount(array, target.weight)
            mismatch = 1 - ((counts / counts.sum()) ** 2).sum()
            factors[j] = np.sqrt(2 / mismatch) if mismatch > 0 else 0
        else:
            centres[j], factors[j] = standardising(array, target.weight)
    # Only the weights' ratios matter, and this keeps the tie margin in proportion.
    factors *= weights / weights.max(initial=0)
    weight = np.ones(columns.n_rows) if target.weight is None else target.weight
    values = np.column_stack([np.ones(columns.n_rows), target.matrix()]) * weight[:, None]
    largest = 0 if target.n_classes else np.abs(target.values).max()
    decimals = 11 - int(np.floor(np.log10(largest))) if largest else 12
    points = _place(columns, centres, factors)
    return Neighbors(centres, factors, np.array(columns.n_levels) > 0, points, values, k, decimals)


def _place(columns: Columns, centres: Array, factors: Array) -> Array:
    points = np.empty((len(columns), columns.n_rows))
    for j, array in enumerate(columns.arrays):
        points[j] = (array - centres[j]) * factors[j]
    points[np.isnan(points)] = 0
    return points
