"""The kernel that grows boosted trees, always splitting the leaf that gains most.

A row's gradient g and Hessian h are rounded to whole numbers and packed into one, g·2³² + h. One
addition then serves both, and sums are exact: they do not depend on their order, and so not on the
number of threads. Only the smaller child's sums are taken from its rows; the other's are the rest.

A *cut* is a rule that a split may use (`growing` has their form). A node's *sums* are those of the
rows left of each cut, followed by three more: of all its rows, their number, and the root's Σ|g|.

Each thread has a *shard* of the rows. All grow the same tree, and at each split wait for each
other's sums. One that has waited long returns, to be called again.
"""

import numpy as np

from fairdial.learners.trees.growing import COLUMN_SHIFT, MISSING_BIN, MISSING_LEFT
from fairdial.learners.trees.shards import (
    LARGEST_STEP,
    LEAST_MEAN,
    LEFT,
    PLACE,
    ROOM,
    RULE,
    SIDE,
    START,
    STOP,
    SUM,
    Cuts,
    Shard,
)
from fairdial.runtime.compiling import inlined, kernel, subroutine
from fairdial.runtime.intrinsics import observe, prefetch, publish
from fairdial.stats.arrays import Array

_U, _F = np.uint64, np.float32
_BINS = 256 + 8
"""The padding keeps the columns' same bins out of each other's cache sets."""
_RIDGE, _LOW = 1.0, 2**32 - 1
_AHEAD, _CACHED = 16, 500_000
"""Rows are fetched so many before their turn, unless so few bins stay in the cache anyway."""
_SPINS = 200_000
STRIDE = 16
"""Between the shards' counts of steps, so that each has a cache line of its own."""
TOTAL, _COUNT, _SIZE = -3, -2, -1


@inlined
def _expit(x: np.float32) -> np.float32:
    """By (e^(−x/64))^64, which unlike the library's exp runs on vectors. Within 2e-5 of itself."""
    z = min(max(x, _F(-16)), _F(16)) * _F(-1 / 64)
    e = _F(1) + z * (_F(1) + z * (_F(1 / 2) + z * (_F(1 / 6) + z * (_F(1 / 24) + z * _F(1 / 120)))))
    for _ in range(6):
        e *= e
    return _F(1) / (_F(1) + e)


@subroutine
def _pack_gradients(shard: Shard, logistic: bool) -> int:
    """Returns Σ|g|."""
    outcome, weight, score, packed = shard.outcome, shard.weight, shard.score, shard.packed
    g_scale, h_scale, size = _F(shard.scales[0]), _F(shard.scales[1]), 0
    for i in range(len(score)):
        p = _expit(score[i])
        mean, variance = (p, p * (_F(1) - p)) if logistic else (score[i], _F(1))
        g = np.int64(np.int32(np.rint((mean - outcome[i]) * weight[i] * g_scale)))
        packed[i] = (g << 32) + np.int32(np.rint(variance * weight[i] * h_scale))
        size += int(abs(g))
    return size


@subroutine
def _sum_rows(shard: Shard, rows: Array, cuts: Cuts, histograms: Array, sums: Array) -> None:
    """Fill `sums` for these rows. The `histograms` are 0 before and after."""
    bins, packed, n_columns = shard.by_row, shard.packed, _U(shard.by_row.shape[1])
    n, total = _U(len(rows)), 0
    scattered = bins.size > _CACHED and n < len(packed)
    for i in range(n):
        if scattered:
            later = _U(rows[min(i + _U(_AHEAD), n - _U(1))])
            prefetch(bins, later * n_columns)
            prefetch(bins, later * n_columns + n_columns - _U(1))
            prefetch(packed, later)
        row = rows[i]
        value = packed[row]
        total += value
        for j in range(n_columns):
            histograms[j * _U(_BINS) + bins[row, j]] += value
    for j in range(n_columns):
        first, n_bins, at = _U(cuts.starts[j]), _U(cuts.n_bins[j]), j * _U(_BINS)
        left = 0
        for b in range(n_bins):
            left += histograms[at + b]
            histograms[at + b] = 0
            sums[first + b] = left
        for b in range(_U(cuts.starts[j + _U(1)]) - first - n_bins):
            sums[first + n_bins + b] = sums[first + b] + (total - left)
        histograms[at + _U(MISSING_BIN)] = 0
    sums[TOTAL], sums[_COUNT] = total, n


@subroutine
def _best_cut(sums: Array, ridge: float, min_leaf: float) -> tuple[int, float]:
    """The cut with the largest G²/(H + ridge) over both sides, and its gain over no cut.

    A side needs the Hessian of `min_leaf` of the node's average rows, to the nearest row.
    """
    total, lam = sums[TOTAL], _F(ridge)
    g, h = _F(total >> 32), _F(np.int32(total))
    least, best = max(_F((min_leaf - 0.5) * h / max(sums[_COUNT], 1)), _F(1e-3) * lam, _F(1)), 0
    for k in range(len(sums) + TOTAL):
        left, right = sums[k], total - sums[k]
        gl, hl = _F(np.int32(left >> 32)), _F(np.int32(left))
        gr, hr = _F(np.int32(right >> 32)), _F(np.int32(right))
        merit = (gl * gl * (hr + lam) + gr * gr * (hl + lam)) / ((hl + lam) * (hr + lam))
        merit = merit if (hl >= least) & (hr >= least) else _F(0)
        # Positive floats are in the order of their bits, and a maximum of integers runs on vectors.
        best = max(best, (int(np.int64(_F(merit).view(np.int32))) << 32) + (_LOW - k))
    merit = np.int32(best >> 32).view(_F)
    return _LOW - (best & _LOW), max(float(merit - g * g / (h + lam) * (1 + 1e-6)), 0.0)


@subroutine
def _divide_rows(bins: Array, rule: int, rows: Array, divided: Array) -> int:
    """Those that go left fill `divided` from its start, the others from its end. Returns how many
    went left. Either side stays sorted, up or down, which keeps its reads near each other."""
    shift, cut = np.uint8(rule >> 8 & 1), np.uint8(rule)
    low, high = _U(0), _U(len(rows)) - _U(1)
    for row in rows:
        right = _U(np.uint8(bins[row] + shift) > cut)
        divided[low] = divided[high] = row
        low += _U(1) - right
        high -= right
    return int(np.int64(low))


@inlined
def _all_reached(steps: Array, step: int) -> bool:
    for at in range(0, len(steps), STRIDE):
        for _ in range(_SPINS):
            if observe(steps, _U(at)) >= step:
                break
        else:
            return False
    return True


@subroutine
def _weigh_node(shard: Shard, node: int, sums: Array, cuts: Cuts, min_leaf: float) -> None:
    """Find its best cut, from its sums over all the shards."""
    nodes, scales, total = shard.nodes, shard.scales, sums[TOTAL]
    if node == 0:
        for k, size in enumerate((sums[_SIZE], total & _LOW)):
            most = (size + sums[_COUNT] / 2) / scales[k]  # before rounding
            scales[k + 2] = ROOM / max(most, LEAST_MEAN * sums[_COUNT])
    cut, shard.gains[node] = _best_cut(sums, _RIDGE * scales[1], min_leaf)
    rule, left = cuts.rules[cut], sums[cut]
    column = rule >> COLUMN_SHIFT
    none_missing = sums[cuts.starts[column] + cuts.n_bins[column] - 1] == total
    if none_missing and 2 * (left & _LOW) > total & _LOW:
        rule += MISSING_LEFT  # a value that was never missing here follows the larger side
    nodes[node, SUM], nodes[node, LEFT], nodes[node, RULE] = total, left, rule


@subroutine
def _split_node(shard: Shard, parent: int, left: int) -> int:
    """Into the nodes `left` and `left` + 1. Returns the one with fewer of this shard's rows."""
    nodes, right = shard.nodes, left + 1
    start, stop, side = nodes[parent, START], nodes[parent, STOP], nodes[parent, SIDE]
    rule, rows = nodes[parent, RULE], shard.lists[side][start:stop]
    bins = shard.by_column[rule >> COLUMN_SHIFT]
    middle = start + _divide_rows(bins, rule, rows, shard.lists[1 - side][start:stop])
    nodes[parent, PLACE], shard.gains[parent] = left // 2, 0
    nodes[left, START], nodes[left, STOP] = start, middle
    nodes[right, START], nodes[right, STOP] = middle, stop
    nodes[left, SUM] = nodes[parent, LEFT]
    nodes[right, SUM] = nodes[parent, SUM] - nodes[parent, LEFT]
    nodes[left, SIDE] = nodes[right, SIDE] = 1 - side
    nodes[left, PLACE] = nodes[right, PLACE] = -1
    return left if middle - start <= stop - middle else right


@subroutine
def _finish_tree(
    shard: Shard, n_nodes: int, logistic: bool, rate: float, splits: Array, leaves: Array
) -> None:
    """Write it out, and add its leaves to the scores."""
    nodes, scales, score, n_leaves = shard.nodes, shard.scales, shard.score, 0
    for node in range(n_nodes):
        if nodes[node, PLACE] < 0:
            g, h = (nodes[node, SUM] >> 32) / scales[0], (nodes[node, SUM] & _LOW) / scales[1]
            step = -rate * g / (h + _RIDGE)
            value = _F(min(max(step, -LARGEST_STEP), LARGEST_STEP) if logistic else step)
            for row in shard.lists[nodes[node, SIDE]][nodes[node, START] : nodes[node, STOP]]:
                score[row] += value
            leaves[n_leaves], nodes[node, PLACE] = value, ~n_leaves
            n_leaves += 1
    splits[0, 1] = splits[0, 2] = -1
    for node in range(n_nodes):
        place = nodes[node, PLACE]
        if place >= 0:
            splits[place, 0] = nodes[node, RULE]
            splits[place, 1] = nodes[2 * place + 1, PLACE]
            splits[place, 2] = nodes[2 * place + 2, PLACE]


@kernel
def grow_trees(
    shard: Shard,
    number: int,
    steps: Array,
    sums: Array,
    cuts: Cuts,
    logistic: bool,
    rate: float,
    min_leaf: float,
    splits: Array,
    leaves: Array,
    gained: Array,
) -> bool:
    """Grow as many trees as `splits` and `leaves` have room for, and return whether all are done.

    `sums` has the shape (shards, nodes + 1, cuts + 3). A tree's unused splits keep their children
    of 0. `gained` adds up each column's gains.
    """
    nodes, gains, scales, state = shard.nodes, shard.gains, shard.scales, shard.state
    own, clock, every = sums[number], _U(number * STRIDE), shard.lists[0]
    histograms = np.zeros(len(cuts.n_bins) * _BINS, np.int64)
    merged = np.empty(own.shape[1], np.int64)
    while state[0] < len(splits):
        tree, n_nodes = state[0], state[1]
        # Roots take turns between two slots, as a slower thread may still be reading the last one.
        root = len(nodes) * (tree % 2)
        if n_nodes == 0:
            scales[0], scales[1] = scales[2], scales[3]
            own[root, _SIZE] = _pack_gradients(shard, logistic)
            for i in range(len(every)):
                every[i] = i
            _sum_rows(shard, every, cuts, histograms, own[root])
            nodes[0, START], nodes[0, STOP], nodes[0, SIDE] = 0, len(every), 0
            nodes[0, PLACE] = -1
            state[1] = n_nodes = 1
            publish(steps, clock, steps[clock] + 1)
        if not _all_reached(steps, steps[clock]):
            return False

        for node in range(max(n_nodes - 2, 0), n_nodes):
            whole = sums[0, node or root]
            for other in range(1, len(sums)):
                theirs = sums[other, node or root]
                for k in range(len(merged)):
                    merged[k] = whole[k] + theirs[k]
                whole = merged
            _weigh_node(shard, node, whole, cuts, min_leaf)
        parent = 0
        for node in range(n_nodes):
            parent = node if gains[node] > gains[parent] else parent
        if gains[parent] > 0:
            gain = gains[parent] * scales[1] / scales[0] ** 2
            gained[nodes[parent, RULE] >> COLUMN_SHIFT] += gain
            small = _split_node(shard, parent, n_nodes)
            large = 2 * n_nodes + 1 - small
            state[1] = n_nodes = n_nodes + 2
            if n_nodes < len(nodes):
                rows = shard.lists[nodes[small, SIDE]][nodes[small, START] : nodes[small, STOP]]
                _sum_rows(shard, rows, cuts, histograms, own[small])
                before, part, rest = own[parent or root], own[small], own[large]
                for k in range(len(rest)):
                    rest[k] = before[k] - part[k]
                publish(steps, clock, steps[clock] + 1)
                continue
        _finish_tree(shard, n_nodes, logistic, rate, splits[tree], leaves[tree])
        state[0], state[1] = tree + 1, 0
    return True
