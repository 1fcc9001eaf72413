"""An outcome column as what a model is fitted to."""

from typing import Any

import numpy as np
import pandas as pd

from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target
from fairdial.tables.labels import as_labels, check_class_count
from fairdial.tables.values import as_numbers


def as_target(series: pd.Series, classes: bool) -> tuple[Target, list[Any], Array]:
    """The outcome of every row, its classes in sorted order, and where it is missing."""
    if not classes:
        numbers = as_numbers(series)
        return Target(numbers, 0), [], np.isnan(numbers)
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(object)
    labels = as_labels(series)
    check_class_count(labels.levels, series.name)
    return Target(labels.codes, len(labels.levels)), labels.levels, labels.codes < 0
