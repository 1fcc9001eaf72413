"""The one reader of files."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairdial.docstrings import documented
from fairdial.errors import InputError, check_choice, quoted
from fairdial.files.cells.column import ColumnReader, trimmed
from fairdial.files.cells.dates import ORDERS
from fairdial.files.cells.numbers import MARKS
from fairdial.files.cells.text import CellError
from fairdial.files.formats.opening import opened
from fairdial.files.source import Request, Source
from fairdial.runtime.threads import jobs_for, map_threads
from fairdial.stats.arrays import Array
from fairdial.tables.table import NOTES_ATTRIBUTE, as_list, find_name

Named = dict[str, Any]
"""By argument, the name or names of the columns that it asks for."""


@documented
def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Any = None,
    drop: Any = None,
    outcome: Any = None,
    categorical: Any = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
    encoding: str | None = None,
    missing: Any = None,
    header: bool = True,
) -> pd.DataFrame:
    """Read CSV, a workbook, Parquet, JSON, or a file of Stata, SAS, SPSS or R as a pandas frame.

    What was assumed, merged or left out appears in the notes of any result made from the frame.
    A cell that does not fit its column is an error that gives its row, column and value.

    Parameters
    ----------
    path : str or path
        A file, which may be zipped; a folder or pattern of Parquet files; or "-" for standard
        input.
    columns : name or list of names
        The columns to read; by default, all. The cells of the others are not checked. The header is
        the first row that holds the columns named in any argument.
    drop : name or list of names
        The columns to leave out.
    outcome : name or list of names
        Columns of labels in which NA and N/A mean missing, as they always do among numbers.
    categorical : name or list of names
        Columns of labels, even if most of their cells are numbers.
    sheet : str
        The worksheet. By default, the first that holds the named columns, or else the longest.
    decimal : {".", ","}
        The decimal mark, for a file that does not show it.
    dates : {"day-first", "month-first"}
        The order of day and month, for a file that does not show it.
    encoding : str
        The text's encoding, for a file that does not show it.
    missing : text, number, or list of those
        What stands for a missing value, in any column: "Exempt", or −999.
    header : bool
        False if the file has none. Its columns are then "column 1", "column 2" and so on.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> import fairdial as fd
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "loans.csv")
    ...     _ = path.write_text("group;amount\\na;1.200,50\\nb;300,25\\n")
    ...     fd.read_table(path)["amount"].tolist()
    [1200.5, 300.25]
    """
    file = File(path, drop, categorical, sheet, decimal, dates, encoding, missing, header)
    return file.read({"columns": columns, "outcome": outcome}, others=columns is None)


@dataclass(frozen=True)
class File:
    """A path, and how to read it. `read_table` describes the fields."""

    path: str | os.PathLike[str]
    drop: Any = None
    categorical: Any = None
    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    missing: Any = None
    header: bool = True

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def read(self, named: Named, others: bool) -> pd.DataFrame:
        """The named columns and, with `others`, all the rest that are not dropped."""
        with self.open(named) as reader:
            return reader.load(reader.kept() if others else reader.named)

    @contextmanager
    def open(self, named: Named, needed: Sequence[Any] = ()) -> Iterator[Reader]:
        """`needed` are more names to find the header by, which the caller looks up itself."""
        if not isinstance(self.path, str | os.PathLike):
            raise InputError(f"A {type(self.path).__name__} is not a path. Give a file's name.")
        if self.decimal is not None:
            check_choice("decimal", self.decimal, MARKS)
        asked = {**named, "drop": self.drop, "categorical": self.categorical}
        names = [*needed, *(name for value in asked.values() for name in as_list(value))]
        with opened(
            os.fspath(self),
            Request(names, self.sheet, self.encoding, self.header, as_list(self.missing)),
        ) as source:
            yield Reader(self, source, asked)


class Reader:
    """An open file, whose columns go by their positions."""

    def __init__(self, file: File, source: Source, asked: Named) -> None:
        self.file, self.source = file, source
        self._order = None if file.dates is None else check_choice("dates", file.dates, ORDERS)
        self._columns: list[ColumnReader] = []
        self._times = Counter(source.names)
        drop = as_list(asked.pop("drop"))
        # Dropping a name that is repeated drops every column of that name.
        dropped = {find_name(name, list(dict.fromkeys(source.names)), "drop") for name in drop}
        self._dropped = {k for k, name in enumerate(source.names) if name in dropped}
        self.positions = {
            argument: [self._find(name, argument) for name in as_list(names)]
            for argument, names in asked.items()
        }
        self._categorical = self.positions["categorical"]
        self.named = list(dict.fromkeys(k for found in self.positions.values() for k in found))

    def _find(self, name: Any, argument: str) -> int:
        own = str(find_name(name, list(dict.fromkeys(self.source.names)), argument))
        position = self.source.names.index(own)
        if position in self._dropped:
            raise InputError(f"{argument}={quoted(name)} is also in drop=. Remove one of the two.")
        self._require_alike([own])
        return position

    def kept(self) -> list[int]:
        """Every column that is not dropped, a repeated one once."""
        kept = {name: k for k, name in reversed(list(enumerate(self.source.names)))}
        kept = {name: k for name, k in kept.items() if k not in self._dropped}
        self._require_alike(kept)
        return sorted(kept.values())

    def _require_alike(self, names: Iterable[str]) -> None:
        """Columns of one name are one column, if their cells are the same."""
        for name in names:
            if (times := self._times[name]) == 1:
                continue
            places = [k for k, other in enumerate(self.source.names) if other == name]
            for batch in self.source.batches(places):
                if not all(column.equals(batch.columns[0]) for column in batch.columns):
                    raise InputError(
                        f"The header has {quoted(name)} {times} times, over different cells. "
                        "Rename all but one, or leave them out with drop=."
                    )
            self._times[name] = 1
            self.source.notes.append(f"The {times} equal columns {quoted(name)} were read as one.")

    def column(self, position: int, **known: Any) -> ColumnReader:
        """A new reader for one column, with what is `known` of it."""
        outcomes = [k for role in ("outcome", "prediction") for k in self.positions.get(role, ())]
        usual: dict[str, Any] = {
            "kind": "category" if self.source.typed else None,
            "categorical": position in self._categorical,
            "is_outcome": position in outcomes,
            "decimal": self.file.decimal,
            "usual_decimal": self.source.decimal,
            "order": self._order,
            "local": position in self.positions.get("by", ()),
            "missing": tuple(as_list(self.file.missing)),
        }
        self._columns.append(ColumnReader(self.source.names[position], **usual | known))
        return self._columns[-1]

    def typed(
        self, position: int, column: ColumnReader, cells: Any, counts: Array | None = None
    ) -> pd.Series:
        """Cells of the column at `position`, read; an error says where the bad one is."""
        try:
            return column.read(cells, counts)
        except CellError as error:
            raise InputError(
                f"{quoted(error.text)} in row {self._row_of(position, error.text):,} of "
                f"{quoted(column.name)} {error.problem}."
            ) from None

    def _row_of(self, position: int, text: str) -> int:
        for batch in self.source.batches([position]):
            found = pc.index(trimmed(batch.columns[0].cast(pa.large_string())), text).as_py()
            if found >= 0:
                return int(batch.rows[found])
        raise InputError(f"{quoted(str(self.file.path))} changed while it was read. Try again.")

    def load(self, positions: Sequence[int]) -> pd.DataFrame:
        """These columns, whole."""
        if not positions:
            raise InputError("No column is left to read. Check columns= and drop=.")
        readers = [self.column(position) for position in positions]
        whole = self._gather(positions, readers)
        tasks = list(zip(positions, readers, whole, strict=True))
        read = map_threads(lambda task: self.typed(*task), tasks, jobs_for(len(whole[0])))
        columns = {
            series.name: series
            for position, series in zip(positions, read, strict=True)
            if position not in self.source.unnamed or series.notna().any()
        }
        frame = pd.DataFrame(columns, copy=False)
        frame.attrs[NOTES_ATTRIBUTE] = self.notes
        return frame

    def _gather(
        self, positions: Sequence[int], readers: Sequence[ColumnReader | None]
    ) -> list[pa.ChunkedArray]:
        """Whole columns. Plain decimals become floats at once, far smaller than their text.

        A column that stops being plain after the first batch is read again.
        """
        chunks: list[list[pa.Array]] = [[] for _ in positions]
        plain, spoilt = {k: reader for k, reader in enumerate(readers) if reader}, []
        for number, batch in enumerate(self.source.batches(positions)):
            for k, cells in enumerate(batch.columns):
                if k in plain and (values := plain[k].plain_decimals(cells)) is not None:
                    chunks[k].append(pa.array(values))
                    continue
                if plain.pop(k, None) and number:
                    spoilt.append(k)
                if k not in spoilt:
                    chunks[k].append(cells)
        if not chunks[0]:
            raise no_rows()
        whole = list(map(pa.chunked_array, chunks))
        if spoilt:
            texts = self._gather([positions[k] for k in spoilt], [None] * len(spoilt))
            for k, cells in zip(spoilt, texts, strict=True):
                whole[k] = cells
        return whole

    @property
    def notes(self) -> list[str]:
        found = [*self.source.notes, *(note for column in self._columns for note in column.notes)]
        return list(dict.fromkeys(found))


def no_rows() -> InputError:
    return InputError("The table has no rows. Check the export or the filter that made it.")
