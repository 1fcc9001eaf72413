"""Column lookup: any frame or array in, pandas Series out."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairdial.errors import InputError, listing, plural, quoted, suggestion
from fairdial.stats.arrays import Array

NOTES_ATTRIBUTE = "fairdial_notes"
"""The key in `DataFrame.attrs` under which the reader leaves its notes for a result."""


def name_key(name: Hashable) -> str:
    """What is left of a column's name without case, spacing and separators."""
    return re.sub(r"[\s_.\-]+", "", str(name)).casefold()


def matching_names(name: Hashable, names: Sequence[Hashable]) -> list[Hashable]:
    """The names equal to `name`, or failing that, those that differ only in how they are typed."""
    exact = [other for other in names if other == name]
    key = name_key(name)
    keys = [key, f"column{key}"] if isinstance(name, str) and key.isdecimal() else [key]
    loose = ([other for other in names if name_key(other) == each] for each in keys)
    return exact or next(filter(None, loose), [])


def find_name(name: Hashable, names: Sequence[Hashable], argument: str) -> Hashable:
    """The one column that `name` means."""
    found = matching_names(name, names)
    if not found:
        raise InputError(f"{argument}={quoted(name)} is not a column. {suggestion(name, names)}")
    if len(found) > 1:
        raise InputError(
            f"{argument}={quoted(name)} matches {len(found)} columns: {listing(found)}. "
            "Rename or remove all but one."
        )
    return found[0]


def is_name(value: Any) -> bool:
    """Whether a column argument is a name, as opposed to the values themselves."""
    return isinstance(value, str | int | np.integer)


def as_list(value: Any) -> list[Any]:
    """An argument that takes one item or several, as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def as_series(values: Any, argument: str) -> pd.Series:
    """One column from a list, an array, or a pandas, polars or Arrow column."""
    if isinstance(values, pd.Series):
        return values
    if isinstance(values, pd.Categorical | pd.Index | pd.api.extensions.ExtensionArray | list):
        if isinstance(values, list) and values and np.ndim(values[0]):
            return as_series(np.asarray(values, dtype=object), argument)
        return pd.Series(values)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values.to_pandas(date_as_object=False)
    if hasattr(values, "to_arrow") and len(getattr(values, "shape", ())) == 1:
        return as_series(narrowed(values).to_arrow(), argument).rename(values.name or None)
    if isinstance(values, tuple | range):
        return as_series(list(values), argument)
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(
            f"{argument}= has the shape {array.shape}. Give a column's name or one value a row."
        )
    if array.dtype.kind == "U":
        return as_series(pa.array(array), argument)
    return pd.Series(array, copy=False)


def narrowed(series: Any) -> Any:
    """A polars column in a type that Arrow has: it has no integers of 128 bits."""
    if not str(getattr(series, "dtype", "")).endswith("Int128"):
        return series
    import polars as pl

    short = series.cast(pl.Int64, strict=False)
    return short if short.null_count() == series.null_count() else series.cast(pl.String)


def _as_arrow(column: Any) -> Any:
    native = column.to_native()
    return column.to_arrow() if (own := narrowed(native)) is native else own.to_arrow()


def _without_repeats(frame: pd.DataFrame) -> pd.DataFrame:
    """Equal columns of one name are one column."""
    if frame.columns.is_unique:
        return frame
    names, columns = frame.columns.tolist(), [column for _, column in frame.items()]
    firsts = [names.index(name) for name in names]
    return frame.iloc[
        :, [k == j or not columns[k].equals(columns[j]) for k, j in enumerate(firsts)]
    ]


def _numeric_block(frame: Any) -> Array | None:
    """A narwhals frame as an array. polars would let a date pass for a number there."""
    plain = all(
        (kind.is_float() or kind.is_integer()) and "128" not in str(kind)
        for kind in frame.schema.values()
    )
    return frame.to_numpy() if plain else None


class Table:
    """A pandas, polars or Arrow table, a dict of columns, a 2-D array, or None.

    Columns are converted one at a time, so those that are not in use cost nothing.
    """

    def __init__(self, data: Any, argument: str = "data") -> None:
        self.names: list[Hashable] = []
        self.n_rows: int | None = None
        self.named = True
        """False for an array, whose `names` are positions."""
        self.notes: list[str] = []
        self._index: pd.Index | None = None
        self._get: Callable[[Any], Any] = {}.__getitem__
        self._block: Callable[[list[Any]], Any] = lambda names: None
        if isinstance(data, Mapping):
            self.names, self._get = list(data), data.__getitem__
            self.n_rows = len(next(iter(data.values()), ()))
        elif isinstance(data, pd.DataFrame):
            data = _without_repeats(data)
            self.names, self.n_rows, self._get = data.columns.tolist(), len(data), data.__getitem__
            self._index, self._block = data.index, lambda names: data[names].to_numpy()
            self.notes = list(data.attrs.get(NOTES_ATTRIBUTE, ()))
        elif data is not None:
            self._open(data, argument)
        self._times = Counter(self.names)

    def _open(self, data: Any, argument: str) -> None:
        if not isinstance(data, np.ndarray | list | tuple):
            import narwhals.stable.v2 as nw

            frame = nw.from_native(data, eager_only=True, pass_through=True)
            if isinstance(frame, nw.DataFrame):
                self.names, self.n_rows = list(frame.columns), len(frame)
                self._get = lambda name: _as_arrow(frame.get_column(name))
                self._block = lambda names: _numeric_block(frame[:, names])
                return
        array = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
        if array.ndim == 0:
            raise InputError(
                f"{argument} is a {type(data).__name__}, not a table in memory. Read a file with "
                "fairdial.read_table, or collect a lazy frame, first."
            )
        if array.ndim != 2:
            raise InputError(
                f"{argument} has {plural(array.ndim, 'dimension')}, and a table has 2. Reshape "
                "your data with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is "
                "one row."
            )
        self.names, self.n_rows, self.named = list(range(array.shape[1])), len(array), False
        self._get = self._block = lambda position: array[:, position]

    def renamed(self, names: Iterable[Hashable]) -> Table:
        """The same columns under other names."""
        return Table({new: self._get(old) for new, old in zip(names, self.names, strict=True)})

    def find(self, name: Hashable, argument: str) -> Hashable:
        """The table's own spelling of a column's name."""
        if self._times[name] == 1 and isinstance(name, str):
            return name
        if not self.names:
            raise InputError(
                f"{argument}={quoted(name)} names a column, but there is no table with columns. "
                "Give the table too, or the values themselves."
            )
        return find_name(name, self.names, argument)

    def find_all(self, names: Any, argument: str) -> list[Hashable]:
        """The table's spellings of one name or several, each once."""
        return list(dict.fromkeys(self.find(name, argument) for name in as_list(names)))

    def column(self, column: Any, argument: str) -> pd.Series:
        """A column by name, or given values once they are known to line up with the other rows."""
        if is_name(column) or (isinstance(column, Hashable) and column in self._times):
            name = column if self._times[column] == 1 else self.find(column, argument)
            values = self._get(name)
            if self._index is not None and isinstance(values, pd.Series) and values.name == name:
                self._check_rows(values, values, argument)
                return values
        else:
            values = column
            name = getattr(values, "name", None)
            name = argument if name is None or name == "" else name
        series = as_series(values, argument)
        self._check_rows(series, values, argument)
        return series.rename(name)

    def floats(self, names: list[Hashable]) -> dict[Hashable, Array]:
        """These columns if all are plainly numbers, in a table so short that one by one is slow."""
        if len(names) < 10 or not 0 < (self.n_rows or 0) <= 2000:
            return {}
        block = self._block(names) if all(self._times[name] == 1 for name in names) else None
        if block is None or block.dtype.kind not in "iuf" or np.isinf(block).any():
            return {}
        return dict(zip(names, np.ascontiguousarray(block.T, float), strict=True))

    def columns(self, columns: Any, argument: str) -> list[pd.Series]:
        """The columns of an argument that takes one or several, by name or as values."""
        if isinstance(columns, Mapping) or len(getattr(columns, "shape", ())) == 2:
            own = Table(columns, argument)
            found = [self.column(own._get(name), argument).rename(name) for name in own.names]
        elif isinstance(columns, list | tuple) and self._lists_columns(columns):
            found = [self.column(column, argument) for column in columns]
        else:
            found = [self.column(columns, argument)]
        if not found:
            raise InputError(f"{argument}= is empty. Name at least one column.")
        names = [series.name for series in found]
        for position, name in enumerate(names):
            if names.count(name) > 1:
                if name in self._times:
                    raise InputError(f"{argument}={quoted(name)} is given twice. Give it once.")
                found[position] = found[position].rename(f"{name} {position + 1}")
        return found

    def _lists_columns(self, items: Sequence[Any]) -> bool:
        if len(items) and not pd.api.types.is_scalar(items[0]):
            return True
        if not self.names:
            return False
        if len(items) != self.n_rows:
            return len(items) <= len(self.names) + 1
        return all(item in self._times for item in items) and len(set(items)) == len(items)

    def _check_rows(self, series: pd.Series, given: Any, argument: str) -> None:
        if self.n_rows is None:
            self.n_rows = len(series)
        if len(series) != self.n_rows:
            raise InputError(
                f"{argument}= has {plural(len(series), 'value')}, but the other columns have "
                f"{self.n_rows:,}. Give one value a row."
            )
        if self.n_rows == 0:
            raise InputError("The table has no rows. Check the file or the filter that made it.")
        if not isinstance(given, pd.Series | pd.DataFrame):
            return
        if self._index is None:
            self._index = given.index
        elif not given.index.equals(self._index):
            if given.index.isin(self._index).all():
                raise InputError(
                    f"{argument}= has the same index as the other columns, in another order. "
                    "Pair the rows by index with .reindex(), or by position with .to_numpy()."
                )
            self.notes.append(
                f"{quoted(argument)} has another index than the other columns, "
                "so its rows were paired with theirs by position."
            )
