"""The kernels that bin columns and send rows down trees. `growing` has the trees' layout."""

import numpy as np

from fairdial.learners.trees.growing import COLUMN_SHIFT, MISSING_BIN
from fairdial.runtime.compiling import kernel, subroutine
from fairdial.stats.arrays import Array

_U = np.uint64
_CHUNK = 512


@kernel
def bin_numbers(values: Array, edges: Array, bins: Array) -> None:
    """Count the edges below each value. There are 255 edges, the unused ones infinite."""
    for i in range(len(values)):
        value, below = values[i], _U(0)
        for power in range(7, -1, -1):
            step = _U(1) << _U(power)
            below += step * _U(edges[below + step - _U(1)] < value)
        bins[i] = below if value == value else MISSING_BIN


def _bin_levels(codes: Array, level_bins: Array, start: int, stop: int, bins: Array) -> None:
    """Put the categories, which are the first columns of `bins`, in one tree's order."""
    for column in range(len(codes)):
        for row in range(_U(start), _U(stop)):
            bins[column, row] = level_bins[codes[column, row]]


def _walk(splits: Array, leaves: Array, bins: Array, rows: Array, sums: Array) -> None:
    """Add each row's leaf to its row of `sums`.

    A chunk of rows goes down one level at a time: the steps of different rows do not wait for
    each other, and nothing branches on the data.
    """
    walkers, reached = np.empty((_CHUNK, 3), np.uint32), np.empty(_CHUNK, np.int32)
    for start in range(_U(0), _U(len(rows)), _U(_CHUNK)):
        size = min(_U(_CHUNK), _U(len(rows)) - start)
        for i in range(size):
            walkers[i, 0], walkers[i, 1], walkers[i, 2] = 0, rows[start + i], i
        walking = size
        while walking:
            kept = _U(0)
            for i in range(walking):
                node, row, place = walkers[i, 0], walkers[i, 1], walkers[i, 2]
                rule = np.uint32(splits[node, 0])
                value = bins[rule >> _U(COLUMN_SHIFT), row] + (rule >> _U(8) & _U(1))
                child = splits[node, _U(1) + _U(np.uint8(value) > np.uint8(rule))]
                walkers[kept, 0], walkers[kept, 1], walkers[kept, 2] = child, row, place
                reached[place] = child
                kept += _U(child >= 0)
            walking = kept
        for k in range(leaves.shape[1]):
            for i in range(size):
                sums[rows[start + i], k] += leaves[_U(~reached[i]), k]


_bin_part, _walk_part = subroutine(_bin_levels), subroutine(_walk)
bin_levels, walk = kernel(_bin_levels), kernel(_walk)


@kernel
def walk_all(
    splits: Array,
    leaves: Array,
    starts: Array,
    level_bins: Array,
    codes: Array,
    bins: Array,
    rows: Array,
    sums: Array,
) -> None:
    """`walk` every tree with the consecutive `rows`."""
    for tree in range(len(starts) - 1):
        changed = tree == 0  # boosted trees all have one order
        for slot in range(level_bins.shape[1]):
            changed |= level_bins[tree, slot] != level_bins[tree - 1, slot]
        if changed:
            _bin_part(codes, level_bins[tree], rows[0] + 0, rows[-1] + 1, bins)
        own_splits = splits[starts[tree, 0] : starts[tree + 1, 0]]
        _walk_part(own_splits, leaves[starts[tree, 1] : starts[tree + 1, 1]], bins, rows, sums)
