"""One ensemble of boosted trees while it is being fitted."""

import math
import threading
import time
from dataclasses import dataclass

import numpy as np
from scipy import special

from fairdial.learners.trees.binning import Binned
from fairdial.learners.trees.categories import Categories
from fairdial.learners.trees.ensemble import Ensemble
from fairdial.learners.trees.leafwise import STRIDE, TOTAL, grow_trees
from fairdial.learners.trees.shards import (
    Shard,
    first_scales,
    joined_shards,
    new_shard,
    possible_cuts,
)
from fairdial.learners.trees.walking import walk
from fairdial.runtime.threads import blocks, map_threads, thread_count
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target
from fairdial.stats.scaling import standardising

_CELLS_FOR_A_THREAD, _MOST_THREADS = 180_000, 8
"""Threads wait for each other at every split, which only so much work repays."""
_MOST_ASLEEP = 0.2
"""A thread that sleeps a larger share of the time waits for one that has no core of its own."""
_TREES_AT_ONCE, _CELLS_AT_ONCE = 10, 200_000_000
"""At most about a third of a second's worth, after which Ctrl-C gets its turn."""


@dataclass(frozen=True)
class TreeShape:
    n_leaves: int
    min_leaf: int
    rate: float
    """The share of its Newton step that a leaf takes."""


class Output:
    """One number to predict, a class's log odds or a quantity, ready for a fit on any rows."""

    def __init__(self, binned: Binned, target: Target, seed: int) -> None:
        self.binned, self.logistic, self.seed = binned, bool(target.n_classes), seed
        self.centre, self.scale = 0.0, 1.0
        if not self.logistic:
            self.centre, factor = standardising(target.values, target.weight)
            self.scale = 1 / (factor or 1)
        self.sample = np.ones((len(target.values), 2), np.float32)
        """Each row's weight, which is 1 on average, and its outcome."""
        self.sample[:, 1] = (target.values - self.centre) / self.scale
        if target.weight is not None:
            self.sample[:, 0] = np.maximum(target.weight / target.weight.mean(), 1e-9)
        self.categories = Categories(binned, target, self.sample[:, 0])


class Booster:
    """Gradient boosting on the rows `train`, which also keeps the scores of the rows `test`."""

    def __init__(
        self, output: Output, shape: TreeShape, train: Array, test: Array, n_jobs: int | None
    ) -> None:
        self._output, self._shape, binned = output, shape, output.binned
        ordered = np.empty(binned.codes.shape, np.uint8)
        rows, salt = train.astype(np.uint32), np.uint64(output.seed % 2**64)
        self._level_bins = output.categories.fill_bins(salt, output.sample, rows, -1, ordered)

        def bins_of(rows: Array) -> Array:
            bins = np.empty((len(binned.bins), len(rows)), np.uint8)
            for j, column in enumerate([*ordered, *binned.bins[len(ordered) :]]):
                column.take(rows, out=bins[j], mode="clip")
            return bins

        weight, outcome = (np.ascontiguousarray(x[train]) for x in output.sample.T)
        weight /= np.float32(weight.mean(dtype=float))
        mean = float(np.mean(weight * outcome, dtype=float))
        self._start = mean
        if output.logistic:
            self._start = float(special.logit(np.clip(mean, 1e-7, 1 - 1e-7)))
        size = float(np.mean(weight * np.abs(outcome - np.float32(mean)), dtype=float))
        scales = first_scales(size, mean * (1 - mean) if output.logistic else 1, len(train))

        def shard(part: slice) -> Shard:
            score = np.full(part.stop - part.start, self._start, np.float32)
            own = bins_of(train[part]), outcome[part], weight[part], score
            return new_shard(*own, scales, 2 * shape.n_leaves - 1)

        most = min(len(train) * len(binned.bins) // _CELLS_FOR_A_THREAD, _MOST_THREADS)
        n_shards = max(min(thread_count(n_jobs), thread_count(-1), most), 1)
        parts = blocks(len(train), math.ceil(len(train) / n_shards))
        self._shards = list(map_threads(shard, parts, len(parts)))
        self._cuts = possible_cuts([each.by_column for each in self._shards])
        self._test_bins, self._test_sample = bins_of(test), output.sample[test].T.astype(float)
        self._test_scores = np.full((len(test), 1), self._start)
        self._trees: list[tuple[Array, Array]] = []
        self.gains = np.zeros(len(binned.bins))
        """What each column's splits have gained, in the order of the bins."""

    def grow(self, n_trees: int) -> None:
        cells = sum(shard.by_row.size for shard in self._shards)
        tested = np.arange(len(self._test_scores), dtype=np.uint32)
        for batch in blocks(n_trees, int(np.clip(_CELLS_AT_ONCE // cells, 1, _TREES_AT_ONCE))):
            for splits, leaves in zip(*self._grow(batch.stop - batch.start), strict=True):
                splits = splits[splits[:, 1] != 0]
                n_leaves = np.count_nonzero(splits[:, 1:] < 0) - (splits[0, 1] == splits[0, 2])
                self._trees.append((splits, leaves[:n_leaves, None]))
                if len(tested):
                    walk(*self._trees[-1], self._test_bins, tested, self._test_scores)

    def _grow(self, n_trees: int) -> tuple[Array, Array]:
        shape, n_shards, stopped = self._shape, len(self._shards), threading.Event()
        steps = np.zeros(n_shards * STRIDE, np.int64)
        sums = np.empty((n_shards, 2 * shape.n_leaves, len(self._cuts.rules) - TOTAL), np.int64)
        shared = steps, sums, self._cuts, self._output.logistic, shape.rate, float(shape.min_leaf)

        asleep, began = np.zeros(n_shards), time.perf_counter()

        def work(number: int) -> tuple[Array, Array, Array]:
            splits = np.zeros((n_trees, shape.n_leaves - 1, 3), np.int32)
            leaves = np.zeros((n_trees, shape.n_leaves), np.float32)
            shard, found = self._shards[number], (splits, leaves, np.zeros_like(self.gains))
            shard.state[:] = 0
            try:
                while not (stopped.is_set() or grow_trees(shard, number, *shared, *found)):
                    asleep[number] -= time.perf_counter()
                    time.sleep(1e-5)
                    asleep[number] += time.perf_counter()
            except BaseException:
                stopped.set()
                raise
            return found

        try:
            (splits, leaves, gains), *_ = map_threads(work, range(n_shards), n_shards)
        finally:
            stopped.set()
        if asleep.max() > _MOST_ASLEEP * (time.perf_counter() - began):
            self._shards = [joined_shards(self._shards)]
        self.gains += gains
        return splits, leaves

    def test_scores(self) -> Array:
        """Shape (rows, 1): what `ensemble` would predict now for the rows `test`."""
        return self._output.centre + self._output.scale * self._test_scores

    def test_loss(self) -> float:
        """The log loss or the squared error, summed over the rows `test`."""
        (weight, outcome), score = self._test_sample, self._test_scores[:, 0]
        if not self._output.logistic:
            return float(np.sum(weight * (score - outcome) ** 2))
        softplus = np.maximum(score, 0) + np.log1p(np.exp(-np.abs(score)))
        return float(np.sum(weight * (softplus - outcome * score)))

    def ensemble(self, n_trees: int) -> Ensemble:
        """The first trees. It predicts log odds, or the number."""
        nothing = np.array([[0, -1, -1]]), np.zeros((1, 1))
        splits, leaves = zip(*self._trees[:n_trees] or [nothing], strict=True)
        output, level_bins = self._output, [self._level_bins] * len(splits)
        centre, scale = output.centre + output.scale * self._start, output.scale * len(splits)
        return Ensemble.of(output.binned.binning, splits, leaves, level_bins, centre, scale)
