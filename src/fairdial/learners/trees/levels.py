"""The kernels that turn categories into bins for one tree, from the rows that it drew.

A category's levels are the slots `firsts[c]` up to `firsts[c + 1]`, the first of them for unseen
and rare levels. A level is judged by its mean outcome or, if `label` is 0 or more, by its share of
that class. `sample` and `rows` are as in `growing`.
"""

import heapq

import numpy as np

from fairdial.learners.trees.growing import MISSING_BIN, scrambled
from fairdial.runtime.compiling import inlined, kernel
from fairdial.stats.arrays import Array

_FOLDS = 5
_MIDDLE = 127


@inlined
def _weighed(sample: Array, row: int, label: int) -> tuple[float, float]:
    w, y = np.float64(sample[row, 0]), np.float64(sample[row, 1])
    return w, w * (y if label < 0 else np.float64(y == label))


@kernel
def order_levels(
    codes: Array,
    sample: Array,
    rows: Array,
    label: int,
    by_age: Array,
    firsts: Array,
    priors: Array,
    bins: Array,
) -> None:
    """Bin the levels of each category that has no prior in order of their means.

    `by_age` lists them in the order that breaks ties. A level without rows, or in the first slot,
    goes with the level nearest to the mean of all rows.
    """
    sums, weight, total = np.zeros((len(bins), 2)), 0.0, 0.0
    for row in rows:
        w, value = _weighed(sample, row, label)
        weight += w
        total += value
        for column in range(len(codes)):
            sums[codes[column, row], 0] += w
            sums[codes[column, row], 1] += value
    for column in range(len(codes)):
        if priors[column]:
            continue
        sums[firsts[column], 0] = 0
        # Rounding to float32 keeps equal means equal.
        present = [
            (float(np.float32(sums[by_age[age], 1] / sums[by_age[age], 0])), age)
            for age in range(firsts[column], firsts[column + 1])
            if sums[by_age[age], 0] > 0
        ]
        heapq.heapify(present)
        size, nearest, neutral = len(present), np.inf, 0
        for place in range(size):
            mean, age = heapq.heappop(present)
            bins[by_age[age]] = place * MISSING_BIN // max(size, MISSING_BIN)
            if abs(mean - total / weight) < nearest:
                nearest, neutral = abs(mean - total / weight), bins[by_age[age]]
        for level in range(firsts[column], firsts[column + 1]):
            if sums[level, 0] == 0:
                bins[level] = neutral


@inlined
def _squashed(effect: float, typical: float) -> int:
    return _MIDDLE + int(np.rint(_MIDDLE * effect / (abs(effect) + typical)))


@kernel
def score_levels(
    salt: np.uint64,
    codes: Array,
    person: Array,
    sample: Array,
    rows: Array,
    label: int,
    slots: tuple[int, int],
    prior: float,
    level_bins: Array,
    bins: Array,
) -> None:
    """Bin one category of many levels by their effects, shrunk as if by `prior` more weight.

    Ordered by their own rows, small levels would seem to tell the outcome. So a drawn row's bin
    comes from the people in the other folds; a level's, and so any other row's, from all of them.
    """
    first, size = slots[0], slots[1] - slots[0]
    sums, folds = np.zeros((size, _FOLDS + 1, 2)), np.empty(len(rows), np.uint8)
    weight, total = 0.0, 0.0
    for i, row in enumerate(rows):
        w, value = _weighed(sample, row, label)
        weight += w
        total += value
        folds[i] = int(_FOLDS * scrambled(salt + person[row]))
        level = codes[row] - first
        if level > 0:
            sums[level, folds[i], 0] += w
            sums[level, folds[i], 1] += value
            sums[level, _FOLDS, 0] += w
            sums[level, _FOLDS, 1] += value
    effects = np.empty((size, _FOLDS + 1))
    for level in range(size):
        for part in range(_FOLDS + 1):
            w = sums[level, _FOLDS, 0] - sums[level, part, 0] * (part < _FOLDS)
            value = sums[level, _FOLDS, 1] - sums[level, part, 1] * (part < _FOLDS)
            effects[level, part] = (value - w * total / weight) / (w + prior)
    typical = 1e-300
    for row in rows:
        typical += abs(effects[codes[row] - first, _FOLDS]) / len(rows)
    for level in range(size):
        level_bins[first + level] = _squashed(effects[level, _FOLDS], typical)
    for row in range(len(codes)):
        bins[row] = level_bins[codes[row]]
    for i, row in enumerate(rows):
        bins[row] = _squashed(effects[codes[row] - first, folds[i]], typical)
