"""The calendar's periods."""

from typing import Literal, get_args

import numpy as np
import pandas as pd

from fairdial.stats.arrays import Array

Period = Literal["day", "week", "month", "quarter", "year"]
PERIODS = get_args(Period)
_THURSDAY = 3
"""NumPy's day 0, counted from Monday."""


def first_days(moments: pd.Series, period: str) -> Array:
    """The day on which each moment's period begins, in the moment's own time zone."""
    days = moments.dt.tz_localize(None).to_numpy().astype("M8[D]")
    if period == "week":
        days = days - ((days.view(np.int64) + _THURSDAY) % 7).astype("m8[D]")
    elif period != "day":
        days = days.astype("M8[Y]" if period == "year" else "M8[M]")
        if period == "quarter":
            days = days - (days.view(np.int64) % 3).astype("m8[M]")
    return days.astype("M8[s]")
