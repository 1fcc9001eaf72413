"""A file too large to load, aggregated by DuckDB."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa

from fairdial.files import engines
from fairdial.files.cells.column import is_text
from fairdial.files.engines import DUCKDB, LargeTable, Query, aliases, require_numbers
from fairdial.files.formats.delimited import connect
from fairdial.files.formats.opening import explaining
from fairdial.files.reader import File, Named, Reader, no_rows
from fairdial.runtime.threads import thread_count
from fairdial.stats.arrays import Array
from fairdial.tables.table import Table

LEAST_ROW_BYTES = 32
"""Shorter rows count as this long, so that up to 32 MB of text is always loaded."""
_MOST_THREADS, _THREAD_MB, _LEAST_MB = 8, 125, 500
"""Each of DuckDB's threads needs memory of its own, however many cores it sees."""


@contextmanager
def open_file(path: str | os.PathLike[str], named: Named) -> Iterator[Table | LargeTable]:
    """The named columns of a small file, or a large file ready for queries."""
    with (path if isinstance(path, File) else File(path)).open(named) as reader:
        source = reader.source
        n_rows = source.n_rows or source.n_bytes / max(source.row_bytes, LEAST_ROW_BYTES)
        if n_rows <= engines.LARGE_ROWS:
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
            if scan and not self._reader.file.missing and not any(map(is_text, kinds.values())):
                relation = scan(self._connection, positions)
            if relation is not None:
                return DUCKDB.run(query, DUCKDB.pick(relation, {x: k for k, x in enumerate(names)}))
            types = [self._head[name].type for name in labels] + [pa.float64()] * len(numbers)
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
