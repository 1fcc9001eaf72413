"""What every format gives the reader."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairdial.stats.arrays import Array

BATCH_ROWS = 50_000
UNTYPED = b"fairdial.untyped"
"""Marks a Parquet file whose texts are a text file's cells. Its value is their decimal mark."""


@dataclass(frozen=True)
class Batch:
    """Some rows of the columns that were asked for."""

    columns: list[pa.Array]
    rows: Array
    """Each row's number in the file, as a spreadsheet would show it."""


@dataclass(frozen=True)
class Request:
    """What is known of a table before its file is opened."""

    named: Sequence[Any] = ()
    """Columns that it has."""
    sheet: str | None = None
    encoding: str | None = None
    header: bool = True
    missing: Sequence[Any] = ()
    """What stands for no value."""


Scan = Callable[[Any, Sequence[int]], Any]
"""From a DuckDB connection and positions to a relation of those columns, or None if the file does
not store them as they are."""


@dataclass
class Source:
    """An opened table, which can be read any number of times."""

    names: list[str]
    batches: Callable[[Sequence[int]], Iterator[Batch]]
    """The columns at these positions."""
    notes: list[str] = field(default_factory=list)
    """Complete once the last batch has been read."""
    unnamed: Sequence[int] = ()
    """The positions of columns whose names are made up."""
    typed: bool = False
    """Whether the file states its types, so that text is text."""
    decimal: str | None = "."
    """The decimal mark that the file as a whole suggests."""
    delimiter: str = ","
    n_rows: int = 0
    """0 unless the format tells it without being read."""
    n_bytes: int = 0
    row_bytes: int = 1
    """For text: its size, and that of the shortest of its first rows."""
    scan: Scan | None = None


def literal_path(path: Path) -> str:
    """A path that DuckDB will not take for a pattern."""
    return "".join(f"[{c}]" if c in "*?[" else c for c in str(path.absolute()))
