"""A tidy table, gathered block by block and built once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairdial.stats.arrays import Array
from fairdial.stats.intervals import Bounded

_LABELS = ("attribute", "group", "reference", "label", "feature", "level", "given", "stratum")
Block = dict[str, Any]
"""Rows of a table, as `TableBuilder.add` takes them."""


def objects(labels: Sequence[Any]) -> Array:
    """Labels in an array, each as it is."""
    return np.fromiter(labels, object, len(labels))


def with_limits(name: str, bounded: Bounded) -> dict[str, Array]:
    """The columns `name`, `name_low` and `name_high`."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), bounded, strict=True))


class TableBuilder:
    """`columns` names the columns, between spaces; `label` is kept only if `labelled`."""

    def __init__(self, columns: str, labelled: bool = False) -> None:
        self._blocks: dict[str, list[Array]] = {
            name: [] for name in columns.split() if labelled or name != "label"
        }

    def add(self, **values: Any) -> None:
        """Add rows. A value that is not an array stands in each of them."""
        length = max((len(v) for v in values.values() if isinstance(v, np.ndarray)), default=1)
        for name, blocks in self._blocks.items():
            value = values[name]
            if not isinstance(value, np.ndarray):
                single = objects([value]) if name in _LABELS or isinstance(value, str) else [value]
                value = np.repeat(single, length)
            blocks.append(value)

    def frame(self) -> pd.DataFrame:
        columns = {}
        for name, blocks in self._blocks.items():
            values = (
                np.concatenate(blocks)
                if blocks
                else np.empty(0, object if name in _LABELS else float)
            )
            columns[name] = (
                pd.Series(values, dtype=object, copy=False) if values.dtype == object else values
            )
        return pd.DataFrame(columns, copy=False)
