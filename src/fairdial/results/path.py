"""Fair ridge's coefficients along its dial."""

from dataclasses import dataclass

import pandas as pd

from fairdial.results.base import Result


@dataclass(frozen=True, repr=False, eq=False)
class CoefficientPath(Result):
    coefficients: pd.DataFrame
    """unfairness (the bound), reached, term, label (multiclass only), coefficient, sensitive,
    share (of the rows that the term applies to)."""
    notes: list[str]

    _parts = ("coefficients", "notes")
