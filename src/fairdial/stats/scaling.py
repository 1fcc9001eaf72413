"""Standardising a numeric column."""

import numpy as np

from fairdial.stats.arrays import Array


def standardising(values: Array, weight: Array | None) -> tuple[float, float]:
    """The mean of the known values, and one over their standard deviation (0 if constant)."""
    if np.isnan(values.sum()):
        known = ~np.isnan(values)
        values, weight = values[known], None if weight is None else weight[known]
    if not len(values) or values.min() == values.max():
        return float(values[0]) if len(values) else 0.0, 0.0
    mean = float(values.mean() if weight is None else np.average(values, weights=weight))
    squares = np.square(values - mean)
    variance = squares.mean() if weight is None else np.average(squares, weights=weight)
    return mean, float(1 / np.sqrt(variance))
