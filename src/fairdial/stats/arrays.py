"""Array types, and the few array helpers that every statistic uses."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def divide(numerator: ArrayLike, denominator: ArrayLike) -> Array:
    """The quotient, undefined (NaN) wherever the denominator is zero."""
    return np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator))


def sum_by(codes: Array, size: int, values: Array | None = None) -> Array:
    """The sum of `values` (default: 1) for each code from 0 to `size` − 1, as floats."""
    return np.bincount(codes, values, size).astype(float, copy=False)


def run_starts(ordered: Array) -> Array:
    """True at the first of each run of equal values."""
    starts = np.empty(len(ordered), bool)
    starts[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def sample_rows(n_rows: int, most: int) -> Array:
    """Up to `most` different rows in a shuffled order, the same at every call."""
    return np.random.default_rng(0).choice(n_rows, min(most, n_rows), replace=False)


def order_by_code(codes: Array, size: int) -> Array:
    """The stable order of codes below `size`. NumPy sorts narrow integers by radix."""
    return np.argsort(codes.astype(np.min_scalar_type(size)), kind="stable")


def quantiles(values: Array, shares: ArrayLike, weight: Array | None = None) -> Array:
    """The smallest values that have these shares of the weight at or below them."""
    if weight is None:
        ordered, cumulative = np.sort(values), np.arange(1.0, len(values) + 1)
    else:
        order = np.argsort(values)
        ordered, cumulative = values[order], np.cumsum(weight[order])
    # The margin keeps an exact share from slipping to the next value when weights are rescaled.
    wanted = np.asarray(shares) * cumulative[-1] * (1 - 1e-12)
    return ordered[np.searchsorted(cumulative, wanted)]


def rounded(value: float) -> float:
    """To two significant digits."""
    return float(f"{value:.2g}")


def rounded_up(value: float) -> float:
    """To three significant digits."""
    nearest = float(f"{value:.3g}")
    step = 10.0 ** (np.floor(np.log10(value)) - 2) if nearest < value else 0
    return float(f"{nearest + step:.3g}")


def rounded_down(share: float) -> float:
    """To three decimals."""
    return float(np.floor(share * 1000) / 1000)
