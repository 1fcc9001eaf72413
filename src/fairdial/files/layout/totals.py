"""Closing rows of totals, and how they differ from a person who is called Sum."""

import re

import numpy as np
import pyarrow as pa

from fairdial.files.cells import numbers
from fairdial.files.cells.column import NO_VALUE, TOTAL, trimmed
from fairdial.files.cells.text import Cells, matches
from fairdial.files.layout.chunks import Row, as_rows
from fairdial.stats.arrays import Array

_CLOSING_ROWS = 10
_FOOTNOTE = re.compile(r"(?i)\s*((data )?sources?\s*:|notes?\s*:|[*†‡]+\s*\w+ )")
_FILLER = rf"{TOTAL}|all(?: .*)?|overall|{NO_VALUE}|-*"


def first_total(columns: list[pa.Array], rows: Array, mark: str) -> int | None:
    """Where among these `rows` the closing totals and footnotes start."""
    start = max(len(rows) - _CLOSING_ROWS, 0)
    closing, found = as_rows([column.take(rows[start:]) for column in columns]), None
    for k, row in reversed(list(enumerate(closing, start))):
        place = next((j for j, cell in enumerate(row) if _says_total(cell)), None)
        if place is not None and k:
            if _is_total(row, place, [trimmed(x.take(rows[:k])) for x in columns], mark):
                found = k
                continue
        if sum(bool(cell.strip()) for cell in row) > 1 or len(row) == 1:
            break
        if k and _FOOTNOTE.match(row[0]):
            found = k
    return found


def _says_total(cell: str) -> bool:
    return re.fullmatch(TOTAL, cell.strip(), re.IGNORECASE) is not None


def _is_total(row: Row, place: int, above: list[pa.Array], mark: str) -> bool:
    """Whether it adds up the rows above, or else lacks what makes those somebody's."""
    if matches(above[place], re.escape(row[place].strip())).any():
        return False
    texts, usual, gaps = [], 0, 0
    for j, (cell, column) in enumerate(zip(row, above, strict=True)):
        filled = ~matches(column, f"{NO_VALUE}|")
        fits = numbers.readable(column)[mark]
        numeric = 2 * fits.sum() > filled.sum()
        if numeric and (j == place or _adds_up(cell.strip(), column.filter(fits), mark)):
            return True
        if j != place and 2 * filled.sum() > len(filled):
            empty = re.fullmatch(_FILLER, cell.strip(), re.IGNORECASE) is not None
            usual, gaps = usual + 1, gaps + empty
            texts += [] if numeric else [empty]
    return (bool(texts) and all(texts) and 2 * gaps >= usual) or 2 * gaps > usual


def _adds_up(cell: str, column: pa.Array, mark: str) -> bool:
    """Whether it is a sum, of these rows or of more; or a mean of whole numbers."""
    texts = pa.concat_arrays([column, pa.array([cell], column.type)])
    if not numbers.readable(texts[-1:])[mark][0]:
        return False
    try:
        values = numbers.parse(Cells(texts, np.ones(len(texts))), mark)[0].astype(float)
    except ValueError:  # the reader will say what is wrong with the column
        return False
    last, terms = values[-1], values[:-1]
    if not np.isfinite(values).all():
        return False
    if last % 1 and len(terms) >= _CLOSING_ROWS and not (terms % 1).any():
        return True
    # Subtotals double the sum of the rows above.
    total = abs(terms.sum()) / (2 if np.isclose(2 * last, terms.sum(), 1e-3) else 1)
    return bool(abs(last) >= 0.995 * total > np.abs(terms).max())
