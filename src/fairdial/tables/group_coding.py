"""The groups of new rows, in the numbering of earlier ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.stats.arrays import Array
from fairdial.stats.groups import MISSING, Grouping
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
    def of(cls, grouping: Grouping, unknown: Any) -> "GroupCoding":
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
    """The same groups for other rows. A new label counts as unknown."""
    codes = GroupCoding.of(grouping, unknown).codes(series)
    codes[codes < 0] = grouping.n_known
    labels = [*grouping.labels[: grouping.n_known], MISSING][: max(codes.max() + 1, grouping.size)]
    values = None if grouping.values is None else as_numbers(without_unknown(series, unknown)[0])
    return replace(grouping, codes=codes, labels=labels, values=values)
