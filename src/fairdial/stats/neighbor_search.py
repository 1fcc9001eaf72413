"""The kernels of a k-d tree whose distance also compares categories, and which keeps all ties.

Column j adds min((a − b)², cap[j]) to a squared distance. A number has no cap. A category's codes
lie √cap apart, so that any mismatch adds its cap, and the distance to a box needs no other rule.
"""

import numpy as np

from fairdial.stats.arrays import Array
from fairdial.stats.compiling import inlined, kernel

_U = np.uint64
_LEAF = 48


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


@inlined
def _push(heap: Array, size: int, distance: float, weight: float) -> None:
    while size and heap[(size - 1) >> 1, 0] < distance:
        parent = (size - 1) >> 1
        heap[size, 0], heap[size, 1] = heap[parent, 0], heap[parent, 1]
        size = parent
    heap[size, 0], heap[size, 1] = distance, weight


@inlined
def _replace_top(heap: Array, size: int, distance: float, weight: float) -> None:
    at = _U(0)
    while True:
        child = _U(2) * at + _U(1)
        if child >= size:
            break
        child += _U((child + _U(1) < size) & (heap[child + _U(1), 0] > heap[child, 0]))
        if heap[child, 0] <= distance:
            break
        heap[at, 0], heap[at, 1] = heap[child, 0], heap[child, 1]
        at = child
    heap[at, 0], heap[at, 1] = distance, weight


@kernel
def search(
    points: Array,
    caps: Array,
    values: Array,
    nodes: Array,
    boxes: Array,
    queries: Array,
    k: float,
    tie: float,
    means: Array,
) -> None:
    """For each query, the mean of `values[:, 1:]` over a weight (`values[:, 0]`) of k.

    Rows whose distance is within `tie` of the k-th share the places that remain.
    """
    n, n_sums = points.shape[1], values.shape[1]
    heap, met, met_rows = np.zeros((n + 2, 2)), np.zeros(n), np.zeros(n, np.uint32)
    waiting, waiting_gap = np.zeros(len(nodes), np.int64), np.zeros(len(nodes))
    distances, sums = np.zeros(_LEAF), np.zeros((2, n_sums))
    enough = k * (1 - 1e-12)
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
            for i in range(count):
                distance = distances[i]
                if distance > reach:
                    continue
                met[n_met], met_rows[n_met] = distance, start + i
                n_met += 1
                weight = values[start + i, 0]
                if held >= enough and distance >= heap[0, 0]:
                    continue
                held += weight
                if size and distance < heap[0, 0] and held - heap[0, 1] >= enough:
                    held -= heap[0, 1]
                    _replace_top(heap, size, distance, weight)
                else:
                    _push(heap, size, distance, weight)
                    size += 1
                while held - heap[0, 1] >= enough:
                    held -= heap[0, 1]
                    size -= 1
                    _replace_top(heap, size, heap[size, 0], heap[size, 1])
                if held >= enough:
                    reach = (np.sqrt(heap[0, 0]) * (1 + 1e-14) + tie) ** 2

        nearer = max(np.sqrt(heap[0, 0]) * (1 - 1e-14) - tie, 0.0) ** 2
        for j in range(n_sums):
            sums[0, j] = sums[1, j] = 0
        for i in range(n_met):
            if met[i] <= reach:
                for j in range(n_sums):
                    sums[_U(met[i] >= nearer), j] += values[met_rows[i], j]
        share = (k - sums[0, 0]) / sums[1, 0]
        for j in range(1, n_sums):
            means[query, j - 1] = (sums[0, j] + share * sums[1, j]) / k
