"""What the kernel in `leafwise` works on."""

from typing import NamedTuple

import numpy as np

from fairdial.learners.trees.growing import COLUMN_SHIFT, MISSING_BIN, MISSING_LEFT
from fairdial.stats.arrays import Array

ROOM = 2.0**29
"""What Σ|g| and Σh are scaled to. Neither can grow fourfold in a round, so both fit in 32 bits."""


LARGEST_STEP, LEAST_MEAN = 1.0, 1e-4
"""For that, a leaf changes log odds by at most the first, and the scale ignores means under the
second."""


START, STOP, SIDE, SUM, LEFT, RULE, PLACE, N_FIELDS = range(8)
"""A node's rows (in which of the two lists); its sum; its best cut's left sum and rule; and its
place in the tree."""


class Cuts(NamedTuple):
    rules: Array
    starts: Array
    """Shape (columns + 1,): where each column's cuts start."""
    n_bins: Array
    """Shape (columns,): the bins of known values. Any later cuts send missing values left."""


class Shard(NamedTuple):
    by_column: Array
    by_row: Array
    """The bins: (columns, rows) for dividing rows, and (rows, columns) for summing them."""
    outcome: Array
    weight: Array
    score: Array
    packed: Array
    lists: Array
    """Shape (2, rows). A node's rows are divided from one into the other."""
    nodes: Array
    gains: Array
    """By node: what its best cut gains, or 0 if it cannot be split or has been."""
    scales: Array
    """Of g and h: in this round, and in the next."""
    state: Array
    """The trees that are done, and the nodes of the next."""


def possible_cuts(shards: list[Array]) -> Cuts:
    """From each shard's bins, of shape (columns, rows)."""
    rules: list[Array] = []
    n_bins = []
    for j, parts in enumerate(zip(*shards, strict=True)):
        # Adding 1 turns the bin of missing values to 0.
        n_bins.append(max(1, *(int((part + np.uint8(1)).max()) for part in parts)))
        between = (j << COLUMN_SHIFT) + np.arange(n_bins[-1] - 1)
        own = [between, np.array([(j << COLUMN_SHIFT) + MISSING_BIN - 1])]
        if any(part.max() == MISSING_BIN for part in parts):
            own.append(between + MISSING_LEFT)
        rules.append(np.concatenate(own))
    return Cuts(np.concatenate(rules), np.cumsum([0, *map(len, rules)]), np.array(n_bins))


def first_scales(mean_size: float, mean_hessian: float, n_rows: int) -> Array:
    """`Shard.scales`, from the mean |g| and h before the first tree."""
    return np.tile(ROOM / (n_rows * np.maximum([mean_size, mean_hessian], LEAST_MEAN)), 2)


def new_shard(
    bins: Array, outcome: Array, weight: Array, score: Array, scales: Array, n_nodes: int
) -> Shard:
    n = len(outcome)
    by_row = bins.T.copy(), outcome, weight, score, np.empty(n, np.int64)
    by_node = np.zeros((n_nodes, N_FIELDS), np.int64), np.zeros(n_nodes)
    lists, state = np.empty((2, n), np.uint32), np.zeros(2, np.int64)
    return Shard(bins, *by_row, lists, *by_node, scales.copy(), state)


def joined_shards(shards: list[Shard]) -> Shard:
    """All their rows in one, between two trees."""
    parts = zip(*((x.by_column, x.outcome, x.weight, x.score) for x in shards), strict=True)
    bins, outcome, weight, score = map(np.hstack, parts)
    return new_shard(bins, outcome, weight, score, shards[0].scales, len(shards[0].nodes))
