"""Tests of a difference between two groups."""

import numpy as np
from scipy import special

from fairdial.stats.arrays import Array, divide


def normal_p(z: Array) -> Array:
    return 2 * special.ndtr(-np.abs(z))


def standardised(difference: Array, variance: Array) -> Array:
    """A difference in standard errors. With no variance it is 0 or infinite."""
    exact = np.where(difference == 0, 0.0, np.copysign(np.inf, difference))
    return np.where(
        (variance == 0) & ~np.isnan(difference), exact, divide(difference, np.sqrt(variance))
    )


def pooled_z(rate: Array, size: Array, other_rate: Array, other_size: Array) -> Array:
    """The two-sample z of rates, with the variance that they would have if equal."""
    pooled = divide(rate * size + other_rate * other_size, size + other_size)
    variance = np.maximum(pooled * (1 - pooled), 0) * (divide(1, size) + divide(1, other_size))
    return standardised(rate - other_rate, variance)


def fisher_p(
    rate: float, size: float, other_rate: float, other_size: float, side: int = 0
) -> float:
    """Fisher's exact test; with a `side` of 1 or −1, of the first rate being higher or lower.

    Effective counts are rounded to whole ones.
    """
    if np.isnan(rate + other_rate):
        return float("nan")
    n, m = round(size), round(other_size)
    observed = round(rate * n)
    hits = observed + round(other_rate * m)
    # Beyond 40 standard deviations every probability is below the smallest float.
    mean = hits * n / (n + m)
    reach = 40 * np.sqrt(min(mean, n - mean, hits - mean)) + 200
    first, last = max(0, hits - m, int(mean - reach)), min(n, hits, int(mean + reach))
    if not first <= observed <= last:
        return float(side * (observed - mean) < 0)
    k = np.arange(first, last, dtype=float)
    steps = np.log((n - k) * (hits - k) / ((k + 1) * (m - hits + k + 1)))
    log_mass = np.concatenate([[0.0], np.cumsum(steps)])
    mass = np.exp(log_mass - log_mass.max())
    as_rare = log_mass <= log_mass[observed - first] + 1e-7
    if side:
        as_rare = side * (np.arange(first, last + 1) - observed) >= 0
    return min(1.0, float(mass[as_rare].sum() / mass.sum()))


def rate_p(rate: Array, size: Array, other_rate: Array, other_size: Array) -> Array:
    """The pooled z test, or Fisher's where an expected count is under 5."""
    p = normal_p(pooled_z(rate, size, other_rate, other_size))
    pooled = divide(rate * size + other_rate * other_size, size + other_size)
    expected = np.minimum(pooled, 1 - pooled) * np.minimum(size, other_size)
    for i in np.flatnonzero(expected < 5 - 1e-9):
        p[i] = fisher_p(rate[i], size[i], other_rate[i], other_size[i])
    return p


def holm(p: Array) -> Array:
    """Holm's adjustment over the p-values that are defined."""
    order = np.argsort(p)
    remaining = np.count_nonzero(~np.isnan(p)) - np.arange(len(p))
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * remaining), 1)
    return adjusted
