"""Growing a random forest in which each column has its own chance of being offered."""

from dataclasses import dataclass
from queue import SimpleQueue

import numpy as np

from fairdial.learners.trees.binning import Binning
from fairdial.learners.trees.categories import Categories
from fairdial.learners.trees.ensemble import Ensemble
from fairdial.learners.trees.growing import draw_rows, grow
from fairdial.learners.trees.walking import walk
from fairdial.runtime import progress
from fairdial.runtime.threads import blocks, map_threads, thread_count
from fairdial.stats.arrays import Array, divide
from fairdial.stats.columns import Columns, Target

_CACHE_BYTES = 2_000_000

Tree = tuple[Array, Array, Array]
"""Its splits, its leaves, and its order of the levels."""


@dataclass(frozen=True)
class GrownForest:
    forest: Ensemble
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
) -> GrownForest:
    """Grow the trees. Each is seeded by its number, so `n_jobs` changes nothing."""
    n, binning = columns.n_rows, Binning.of(columns, n_jobs)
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
    outcome, n_outputs = (target.values - centre) / scale, target.n_outputs
    states = np.random.SeedSequence(seed).generate_state(n_trees, np.uint64)
    batches = blocks(n_trees, min(max(100_000 // n, 1), 10))
    threads = min(thread_count(n_jobs), len(batches))
    room = _room(n, len(columns), chance[:n_shuffled].sum())
    binned = binning.apply(columns, n_jobs, room * threads)
    bins, categories = binned.bins, Categories(binned, target, weight)
    person, n_people = categories.person, int(categories.person.max()) + 1
    idle: SimpleQueue[_Workspace] = SimpleQueue()
    for thread in range(threads):
        own_bins = bins.copy() if thread and len(binned.codes) else bins
        idle.put(_Workspace(own_bins, outcome, n_outputs, (n + thread * room, room)))

    def grow_batch(space: _Workspace, trees: slice) -> tuple[list[Tree], Array, Array, Array]:
        sums, times, importance = np.zeros((n, n_outputs)), np.zeros(n), np.zeros(len(bins))
        grown, sample, rows = [], space.sample, space.rows
        for tree in range(trees.start, trees.stop):
            state = states[tree : tree + 1].copy()
            drawn = draw_rows(state, person, n_people, weight, sample, rows, times)
            # One order for all trees would carry a row's outcome into its out-of-bag score.
            # Classes have no one order, so the trees take turns among them.
            label = tree % n_outputs if n_outputs > 1 else -1
            level_bins = categories.fill_bins(states[tree], sample, rows[:drawn], label, space.bins)
            n_splits, n_leaves = grow(
                state,
                space.bins,
                sample,
                rows[:drawn],
                chance,
                n_shuffled,
                min_split,
                space.room,
                space.splits,
                space.leaves,
                importance,
            )
            walk(space.splits, space.leaves, space.bins, rows[drawn:], sums)
            grown.append(
                (space.splits[:n_splits].copy(), space.leaves[:n_leaves].copy(), level_bins)
            )
        return grown, sums, times, importance

    def work(trees: slice) -> tuple[list[Tree], Array, Array, Array]:
        space = idle.get()
        try:
            return grow_batch(space, trees)
        finally:
            idle.put(space)

    trees: list[Tree] = []
    sums, times, importance = np.zeros((n, n_outputs)), np.zeros(n), np.zeros(len(bins))
    for batch in progress.track(map_threads(work, batches, n_jobs), "Growing trees", len(batches)):
        trees += batch[0]
        sums += batch[1]
        times += batch[2]
        importance += batch[3]
    splits, leaves, level_bins = zip(*trees, strict=True)
    forest = Ensemble.of(binning, splits, leaves, level_bins, centre, scale)
    importances = np.zeros(len(columns))
    importances[binning.order] = importance[: len(columns)] / (importance.sum() or 1)
    return GrownForest(forest, forest.outputs(divide(sums, times[:, None])), importances)


class _Workspace:
    """What one thread writes to as it grows a tree. The names are those of `grow`."""

    def __init__(self, bins: Array, outcome: Array, n_outputs: int, room: tuple[int, int]) -> None:
        n = len(outcome)
        self.bins, self.room = bins, room
        self.sample, self.rows = np.empty((sum(room), 2), np.float32), np.empty(n, np.uint32)
        self.sample[:n, 1] = outcome
        self.splits, self.leaves = np.empty((n, 3), np.int32), np.empty((n, n_outputs), np.float32)


def _room(n_rows: int, n_columns: int, n_offered: float) -> int:
    """The size from which a subtree's rows are copied together; 0 where that would not pay."""
    rows = _CACHE_BYTES // (n_columns + 8)
    return rows if n_rows > 4 * rows and n_columns < 25 * n_offered else 0
