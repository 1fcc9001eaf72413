"""The groups of new rows, in the numbering of earlier ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.stats.arrays import Array
from fairdial.stats.groups import MISSING, Grouping
from fairdial.stats.probabilities import from_probabilities, probabilities_of
from fairdial.tables.groups import as_grouping
from fairdial.tables.labels import as_labels, positions
from fairdial.tables.unknown import without_unknown
from fairdial.tables.values import as_numbers


@dataclass(frozen=True)
class GroupCoding:
    name: Any
    labels: list[Any]
    """The known groups."""
    edges: Array | None
    """As in `Grouping`."""
    unknown: Any
    """As in `unknown_among`."""

    @classmethod
    def of(cls, grouping: Grouping, unknown: Any) -> GroupCoding:
        return cls(grouping.name, grouping.labels[: grouping.n_known], grouping.edges, unknown)

    def codes(self, series: pd.Series) -> Array:
        """Positions in `labels`; one past them if the group is not known, and −1 if it is new."""
        series = without_unknown(series, self.unknown)[0]
        if self.edges is not None:
            values = as_numbers(series)
            found = np.searchsorted(self.edges, values, side="right")
            return np.where(np.isnan(values), len(self.labels), found)
        labels = as_labels(series)
        return np.array([*positions(labels.levels, self.labels), len(self.labels)])[labels.codes]


def regrouped(grouping: Grouping, series: pd.Series, unknown: Any) -> Grouping:
    """The same groups for other rows, and then any that only those have."""
    codes = GroupCoding.of(grouping, unknown).codes(series)
    labels = grouping.labels[: grouping.n_known]
    new, blank = codes < 0, codes == len(labels)
    if new.any():
        others = as_grouping(series[new])
        codes[new], labels = len(labels) + others.codes, [*labels, *others.labels]
    codes[blank], n_known = len(labels), len(labels)
    labels += [MISSING] if blank.any() or grouping.size > grouping.n_known else []
    values = None if grouping.values is None else as_numbers(without_unknown(series, unknown)[0])
    return replace(grouping, codes=codes, labels=labels, n_known=n_known, values=values)


def realigned(grouping: Grouping, other: Grouping) -> Grouping:
    """As `regrouped`, for the groups that the other rows' probabilities give."""
    known = list(
        dict.fromkeys([*grouping.labels[: grouping.n_known], *other.labels[: other.n_known]])
    )
    unknown = any(x.size > x.n_known for x in (grouping, other))
    labels = [*known, MISSING] if unknown else known
    probabilities = np.zeros((len(other.codes), len(labels)))
    probabilities[:, list(map(labels.index, other.labels))] = probabilities_of(other)
    return from_probabilities(replace(grouping, labels=labels, n_known=len(known)), probabilities)
