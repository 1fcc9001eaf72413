"""Where the table lies among rows of text: its header, and the rows that are not data."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from fairdial.errors import InputError, plural, quoted
from fairdial.tables.cells import numbers
from fairdial.tables.cells.column import TOTAL
from fairdial.tables.files import source
from fairdial.tables.files.source import Batch, Source
from fairdial.tables.table import name_key

Row = list[str]
HEAD_ROWS = 200
"""The header is looked for among this many rows."""
_CLOSING_ROWS = 10


def is_blank(row: Row) -> bool:
    """Whether a row holds nothing but spaces and dashes."""
    return not "".join(row).replace("-", "").strip()


def is_total(cell: str) -> bool:
    return re.fullmatch(TOTAL, cell.strip(), re.IGNORECASE) is not None


def names_held(row: Row, named: Sequence[Any]) -> int:
    """How many of the named columns a row would give as the header."""
    keys = {name_key(cell) for cell in row if cell.strip()} if named else set()
    return sum(name_key(name) in keys for name in named)


def find_header(head: list[Row], named: Sequence[Any]) -> int:
    """The first row that holds the named columns or, without names, that spans the table."""
    filled = [{k for k, cell in enumerate(row) if cell.strip()} for row in head]
    times = Counter(k for row in filled for k in row)
    used = {k for k, n in times.items() if 2 * n > sum(map(bool, filled))}
    # R and pandas leave the name of their index column blank.
    spans = [2 * len(row & used) > len(used) or (used - row == {0} and any(row)) for row in filled]
    # A text that recurs down its column is a label, even if it was asked for as a name.
    recurring = Counter(cell for row in set(map(tuple, head)) for cell in enumerate(row))
    held = [
        names_held([text for k, text in enumerate(row) if recurring[k, text] == 1], named)
        for row in head
    ]
    return max(range(len(head)), key=lambda k: (held[k], spans[k], bool(filled[k])))


class Layout:
    """A table among the rows that `rows` yields, afresh at each call."""

    def __init__(
        self, rows: Callable[[], Iterator[Row]], named: Sequence[Any], first_row: int = 1
    ) -> None:
        self._rows, self._first_row = rows, first_row
        head = list(islice(rows(), HEAD_ROWS))
        if all(map(is_blank, head)):
            raise InputError("The file is empty. Check the export that made it.")
        position = find_header(head, named)
        self.header, self.head = head[position], head[position + 1 :]
        self.skipped = position + 1
        """The rows before the data."""
        self.notes: list[str] = []
        if not all(map(is_blank, head[:position])):
            self.notes.append(f"The header is row {position + 1}; the rows above it were skipped.")

    def source(self, delimiter: str = "") -> Source:
        names = [cell.strip() for cell in self.header]
        return Source(
            [name or f"column {k + 1}" for k, name in enumerate(names)],
            self._batches,
            self.notes,
            unnamed=[k for k, name in enumerate(names) if not name],
            decimal=self._decimal(delimiter),
            delimiter=delimiter or ",",
            row_bytes=min((len(",".join(row)) + 1 for row in self.head), default=1),
        )

    def _decimal(self, delimiter: str) -> str | None:
        texts = pa.array([cell.strip() for row in self.head for cell in row], pa.string())
        marks = numbers.shown_marks(numbers.readable(texts))
        if marks == [","]:
            return None if delimiter == "," else ","
        return None if delimiter == ";" and marks != ["."] else "."

    def _batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        data = (
            (number, row)
            for number, row in islice(enumerate(self._rows(), self._first_row), self.skipped, None)
            if (row and row[0][-1:].isalnum()) or not is_blank(row)
        )
        size = max(min(source.BATCH_ROWS, 1_000_000 // len(self.header)), _CLOSING_ROWS)
        held = list(islice(data, size))
        while held:
            following = list(islice(data, size))
            if len(following) < size:
                held, following = self._without_total(held + following), []
            if kept := self._fitted(held):
                cells = pa.array([row for _, row in kept], pa.list_(pa.large_string())).flatten()
                starts = np.arange(len(kept)) * len(self.header)
                columns = [cells.take(starts + position) for position in positions]
                yield Batch(columns, np.array([number for number, _ in kept]))
            held = following

    def _without_total(self, rows: list[tuple[int, Row]]) -> list[tuple[int, Row]]:
        """Without closing rows of sums, and the footnotes under them."""
        end = len(rows)
        for k in reversed(range(max(len(rows) - _CLOSING_ROWS, 0), len(rows))):
            row = rows[k][1]
            place = next((place for place, cell in enumerate(row) if is_total(cell)), None)
            # A word that earlier rows have in the same column is one of its labels.
            if place is not None and not any(row[place] in r[place:][:1] for _, r in rows[:k]):
                end = k
            elif sum(bool(cell.strip()) for cell in row) > 1 or len(self.header) == 1:
                break
        if end < len(rows):
            below = " and the rows below it" if end < len(rows) - 1 else ""
            self._note(f"Left out the closing total in row {rows[end][0]:,}{below}.")
        return rows[:end]

    def _fitted(self, rows: list[tuple[int, Row]]) -> list[tuple[int, Row]]:
        """The rows at the header's width, without repeats of the header."""
        width = len(self.header)
        for number, row in rows:
            if len(row) != width:
                if not is_blank(row[width:] + self.header[len(row) :]):
                    raise InputError(
                        f"Row {number:,} has {plural(len(row), 'cell')}, but the header in row "
                        f"{self.skipped:,} has {width:,}. It starts with {quoted(row[0])}. Correct "
                        "or remove the row; a cell that holds the separator needs quotes."
                    )
                row[:] = (row + [""] * width)[:width]
        kept = [pair for pair in rows if pair[1] != self.header or width == 1]
        if len(kept) < len(rows):
            self._note("Left out rows that repeat the header.")
        return kept

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
