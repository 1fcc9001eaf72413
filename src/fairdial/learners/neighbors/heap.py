"""The parts of a kernel that keep the nearest rows met so far, and average them with their ties.

A max-heap of (squared distance, weight) holds just enough rows to fill k places. Every row within
reach of its top is also listed, so that none that ends up tied is lost.
"""

import numpy as np

from fairdial.runtime.compiling import inlined
from fairdial.stats.arrays import Array

_U = np.uint64
_TIE = 1e-10
"""Distances closer than this many standard deviations differ by rounding alone."""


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


@inlined
def admit(
    heap: Array, size: int, held: float, reach: float, distance: float, weight: float, k: float
) -> tuple[int, float, float]:
    """Take in a row within reach. Returns the heap's size and weight, and the new reach."""
    enough = k * (1 - 1e-12)
    if held < enough or distance < heap[0, 0]:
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
            reach = (np.sqrt(heap[0, 0]) * (1 + 1e-14) + _TIE) ** 2
    return size, held, reach


@inlined
def average(met: Array, values: Array, last: float, reach: float, k: float, means: Array) -> None:
    """The mean of `values[:, 1:]` over a weight (`values[:, 0]`) of k, from (distance, row) pairs.

    Rows tied with the `last` distance share the places that remain.
    """
    nearer = max(np.sqrt(last) * (1 - 1e-14) - _TIE, 0.0) ** 2
    sums = np.zeros((2, values.shape[1]))
    for i in range(len(met)):
        if met[i, 0] <= reach:
            for j in range(values.shape[1]):
                sums[_U(met[i, 0] >= nearer), j] += values[_U(met[i, 1]), j]
    share = (k - sums[0, 0]) / sums[1, 0]
    for j in range(len(means)):
        means[j] = (sums[0, j + 1] + share * sums[1, j + 1]) / k
