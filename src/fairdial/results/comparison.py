"""The result of comparing models."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairdial.docstrings import documented
from fairdial.notes import Note
from fairdial.results.audit import Audit
from fairdial.results.base import Result


@documented
@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """How each model differs from the first on the same people, as `compare` returns it.

    `plot` has the kinds "differences" and "gaps", which take `model=`.

    Attributes
    ----------
    differences : DataFrame
        model, attribute, group, against, metric, before, after, difference, low, high, and verdict
        ("better", "worse", "reversed" or None; it allows for there being several measures). The
        attribute and group "(everyone)" hold the overall figures. The metrics "gained" and "lost"
        count the people whom only this model, or only the first, selects. A metric that is a
        criterion's name is the gap of `group` over `against`, the two groups that are furthest
        apart under the first model. A second row of a criterion is another pair, whose gap has
        widened beyond chance.
    audits : dict of Audit by model
        Each on the rows that every model scored.
    settings
    notes

    Examples
    --------
    >>> import fairdial as fd
    >>> models = {"old": [1, 1, 0, 0], "new": [1, 0, 1, 0]}
    >>> result = fd.compare(sensitive=["a", "a", "b", "b"], predictions=models)
    >>> result.differences.query("metric == 'demographic_parity'")[["before", "after"]].values
    array([[1., 0.]])
    """

    differences: pd.DataFrame
    audits: dict[Any, Audit]
    settings: dict[str, Any]
    notes: list[Note]

    report_folder = "comparison"
    _parts = ("differences", "audits", "settings", "notes")
