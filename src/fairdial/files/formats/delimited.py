"""CSV and its kin. Arrow parses every row, of small and large files alike."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from pyarrow import csv

from fairdial.errors import InputError
from fairdial.files import source
from fairdial.files.formats.quoting import Block, whole_rows
from fairdial.files.formats.text import TextFile
from fairdial.files.formulas import unguarded
from fairdial.files.layout.body import Layout
from fairdial.files.layout.chunks import Chunk, Row, as_columns, as_rows
from fairdial.files.layout.header import HEAD_ROWS
from fairdial.files.source import Request, Source, literal_path
from fairdial.runtime.threads import map_threads
from fairdial.tables.table import name_key

_MOST_BYTES = 2**25


def connect(**settings: str) -> duckdb.DuckDBPyConnection:
    """A private DuckDB that never downloads an extension."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, **settings})
    connection.execute("SET enable_progress_bar = false")
    return connection


def open_delimited(file: TextFile, request: Request) -> Source:
    with file.open() as text:
        lines = list(islice(text, HEAD_ROWS))
    delimiter, head_bytes = _delimiter(lines, request.named), sum(map(len, lines)) + 1
    head: list[Row] = []
    for chunk in _chunks(file, delimiter, head_bytes, 1, 1, [0]):
        head += [chunk.ragged.get(k, row) for k, row in enumerate(as_rows(chunk.columns))]
        if len(head) >= HEAD_ROWS:
            break
    size = min(source.BATCH_ROWS * head_bytes // max(len(lines), 1), _MOST_BYTES)
    chunks = partial(_chunks, file, delimiter, size, -1 if file.n_bytes > 2 * size else 1)
    found = Layout(head[:HEAD_ROWS], chunks, request).source(delimiter)
    found.n_bytes = file.n_bytes
    return found


def _delimiter(lines: list[str], named: Sequence[Any]) -> str:
    lines = [line.rstrip("\r\n") for line in lines if line.strip()]
    gaps = {line.strip().count(" ") for line in lines}
    if len(gaps) == 1 < len(lines) and min(gaps) > 2 and not re.search(r"[,;|\t]", "".join(lines)):
        return " "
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
            "quote = '', escape = '', comment = '', max_line_size = ?)",
            [literal_path(sample), max(2**21, 4 * max(map(len, lines)))],
        ).fetchall()
    return str(found[0][0])


def _chunks(
    file: TextFile, delimiter: str, size: int, n_jobs: int, width: int, positions: Sequence[int]
) -> Iterator[Chunk]:
    def parse(block: Block) -> Chunk | None:
        if block.text is None:
            return None
        columns, ragged = _parse(block.text, delimiter, width, positions)
        whole = partial(_parse, block.text, delimiter, width, range(width))
        return Chunk(columns, lambda: whole()[0], ragged, block.last)

    done = 0
    for chunk in map_threads(parse, whole_rows(file, delimiter, size), n_jobs):
        if chunk is None:
            raise InputError(
                f"Row {done + 1:,} has a quote that is not closed at the end of its cell. "
                "Close it, and double any quote inside a cell."
            )
        done += chunk.n_rows
        yield chunk


def _parse(
    text: bytes, delimiter: str, width: int, positions: Sequence[int]
) -> tuple[list[pa.Array], dict[int, Row]]:
    """These columns of all the rows; and by position, each row that has another width."""
    odd: dict[int, list[Any]] = defaultdict(list)

    def put_aside(row: Any) -> str:
        odd[row.actual_columns].append(row)
        return "skip"

    names = list(map(str, range(width)))
    table = csv.read_csv(
        pa.py_buffer(text),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=put_aside,
        ),
        csv.ConvertOptions(
            column_types={names[k]: pa.large_string() for k in positions},
            include_columns=[names[k] for k in dict.fromkeys(positions)],
        ),
    )
    found = (table[names[k]] for k in positions)
    columns = [x.chunk(0) if x.num_chunks == 1 else x.combine_chunks() for x in found]
    if b"'" in text:
        columns = list(map(unguarded, columns))
    ragged: dict[int, Row] = {}
    for own, rows in odd.items():
        cells, _ = _parse("".join(f"{x.text}\n" for x in rows).encode(), delimiter, own, range(own))
        ragged.update(zip((row.number - 1 for row in rows), as_rows(cells), strict=True))
    if ragged:
        regular = np.delete(np.arange(len(table) + len(ragged)), list(ragged))
        order = np.argsort(np.concatenate([regular, list(ragged)]))
        pairs = zip(columns, as_columns(list(ragged.values()), width, positions), strict=True)
        columns = [pa.concat_arrays(pair).take(order) for pair in pairs]
    return columns, ragged
