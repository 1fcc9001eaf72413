"""A random forest in which each column has its own chance of being offered."""

from dataclasses import dataclass

import numpy as np

from fairdial import progress
from fairdial.errors import ModelFileError
from fairdial.stats.arrays import Array, divide
from fairdial.stats.binning import Binning
from fairdial.stats.columns import Columns, Target
from fairdial.stats.threads import blocks, map_threads, thread_count
from fairdial.stats.tree_growing import MISSING_BIN, draw_rows, grow, level_sums
from fairdial.stats.tree_walking import bin_levels, walk, walk_all


@dataclass(frozen=True)
class Forest:
    """All the trees, end to end. `tree_growing` has their layout."""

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

    def predict(self, columns: Columns, n_jobs: int | None = -1) -> Array:
        """Shape (rows, outputs)."""
        if columns.n_levels != self.binning.n_levels.tolist():
            raise ModelFileError("The model's trees do not fit its columns. Fit it again.")
        n, n_trees = columns.n_rows, len(self.level_bins)
        bins, codes = self.binning.apply(columns, n_jobs)
        sums = np.zeros((n, self.leaves.shape[1]))

        def work(block: slice) -> None:
            rows = np.arange(block.start, block.stop, dtype=np.uint32)
            walk_all(
                self.splits, self.leaves, self.starts, self.level_bins, codes, bins, rows, sums
            )

        size = min(max(-(-n // thread_count(n_jobs)), 64), 16_384)
        list(map_threads(work, blocks(n, size), n_jobs))
        return self.outputs(sums / n_trees)

    def outputs(self, means: Array) -> Array:
        """From mean leaves to predictions."""
        if means.shape[1] > 1:
            return means / means.sum(axis=1, keepdims=True)
        return self.centre + self.scale * means


@dataclass(frozen=True)
class Grown:
    forest: Forest
    out_of_bag: Array
    """Shape (rows, outputs); NaN for a row that every tree drew."""
    importances: Array
    """Shape (columns,): each one's share of the fall in impurity."""


def offer_chances(weights: Array, max_features: int) -> tuple[Array, int]:
    """Each column's chance of being offered at a node, and how many columns to shuffle."""
    if not len(weights) or (weights == weights[0]).all():
        return np.ones(len(weights)), min(max_features, len(weights))
    weights = weights / weights.max()
    return weights * min(1, max_features / weights.sum()), len(weights)


def default_max_features(n_columns: int, target: Target) -> int:
    return max(1, int(np.sqrt(n_columns)) if target.n_classes else -(-n_columns // 3))


def grow_forest(
    columns: Columns,
    target: Target,
    weights: Array,
    *,
    seed: int,
    n_trees: int = 500,
    max_features: int | None = None,
    min_split: int = 11,
    n_jobs: int | None = -1,
) -> Grown:
    """Grow the trees. Each is seeded by its number, so `n_jobs` changes nothing."""
    n, n_outputs = columns.n_rows, target.n_outputs
    binning = Binning.of(columns)
    bins, codes = binning.apply(columns, n_jobs)
    bins = bins if len(bins) else np.zeros((1, n), np.uint8)
    chance, n_shuffled = offer_chances(
        weights[binning.order], max_features or default_max_features(len(columns), target)
    )
    centre, scale = 0.0, 1.0
    if not target.n_classes:
        centre = float(np.median(target.values))
        scale = float(np.abs(target.values - centre).max()) or 1.0
    weight = (
        np.ones(n)
        if target.weight is None
        else np.maximum(target.weight / target.weight.max(), 1e-12)
    )
    outcome = (target.values - centre) / scale
    states = np.random.SeedSequence(seed).generate_state(n_trees, np.uint64)
    levels = _LevelOrder(binning.slots, codes)

    def work(trees: slice) -> tuple[list[tuple[Array, Array, Array]], Array, Array, Array]:
        own_bins = bins.copy() if len(codes) else bins
        sample, rows = np.empty((n, 2), np.float32), np.empty(n, np.uint32)
        sample[:, 1] = outcome
        splits, leaves = np.empty((n, 3), np.int32), np.empty((n, n_outputs), np.float32)
        sums, times, importance = np.zeros((n, n_outputs)), np.zeros(n), np.zeros(len(bins))
        grown = []
        for tree in range(trees.start, trees.stop):
            state = states[tree : tree + 1].copy()
            drawn = draw_rows(state, weight, sample, rows)
            # Classes have no one order of the levels, so the trees take turns among the classes.
            level_bins = levels.bins(
                sample, rows[:drawn], tree % n_outputs if n_outputs > 1 else -1
            )
            bin_levels(codes, level_bins, 0, n, own_bins)
            n_splits, n_leaves = grow(
                state,
                own_bins,
                sample,
                rows[:drawn],
                chance,
                n_shuffled,
                min_split,
                splits,
                leaves,
                importance,
            )
            walk(splits, leaves, own_bins, rows[drawn:], sums)
            times += sample[:, 0] == 0
            grown.append((splits[:n_splits].copy(), leaves[:n_leaves].copy(), level_bins))
        return grown, sums, times, importance

    batches = blocks(n_trees, min(max(100_000 // n, 1), 10))
    trees: list[tuple[Array, Array, Array]] = []
    sums, times, importance = np.zeros((n, n_outputs)), np.zeros(n), np.zeros(len(bins))
    for batch in progress.track(map_threads(work, batches, n_jobs), "Growing trees", len(batches)):
        trees += batch[0]
        sums += batch[1]
        times += batch[2]
        importance += batch[3]
    splits, leaves, level_bins = zip(*trees, strict=True)
    starts = np.cumsum([(0, 0), *((len(s), len(v)) for s, v, _ in trees)], axis=0)
    forest = Forest(
        binning,
        np.concatenate(splits),
        np.concatenate(leaves),
        starts,
        np.array(level_bins),
        centre,
        scale,
    )
    importances = np.zeros(len(columns))
    importances[binning.order] = importance[: len(columns)] / (importance.sum() or 1)
    return Grown(forest, forest.outputs(divide(sums, times[:, None])), importances)


class _LevelOrder:
    """Orders each category's levels by their mean outcome in one tree's own rows.

    One order for the whole forest would carry a row's outcome into its out-of-bag prediction.
    """

    def __init__(self, slots: Array, codes: Array) -> None:
        self.codes, self.slots = codes, slots
        self.column = np.repeat(np.arange(len(slots)), slots)
        self.firsts = np.cumsum(slots) - slots
        place = np.arange(slots.sum()) - self.firsts[self.column]
        self.bin_at = place * MISSING_BIN // np.maximum(slots, MISSING_BIN)[self.column]
        # Equal means go by first appearance, which does not depend on the levels' names.
        self.first_row = np.full(slots.sum(), codes.shape[1])
        for column in codes:
            np.minimum.at(self.first_row, column, np.arange(len(column)))

    def bins(self, sample: Array, rows: Array, label: int) -> Array:
        level_bins = np.empty(len(self.column), np.uint8)
        if len(self.codes):
            sums = np.zeros((len(self.column), 2))
            level_sums(self.codes, sample, rows, label, sums)
            # Rounding keeps equal means equal.
            means = divide(sums[:, 1], sums[:, 0]).astype(np.float32)
            level_bins[np.lexsort([self.first_row, means, self.column])] = self.bin_at
            # A level without rows goes with the level that is nearest to the mean of all rows.
            overall = sums[: self.slots[0]].sum(axis=0)
            distance = np.abs(means - np.float32(overall[1] / overall[0]))
            neutral = np.lexsort([self.first_row, distance, self.column])[self.firsts]
            level_bins = np.where(sums[:, 0] > 0, level_bins, level_bins[neutral][self.column])
        return level_bins
