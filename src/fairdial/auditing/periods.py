"""A column of dates as the days, weeks, months, quarters or years that they fall in."""

import numpy as np
import pandas as pd
import pyarrow as pa

from fairdial.errors import InputError, quoted
from fairdial.files.cells.column import ColumnReader
from fairdial.files.cells.periods import first_days
from fairdial.files.cells.text import CellError
from fairdial.tables.labels import plain
from fairdial.tables.values import kind_of

_YEAR, _MONTH = r"([12]\d{3})", r"(0[1-9]|1[0-2])"
_EXCEL_MONTH = r"([A-Za-z]{3})-(\d\d)"
_MOST_YEARS = 10
"""With more different numbers, Nov-24 may as well be the 24th of November."""
_SHORT_FORMS = [
    ("day", rf"{_YEAR}{_MONTH}([0-3]\d)", r"\1-\2-\3"),
    ("day", r"(\d\d?)([A-Za-z]{3})(\d{4})(?::[\d:.]+)?", r"\1 \2 \3"),
    ("month", rf"{_YEAR}[-/]?{_MONTH}", r"\1-\2-01"),
    ("month", rf"(0?[1-9]|1[0-2])[-/.]{_YEAR}", r"\2-\1-01"),
    ("month", r"([A-Za-z]{3,9})\.?[- /](\d{4})", r"1 \1 \2"),
    ("month", _EXCEL_MONTH, r"1 \1 20\2"),
    ("year", _YEAR, r"\1-01-01"),
]
"""Spellings that are no dates to the reader: the shortest period that each tells, and its date."""
_TOLD = {"day": (), "month": ("day", "week"), "year": ("day", "week", "month", "quarter")}
"""The periods that each form is too coarse for."""


def as_periods(series: pd.Series, period: str) -> pd.Series | None:
    """A categorical of labels such as 2026-03, in order. None if the column holds no dates."""
    if (moments := _as_dates(series, period)) is None:
        return None
    codes, starts = pd.factorize(first_days(moments, period), sort=True)
    starts = pd.DatetimeIndex(starts)
    if period == "quarter":
        labels = [f"{day.year}-Q{day.quarter}" for day in starts]
    elif period == "week":
        labels = ["{}-W{:02}".format(*day.isocalendar()[:2]) for day in starts]
    else:
        labels = starts.strftime(
            {"day": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y"}[period]
        ).tolist()
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(labels)), name=series.name)


def _as_dates(series: pd.Series, period: str) -> pd.Series | None:
    if kind_of(series) == "date":
        return pd.to_datetime(series, utc=series.dtype == object)
    codes, levels = pd.factorize(
        series.mask(series.eq("").fillna(False)) if series.dtype.kind == "O" else series
    )
    found = pd.Series(list(levels))
    if isinstance(levels.dtype, pd.PeriodDtype):
        found = pd.Series(levels.astype(str))
    if kind_of(found) != "date":
        found = _read(
            pd.Series([str(plain(x)).strip() for x in found], dtype=str), series.name, period
        )
    if kind_of(found) != "date":
        return None
    return pd.Series(pd.to_datetime(found).array.take(codes, allow_fill=True))


def _read(texts: pd.Series, name: object, period: str) -> pd.Series:
    """As a file's column would be read."""
    for shortest, pattern, full in _SHORT_FORMS:
        if len(texts) and texts.str.fullmatch(pattern).all():
            if pattern == _EXCEL_MONTH and texts.str[-2:].nunique() > _MOST_YEARS:
                raise InputError(
                    f"{quoted(texts[0])} in {quoted(name)} may end in a day or in a year. Write "
                    "the dates in full, as 2026-11-24."
                )
            if period in _TOLD[shortest]:
                raise InputError(
                    f"{quoted(name)} tells only the {shortest}, as in {quoted(texts[0])}, and not "
                    f"the {period}. Give a longer period=."
                )
            texts = texts.str.replace(f"^{pattern}$", full, regex=True)
    try:
        return ColumnReader(str(name), local=True).read(
            pa.array(np.asarray(texts, object), pa.string())
        )
    except CellError as error:
        cause = error.problem.partition(". ")[0]
        raise InputError(
            f"{quoted(error.text)} in {quoted(name)} {cause}. Make the column one of dates first, "
            "as read_table with dates= or pandas.to_datetime with format= does."
        ) from None
