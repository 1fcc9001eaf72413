"""What every format gives the reader."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairdial.stats.arrays import Array

BATCH_ROWS = 50_000


@dataclass(frozen=True)
class Batch:
    """Some rows of the columns that were asked for."""

    columns: list[pa.Array]
    rows: Array
    """Each row's number in the file, as a spreadsheet would show it."""


Scan = Callable[[Any, Sequence[int]], Any]
"""From a DuckDB connection and positions to a relation of those columns, or None if DuckDB would
not read the same rows as `Source.batches`."""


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
    n_bytes: int = 0
    """The size, in whichever of the two the format tells without being read; the other is 0."""
    scan: Scan | None = None
    at_once: Callable[[Sequence[int]], list[pa.ChunkedArray] | None] = lambda positions: None
    """A quicker way to all the rows of `batches`, or None where there is none."""


def literal_path(path: Path) -> str:
    """A path that DuckDB will not take for a pattern."""
    return "".join(f"[{c}]" if c in "*?[" else c for c in str(path.absolute()))
