"""Workbooks and JSON Lines, whose cells arrive as Python values and are read as their text."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError

from fairdial.errors import InputError, listing, quoted, suggestion
from fairdial.tables.files.layout import HEAD_ROWS, Layout, Row, names_held
from fairdial.tables.files.source import Source
from fairdial.tables.files.text import TextFile
from fairdial.tables.table import matching_names


def open_workbook(path: Path, sheet: str | None, named: Sequence[Any]) -> Source:
    """The named sheet, or else the first that holds the named columns, or else the longest."""
    try:
        with (
            path.open("rb") as stream,
            CalamineWorkbook.from_filelike(stream) as book,
        ):
            names = book.sheet_names
            wanted = names if sheet is None else matching_names(sheet, names)[:1]
            sheets = {
                str(name): book.get_sheet_by_name(str(name), load_merged_cells=False).to_python(
                    skip_empty_area=False, preserve_errors=True
                )
                for name in wanted
            }
    except CalamineError as error:
        raise InputError(
            f"The file is not a workbook that can be read ({error}). Save it again, or as CSV."
        ) from error
    if not sheets:
        raise InputError(
            f"sheet={quoted(sheet)} is not in the workbook. {suggestion(sheet, names)}"
        )

    def merit(name: str) -> int:
        head = sheets[name][:HEAD_ROWS]
        held = (names_held([_text(cell) for cell in row], named) for row in head)
        return max(held, default=0) if named else len(sheets[name])

    chosen = max(sheets, key=merit)
    commas = any(_has_comma(cell) for row in sheets[chosen] for cell in row)
    rows = [[_text(cell, commas) for cell in row] for row in sheets[chosen]]
    source = Layout(lambda: iter(rows), named).source()
    if len(sheets) > 1:
        source.notes.append(
            f"Read the sheet {quoted(chosen)}, of {listing(names)}. Choose another with sheet=."
        )
    return source


def open_json_lines(file: TextFile) -> Source:
    """One object a line. A key that a line lacks is missing there."""
    keys: dict[str, None] = {}
    commas = False
    for record in _records(file):
        keys |= dict.fromkeys(record)
        commas = commas or any(map(_has_comma, record.values()))

    def rows() -> Iterator[Row]:
        yield list(keys)
        for record in _records(file):
            yield [_text(record.get(key), commas) for key in keys]

    source = Layout(rows, list(keys), first_row=0).source()
    source.n_bytes = file.n_bytes
    return source


def _records(file: TextFile) -> Iterator[dict[str, Any]]:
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


def _has_comma(cell: Any) -> bool:
    return isinstance(cell, str) and re.fullmatch(r"\W*[\d.\s]*\d,\d+\W*", cell) is not None


def _text(cell: Any, commas: bool = False) -> str:
    """With `commas`, text cells may have decimal commas, and 1.234 must not pass for 1234."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" if commas and text[-4:-3] == "." else text
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return "" if cell is None else str(cell)
