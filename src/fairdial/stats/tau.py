"""Kendall's tau-b of group indicators against a column, or against other indicators.

Tau is A/√(B·C), three means over pairs of rows: A of sign(Δx)·sign(Δs), B of being untied in x, and
C of being untied in s. With a, b, c the same means over the pairs that hold one given row, that
row's influence is 2a/√(B·C) − tau·(b/B + c/C), and the variance is Σ (w/Σw)²·influence².
"""

import numpy as np

from fairdial.stats.arrays import Array, divide, sum_by
from fairdial.stats.estimates import Estimate
from fairdial.stats.intervals import normal_quantile
from fairdial.stats.ranks import Ranked, balance, cells
from fairdial.stats.weights import effective_size


def group_tau(ranked: Ranked, codes: Array, size: int) -> Array:
    """Tau between the column and each group's indicator."""
    groups = codes.astype(np.min_scalar_type(size)).take(ranked.order)
    centred = balance(ranked.mass)
    if len(centred) < len(groups):
        centred = centred.take(ranked.steps)
    weight = ranked.weights.weight
    if weight is not None:
        centred *= weight[ranked.order]
    return _tau(sum_by(groups, size, centred), sum_by(codes, size, weight), ranked.mass)


def _tau(concordance: Array, members: Array, mass: Array) -> Array:
    total = members.sum()
    untied = (total * total - _dot(mass, mass)) / 2 if len(mass) > 1 else 0.0
    pairs = np.maximum(untied * members * (total - members), 0)
    return np.clip(divide(concordance, np.sqrt(pairs)), -1, 1)


def _dot(first: Array, second: Array) -> float:
    # BLAS would start its threads for this, which costs more than the sum.
    return float(np.einsum("i,i", first, second))


def group_tau_estimate(ranked: Ranked, codes: Array, tally: Array, confidence: float) -> Estimate:
    """`group_tau` with intervals, for all the groups of `tally` in one pass.

    For a group of share p, a = s·r − R: r is the balance of all rows at the row's value, and R that
    of the group's rows. R changes only at the group's own values, so sums of R and R² over all rows
    are sums over the group's cells.
    """
    weights, total = ranked.weights, tally[1].sum()
    crossed = cells(ranked, codes, tally.shape[1])
    step = crossed.step
    p, share, r = tally[1] / total, ranked.mass, balance(ranked.mass)
    own = crossed.total(weights.weight)
    r_cell = r.take(step)
    tau = _tau(crossed.group_sum(own * r_cell), tally[1], share)

    # Sums are in units of weight until the last line, which saves dividing long arrays.
    q = ranked.total(weights.squares) if weights.sampled else share
    q_own = crossed.total(weights.squares) if weights.sampled else own
    q_all, q_cell = tally[2].sum(), q.take(step)
    q_balance = balance(q).take(step) if weights.sampled else r_cell
    q_share = q * share
    after = crossed.running(own)
    after *= 2
    after -= crossed.spread(tally[1])
    at = after - own
    # Below its first value and above its last, a group's R² is its weight squared.
    between = np.zeros(len(step))
    between[:-1] = (np.diff(q_balance) - q_cell[:-1] - q_cell[1:]) / 2
    between[crossed.lengths.cumsum() - 1] = 0
    outside = q_all - crossed.group_sum(between) - crossed.group_sum(q_cell)
    sum_rr = crossed.group_sum(q_cell * at * at + between * after * after) + outside * tally[1] ** 2
    sum_r = -crossed.group_sum(own * q_balance)
    sum_rt = -crossed.group_sum(own * balance(q_share).take(step))

    untied = 1 - _dot(share, share) / total**2
    scale = divide(1, total * np.sqrt(np.maximum(untied * 2 * p * (1 - p), 0)))
    # Half the influence is −scale·R + slope·share − level, plus scale·r − extra for a member.
    slope = divide(tau, 2 * untied * total)
    level = slope * total + divide(tau, 4 * (1 - p))
    extra = divide(tau * (1 - 2 * p), 4 * p * (1 - p))
    everyone = (
        scale**2 * sum_rr
        - 2 * scale * (slope * sum_rt - level * sum_r)
        + slope**2 * _dot(q_share, share)
        - 2 * slope * level * q_share.sum()
        + level**2 * q_all
    )
    q_r, t_cell = q_own * r_cell, share.take(step)
    m_r, m_rr = crossed.group_sum(q_r), crossed.group_sum(q_r * r_cell)
    cross = (
        -scale * (scale * crossed.group_sum(q_r * at) - extra * crossed.group_sum(q_own * at))
        + slope
        * (scale * crossed.group_sum(q_r * t_cell) - extra * crossed.group_sum(q_own * t_cell))
        - level * (scale * m_r - extra * tally[2])
    )
    members = 2 * cross + scale**2 * m_rr - 2 * scale * extra * m_r + extra**2 * tally[2]
    variance = 4 * (everyone + members) / total**2
    unrelated = 4 * scale**2 * p * (1 - p) * _dot(share * r, r) * q_all / total**3
    rest = tally.sum(axis=1, keepdims=True) - tally
    fewest = np.minimum(effective_size(tally), effective_size(rest))
    return tau_estimate(tau, variance, unrelated, fewest, tally[0], confidence)


def phi_estimate(table: Array, n: Array, confidence: float) -> Estimate:
    """Tau of two indicators, which is also phi and MCC, from a tally of shape (3, ..., 4)."""
    weight, whole = table[1], table.sum(axis=-1)
    sides = [table[..., i] + table[..., j] for i, j in ((0, 1), (2, 3), (0, 2), (1, 3))]
    margins = np.prod([side[1] for side in sides], axis=0)
    phi = divide(
        weight[..., 0] * weight[..., 3] - weight[..., 1] * weight[..., 2], np.sqrt(margins)
    )
    variance = divide((table[2] * phi_influence(weight, phi) ** 2).sum(axis=-1), whole[1] ** 2)
    fewest = np.min([effective_size(side) for side in sides], axis=0)
    unrelated = divide(1, effective_size(whole))
    return tau_estimate(np.clip(phi, -1, 1), variance, unrelated, fewest, n, confidence)


def phi_influence(weight: Array, phi: Array) -> Array:
    """Shape (..., 4): the influence on phi of a row in each cell, from the cells' weights."""
    share = divide(weight, weight.sum(axis=-1, keepdims=True))
    x, s = share[..., 2] + share[..., 3], share[..., 1] + share[..., 3]
    u = divide(np.array([0, 0, 1, 1]) - x[..., None], np.sqrt(np.abs(x * (1 - x)))[..., None])
    v = divide(np.array([0, 1, 0, 1]) - s[..., None], np.sqrt(np.abs(s * (1 - s)))[..., None])
    return u * v - phi[..., None] / 2 * (u * u + v * v)


def cross_tau_estimate(table: Array, confidence: float) -> Estimate:
    """Tau of each level's indicator against each group's, from a tally (3, levels, groups)."""
    level, group = table.sum(axis=2, keepdims=True), table.sum(axis=1, keepdims=True)
    neither = (level.sum(axis=1, keepdims=True) - level) - (group - table)
    # With one level or group nobody is outside it, whatever rounding says.
    neither = np.maximum(neither, 0) * (min(np.count_nonzero(x[0]) for x in (level, group)) > 1)
    four = np.stack([neither, group - table, level - table, table], axis=-1)
    return phi_estimate(four, np.broadcast_to(group[0], table.shape[1:]), confidence)


def tau_estimate(
    tau: Array, variance: Array, unrelated: Array, fewest: Array, n: Array, confidence: float
) -> Estimate:
    """Add the interval.

    A few rows can all be alike by chance and so show no variance. As in Wilson's interval, z²
    imagined rows join the `fewest` real ones, here with the variance of `unrelated` columns.
    """
    z = normal_quantile(confidence)
    variance = (fewest * np.maximum(variance, 0) + z * z * unrelated) / (fewest + z * z)
    return Estimate.bare("tau", tau, variance, n, fewest).with_interval(confidence)
