"""The result of a search for the columns that make a gap."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairdial.docstrings import documented
from fairdial.notes import Note
from fairdial.results.base import Result


@documented
@dataclass(frozen=True, repr=False, eq=False)
class Drivers(Result):
    """Each column's part of each group's difference, as `find_drivers` returns them.

    `plot` has the kind "shares", which takes `group=`.

    Attributes
    ----------
    shares : DataFrame
        attribute, group, reference, feature, share, low, high; the largest of each group first. A
        share is in the metric's units, and a group's sum to its difference. The feature "(outcome)"
        is the part of a difference in errors that the outcomes make, and "(unexplained)" what a
        stand-in's columns leave.
    gaps : DataFrame
        attribute, group, reference, value, reference_value, difference, low, high, n.
    settings
    notes

    Examples
    --------
    >>> import fairdial as fd
    >>> loans = fd.datasets.make_loans(2000)
    >>> found = fd.find_drivers(lambda rows: rows["income"] > 50_000, loans, sensitive="race")
    >>> found.shares["feature"][0]
    'income'
    """

    shares: pd.DataFrame
    gaps: pd.DataFrame
    settings: dict[str, Any]
    notes: list[Note]

    report_folder = "drivers"
    _parts = ("shares", "gaps", "settings", "notes")
