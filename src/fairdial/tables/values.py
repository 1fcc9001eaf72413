"""What kind of values a column holds, and the column as numbers."""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from fairdial.errors import InputError, quoted
from fairdial.stats.arrays import Array

Kind = Literal["number", "date", "category"]

FEW_VALUES = 20
"""A numeric column with more distinct values than this is continuous."""

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "timedelta", "timedelta64"}
_DATES = {"date", "datetime", "datetime64"}
_DAY = pd.Timedelta(days=1)


def kind_of(series: pd.Series) -> Kind:
    """Numbers and durations, dates, or anything else."""
    if series.dtype.kind == "c":
        raise InputError(
            f"Complex data not supported, in {quoted(series.name)}. Give real numbers."
        )
    inferred = pd.api.types.infer_dtype(series, skipna=True)
    return "number" if inferred in _NUMBERS else "date" if inferred in _DATES else "category"


def as_numbers(series: pd.Series) -> Array:
    """Finite floats, NaN where missing. Dates and durations count in days."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        numbers = np.ascontiguousarray(series.to_numpy(), dtype=float)
    else:
        numbers = _convert(series)
    infinite = np.isinf(numbers)
    if infinite.any():
        raise cell_error(series, infinite, "is not a finite number. Correct it or leave it empty")
    return numbers


def as_written(series: pd.Series) -> pd.Series:
    """Short floats as the decimals that they print as, so that a stored 0.7 is not under 0.7."""
    if series.dtype.kind != "f" or series.dtype.itemsize >= 8:
        return series
    short = series.to_numpy(f"f{series.dtype.itemsize}", na_value=np.nan)
    texts = (
        pa.array(short).cast(pa.string()) if short.itemsize == 4 else pa.array(short.astype(str))
    )
    return pd.Series(texts.cast(pa.float64()).to_numpy(), series.index, name=series.name)


def _convert(series: pd.Series) -> Array:
    kind_of(series)  # refuses complex numbers
    inferred = pd.api.types.infer_dtype(series, skipna=True)
    if inferred in _DATES:
        series = pd.to_datetime(series, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    if inferred in _DATES or inferred.startswith("timedelta"):
        return (pd.to_timedelta(series) / _DAY).to_numpy(float, na_value=np.nan)
    if series.dtype.kind not in "biuf":
        numbers = pd.to_numeric(series.astype(object), errors="coerce")
        unread = (numbers.isna() & series.notna()).to_numpy()
        if unread.any():
            raise cell_error(series, unread, "is not a number. Correct it or leave it empty")
        series = numbers
    return series.to_numpy(float, na_value=np.nan)


def cell_error(series: pd.Series, bad: Array, problem: str) -> InputError:
    """An error that names the first bad cell by row (counted from 1), column and value."""
    row = int(np.argmax(bad))
    return InputError(
        f"{quoted(series.iloc[row])} in row {row + 1:,} of {quoted(series.name)} {problem}."
    )


def as_weights(series: pd.Series, *, whole: bool = False) -> Array:
    """Weights of zero or more; with `whole`, counts."""
    weights = as_numbers(series)
    bad = ~(weights >= 0)
    if whole:
        bad |= weights != np.floor(weights)
    if bad.any():
        what = "a count: a whole number, 0 or more" if whole else "a weight: a number, 0 or more"
        raise cell_error(series, bad, f"is not {what}. Correct it or remove the row")
    if not weights.any():
        raise InputError(f"Every weight in {quoted(series.name)} is zero, so no row counts.")
    return weights


def is_continuous(series: pd.Series) -> bool:
    """Whether a column holds numbers or dates with too many values to be labels."""
    if kind_of(series) == "category":
        return False
    # Most continuous columns show it in their first rows.
    return series.iloc[:1000].nunique() > FEW_VALUES or series.nunique() > FEW_VALUES
