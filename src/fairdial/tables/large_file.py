"""A file too large to load, aggregated by DuckDB."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fairdial.stats.arrays import Array
from fairdial.tables import engines
from fairdial.tables.cells.column import NO_VALUE, is_text
from fairdial.tables.engines import DUCKDB, LargeTable, Query, aliases, require_numbers
from fairdial.tables.files.delimited import connect, misread
from fairdial.tables.files.formats import explaining
from fairdial.tables.files.source import literal_path
from fairdial.tables.reader import File, Named, Reader, no_rows
from fairdial.tables.table import Table

LEAST_ROW_BYTES = 32
"""Shorter rows count as this long, so that up to 32 MB of text is always loaded."""
_MEMORY_LIMIT = "500MB"


@contextmanager
def open_file(path: str | os.PathLike[str], named: Named) -> Iterator[Table | LargeTable]:
    """The named columns of a small file, or a large file ready for queries."""
    with (path if isinstance(path, File) else File(path)).open(named) as reader:
        source = reader.source
        n_rows = source.n_rows or source.n_bytes / max(source.row_bytes, LEAST_ROW_BYTES)
        if n_rows <= engines.LARGE_ROWS:
            yield Table(reader.load(reader.named))
            return
        with (
            tempfile.TemporaryDirectory() as folder,
            connect(memory_limit=_MEMORY_LIMIT, temp_directory=folder) as connection,
        ):
            yield _LargeFile(reader, connection, Path(folder))


class _LargeFile(LargeTable):
    """DuckDB scans a regular file itself. Any other goes through the reader into a Parquet copy,
    so that the reader's rules and messages hold at every size."""

    def __init__(self, reader: Reader, connection: Any, folder: Path) -> None:
        self._reader, self._connection, self._folder = reader, connection, folder
        self._positions = {reader.source.names[position]: position for position in reader.named}
        self.names = list(self._positions)
        first = next(reader.source.batches(reader.named), None)
        if first is None:
            raise no_rows()
        self._head = dict(zip(self.names, first.columns, strict=True))
        self._regular = reader.source.scan is not None
        self._copies: dict[tuple[str, ...], Path] = {}

    @property
    def notes(self) -> list[str]:
        return self._reader.notes

    def head(self, name: str) -> pd.Series:
        position = self._positions[name]
        column = self._reader.column(position)
        series = self._reader.typed(position, column, self._head[name])
        column.notes.clear()
        return series

    def labels(self, name: str, cells: pa.ChunkedArray, counts: Array) -> pd.Series:
        position = self._positions[name]
        return self._reader.typed(position, self._reader.column(position), cells, counts)

    def collect(self, query: Query, labels: Sequence[str], numbers: Sequence[str]) -> pa.Table:
        for name in numbers:
            if not is_text(self._head[name].type):
                require_numbers(name, self._head[name].type)
        with explaining(os.fspath(self._reader.file)):
            found = self._scanned(query, labels, numbers) if self._regular else None
            self._regular = found is not None
            if found is None:
                copy = literal_path(self._copy(labels, numbers))
                found = DUCKDB.run(query, self._connection.read_parquet(copy))
        return found

    def _scanned(self, query: Query, labels: Sequence[str], numbers: Sequence[str]) -> Any:
        """The query's result, or None if the file holds anything that needs the reader."""
        assert self._reader.source.scan is not None
        positions = [self._positions[name] for name in (*labels, *numbers)]
        terms = [f"#{k + 1}" for k in range(len(labels))]
        terms += [self._number(name, f"#{k + 1}") for k, name in enumerate(numbers, len(labels))]
        columns = map("{} AS {}".format, terms, aliases(labels, numbers))
        try:
            relation = self._reader.source.scan(self._connection, positions)
            if relation is None:
                return None
            found = DUCKDB.run(query, relation.project(", ".join(columns)))
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            return None
        for name, alias in zip(labels, aliases(labels, ()), strict=True):
            if not self._reader.source.typed and misread(found[alias], name):
                return None
        return found

    def _number(self, name: str, cell: str) -> str:
        """SQL for a column as floats, which fails on a number that is not written plainly."""
        if not is_text(self._head[name].type):
            return cell
        column = self._reader.column(self._positions[name], kind="number")
        self._reader.typed(self._positions[name], column, self._head[name])
        mark = column.decimal or column.usual_decimal
        text = {".": cell, ",": f"translate({cell}, ',.', '.x')"}.get(
            mark or "", f"translate({cell}, ',.', 'xx')"
        )
        return (
            f"coalesce(try_cast({text} AS DOUBLE), CASE WHEN {cell} IS NOT NULL AND NOT "
            f"regexp_full_match(trim({cell}), '(?i){NO_VALUE}|') THEN error('not plain') END)"
        )

    def _copy(self, labels: Sequence[str], numbers: Sequence[str]) -> Path:
        key = (*labels, "", *numbers)
        if key in self._copies:
            return self._copies[key]
        path = self._copies[key] = self._folder / f"copy{len(self._copies)}.parquet"
        positions = [self._positions[name] for name in (*labels, *numbers)]
        readers = {
            k: self._reader.column(positions[k], kind="number", categorical=False)
            for k in range(len(labels), len(positions))
        }
        types = [self._head[name].type for name in labels] + [pa.float64()] * len(numbers)
        schema = pa.schema(zip(aliases(labels, numbers), types, strict=True))
        with pq.ParquetWriter(path, schema) as writer:
            for cells in self._reader.source.cells(positions):
                for k, column in readers.items():
                    series = self._reader.typed(positions[k], column, cells[k])
                    cells[k] = pa.array(series.astype(float))
                writer.write_table(pa.table(cells, schema=schema))
        return path
