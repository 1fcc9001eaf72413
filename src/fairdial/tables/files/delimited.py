"""CSV and its kin."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairdial.errors import InputError
from fairdial.process import long_csv_cells
from fairdial.tables.cells.text import matches
from fairdial.tables.files.layout import HEAD_ROWS, Layout, Row, is_blank, is_total
from fairdial.tables.files.source import BATCH_ROWS, Source, literal_path
from fairdial.tables.files.text import TextFile
from fairdial.tables.table import name_key

_ROWS_AT_ONCE = 100
_TAIL_BYTES = 2**16
_BATCH_CELLS = 5_000_000
WORTH_A_SCAN = 2_000_000


def connect(**settings: str) -> duckdb.DuckDBPyConnection:
    """A private DuckDB that never downloads an extension."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, **settings})
    connection.execute("SET enable_progress_bar = false")
    return connection


def open_delimited(file: TextFile, named: Sequence[Any]) -> Source:
    delimiter = _delimiter(file, named)
    layout = Layout(partial(_rows, file, delimiter), named)
    source = layout.source(delimiter)
    source.n_bytes = file.n_bytes
    source.scan = partial(_scan, file, delimiter, layout)
    if file.n_bytes > WORTH_A_SCAN:
        source.scanned = partial(_scanned, source)
    return source


def _delimiter(file: TextFile, named: Sequence[Any]) -> str:
    with file.open() as text:
        lines = [line.rstrip("\r\n") for line in islice(text, HEAD_ROWS) if line.strip()]
    # The sniffer trusts its first line, so it is not shown a title: that has fewer of the named
    # columns than the header, and a space after any punctuation.
    keys = [name_key(name) for name in named]
    merits = []
    for line in lines:
        squeezed = name_key(line)
        merits.append(
            (sum(key in squeezed for key in keys), bool(re.search(r"[,;|\t](?! )", line)))
        )
        if merits[-1] == (len(keys), True):
            break
    lines = lines[merits.index(max(merits)) :] if lines else ["empty"]
    # It is shown quoted cells as one letter, so that a quote left open is the reader's to report.
    unquoted = re.sub(r'(?<![^\n,;|\t ])"(?:[^"]|"")*"(?![^\n,;|\t])', "q", "\n".join(lines))
    with tempfile.TemporaryDirectory() as folder, connect() as connection:
        sample = Path(folder, "sample.csv")
        sample.write_text(unquoted + "\n", "utf-8", newline="")
        found = connection.execute(
            "SELECT Delimiter FROM sniff_csv(?, all_varchar = true, ignore_errors = true, "
            "quote = '', escape = '', comment = '')",
            [literal_path(sample)],
        ).fetchall()
    return str(found[0][0])


def _rows(file: TextFile, delimiter: str) -> Iterator[Row]:
    with file.open() as text:
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
        for done in count(0, _ROWS_AT_ONCE):
            rows: list[Row] = []
            try:
                # The limit must not stay raised while this generator waits.
                with long_csv_cells:
                    rows.extend(islice(reader, _ROWS_AT_ONCE))
            except csv.Error as error:
                yield from rows
                raise InputError(
                    f"Row {done + len(rows) + 1:,} has a quote that is not closed at the end of "
                    f"its cell ({error}). Close it, and double any quote inside a cell."
                ) from error
            if not rows:
                return
            yield from rows


def _scan(
    file: TextFile, delimiter: str, layout: Layout, connection: Any, positions: Sequence[int]
) -> Any:
    """DuckDB's own scan, told the dialect. It stops at any row that is out of shape."""
    if not file.plain or _may_close_with_total(file, delimiter):
        return None
    names = [f"c{position}" for position in range(len(layout.header))]
    relation = connection.read_csv(
        literal_path(file.path),
        auto_detect=False,
        header=False,
        skiprows=layout.skipped,
        delimiter=delimiter,
        quotechar='"',
        escapechar='"',
        columns=dict.fromkeys(names, "VARCHAR"),
        compression="none",
        hive_partitioning=False,
    ).filter(f"coalesce({', '.join(names)}) IS NOT NULL")
    ours = [[cell.strip() for cell in row] for row in layout.head if not is_blank(row)]
    theirs = [
        [(cell or "").strip() for cell in row] for row in relation.limit(len(ours)).fetchall()
    ]
    return relation.project(", ".join(names[k] for k in positions)) if ours == theirs else None


def _scanned(source: Source, positions: Sequence[int]) -> Iterator[list[pa.ChunkedArray] | None]:
    """These columns by DuckDB's scan, up to the first batch that needs the layout's rules."""
    assert source.scan is not None
    names = [source.names[position] for position in positions]
    try:
        with connect() as connection:
            # With its small default buffer, DuckDB streams on one thread.
            connection.execute("SET streaming_buffer_size = '64MB'")
            connection.execute("SET arrow_large_buffer_size = true")
            relation = source.scan(connection, positions) if positions else None
            if relation is None:
                yield None
                return
            size = min(BATCH_ROWS, _BATCH_CELLS // len(source.names) + 1)
            for table in _at_least(size, relation.to_arrow_reader(size)):
                columns = [c.fill_null("") if c.null_count else c for c in table.columns]
                yield None if _needs_layout(columns, names) else columns
    except (duckdb.Error, pa.ArrowException, OSError):
        yield None


def _at_least(size: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """DuckDB ends a batch with each buffer of the file, which in a wide one is very few rows."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= size:
            yield pa.Table.from_batches(held)
            held = []
    if held:
        yield pa.Table.from_batches(held)


def _needs_layout(columns: list[pa.ChunkedArray], names: list[str]) -> bool:
    """Whether some row may be blank, or some cell is misread."""
    doubtful = np.arange(len(columns[0]))
    for column in columns:
        doubtful = doubtful[matches(column.take(doubtful), r"[^\pL\pN]*")]
        if not len(doubtful):
            return any(map(misread, columns, names))
    return True


def misread(texts: Any, name: str) -> bool:
    """Whether scanned cells hold a repeat of the header, or a quote that followed a space."""
    texts = pc.utf8_trim_whitespace(texts)
    return bool(pc.any(pc.or_(pc.equal(texts, name), pc.starts_with(texts, '"'))).as_py())


def _may_close_with_total(file: TextFile, delimiter: str) -> bool:
    with file.path.open("rb") as stream:
        stream.seek(max(file.path.stat().st_size - _TAIL_BYTES, 0))
        tail = io.StringIO(stream.read().decode(errors="replace"), newline="")
    return any(is_total(cell.strip('"\r\n ')) for line in tail for cell in line.split(delimiter))
