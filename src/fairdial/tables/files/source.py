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
    """0 unless the format tells it without being read."""
    n_bytes: int = 0
    row_bytes: int = 1
    """For text: its size, and that of the shortest of its first rows."""
    scan: Scan | None = None
    scanned: Callable[[Sequence[int]], Iterator[list[pa.ChunkedArray] | None]] | None = None
    """The cells of `batches` by a quicker way, which yields None where it has to give up."""

    def cells(self, positions: Sequence[int]) -> Iterator[list[pa.ChunkedArray]]:
        """The columns at these positions, a batch at a time, as quickly as can be."""
        done = 0
        for columns in self.scanned(positions) if self.scanned else [None]:
            if columns is None:
                break
            yield columns
            done += len(columns[0])
        else:
            return
        for batch in self.batches(positions):
            if done < len(batch.rows):
                yield [pa.chunked_array([column[done:]]) for column in batch.columns]
            done = max(done - len(batch.rows), 0)


def literal_path(path: Path) -> str:
    """A path that DuckDB will not take for a pattern."""
    return "".join(f"[{c}]" if c in "*?[" else c for c in str(path.absolute()))
