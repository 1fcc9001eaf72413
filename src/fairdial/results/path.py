"""Fair ridge's coefficients along its dial."""

from dataclasses import dataclass

import pandas as pd

from fairdial.docstrings import documented
from fairdial.notes import Note
from fairdial.results.base import Result


@documented
@dataclass(frozen=True, repr=False, eq=False)
class CoefficientPath(Result):
    """Fair ridge's coefficients along its dial, as its `coefficient_path` returns them.

    `plot` has the kind "coefficients".

    Attributes
    ----------
    coefficients : DataFrame
        unfairness (the bound), reached, term, label (multiclass only), coefficient, sensitive,
        share (of the rows that the term applies to).
    notes

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("repaid")
    >>> path = fd.FairRidgeClassifier(sensitive="race").coefficient_path(X, y, [0, 0.05])
    >>> path.coefficients["unfairness"].unique().tolist()
    [0.0, 0.05]
    """

    coefficients: pd.DataFrame
    notes: list[Note]

    report_folder = "path"
    _parts = ("coefficients", "notes")
