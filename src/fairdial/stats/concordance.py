"""Kendall's tau-b between two numeric columns, with weights and each row's influence."""

import numpy as np

from fairdial.stats.arrays import Array, divide, run_starts, sum_by
from fairdial.stats.estimates import Estimate
from fairdial.stats.ranks import Ranked, balance
from fairdial.stats.tau import tau_estimate


def numeric_tau_estimate(first: Ranked, second: Ranked, confidence: float) -> Estimate:
    """Tau of two columns ranked over the same rows, in n log n. `stats.tau` has the formula."""
    if len(second.values) > len(first.values):
        first, second = second, first
    weights, n, total = first.weights, len(first.order), first.mass.sum()
    x, s = (ranked.by_row(np.arange(len(ranked.values))) for ranked in (first, second))
    keys = x * len(second.values) + s
    order = np.argsort(keys)
    x, s = x[order], s[order]
    w = np.ones(n) if weights.weight is None else weights.weight[order]
    q = (w if weights.squares is None else weights.squares[order]) / total**2

    pair = np.cumsum(run_starts(keys[order])) - 1
    b, c = 1 - first.mass[x] / total, 1 - second.mass[s] / total
    a = b + c - 1 + (sum_by(pair, 0, w)[pair] - 2 * _discordant(s, w, len(second.values))) / total
    mean_a, mean_b, mean_c = (np.average(values, weights=w) for values in (a, b, c))
    scale = divide(1, np.sqrt(mean_b * mean_c) if len(second.values) > 1 else 0)
    tau = np.clip(mean_a * scale, -1, 1)
    variance = q @ (2 * a * scale - tau * (divide(b, mean_b) + divide(c, mean_c))) ** 2
    spreads = [np.average(balance(r.mass / total) ** 2, weights=r.mass) for r in (first, second)]
    unrelated = 4 * scale**2 * spreads[0] * spreads[1] * q.sum()
    people = n if weights.count is None else weights.count.sum()
    parts = (tau, variance, unrelated, min(mean_b, mean_c) / q.sum(), people)
    tau, variance, unrelated, fewest, people = (np.array([part], float) for part in parts)
    return tau_estimate(tau, variance, unrelated, fewest, people, confidence)


def _discordant(ranks: Array, weight: Array, distinct: int) -> Array:
    """For each row, the weight of earlier rows of higher rank and later rows of lower rank.

    A radix sort from the highest bit down: at each bit, rows that agree on the higher bits lie
    together in their first order, and one with a 0 is discordant with the earlier ones with a 1.
    """
    n = len(ranks)
    rows, held, ranks = np.arange(n, dtype=np.int32), weight, ranks.astype(np.int32)
    higher = np.zeros(n)
    for bit in reversed(range((distinct - 1).bit_length())):
        ones = (ranks >> bit & 1).astype(bool)
        mass = held * ones
        before = np.cumsum(mass) - mass
        starts = np.flatnonzero(run_starts(ranks >> bit + 1))
        before -= np.repeat(before[starts], np.diff(starts, append=n))
        higher += before * ~ones
        moved = np.argsort(ones, kind="stable")
        rows, held, ranks, higher = rows[moved], held[moved], ranks[moved], higher[moved]

    # Earlier-and-higher minus later-and-lower is how far sorting by rank moves a row forward.
    before = np.cumsum(held) - held
    starts = np.flatnonzero(run_starts(ranks))
    mass = sum_by(ranks, distinct, held)
    sorted_before = (np.cumsum(mass) - mass)[ranks] + before
    sorted_before -= np.repeat(before[starts], np.diff(starts, append=n))
    result = np.empty(n)
    result[rows] = 2 * higher + sorted_before
    return result - (np.cumsum(weight) - weight)
