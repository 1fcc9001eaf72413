"""The kernels that grow one tree on binned columns.

A tree is a table of splits, each (rule, left, right), and a table of leaves. A child of 0 or more
is a later split, and a negative child c is the leaf ~c. A rule is column·512 + shift·256 + cut: a
row goes right if (bin + shift) mod 256 > cut. Missing is bin 255, so a shift of 1 sends it left.

Indices in the inner loops are unsigned, which spares numba its check for negative ones.
"""

import numpy as np

from fairdial.runtime.compiling import inlined, kernel, subroutine
from fairdial.runtime.intrinsics import add_pair, take_flags, trailing_zeros
from fairdial.stats.arrays import Array

MISSING_BIN = 255
COLUMN_SHIFT = 9
"""A rule's column is in the bits from here up."""
MISSING_LEFT = 256 + 1
"""Added to a rule, it sets the shift, and raises the cut so that known values go as before."""
_BINS = 256 + 4
"""The padding keeps the histograms' same bins out of each other's cache sets."""
_U = np.uint64


@inlined
def scrambled(z: np.uint64) -> float:
    """Uniform on [0, 1), by SplitMix64's mixing."""
    z = (z ^ (z >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> _U(27))) * _U(0x94D049BB133111EB)
    return float(np.int64((z ^ (z >> _U(31))) >> _U(11))) * 2.0**-53


@inlined
def _random(state: Array) -> float:
    state[0] += _U(0x9E3779B97F4A7C15)
    return scrambled(state[0])


@kernel
def draw_rows(
    state: Array,
    person: Array,
    n_people: int,
    weight: Array,
    sample: Array,
    rows: Array,
    left_out: Array,
) -> int:
    """Bootstrap people: put each row's drawn weight in `sample[:, 0]`; return how many were drawn.

    `rows` gets the drawn rows at its start and the others, which `left_out` counts, at its end.
    """
    n = len(rows)
    counts = np.zeros(n_people, np.uint8)
    for _ in range(n_people):
        counts[_U(_random(state) * n_people)] += 1
    drawn, last = 0, n - 1
    for row in range(n):
        times = counts[person[row]]
        sample[row, 0] = times * weight[row]
        rows[_U(drawn)] = rows[_U(last)] = row
        drawn += times > 0
        last -= times == 0
        left_out[row] += times == 0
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


@inlined
def _fill(
    histograms: Array,
    seen: Array,
    bins: Array,
    sample: Array,
    rows: Array,
    start: np.uint64,
    stop: np.uint64,
    columns: tuple[int, int, int, int],
    width: int,
    classes: bool,
) -> tuple[float, float]:
    """Add the node's rows to the histograms of `width` columns, and mark the bins they occupy.

    Several columns at once, because sums into one crowded bin have to wait for each other. The
    node's own weight and sum, which are returned, cost nothing in that wait.
    """
    weight, total = 0.0, 0.0
    for i in range(start, stop):
        row = rows[i]
        w, y = np.float64(sample[row, 0]), np.float64(sample[row, 1])
        weight += w
        total += w * y
        for j in range(4):
            if j < width:
                b = bins[columns[j], row]
                seen[j * 256 + b] = 1
                if classes:
                    histograms[j, b, 0] += w
                    histograms[j, b, _U(y + 1)] += w
                else:
                    add_pair(histograms, 2 * (j * _BINS + b), w, w * y)
    return weight, total


@inlined
def _best_cut(
    histograms: Array, occupied: Array, j: int, sums: Array, shift: int, n_outputs: int
) -> tuple[float, int, float]:
    """Walk the occupied bins for the best gain, its cut and its weight on the left.

    With W, S the node's weight and sum and w, s those on the left, a cut lowers the variance (half
    the Gini impurity, for a 0/1 outcome) by gain/W, where gain = (s·W − S·w)²/(w·(W − w)). With a
    `shift` the missing values start on the left, and a cut needs a known value there too: missing
    against the rest is the last cut without a shift. That pass also clears the histogram.
    """
    weight, total = sums[0, 0], sums[0, 1]
    w = histograms[j, MISSING_BIN, 0] if shift else 0.0
    s = histograms[j, MISSING_BIN, 1] if shift else 0.0
    for k in range(2, n_outputs + 1):
        sums[1, k] = shift * histograms[j, MISSING_BIN, k]
    best, around, left, previous = -1.0, 0, 0.0, -1
    for word in range(4):
        bits = occupied[word] ^ (_U(shift and word == 3) << _U(63))
        while bits:
            b = _U(word * 64) + trailing_zeros(bits)
            bits &= bits - _U(1)
            gain = (s * weight - total * w) ** 2
            for k in range(2, n_outputs + 1):
                gain += (sums[1, k] * weight - sums[0, k] * w) ** 2
                sums[1, k] += histograms[j, b, k]
                histograms[j, b, k] *= shift
            gain /= w * (weight - w)  # NaN before the first bin, which never wins
            better = gain > best and (not shift or previous >= 0)
            best = gain if better else best
            around = previous * 256 + int(np.int64(b)) if better else around
            left = w if better else left
            previous = int(np.int64(b))
            w += histograms[j, b, 0]
            s += histograms[j, b, 1]
            if not shift:
                histograms[j, b, 0] = histograms[j, b, 1] = 0
    below, above = around >> 8, around & 255
    return best, above - 1 if above == MISSING_BIN else (below + above) >> 1, left


@subroutine
def _gather(bins: Array, sample: Array, rows: Array, to: np.uint64) -> None:
    """Copy these rows side by side from the row `to` on, and point `rows` at the copies."""
    for column in range(len(bins)):
        for i in range(_U(len(rows))):
            bins[column, to + i] = bins[column, rows[i]]
    for i in range(_U(len(rows))):
        sample[to + i, 0], sample[to + i, 1] = sample[rows[i], 0], sample[rows[i], 1]
        rows[i] = to + i


@kernel
def grow(
    state: Array,
    bins: Array,
    sample: Array,
    rows: Array,
    chance: Array,
    n_shuffled: int,
    min_split: int,
    room: tuple[int, int],
    splits: Array,
    leaves: Array,
    importance: Array,
) -> tuple[int, int]:
    """Fill `splits` and `leaves`, and return how many there are of each.

    `bins` is (columns, rows) and `sample` (rows, 2): weight, and outcome or class. Both have
    spare rows, whose start and number are `room`. A subtree that fits there is grown on a copy of
    its rows, which stays in the processor's cache where the scattered originals would not.
    """
    n, n_columns, n_outputs = len(rows), len(bins), leaves.shape[1]
    histograms = np.zeros((4, _BINS, n_outputs + 1))
    seen, occupied = np.zeros(4 * 256, np.uint8), np.empty(4, np.uint64)
    sums = np.zeros((2, n_outputs + 1))  # the weight and the outputs: in the node, and on the left
    spare = np.empty(n, np.uint32)
    order, offered = np.zeros(n_columns, np.uint32), np.zeros(n_columns + 4, np.uint32)
    for j in range(n_columns):
        order[j] = j
    stack = np.empty((n + 1, 3), np.uint32)  # start, stop, and the parent's slot for this node
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, n, 0
    depth, n_splits, n_leaves = 1, 0, 0
    splits[0, 0], splits[0, 1], splits[0, 2] = 0, -1, -1

    while depth:
        depth -= 1
        start, stop, slot = _U(stack[depth, 0]), _U(stack[depth, 1]), np.int64(stack[depth, 2])
        size = np.int64(stop - start)
        if room[1] >> 4 < size <= room[1] and rows[start] < room[0]:
            _gather(bins, sample, rows[start:stop], _U(room[0]))
        mixed, first = False, sample[rows[start], 1]
        for i in range(start, stop if size >= min_split else start):
            if sample[rows[i], 1] != first:
                mixed = True
                break
        if n_outputs > 1:
            for k in range(1, n_outputs + 1):
                sums[0, k] = 0
            for i in range(start, stop):
                sums[0, _U(sample[rows[i], 1] + 1)] += sample[rows[i], 0]

        best_gain, best_rule, best_left = -1.0, -1, 0.0
        n_offered = offer(state, chance, n_shuffled, order, offered) if mixed else 0
        # A node that is offered nothing still needs its sums.
        for at in range(0, max(n_offered, 1), 4):
            width = min(n_offered - at, 4)
            four = offered[at], offered[at + 1], offered[at + 2], offered[at + 3]
            if n_outputs > 1:
                weight, total = _fill(
                    histograms, seen, bins, sample, rows, start, stop, four, width, True
                )
            else:
                weight, total = _fill(
                    histograms, seen, bins, sample, rows, start, stop, four, width, False
                )
            sums[0, 0] = weight
            if n_outputs == 1:
                sums[0, 1] = total
            for j in range(width):
                for word in range(4):
                    occupied[word] = take_flags(seen, j * 256 + word * 64)
                has_missing = int(histograms[j, MISSING_BIN, 0] > 0)
                for shift in range(has_missing, -1, -1):
                    # The usual case is spelt out in constants, so that it is compiled by itself.
                    if n_outputs == 1 and not shift:
                        gain, cut, left = _best_cut(histograms, occupied, j, sums, 0, 1)
                    else:
                        gain, cut, left = _best_cut(histograms, occupied, j, sums, shift, n_outputs)
                    better = best_gain < gain < np.inf
                    rule = (
                        (int(np.int64(offered[at + j])) << COLUMN_SHIFT)
                        + shift * MISSING_LEFT
                        + cut
                    )
                    best_gain = gain if better else best_gain
                    best_rule = rule if better else best_rule
                    best_left = left * (1 - has_missing) if better else best_left

        if best_rule < 0:
            for k in range(n_outputs):
                leaves[n_leaves, k] = sums[0, k + 1] / weight
            if slot:
                splits[slot >> 2, slot & 3] = ~n_leaves
            n_leaves += 1
            continue

        # A value that was never missing here follows the larger side.
        best_rule += MISSING_LEFT * (2 * best_left > weight)
        column = _U(best_rule >> COLUMN_SHIFT)
        moved, limit = np.uint8(best_rule >> 8 & 1), np.uint8(best_rule)
        middle, n_right = start, _U(0)
        for i in range(start, stop):
            row = rows[i]
            right = _U(np.uint8(bins[column, row] + moved) > limit)
            rows[middle] = spare[n_right] = row
            middle += _U(1) - right
            n_right += right
        for i in range(n_right):
            rows[middle + i] = spare[i]
        importance[column] += best_gain / weight
        if slot:
            splits[slot >> 2, slot & 3] = n_splits
        splits[n_splits, 0] = best_rule
        stack[depth, 0], stack[depth, 1], stack[depth, 2] = middle, stop, n_splits * 4 + 2
        depth += 1
        stack[depth, 0], stack[depth, 1], stack[depth, 2] = start, middle, n_splits * 4 + 1
        depth += 1
        n_splits += 1
    return max(n_splits, 1), n_leaves
