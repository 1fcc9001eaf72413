"""Formats whose cells arrive as Python values and are read as their text. JSON is one."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from python_calamine import CellError

from fairdial.errors import InputError, quoted
from fairdial.files.formats.text import TextFile
from fairdial.files.layout.body import Layout
from fairdial.files.layout.chunks import Row, chunks_of
from fairdial.files.layout.header import HEAD_ROWS
from fairdial.files.source import Request, Source


def source_of(rows: Callable[[], Iterator[Row]], request: Request, first_row: int = 1) -> Source:
    head = list(islice(rows(), HEAD_ROWS))
    return Layout(head, partial(chunks_of, rows), request, first_row).source()


def open_json(file: TextFile, array: bool) -> Source:
    """One object a line, or an `array` of them. A key that an object lacks is missing there."""
    records = _array(file).__iter__ if array else partial(_lines, file)
    keys: dict[str, None] = {}
    commas = False
    for record in records():
        keys |= dict.fromkeys(record)
        commas = commas or any(map(has_comma, record.values()))

    first = list(islice(records(), 2))
    if len(first) == 1 and keys and all(isinstance(x, list | dict) for x in first[0].values()):
        raise InputError(
            "The JSON is one object of columns or of nested parts. Save an object for each row: in "
            'pandas, with orient "records".'
        )

    def rows() -> Iterator[Row]:
        yield list(keys)
        for record in records():
            yield [cell_text(record.get(key), commas) for key in keys]

    source = source_of(rows, Request(list(keys)), first_row=0)
    source.n_bytes = file.n_bytes
    return source


def _array(file: TextFile) -> list[dict[str, Any]]:
    with file.open() as text:
        try:
            records = json.load(text)
        except json.JSONDecodeError as error:
            raise InputError(f"The file is not whole JSON: {error}. Export it again.") from error
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"Item {number:,} is not a JSON object. Give one object for each row.")
    return records


def _lines(file: TextFile) -> Iterator[dict[str, Any]]:
    with file.open() as text:
        for number, line in enumerate(text, 1):
            try:
                record = json.loads(line) if line.strip() else {}
            except ValueError:
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f"Line {number:,} is not a JSON object: {quoted(line.strip())}. "
                    "JSON Lines has one whole object on each line."
                )
            yield record


def has_comma(cell: Any) -> bool:
    return isinstance(cell, str) and re.fullmatch(r"\W*[\d.\s]*\d,\d+\W*", cell) is not None


def cell_text(cell: Any, commas: bool = False) -> str:
    """With `commas`, text cells may have decimal commas, and 1.234 must not pass for 1234."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" if commas and text[-4:-3] == "." else text
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return "" if cell is None else str(cell)
