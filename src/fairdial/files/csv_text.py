"""Batches of rows as the text of a CSV file.

Arrow's own writer quotes either every text or none, and knows no decimal comma.
"""

from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from fairdial.files.cells.column import is_text
from fairdial.files.formulas import guarded
from fairdial.runtime.threads import blocks, map_threads

_CELLS = 200_000
"""So many at a time stay in the cache, and far below the 2 GB that Arrow's strings can hold."""


def as_text(
    batches: Iterator[pa.Table], delimiter: str = ",", mark: str | None = "."
) -> Iterator[bytes]:
    """UTF-8 CSV with this separator and decimal mark, and no live formulas."""
    first = next(batches)
    header = pa.table([[name] for name in first.column_names], first.column_names)
    for batch in chain([header, first], batches):
        parts = [batch[rows] for rows in blocks(len(batch), _CELLS // batch.num_columns + 1)]
        yield from map_threads(lambda part: _lines(part, delimiter, mark or "."), parts)


def _lines(table: pa.Table, delimiter: str, mark: str) -> bytes:
    # One long column costs one compilation of each pattern, however wide the table is.
    texts = [_as_cells(column.combine_chunks(), mark) for column in table.columns]
    cells = _quoted(guarded(pa.concat_arrays(texts).fill_null("")), delimiter)
    columns = [cells[rows] for rows in blocks(len(cells), len(table))]
    rows = pc.binary_join_element_wise(*columns, delimiter)
    return _joined(rows, "\r\n") + b"\r\n"


def _joined(texts: pa.Array, separator: str) -> bytes:
    whole = pa.ListArray.from_arrays([0, len(texts)], texts)
    return bytes(pc.binary_join(whole, separator)[0].as_buffer())


def _as_cells(column: pa.Array, mark: str) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if is_text(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.string())
    if not pa.types.is_floating(column.type):
        return pa.array([x if x is None else str(x) for x in column.to_pylist()], pa.string())
    texts = column.cast(pa.string())
    whole = pc.utf8_is_decimal(pc.ascii_ltrim(texts, "-"))
    if pc.any(whole).as_py():
        texts = pc.if_else(whole, pc.binary_join_element_wise(texts, "0", "."), texts)
    return texts if mark == "." else pc.replace_substring(texts, ".", mark)


def _quoted(cells: pa.Array, delimiter: str) -> pa.Array:
    content = _joined(cells, "")
    special = "".join(c for c in f'{delimiter}"\r\n' if c.encode() in content)
    if not special:
        return cells
    inside = pc.replace_substring(cells, '"', '""')
    needed = pc.match_substring_regex(cells, f"[{special}]")
    return pc.if_else(needed, pc.binary_join_element_wise('"', inside, '"', ""), cells)
