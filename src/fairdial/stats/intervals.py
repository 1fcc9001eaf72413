"""Confidence limits in closed form. Every function works elementwise and passes NaN through."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fairdial.stats.arrays import Array, divide

Limits = tuple[Array, Array]
Bounded = tuple[Array, Array, Array]
"""A value, its lower limit and its upper limit."""
_UNBOUNDED = 1e100


def normal_quantile(confidence: float) -> float:
    """How many standard errors a two-sided interval reaches."""
    return float(-special.ndtri((1 - confidence) / 2))


def t_quantile(confidence: float, freedom: ArrayLike) -> Array:
    """The same under Student's t; NaN without degrees of freedom."""
    return -special.stdtrit(np.where(np.greater(freedom, 0), freedom, np.nan), (1 - confidence) / 2)


def wilson(rate: Array, size: Array, confidence: float) -> Limits:
    """The score interval of a binomial rate."""
    k = divide(normal_quantile(confidence) ** 2, size)
    centre = (rate + k / 2) / (1 + k)
    half = np.sqrt(np.maximum(k * rate * (1 - rate), 0) + k * k / 4) / (1 + k)
    return np.where(rate <= 0, 0.0, centre - half), np.where(rate >= 1, 1.0, centre + half)


def clopper_pearson(rate: Array, size: Array, confidence: float) -> Limits:
    """The exact interval of a binomial rate, which never covers less than it says."""
    tail = (1 - confidence) / 2
    hits, misses = rate * size, (1 - rate) * size
    low = np.where(rate <= 0, 0.0, special.betaincinv(hits, misses + 1, tail))
    high = np.where(rate >= 1, 1.0, 1 - special.betaincinv(misses, hits + 1, tail))
    return low, high


def mover_difference(first: Bounded, second: Bounded, correlation: ArrayLike = 0) -> Bounded:
    """First minus second, from their own limits (Zou and Donner 2008). On Wilson's: Newcombe's."""
    (a, a_low, a_high), (b, b_low, b_high) = first, second
    difference = a - b

    def reach(x: Array, y: Array) -> Array:
        apart = np.hypot(x, y)
        if not np.any(correlation):
            return apart
        unit = np.where(np.isfinite(apart) & (apart > 0), apart, np.nan)
        shared = np.nan_to_num(2 * np.asarray(correlation) * (x / unit) * (y / unit))
        return apart * np.sqrt(np.maximum(1 - shared, 1e-12))

    return (
        difference,
        difference - reach(a - a_low, b_high - b),
        difference + reach(a_high - a, b - b_low),
    )


def mover_ratio(first: Bounded, second: Bounded, correlation: ArrayLike = 0) -> Bounded:
    """First over second, for values of at least 0 (Donner and Zou 2012). May be unbounded above."""
    (a, a_low, a_high), (b, b_low, b_high) = first, second
    ratio = np.where((a >= 0) & (b > 0), divide(a, b), np.nan)
    low = ratio_floor(a, a_low, b, b_high, correlation)
    inverse = ratio_floor(b, b_low, a, a_high, correlation)
    high = np.where(inverse == 0, np.inf, divide(1, inverse))
    undefined = np.isnan(ratio)
    return ratio, np.where(undefined, np.nan, low), np.where(undefined, np.nan, high)


def ratio_floor(
    a: Array, a_low: Array, b: Array, b_high: Array, correlation: ArrayLike = 0
) -> Array:
    """The lower limit of a/b: the r at which the lower limit of a − r·b is 0."""
    a_low, b_high = np.maximum(a_low, 0), np.minimum(b_high, _UNBOUNDED)
    constant = a_low * (2 * a - a_low)
    middle = a * b - np.asarray(correlation) * (a - a_low) * (b_high - b)
    root = np.sqrt(np.maximum(middle**2 - constant * b_high * (2 * b - b_high), 0))
    return np.where((constant == 0) | (b_high == _UNBOUNDED), 0.0, divide(constant, middle + root))
