"""Dates in their usual spellings."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairdial.files.cells.text import Cells, matches
from fairdial.stats.arrays import Array

ORDERS = ("day-first", "month-first")
_YEARS_AHEAD = 10

_ZONE = r"(?: ?(?:Z|UTC|[-+]\d\d:?\d*))"
_TIME = r"((?:,? |T)\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?" + _ZONE + "?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"\d{1,2}(?:st|nd|rd|th|\.)?", r"(?:\d{4}|\d\d)"
_YEAR_FIRST = r"[12]\d{3}[-/.]\d{1,2}[-/.]\d{1,2}" + _TIME
_YEAR_LAST = r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)" + _TIME
_NAMED = rf"(?:{_DAY}[- /]{_MONTH},?[- /]{_YEAR}|{_MONTH} {_DAY},? {_YEAR})" + _TIME


def readable(texts: pa.Array) -> Array:
    """Which texts have the form of a date."""
    return matches(texts, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}")


def year_last(texts: pa.Array) -> Array:
    """Which are all numbers with the year last, so that the day and the month may be swapped."""
    return matches(texts, _YEAR_LAST)


def short_years(texts: pa.Array) -> Array:
    """Which dates leave their century out."""
    return ~matches(texts, r"[^:]*\d{4}.*")


def in_their_century(cells: Cells, moments: Array, past: bool) -> Array:
    """Years of two digits come as 1969 to 2068. Those of the `past` lie before today."""
    short, years = short_years(cells.texts), pd.DatetimeIndex(moments)
    if past:
        early = years - pd.DateOffset(years=100)
        return np.where(
            short & (years > pd.Timestamp.now()), early.to_numpy(moments.dtype), moments
        )
    cells.refuse(
        short & (years.year > pd.Timestamp.now().year + _YEARS_AHEAD),
        "may be in this century or the last. Write its year with four digits",
    )
    return moments


def shown_order(cells: Cells) -> str | None:
    """The order of day and month that the dates show; None if it does not matter."""
    cells = cells.where(year_last(cells.texts))
    first, second = (_part(cells.texts, group).cast(pa.int64()).to_numpy() for group in "12")
    days, months = np.count_nonzero(first > 12), np.count_nonzero(second > 12)
    if days or months:
        return "month-first" if months > days else "day-first"
    cells.refuse(
        first != second,
        "may have the day or the month first. Say which when the table is read, with "
        'dates="day-first" or dates="month-first"',
    )
    return None


def parse(cells: Cells, order: str | None, local: bool = False) -> Array:
    """The moments of texts that are all `readable`, in UTC or else by their `local` clocks."""
    texts = cells.texts
    if local:
        texts = pc.replace_substring_regex(
            texts, rf"(?i)(:\d\d(?:\.\d+)?(?: ?[ap]m)?){_ZONE}$", r"\1"
        )
    day, month = "21" if order == "month-first" else "12"
    # With the year first, pandas never swaps a day and a month to make a date valid.
    for century, years in (("", r"\d{4}"), ("19", r"69|[7-9]\d"), ("20", r"\d\d")):
        pattern = _YEAR_LAST.replace(r"\d{4}|\d\d", years)
        rewritten = rf"{century}\3-\{month}-\{day}\4"
        texts = pc.replace_substring_regex(texts, f"(?i)^{pattern}$", rewritten)
    series = texts.to_pandas()
    moments = pd.to_datetime(series, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    worded = moments.isna().to_numpy() & ~matches(texts, r"\d{4}[-/.](?:1[3-9]|[2-9]\d).*")
    if worded.any():
        found = pd.to_datetime(series[worded], format="mixed", errors="coerce", utc=True)
        moments = moments.fillna(found.dt.as_unit("us"))
    bad = moments.isna().to_numpy()
    cells.refuse(
        bad & year_last(cells.texts),
        f"is not a {order or 'valid'} date. Correct it or leave it empty",
    )
    cells.refuse(bad, "is not a date. Correct it or leave it empty")
    return moments.dt.tz_localize(None).to_numpy()


def _part(texts: pa.Array, group: str) -> pa.Array:
    return pc.replace_substring_regex(texts, f"(?i)^{_YEAR_LAST}$", rf"\{group}")
