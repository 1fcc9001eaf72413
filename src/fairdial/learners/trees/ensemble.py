"""A fitted ensemble of trees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairdial.errors import ModelFileError
from fairdial.learners.trees.binning import Binned, Binning
from fairdial.learners.trees.walking import walk_all
from fairdial.runtime.threads import blocks, map_threads, thread_count
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns


@dataclass(frozen=True)
class Ensemble:
    """All the trees, end to end. `growing` has their layout."""

    binning: Binning
    splits: Array
    """Shape (splits, 3), int32."""
    leaves: Array
    """Shape (leaves, outputs), float32, on the scale of (outcome − centre)/scale."""
    starts: Array
    """Shape (trees + 1, 2): where each tree's splits and leaves start."""
    level_bins: Array
    """Shape (trees, slots): each tree's order of the categories' levels."""
    centre: float
    scale: float

    @classmethod
    def of(
        cls,
        binning: Binning,
        splits: Sequence[Array],
        leaves: Sequence[Array],
        level_bins: Sequence[Array],
        centre: float,
        scale: float,
    ) -> Ensemble:
        """From one array of each kind for each tree."""
        starts = np.cumsum([(0, 0), *zip(map(len, splits), map(len, leaves), strict=True)], axis=0)
        return cls(
            binning,
            np.concatenate(splits, dtype=np.int32),
            np.concatenate(leaves, dtype=np.float32),
            starts,
            np.array(level_bins),
            centre,
            scale,
        )

    def predict(self, columns: Columns, n_jobs: int | None = -1) -> Array:
        """Shape (rows, outputs)."""
        return self.predict_binned(self.bin(columns, n_jobs), n_jobs)

    def bin(self, columns: Columns, n_jobs: int | None) -> Binned:
        if columns.n_levels != self.binning.n_levels.tolist():
            raise ModelFileError("The model's trees do not fit its columns. Fit it again.")
        return self.binning.apply(columns, n_jobs)

    def predict_binned(self, binned: Binned, n_jobs: int | None) -> Array:
        """It writes its own order of the categories into the bins."""
        n = binned.columns.n_rows
        n_trees = len(self.level_bins)
        bins = binned.bins
        codes = binned.codes
        sums = np.zeros((n, self.leaves.shape[1]))

        def work(block: slice) -> None:
            rows = np.arange(block.start, block.stop, dtype=np.uint32)
            walk_all(
                self.splits, self.leaves, self.starts, self.level_bins, codes, bins, rows, sums
            )

        # A block has to be worth fetching a tree into the cache for, and large trees take longer.
        threads, most = thread_count(n_jobs), max(16_384, 2 * len(self.splits) // n_trees)
        size = max(-(-n // (threads * -(-n // (threads * most)))), 64)
        list(map_threads(work, blocks(n, size), n_jobs))
        return self.outputs(sums / n_trees)

    def outputs(self, means: Array) -> Array:
        """From mean leaves to predictions."""
        if means.shape[1] > 1:
            return means / means.sum(axis=1, keepdims=True)
        return self.centre + self.scale * means
