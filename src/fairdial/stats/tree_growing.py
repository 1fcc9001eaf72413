"""The kernels that grow one tree on binned columns.

A tree is a table of splits, each (rule, left, right), and a table of leaves. A child of 0 or more
is a later split, and a negative child c is the leaf ~c. A rule is column·512 + shift·256 + cut: a
row goes right if (bin + shift) mod 256 > cut. Missing is bin 255, so a shift of 1 sends it left.

Indices in the inner loops are unsigned, which spares numba its check for negative ones.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fairdial.stats.arrays import Array
from fairdial.stats.compiling import inlined, kernel

MISSING_BIN = 255
_U = np.uint64
_LARGE_NODE = 256


@inlined
def _random(state: Array) -> float:
    """Uniform on [0, 1), by SplitMix64."""
    state[0] += _U(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> _U(27))) * _U(0x94D049BB133111EB)
    return float(np.int64((z ^ (z >> _U(31))) >> _U(11))) * 2.0**-53


@kernel
def draw_rows(state: Array, weight: Array, sample: Array, rows: Array) -> int:
    """Bootstrap: put each row's drawn weight in `sample[:, 0]`, and return how many were drawn.

    `rows` gets the drawn rows at its start and the others at its end.
    """
    n = len(rows)
    counts = np.zeros(n, np.uint8)
    for _ in range(n):
        counts[_U(_random(state) * n)] += 1
    drawn, last = 0, n - 1
    for row in range(n):
        sample[row, 0] = counts[row] * weight[row]
        rows[_U(drawn)] = rows[_U(last)] = row
        drawn += counts[row] > 0
        last -= counts[row] == 0
    return drawn


@inlined
def offer(state: Array, chance: Array, n_shuffled: int, order: Array, offered: Array) -> int:
    """Systematic sampling over a shuffled order: column j is offered with probability chance[j]."""
    count, position = 0, _random(state)
    for i in range(n_shuffled):
        other = _U(i + int(_random(state) * (len(order) - i)))
        column = order[other]
        order[other], order[i] = order[i], column
        position += chance[column]
        offered[_U(count)] = column
        hit = position >= 1
        count += hit
        position -= hit
    return count


@kernel
def grow(
    state: Array,
    bins: Array,
    sample: Array,
    rows: Array,
    chance: Array,
    n_shuffled: int,
    min_split: int,
    splits: Array,
    leaves: Array,
    importance: Array,
) -> tuple[int, int]:
    """Fill `splits` and `leaves`, and return how many there are of each.

    `bins` is (columns, rows) and `sample` (rows, 2): weight, and outcome or class. With W, S the
    node's weight and sum and w, s those on the left, a split lowers the variance (half the Gini
    impurity, for a 0/1 outcome) by (s·W − S·w)²/(w·(W − w)·W).
    """
    n, n_columns, n_outputs = len(rows), len(bins), leaves.shape[1]
    histogram = np.zeros((256, n_outputs + 1))
    occupied = np.zeros(4, np.uint64)
    totals, lefts = np.zeros(n_outputs + 1), np.zeros(n_outputs + 1)
    held = np.zeros((n, 2))
    spare = np.zeros(n, np.uint32)
    order, offered = np.zeros(n_columns, np.uint32), np.zeros(n_columns + 1, np.uint32)
    for j in range(n_columns):
        order[j] = j
    stack = np.zeros((n + 1, 3), np.uint32)  # start, stop, and the parent's slot for this node
    stack[0, 1] = n
    depth, n_splits, n_leaves = 1, 0, 0
    splits[0, 0], splits[0, 1], splits[0, 2] = 0, -1, -1

    while depth:
        depth -= 1
        start, stop, slot = _U(stack[depth, 0]), _U(stack[depth, 1]), np.int64(stack[depth, 2])
        size = np.int64(stop - start)
        weight, total, mixed, first = 0.0, 0.0, False, sample[rows[start], 1]
        for i in range(start, stop):
            w, y = np.float64(sample[rows[i], 0]), sample[rows[i], 1]
            value = w * y if n_outputs == 1 else np.float64(y)
            held[i, 0], held[i, 1] = w, value
            weight += w
            total += value
            mixed |= y != first
        if n_outputs > 1:
            for k in range(1, n_outputs + 1):
                totals[k] = 0
            for i in range(start, stop):
                totals[_U(held[i, 1] + 1)] += held[i, 0]
            total = totals[1]

        best_gain, best_size, best_rule, best_left = -1.0, 1.0, -1, 0.0
        n_offered = 0
        if mixed and size >= min_split:
            n_offered = offer(state, chance, n_shuffled, order, offered)
        for position in range(n_offered):
            column = offered[position]
            if n_outputs > 1:
                for i in range(start, stop):
                    b = bins[column, rows[i]]
                    histogram[b, 0] += held[i, 0]
                    histogram[b, _U(held[i, 1] + 1)] += held[i, 0]
                    occupied[b >> _U(6)] |= _U(1) << (b & _U(63))
            elif size < _LARGE_NODE:
                for i in range(start, stop):
                    b = bins[column, rows[i]]
                    histogram[b, 0] += held[i, 0]
                    histogram[b, 1] += held[i, 1]
                    occupied[b >> _U(6)] |= _U(1) << (b & _U(63))
            else:
                for i in range(start, stop):
                    b = bins[column, rows[i]]
                    histogram[b, 0] += held[i, 0]
                    histogram[b, 1] += held[i, 1]
                for b in range(_U(256)):
                    occupied[b >> _U(6)] |= _U(histogram[b, 0] > 0) << (b & _U(63))

            # With missing values there is a first walk, which has them on the left.
            has_missing = int(histogram[MISSING_BIN, 0] > 0)
            for shift in range(has_missing, -1, -1):
                w, s = shift * histogram[MISSING_BIN, 0], shift * histogram[MISSING_BIN, 1]
                for k in range(2, n_outputs + 1):
                    lefts[k] = shift * histogram[MISSING_BIN, k]
                previous = -1
                for word in range(4):
                    bits = occupied[word]
                    if shift and word == 3:
                        bits ^= _U(1) << _U(63)
                    while bits:
                        here = word * 64 + int(np.int64(trailing_zeros(bits)))
                        bits &= bits - _U(1)
                        if previous >= 0:
                            gain = (s * weight - total * w) ** 2
                            for k in range(2, n_outputs + 1):
                                gain += (lefts[k] * weight - totals[k] * w) ** 2
                            if gain * best_size > best_gain * (w * (weight - w)):
                                cut = here - 1 if here == MISSING_BIN else (previous + here) >> 1
                                best_gain, best_size = gain, w * (weight - w)
                                best_rule = int(np.int64(column)) * 512 + shift * 257 + cut
                                best_left = 0.0 if has_missing else w
                        previous = here
                        b = _U(here)
                        w += histogram[b, 0]
                        s += histogram[b, 1]
                        for k in range(2, n_outputs + 1):
                            lefts[k] += histogram[b, k]
                            histogram[b, k] *= shift
                        if not shift:
                            histogram[b, 0] = histogram[b, 1] = 0
            occupied[0] = occupied[1] = occupied[2] = occupied[3] = 0

        if best_rule < 0:
            leaves[n_leaves, 0] = total / weight
            for k in range(1, n_outputs):
                leaves[n_leaves, k] = totals[k + 1] / weight
            if slot:
                splits[slot >> 2, slot & 3] = ~n_leaves
            n_leaves += 1
            continue

        if 2 * best_left > weight:  # a value that was never missing here follows the larger side
            best_rule += 257
        column, moved, limit = _U(best_rule >> 9), np.uint8(best_rule >> 8 & 1), np.uint8(best_rule)
        middle, n_right = start, _U(0)
        for i in range(start, stop):
            row = rows[i]
            right = _U(np.uint8(bins[column, row] + moved) > limit)
            rows[middle] = spare[n_right] = row
            middle += _U(1) - right
            n_right += right
        for i in range(n_right):
            rows[middle + i] = spare[i]
        if best_size > 0:
            importance[column] += best_gain / (best_size * weight)
        if slot:
            splits[slot >> 2, slot & 3] = n_splits
        splits[n_splits, 0] = best_rule
        stack[depth, 0], stack[depth, 1], stack[depth, 2] = middle, stop, n_splits * 4 + 2
        depth += 1
        stack[depth, 0], stack[depth, 1], stack[depth, 2] = start, middle, n_splits * 4 + 1
        depth += 1
        n_splits += 1
    return max(n_splits, 1), n_leaves


@kernel
def level_sums(codes: Array, sample: Array, rows: Array, label: int, sums: Array) -> None:
    """Add up each level's weight and outcome; for a `label` of 0 or more, that class's weight."""
    for column in range(len(codes)):
        for row in rows:
            w, y = np.float64(sample[row, 0]), np.float64(sample[row, 1])
            sums[codes[column, row], 0] += w
            sums[codes[column, row], 1] += w * (y if label < 0 else np.float64(y == label))
