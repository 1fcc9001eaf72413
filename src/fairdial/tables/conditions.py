"""A condition on one column, as a subgroup's description has it."""

import keyword
import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairdial.stats.arrays import Array
from fairdial.tables.encoder import Feature
from fairdial.tables.labels import as_labels
from fairdial.tables.table import Table
from fairdial.tables.values import Kind


@dataclass(frozen=True)
class Condition:
    """A row meets it by its level, by a number within the span, or by being blank."""

    feature: Hashable
    kind: Kind
    levels: tuple[Any, ...] = ()
    span: tuple[float, float] | None = None
    """From the first, to under the second. Dates are in days."""
    missing: bool = False

    def flags(self, table: Table) -> Array:
        series = table.column(self.feature, "the subgroup's feature")
        if self.kind == "category":
            return _among(series, self.levels, self.missing)
        values = Feature(self.feature, self.kind).encode(series)
        if self.span is None:
            return np.isnan(values)
        return (values >= self.span[0]) & (values < self.span[1])

    @property
    def ends(self) -> list[Any]:
        """The span's, as numbers or as dates in text; None where it is open."""
        return [
            self._shown(end) if math.isfinite(end) else None for end in self.span or (math.inf,) * 2
        ]

    def _shown(self, value: float) -> Any:
        if self.kind == "date":
            return str(pd.Timestamp(value, unit="D").round("ms")).removesuffix(" 00:00:00")
        return int(value) if value.is_integer() and abs(value) < 1e15 else value

    def __str__(self) -> str:
        """As `DataFrame.query` reads it, so that no label can be taken for a part of the rule."""
        name = str(self.feature)
        if not name.isidentifier() or keyword.iskeyword(name):
            name = "`" + name.replace("`", "``") + "`"
        (low, high), parts = self.ends, []
        if len(self.levels) > 1:
            parts = [f"{name} in [{', '.join(map(_literal, self.levels))}]"]
        elif self.levels:
            parts = [f"{name} == {_literal(self.levels[0])}"]
        elif low is not None:
            parts = [f"{name} >= {low!r}" if high is None else f"{low!r} <= {name} < {high!r}"]
        elif self.span is not None:
            parts = [f"{name}.notna()" if high is None else f"{name} < {high!r}"]
        parts += [f"{name}.isna()"] if self.missing else []
        return parts[0] if len(parts) == 1 else f"({' or '.join(parts)})"


def _literal(level: Any) -> str:
    return repr(level if isinstance(level, str | int | float) else str(level))


def _among(series: pd.Series, levels: tuple[Any, ...], missing: bool) -> Array:
    """Exactly as spelt: the search tells apart labels that differ in case."""
    labels = as_labels(series)
    return np.array([*(level in levels for level in labels.levels), missing]).take(labels.codes)
