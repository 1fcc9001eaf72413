"""Kernels that find neighbours, by a k-d tree or by a scan, under a distance with categories.

Column j adds min((a − b)², cap[j]) to a squared distance. A number has no cap. A category's codes
lie √cap apart, so that any mismatch adds its cap, and the distance to a box needs no other rule.
"""

import numpy as np

from fairdial.learners.neighbors.heap import admit, average
from fairdial.runtime.compiling import inlined, kernel, subroutine, summing
from fairdial.stats.arrays import Array

_U = np.uint64
_LEAF, _SET = 48, 32


@kernel
def build(points: Array, caps: Array, values: Array, nodes: Array, boxes: Array) -> int:
    """Sort `points` (columns, rows) and `values` (rows, sums) into a tree; return its node count.

    A node is (start, stop, first child or 0) with a box of (low, high) by column. Equal rows end
    in a leaf of their own, which keeps one row with all their values added up. Returns 0 if
    `nodes` is too short, and can then be called again.
    """
    n_columns = len(points)
    nodes[0, 0], nodes[0, 1] = 0, points.shape[1]
    n_nodes, node = 1, 0
    while node < n_nodes:
        start, stop = _U(nodes[node, 0]), _U(nodes[node, 1])
        widest, best, cut = -1, -1.0, 0.0
        for j in range(n_columns):
            low, high, total = np.inf, -np.inf, 0.0
            for i in range(start, stop):
                low, high = min(low, points[j, i]), max(high, points[j, i])
                total += points[j, i]
            boxes[node, 0, j], boxes[node, 1, j] = low, high
            if low < high:
                mean, spread = total / (stop - start), 0.0
                for i in range(start, stop):
                    spread += min((points[j, i] - mean) ** 2, caps[j] / 4)
                if spread > best:
                    widest, best, cut = j, spread, mean if low <= mean < high else low
        nodes[node, 2] = 0
        if widest < 0:
            for i in range(start + _U(1), stop):
                for k in range(values.shape[1]):
                    values[start, k] += values[i, k]
                    values[i, k] = 0
            nodes[node, 1] = start + _U(1)
        elif stop - start > _LEAF:
            if n_nodes + 2 > len(nodes):
                return 0
            middle = start
            for i in range(start, stop):
                if points[widest, i] <= cut:
                    for j in range(n_columns):
                        points[j, i], points[j, middle] = points[j, middle], points[j, i]
                    for k in range(values.shape[1]):
                        values[i, k], values[middle, k] = values[middle, k], values[i, k]
                    middle += _U(1)
            nodes[node, 2] = n_nodes
            nodes[n_nodes, 0], nodes[n_nodes, 1] = start, middle
            nodes[n_nodes + 1, 0], nodes[n_nodes + 1, 1] = middle, stop
            n_nodes += 2
        node += 1
    return n_nodes


@inlined
def _to_box(boxes: Array, node: int, queries: Array, query: int, caps: Array) -> float:
    total = 0.0
    for j in range(len(caps)):
        value = queries[query, j]
        gap = max(max(boxes[node, 0, j] - value, value - boxes[node, 1, j]), 0.0)
        total += min(gap * gap, caps[j])
    return total


@kernel
def search(
    points: Array,
    caps: Array,
    values: Array,
    nodes: Array,
    boxes: Array,
    queries: Array,
    k: float,
    means: Array,
) -> int:
    """Fill `means` for each query, and return how many distances that took."""
    n, measured = points.shape[1], 0
    heap, met, distances = np.empty((n + 2, 2)), np.empty((n, 2)), np.empty(_LEAF)
    waiting, waiting_gap = np.empty(len(nodes), np.int64), np.empty(len(nodes))
    for query in range(len(queries)):
        size, held, n_met, reach = 0, 0.0, 0, np.inf
        depth, waiting[0], waiting_gap[0] = 1, 0, 0.0
        while depth:
            depth -= 1
            if waiting_gap[depth] > reach:
                continue
            node = waiting[depth]
            child = nodes[node, 2]
            if child:
                left = _to_box(boxes, child, queries, query, caps)
                right = _to_box(boxes, child + 1, queries, query, caps)
                waiting[depth], waiting_gap[depth] = child + (left <= right), max(left, right)
                depth += 1
                waiting[depth], waiting_gap[depth] = child + (left > right), min(left, right)
                depth += 1
                continue
            start, count = _U(nodes[node, 0]), _U(nodes[node, 1] - nodes[node, 0])
            for i in range(count):
                distances[i] = 0
            for j in range(len(caps)):
                value, cap = queries[query, j], caps[j]
                for i in range(count):
                    square = (points[j, start + i] - value) ** 2
                    distances[i] += square if square < cap else cap
            measured += nodes[node, 1] - nodes[node, 0]
            for i in range(count):
                if distances[i] <= reach:
                    met[n_met, 0], met[n_met, 1] = distances[i], start + i
                    n_met += 1
                    weight = values[start + i, 0]
                    size, held, reach = admit(heap, size, held, reach, distances[i], weight, k)
        average(met[:n_met], values, heap[0, 0], reach, k, means[query])
    return measured


@summing
def _distance(rows: Array, row: int, queries: Array, query: int, caps: Array) -> float:
    total = 0.0
    for j in range(len(caps)):
        square = (rows[row, j] - queries[query, j]) ** 2
        total += square if square < caps[j] else caps[j]
    return total


@subroutine
def _lowest_floors(floors: Array, lowest: Array, heap: Array, k: float) -> float:
    """Fill in the lowest floor of each set of rows `len(lowest)` apart, and return the k-th."""
    width = _U(len(lowest))
    for i in range(width):
        lowest[i] = floors[i]
    for start in range(width, _U(len(floors)), width):
        for i in range(min(width, _U(len(floors)) - start)):
            floor, least = floors[start + i], lowest[i]
            lowest[i] = floor if floor < least else least
    size, held, reach = 0, 0.0, np.inf
    for i in range(width):
        if lowest[i] <= reach:
            size, held, reach = admit(
                heap, size, held, reach, max(np.float64(lowest[i]), 0), 1.0, k
            )
    return reach


@kernel
def scan(
    rows: Array,
    caps: Array,
    values: Array,
    categories: Array,
    codes: Array,
    queries: Array,
    floors: Array,
    k: float,
    means: Array,
) -> None:
    """`search` without a tree, measuring only the `rows` that a cheap lower bound lets through.

    `floors` (queries, rows) bounds the numbers' part. `codes` are the `categories`' columns.
    The k or so rows with the lowest floors go first, which leaves few others within reach.
    """
    lowest = np.empty(len(rows) // _SET + 1, np.float32)
    heap, met = np.empty((len(rows) + 2, 2)), np.empty((len(rows), 2))
    for query in range(len(queries)):
        size, held, n_met, reach = 0, 0.0, 0, np.inf
        for position in range(len(categories)):
            j = categories[position]
            code, cap = queries[query, j], np.float32(caps[j] * (1 - 1e-4))
            for i in range(len(rows)):
                floors[query, i] += cap * np.float32(codes[position, i] != code)
        likely = _lowest_floors(floors[query], lowest, heap, k)
        for above, up_to in ((-np.inf, likely), (likely, np.inf)):
            for first in range(len(lowest)):
                if lowest[first] > min(reach, up_to):
                    continue
                for i in range(first, len(rows), len(lowest)):
                    if not above < floors[query, i] <= min(reach, up_to):
                        continue
                    distance, weight = _distance(rows, i, queries, query, caps), values[i, 0]
                    if distance <= reach:
                        met[n_met, 0], met[n_met, 1] = distance, i
                        n_met += 1
                        size, held, reach = admit(heap, size, held, reach, distance, weight, k)
        average(met[:n_met], values, heap[0, 0], reach, k, means[query])
