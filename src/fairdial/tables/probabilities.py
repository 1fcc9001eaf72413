"""A sensitive attribute that is given as columns of probabilities."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairdial.docstrings import documented
from fairdial.errors import InputError, listing, plural, quoted
from fairdial.stats.arrays import Array
from fairdial.stats.groups import MISSING, Grouping
from fairdial.stats.probabilities import from_probabilities
from fairdial.tables.labels import label_key, plain
from fairdial.tables.unknown import unknown_among
from fairdial.tables.values import as_numbers, cell_error

MAX_PROBABLE_GROUPS = 64
OTHER = "other"
_SLACK = 0.01
"""A row that sums to within this of 1 was only rounded."""


@documented
@dataclass(frozen=True)
class GroupProbabilities:
    """For `sensitive=`: an attribute known only as probabilities, such as BISG's for race.

    Where a row's probabilities sum to less than 1, the rest goes to a last group, "other". A row
    whose probabilities are all blank is of unknown group.

    Parameters
    ----------
    columns : dict of columns by group
        Each group's column of probabilities: a name or, outside estimators, the values.
    name : str
        What the attribute is called in the results.

    Attributes
    ----------
    columns : dict
        As given; a frame of probabilities becomes a dict of its columns.

    Examples
    --------
    >>> import fairdial as fd
    >>> table = {"p": [0.1] * 500 + [0.9] * 500, "approved": [1] * 600 + [0] * 400}
    >>> race = fd.GroupProbabilities({"Black": "p"}, name="race")
    >>> found = fd.audit(table, sensitive=race, prediction="approved")
    >>> found.by_group("selection_rate").round(2)["selection_rate"].tolist()
    [0.1, 1.0]
    """

    columns: Mapping[Any, Any]
    name: Any = "group"

    def __post_init__(self) -> None:
        if isinstance(self.columns, pd.DataFrame):
            object.__setattr__(self, "columns", dict(self.columns.items()))
        if not isinstance(self.columns, Mapping) or not self.columns:
            raise InputError(
                'GroupProbabilities takes a column for each group, as in {"Black": "p_black"}.'
            )
        if len({label_key(label) for label in self.columns}) < len(self.columns):
            raise InputError(f"{listing(self.columns)} name one group twice. Give each once.")
        if len(self.columns) > MAX_PROBABLE_GROUPS:
            raise InputError(
                f"{quoted(self.name)} has probabilities of {len(self.columns):,} groups, and the "
                f"limit is {MAX_PROBABLE_GROUPS}. Add up those of small groups."
            )


def probable_grouping(
    attribute: GroupProbabilities, columns: Mapping[Hashable, pd.Series], unknown: Any
) -> Grouping:
    """The attribute's groups, from columns by name. `unknown` is as in `unknown_among`."""
    series = {plain(label): columns[name] for label, name in attribute.columns.items()}
    notes: list[str] = []
    found, blank = _checked(series)
    total = sum(found.values(), np.zeros(len(blank)))
    slack = _slack(list(found.values()))
    if (over := total > 1 + slack).any():
        row = int(over.argmax())
        raise InputError(
            f"In row {row + 1:,}, {listing(x.name for x in series.values())} sum to "
            f"{total[row]:.4g}, and the probabilities of groups that do not overlap sum to at most "
            "1. Check that each group is given once, and that none is part of another."
        )
    short = (total < 1 - slack) & ~blank
    divisor = np.where(short | blank, 1, total)
    found = {label: values / divisor for label, values in found.items()}
    if short.any():
        rest = next((label for label in found if label_key(label) == OTHER), OTHER)
        found[rest] = found.get(rest, 0) + np.where(short, 1 - total, 0)
        notes.append(
            f"In {plural(short.sum(), 'row')} the probabilities of {quoted(attribute.name)} sum to "
            f"under 1, and the rest goes to the group {quoted(rest)}."
        )
    unnamed = unknown_among(found, unknown)
    unknown_share = sum((found.pop(label) for label in unnamed), 1.0 * blank)
    labels = _in_order([label for label, values in found.items() if values.any()])
    parts, n_known = [found[label] for label in labels], len(labels)
    if unknown_share.any():
        labels, parts = [*labels, MISSING], [*parts, unknown_share]
    empty = Grouping(attribute.name, np.zeros(0, np.intp), labels, n_known, None, unnamed, notes)
    return from_probabilities(empty, np.ascontiguousarray(np.array(parts).T))


def _in_order(labels: list[Any]) -> list[Any]:
    """As an ordinary attribute's."""
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=str)


def _checked(series: Mapping[Any, pd.Series]) -> tuple[dict[Any, Array], Array]:
    """By group, the probabilities with 0 for a blank; and the rows that are all blank."""
    found = {label: as_numbers(column) for label, column in series.items()}
    blanks = {label: np.isnan(values) for label, values in found.items()}
    blank = np.logical_and.reduce(list(blanks.values()))
    for label, values in found.items():
        if blank.all():
            raise InputError(f"{quoted(series[label].name)} is empty in every row. Check it.")
        if (bad := (values < -1e-9) | (values > 1 + 1e-6)).any():
            percent = np.nanmin(values) >= 0 and 1.5 < np.nanmax(values) <= 100
            fix = "If these are percentages, divide them by 100" if percent else "Correct it"
            raise cell_error(series[label], bad, f"is not a probability from 0 to 1. {fix}")
        if (lone := blanks[label] & ~blank).any():
            raise InputError(
                f"{quoted(series[label].name)} is blank in row {lone.argmax() + 1:,}, where other "
                "groups have a probability. Write 0 there or, if the group is not known, leave "
                "them all blank."
            )
        found[label] = np.maximum(np.where(blank, 0, values) if blank.any() else values, 0)
    return found, blank


def _slack(columns: Sequence[Array]) -> float:
    """Many probabilities of two decimals each can miss 1 by more than a hundredth."""
    coarse = all(np.allclose(x[:1000], np.round(x[:1000], 2), rtol=0, atol=1e-7) for x in columns)
    return max(_SLACK, 0.005 * len(columns) * coarse) + 1e-6
