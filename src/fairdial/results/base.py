"""What every result can do."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MISSING = "(missing)"
"""The group, or level, of rows that have none."""
CONTINUOUS = "(continuous)"
"""The group of a figure that is about a continuous attribute as a whole."""
WARNING = "Warning: "
"""How a prominent note starts."""


def ordered_notes(notes: Iterable[str]) -> list[str]:
    """Each note once, the prominent ones first."""
    return sorted(dict.fromkeys(notes), key=lambda note: not note.startswith(WARNING))


class Result:
    """Tidy tables, and notes on what was assumed, merged or left out."""

    _parts: ClassVar[tuple[str, ...]]
    """The attributes that `to_dict` gives."""

    def parts(self) -> dict[str, Any]:
        """The tables, notes, settings and nested results, by name."""
        return {name: getattr(self, name) for name in self._parts}

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON: a table is a list of rows, and an undefined value is None."""
        return {name: as_plain(part) for name, part in self.parts().items()}

    def plot(
        self,
        kind: str | None = None,
        metric: str | None = None,
        ax: Axes | None = None,
        **options: Any,
    ) -> Axes:
        """Draw one view of the result and return its Matplotlib axes."""
        from fairdial.report.plots import plot

        return plot(self, kind, metric, ax, **options)

    def to_html(
        self, path: str | os.PathLike[str] | None = None, title: str | None = None, **options: Any
    ) -> str:
        """The report as one self-contained page, also written to `path` if given."""
        from fairdial.report.html import to_html

        return to_html(self, path, title, **options)

    def __repr__(self) -> str:
        from fairdial.report.terminal import to_text

        return to_text(self)

    def _repr_html_(self) -> str:
        from fairdial.report.html import to_fragment

        return to_fragment(self)


def as_plain(value: Any) -> Any:
    """A value in JSON's types."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, pd.DataFrame):
        names, columns = list(map(str, value)), [_plain_column(c) for _, c in value.items()]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, Mapping):
        return {str(key): as_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [as_plain(item) for item in value]
    return None if value is pd.NA else str(value)


def _plain_column(column: pd.Series) -> list[Any]:
    if column.dtype != np.float64:
        return [x if type(x) in (str, int) else as_plain(x) for x in column.tolist()]
    values = column.to_numpy()
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
