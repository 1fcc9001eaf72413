"""A file too large to load, aggregated by DuckDB."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairdial.files import engines
from fairdial.files.cells import dates
from fairdial.files.cells.column import ColumnReader, is_text, trimmed
from fairdial.files.cells.periods import first_days
from fairdial.files.cells.text import CellError, Cells
from fairdial.files.engines import DUCKDB, LargeTable, Query, aliases, require_numbers
from fairdial.files.formats.delimited import connect
from fairdial.files.formats.opening import explaining
from fairdial.files.reader import File, Named, Reader, no_rows
from fairdial.runtime.threads import thread_count
from fairdial.stats.arrays import Array
from fairdial.tables.table import Table
from fairdial.tables.values import kind_of

LEAST_ROW_BYTES = 32
"""Shorter rows count as this long, so that up to 32 MB of text is always loaded."""
_MOST_THREADS, _THREAD_MB, _LEAST_MB = 8, 125, 500
"""Each of DuckDB's threads needs memory of its own, however many cores it sees."""


@contextmanager
def open_file(path: str | os.PathLike[str], named: Named) -> Iterator[Table | LargeTable]:
    """The named columns of a small file, or a large file ready for queries."""
    with (path if isinstance(path, File) else File(path)).open(named) as reader:
        if _n_rows(reader) <= engines.LARGE_ROWS:
            yield Table(reader.load(reader.named))
            return
        threads = min(thread_count(-1), _MOST_THREADS)
        limits = {
            "threads": str(threads),
            "memory_limit": f"{max(threads * _THREAD_MB, _LEAST_MB)}MB",
        }
        with (
            tempfile.TemporaryDirectory() as folder,
            connect(temp_directory=folder, **limits) as connection,
        ):
            yield _LargeFile(reader, connection)


def _n_rows(reader: Reader) -> float:
    source = reader.source
    return source.n_rows or source.n_bytes / max(source.row_bytes, LEAST_ROW_BYTES)


class _LargeFile(LargeTable):
    """DuckDB scans the numbers and labels that Parquet stores. Anything else streams to it through
    the reader, whose rules and messages so hold at every size."""

    def __init__(self, reader: Reader, connection: Any) -> None:
        self._reader, self._connection = reader, connection
        self._positions = {reader.source.names[position]: position for position in reader.named}
        self.names = list(self._positions)
        first = next(reader.source.batches(reader.named), None)
        if first is None:
            raise no_rows()
        self._head = dict(zip(self.names, first.columns, strict=True))
        self._periods: dict[int, tuple[ColumnReader, str]] = {}
        """By position: what reads a column of dates, and their period."""

    @property
    def n_rows(self) -> float:
        return _n_rows(self._reader)

    def load(self) -> Table:
        return Table(self._reader.load(self._reader.named))

    def coarsen_dates(self, name: str, period: str) -> None:
        position = self._positions[name]
        column = self._reader.column(position, categorical=False)
        if is_text(self._head[name].type) and column.order is None:
            column.order = self._date_order(position)
        if kind_of(self._reader.typed(position, column, self._head[name])) == "date":
            column.kind, self._periods[position] = "date", (column, period)

    def _date_order(self, position: int) -> str | None:
        """In a file sorted by date, the first rows may not show whether the day comes first."""
        for batch in self._reader.source.batches([position]):
            texts = trimmed(batch.columns[0].cast(pa.large_string()).drop_null().unique())
            with suppress(CellError):
                order = dates.shown_order(Cells(texts, np.ones(len(texts))))
                if order or not dates.year_last(texts).any():
                    return order
        return None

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
        kinds = {name: self._head[name].type for name in numbers}
        for name, kind in kinds.items():
            if not is_text(kind):
                require_numbers(name, kind)
        positions = [self._positions[name] for name in (*labels, *numbers)]
        names, scan, relation = aliases(labels, numbers), self._reader.source.scan, None
        with explaining(os.fspath(self._reader.file)):
            stored = not (self._periods or self._reader.file.missing)
            if scan and stored and not any(map(is_text, kinds.values())):
                relation = scan(self._connection, positions)
            if relation is not None:
                return DUCKDB.run(query, DUCKDB.pick(relation, {x: k for k, x in enumerate(names)}))
            types = [
                pa.timestamp("s") if self._positions[x] in self._periods else self._head[x].type
                for x in labels
            ]
            types += [pa.float64()] * len(numbers)
            schema = pa.schema(zip(names, types, strict=True))
            return self._streamed(query, schema, self._batches(positions, len(labels), schema))

    def _batches(self, positions: list[int], n_labels: int, schema: pa.Schema) -> Iterator[Any]:
        readers = {
            k: self._reader.column(positions[k], kind="number", categorical=False)
            for k in range(n_labels, len(positions))
        }
        for batch in self._reader.source.batches(positions):
            cells = list(batch.columns)
            for k, column in readers.items():
                cells[k] = pa.array(
                    self._reader.typed(positions[k], column, cells[k]).astype(float)
                )
            for k, position in enumerate(positions[:n_labels]):
                if position in self._periods:
                    column, period = self._periods[position]
                    moments = self._reader.typed(position, column, cells[k])
                    cells[k] = pa.array(first_days(moments, period), from_pandas=True)
            yield pa.record_batch(cells, schema=schema)

    def _streamed(self, query: Query, schema: pa.Schema, batches: Iterator[Any]) -> pa.Table:
        faults: list[BaseException] = []

        def watched() -> Iterator[Any]:
            """DuckDB would hand the reader's error on as a text in one of its own."""
            try:
                yield from batches
            except (Exception, KeyboardInterrupt) as error:
                faults.append(error)

        stream = pa.RecordBatchReader.from_batches(schema, watched())
        found = DUCKDB.run(query, self._connection.from_arrow(stream.__arrow_c_stream__()))
        if faults:
            raise faults[0]
        return found
