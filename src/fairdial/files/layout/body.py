"""Where the table lies among rows of text: its header, and the rows that are not data."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairdial.errors import InputError, plural, quoted
from fairdial.files.cells import numbers
from fairdial.files.cells.text import matches
from fairdial.files.layout.chunks import Chunk, Chunks, Row
from fairdial.files.layout.header import find_header, is_blank, refuse_data_as_header
from fairdial.files.layout.totals import first_total
from fairdial.files.source import Batch, Request, Source
from fairdial.stats.arrays import Array


class Layout:
    """A table among the rows that `chunks` yields, afresh at each call. `head` are the first."""

    def __init__(
        self, head: list[Row], chunks: Chunks, request: Request, first_row: int = 1
    ) -> None:
        self._chunks, self._first_row = chunks, first_row
        if all(map(is_blank, head)):
            raise InputError("The file is empty. Check the export that made it.")
        position = find_header(head, request.named if request.header else ())
        self.skipped = position + request.header
        """The rows before the data."""
        self.header, self.head = head[position], head[self.skipped :]
        self.notes: list[str] = []
        if not request.header:
            self.header = [f"column {k + 1}" for k in range(len(self.header))]
        elif first_row:
            refuse_data_as_header(self.header, self.head)
        if not all(map(is_blank, head[:position])):
            start = "header is" if request.header else "table starts in"
            self.notes.append(f"The {start} row {position + 1}; the rows above it were skipped.")
        self._mark = "."

    def source(self, delimiter: str = "") -> Source:
        names, decimal = [cell.strip() for cell in self.header], self._decimal(delimiter)
        self._mark = decimal or "."
        return Source(
            [name or f"column {k + 1}" for k, name in enumerate(names)],
            self._batches,
            self.notes,
            unnamed=[k for k, name in enumerate(names) if name in ("", f"column {k + 1}")],
            decimal=decimal,
            delimiter=delimiter.strip(" ") or ",",
            row_bytes=min((len(",".join(row)) + 1 for row in self.head), default=1),
        )

    def _decimal(self, delimiter: str) -> str | None:
        texts = pa.array([cell.strip() for row in self.head for cell in row], pa.string())
        marks = numbers.shown_marks(numbers.readable(texts))
        if marks == [","]:
            return None if delimiter == "," else ","
        return None if delimiter == ";" and marks != ["."] else "."

    def _batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        done = 0
        for chunk in self._chunks(len(self.header), positions):
            kept = self._data_rows(chunk, positions, done)
            rows = np.flatnonzero(kept)
            if len(rows):
                columns = chunk.columns if kept.all() else [x.take(rows) for x in chunk.columns]
                yield Batch(columns, rows + done + self._first_row)
            done += chunk.n_rows

    def _data_rows(self, chunk: Chunk, positions: Sequence[int], done: int) -> Array:
        """Without blank rows, repeats of the header and closing totals."""
        kept, width = np.ones(chunk.n_rows, bool), len(self.header)
        kept[: max(self.skipped - done, 0)] = False
        whole = cache(lambda: chunk.columns if [*positions] == [*range(width)] else chunk.whole())

        def rows_where(test: Callable[[int, pa.Array], Array]) -> Array:
            """Nearly all rows fail in their first cell, and the other columns are never parsed."""
            rows = np.flatnonzero(kept & test(positions[0], chunk.columns[0]))
            for j, column in zip(positions[1:], chunk.columns[1:], strict=True):
                rows = rows[test(j, column.take(rows))] if len(rows) else rows
            for j, column in enumerate(whole()) if len(rows) else ():
                rows = rows[test(j, column.take(rows))]
            return rows

        kept[[k for k in rows_where(_blank) if is_blank(chunk.ragged.get(k, []))]] = False
        if width > 1 and len(repeats := rows_where(self._is_name)):
            kept[repeats] = False
            self._note("Left out rows that repeat the header.")
        if chunk.last:
            rows = np.flatnonzero(kept)
            if (end := first_total(whole(), rows, self._mark)) is not None:
                kept[rows[end] :] = False
                below = " and the rows below it" if end < len(rows) - 1 else ""
                number = rows[end] + done + self._first_row
                self._note(f"Left out the closing total or note in row {number:,}{below}.")
        for k, row in sorted(chunk.ragged.items()):
            if kept[k] and not is_blank(row[width:] + self.header[len(row) :]):
                raise InputError(
                    f"Row {k + done + self._first_row:,} has {plural(len(row), 'cell')}, but the "
                    f"header in row {max(self.skipped, 1):,} has {width:,}. It starts with "
                    f"{quoted(row[0])}. Correct or remove the row; a cell that holds the separator "
                    "needs quotes."
                )
        return kept

    def _is_name(self, position: int, cells: pa.Array) -> Array:
        return pc.equal(cells, self.header[position]).to_numpy(zero_copy_only=False)

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _blank(position: int, cells: pa.Array) -> Array:
    # Spaces and dashes sort before any digit or letter, and comparing is far quicker than matching.
    found = pc.less(cells, "0").to_numpy(zero_copy_only=False, writable=True)
    if found.any():
        found[found] = matches(cells.filter(found), r"[\s-]*")
    return found
