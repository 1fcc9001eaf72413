"""The result of a search for subgroups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairdial.docstrings import documented
from fairdial.errors import InputError, check_whole, plural
from fairdial.files.any_table import load_table
from fairdial.notes import Note
from fairdial.results.base import Result
from fairdial.stats.arrays import Array
from fairdial.tables.conditions import Condition


@documented
@dataclass(frozen=True, repr=False, eq=False)
class Subgroups(Result):
    """The pockets of people for whom a metric is worse, as `find_subgroups` returns them.

    `plot` has the kind "differences".

    Attributes
    ----------
    found : DataFrame
        The confirmed subgroups, the strongest first; they may overlap. description (as
        `DataFrame.query` reads it); on the rows that the search did not see, n, value, rest (the
        value of everyone else), difference, low, high and p_value (one-sided, and corrected for the
        candidates); and size (its rows in both halves). Counts are of the rows that the metric is
        about.
    overall : float
        The metric for everyone.
    reach : DataFrame
        share, difference: a subgroup of that share of the people is found about four times in five
        if it differs by so much. NaN if it would be under `min_group_size`.
    settings
    notes
    conditions : list
        For each subgroup, what its description is made of.

    Examples
    --------
    >>> import fairdial as fd
    >>> loans = fd.datasets.make_loans(2000)
    >>> found = fd.find_subgroups(loans, prediction=loans["race"] != "B", features="race").found
    >>> found["description"][0]
    "race == 'B'"
    """

    found: pd.DataFrame
    overall: float
    reach: pd.DataFrame
    settings: dict[str, Any]
    notes: list[Note]
    conditions: list[tuple[Condition, ...]]

    report_folder = "subgroups"
    _parts = ("found", "overall", "reach", "settings", "notes")

    @documented
    def members(self, i: int, data: Any) -> Array:
        """Which rows of a table are in a subgroup.

        Parameters
        ----------
        i : int
            Its position in `found`.
        data : DataFrame or path
            Any table with the columns of its description.

        Returns
        -------
        array of bool
        """
        if check_whole("i", i, 0) >= len(self.conditions):
            raise InputError(
                f"i={i} is no subgroup: {plural(len(self.conditions), 'subgroup')} found."
            )
        table = load_table(
            data, {"features": [x.feature for x in self.conditions[i]]}, others=False
        )
        return np.logical_and.reduce([condition.flags(table) for condition in self.conditions[i]])
