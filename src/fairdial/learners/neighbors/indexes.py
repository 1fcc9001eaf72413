"""Two ways to the same neighbours. `kernels` has their loops."""

import numpy as np

from fairdial.learners.neighbors.kernels import build, scan, search
from fairdial.runtime.threads import blocks
from fairdial.stats.arrays import Array

_FLOOR_CELLS = 500_000


class KdTree:
    """A k-d tree on its own copy of the rows, in which equal rows are merged."""

    def __init__(self, points: Array, caps: Array, values: Array, k: float) -> None:
        self.points, self.values = np.array(points, order="C"), np.array(values, order="C")
        room, n_nodes = len(values) // 8 + 2, 0
        while not n_nodes:
            nodes, boxes = np.empty((room, 3), np.int64), np.empty((room, 2, len(points)))
            n_nodes = build(self.points, caps, self.values, nodes, boxes)
            room *= 4
        self._fixed = self.points, caps, self.values, nodes[:n_nodes].copy(), boxes[:n_nodes].copy()
        self._k = k

    def fill(self, queries: Array, means: Array) -> int:
        return search(*self._fixed, queries, self._k, means)

    def measured(self) -> float:
        """How many distances a query takes, on average over a few of the rows themselves."""
        trial = np.ascontiguousarray(self.points[:, :: len(self.values) // 6 + 1].T)
        return self.fill(trial, np.empty((len(trial), self.values.shape[1] - 1))) / len(trial)


class Scanner:
    """Bounds every distance by |p|² − 2p·q + |q|² in float32, less its error."""

    def __init__(self, points: Array, caps: Array, values: Array, k: float) -> None:
        self._numeric, self._k = np.isinf(caps), k
        categories = np.flatnonzero(~self._numeric)
        rows, codes = np.ascontiguousarray(points.T), np.ascontiguousarray(points[categories])
        self._fixed = rows, caps, values, categories, codes
        self._kept = 1 - (2 * len(caps) + 8) * 2.0**-22
        order = [*range(self._numeric.sum()), -1, -2]
        self._points = np.empty((len(order), len(rows)), np.float32)
        for part in blocks(len(rows), 512):
            self._points[:, part] = self._extended(rows[part], -2).T[order]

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
