"""A tidy table, gathered block by block and built once."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from fairdial.stats.arrays import Array
from fairdial.stats.intervals import Bounded

_LABELS = (
    *("attribute", "group", "reference", "label", "feature", "level", "given", "stratum"),
    *("model", "against", "description", "higher", "lower"),
)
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
        self._names = tuple(name for name in columns.split() if labelled or name != "label")
        self._blocks: list[Block] = []

    def add(self, **values: Any) -> None:
        """Add rows. A value that is not an array stands in each of them."""
        self._blocks.append(values)

    def frame(self) -> pd.DataFrame:
        if not self._blocks:
            return _empty(self._names).copy()
        lengths = [
            max((len(x) for x in block.values() if isinstance(x, np.ndarray)), default=1)
            for block in self._blocks
        ]
        return _frame({name: self._column(name, lengths) for name in self._names})

    def _column(self, name: str, lengths: list[int]) -> Array:
        def single(values: list[Any]) -> Array:
            textual = name in _LABELS or any(isinstance(x, str) for x in values)
            return objects(values) if textual else np.array(values)

        values = [block[name] for block in self._blocks]
        if not any(isinstance(x, np.ndarray) for x in values):
            return single(values).repeat(lengths)
        pairs = zip(values, lengths, strict=True)
        return np.concatenate(
            [x if isinstance(x, np.ndarray) else single([x]).repeat(n) for x, n in pairs]
        )


def _frame(columns: dict[str, Array]) -> pd.DataFrame:
    """pandas would make text of a column of labels, and None of them a NaN."""
    index = pd.RangeIndex(len(next(iter(columns.values()))))
    typed = {
        name: pd.Series(x, index, object, copy=False) if x.dtype == object else x
        for name, x in columns.items()
    }
    return pd.DataFrame(typed, index, copy=False)


@cache
def _empty(names: tuple[str, ...]) -> pd.DataFrame:
    """A copy takes a tenth of the time of a new one, and each segment has several."""
    return _frame(
        {name: np.empty(0, object if name in _LABELS else float) for name in names}
    ).copy()
