"""Which of a file's first rows is its header, if any is."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import pyarrow as pa

from fairdial.errors import InputError, listing
from fairdial.files.cells import numbers
from fairdial.files.layout.chunks import Row
from fairdial.tables.table import name_key

HEAD_ROWS = 200
"""The header is looked for among this many rows."""
_FEWEST_BELOW = 5


def is_blank(row: Row) -> bool:
    """Whether a row holds nothing but spaces and dashes."""
    return not "".join(row).replace("-", "").strip()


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


def refuse_data_as_header(header: Row, below: list[Row]) -> None:
    """Refuse a first row that has numbers above numbers, and labels above the same labels."""
    header = [cell.strip() for cell in header]
    below = [[cell.strip() for cell in row] for row in below if len(row) == len(header)]
    below = [row for row in below if row != header and not is_blank(row)]
    if len(below) < _FEWEST_BELOW or len(header) < 2:
        return
    recurs = [any(row[k] == cell for row in below) for k, cell in enumerate(header)]
    numeric = _are_numbers(header)
    labels = [recurs[k] for k, cell in enumerate(header) if cell and not numeric[k]]
    if labels and 2 * sum(labels) <= len(labels):
        return
    # Years, or 0, 1, 2 and so on, are names.
    if not labels and all(x.isdecimal() for x in header if x):
        if all(int(a) < int(b) for a, b in pairwise(filter(None, header))):
            return
    for k, cell in enumerate(header):
        if cell and not (numeric[k] or recurs[k]) and all(_are_numbers([row[k] for row in below])):
            return
    raise InputError(
        f"The file seems to have no header: its first row, {listing(header, 4)}, is like the "
        'others. Add one, or say header=False to call the columns "column 1" and so on.'
    )


def _are_numbers(cells: Row) -> list[bool]:
    fits = numbers.readable(pa.array(cells, pa.string()))
    return (fits["."] | fits[","]).tolist()
