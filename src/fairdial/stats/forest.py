"""A random forest in which each column has its own chance of being offered."""

from dataclasses import dataclass

import numpy as np

from fairdial import progress
from fairdial.errors import ModelFileError
from fairdial.stats.arrays import Array, divide
from fairdial.stats.binning import Binning
from fairdial.stats.columns import Columns, Target
from fairdial.stats.threads import blocks, map_threads, thread_count
from fairdial.stats.tree_growing import draw_rows, grow, order_levels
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
        else np.maximum(target.weight / target.weight.max(), 1e-9)
    )
    outcome = (target.values - centre) / scale
    states = np.random.SeedSequence(seed).generate_state(n_trees, np.uint64)
    by_age, firsts = _levels_by_age(binning.slots, codes), np.cumsum([0, *binning.slots])

    def work(trees: slice) -> tuple[list[tuple[Array, Array, Array]], Array, Array, Array]:
        own_bins = bins.copy() if len(codes) else bins
        sample, rows = np.empty((n, 2), np.float32), np.empty(n, np.uint32)
        sample[:, 1] = outcome
        splits, leaves = np.empty((n, 3), np.int32), np.empty((n, n_outputs), np.float32)
        sums, times, importance = np.zeros((n, n_outputs)), np.zeros(n), np.zeros(len(bins))
        grown = []
        for tree in range(trees.start, trees.stop):
            state = states[tree : tree + 1].copy()
            drawn = draw_rows(state, weight, sample, rows, times)
            level_bins = np.empty(len(by_age), np.uint8)
            if len(codes):
                # One order for all trees would carry a row's outcome into its out-of-bag score.
                # Classes have no one order, so the trees take turns among them.
                label = tree % n_outputs if n_outputs > 1 else -1
                order_levels(codes, sample, rows[:drawn], label, by_age, firsts, level_bins)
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


def _levels_by_age(slots: Array, codes: Array) -> Array:
    """Each category's levels in order of first appearance, which their names do not change."""
    first_row = np.full(slots.sum(), codes.shape[1])
    for column in codes:
        np.minimum.at(first_row, column, np.arange(len(column)))
    return np.lexsort([first_row, np.repeat(np.arange(len(slots)), slots)])
