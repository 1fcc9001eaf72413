"""The table of correlations as a grid."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fairdial.report import formats as fmt
from fairdial.report.lookup import distinct, where
from fairdial.stats.arrays import Array

if TYPE_CHECKING:
    from fairdial.results.proxies import Proxies


@dataclass(frozen=True)
class TauGrid:
    """One attribute's correlations, with a row for each column or level; the strongest first."""

    names: list[str]
    groups: list[Any]
    values: Array
    """Shape (3, rows, groups): tau and its limits."""
    n_rows: int
    n_groups: int

    @classmethod
    def of(cls, result: Proxies, attribute: Any, most_rows: int, most_groups: int) -> TauGrid:
        table = where(result.correlations, attribute=attribute)
        if table.empty:
            return cls([], [], np.zeros((3, 0, 0)), 0, 0)
        groups = distinct(table, "group")
        values = table[["tau", "low", "high"]].to_numpy().T.reshape(3, -1, len(groups))
        sizes = np.nan_to_num(np.abs(values[0]), nan=-1)
        rows = np.argsort(-sizes.max(axis=1), kind="stable")[:most_rows]
        columns = np.sort(np.argsort(-sizes.max(axis=0), kind="stable")[:most_groups])
        names = [
            fmt.name(row.feature) + ("" if row.level is None else f" = {fmt.name(row.level)}")
            for row in table.iloc[rows * len(groups)].itertuples()
        ]
        return cls(names, [groups[c] for c in columns], values[:, rows][..., columns], *sizes.shape)
