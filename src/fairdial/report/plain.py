"""A result's parts in JSON's types."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def as_plain(value: Any) -> Any:
    """A value in JSON's types."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    if hasattr(value, "report_folder"):
        return as_plain(value.parts())
    if isinstance(value, pd.DataFrame):
        names, columns = list(map(str, value)), [_plain_column(c) for _, c in value.items()]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, Mapping):
        return {str(key): as_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [as_plain(item) for item in value]
    return None if value is pd.NA else str(value)


def _plain_column(column: pd.Series) -> list[Any]:
    if column.dtype != np.float64:
        return [x if type(x) in (str, int) else as_plain(x) for x in column.tolist()]
    values = column.to_numpy()
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
