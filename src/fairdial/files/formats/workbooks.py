"""Workbooks: the choice of a sheet, and its cells as they are shown."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from fairdial.errors import InputError, listing, quoted, suggestion
from fairdial.files.formats.records import cell_text, has_comma, source_of
from fairdial.files.layout.chunks import Row
from fairdial.files.layout.header import HEAD_ROWS, find_header, names_held
from fairdial.files.source import Request, Source
from fairdial.notes import warning
from fairdial.tables.table import matching_names

_Range = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of its first cell, and of its last."""

_MOST_EMPTY = 2_000_000
"""A sheet is held as a full grid, up to its farthest cell."""
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)><(?!/)')


def open_workbook(path: Path, request: Request) -> Source:
    """The named sheet or, of the visible ones, the first with the named columns or the longest."""
    try:
        with path.open("rb") as stream, calamine.CalamineWorkbook.from_filelike(stream) as book:
            shown = calamine.SheetVisibleEnum.Visible
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown]
            if request.sheet is not None:
                names = list(map(str, matching_names(request.sheet, book.sheet_names)[:1]))
            sheet, rivals = _chosen(path, book, names, request)
            cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            merged, every = _merged(path, sheet), book.sheet_names
    except calamine.CalamineError as error:
        raise InputError(
            f"The file is not a workbook that can be read ({error}). Save it again, or as CSV."
        ) from error
    commas = any(has_comma(cell) for row in cells for cell in row)
    rows = [[cell_text(cell, commas) for cell in row] for row in cells]
    _lower_names(rows, merged, request.named)
    header = find_header(rows[:HEAD_ROWS], request.named) if rows and request.header else -1
    for (top, left), (bottom, _) in merged:
        if header < top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    source = source_of(lambda: iter(rows), request)
    if len(every) > 1:
        source.notes.append(
            f"Read the sheet {quoted(sheet.name)}, of {listing(every)}. Choose another with sheet=."
        )
    if rivals:
        source.notes.append(
            warning(f"{listing(rivals)} has these columns too, and none of its rows is counted.")
        )
    return source


def _lower_names(rows: list[Row], merged: list[_Range], named: Sequence[Any]) -> None:
    """In a header of several rows, a name that is merged down belongs to the last of them."""
    head = [list(row) for row in rows[:HEAD_ROWS]]
    for (top, left), (bottom, _) in merged:
        if top < bottom < len(head) and left < len(head[top]):
            head[top][left], head[bottom][left] = "", head[top][left]
    held = [[names_held(row, named) for row in own[:HEAD_ROWS]] for own in (rows, head)]
    if head and max(held[1]) > max(held[0]):
        last = held[1].index(max(held[1])) + 1
        rows[:last] = head[:last]


def _chosen(path: Path, book: Any, names: list[str], request: Request) -> tuple[Any, list[str]]:
    """The sheet, and the names of any others that hold the named columns as well."""
    best, rivals, named = None, [], request.named if request.header else ()
    for name in names:
        settled = best is not None and 0 < len(named) == best[0]
        try:
            _refuse_far_cell(path, name)
        except InputError:
            if settled:
                continue
            raise
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merit = sheet.height
        if named:
            head = sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS)
            merit = max((names_held(list(map(cell_text, row)), named) for row in head), default=0)
        if best is None or merit > best[0]:
            best = merit, sheet
        elif settled and merit == best[0]:
            rivals.append(name)
    if best is None:
        raise InputError(
            f"sheet={quoted(request.sheet)} is not in the workbook. "
            + suggestion(request.sheet, book.sheet_names)
        )
    return best[1], rivals


def _merged(path: Path, sheet: Any) -> list[_Range]:
    try:
        return sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        with zipfile.ZipFile(path) as archive:
            if re.search(rb'rows-spanned="(?!1")', archive.read("content.xml")):
                raise InputError(
                    "The workbook has cells that are merged down the rows, which cannot be read in "
                    "this format. Save it as .xlsx."
                ) from None
        return []


def _refuse_far_cell(path: Path, name: str) -> None:
    """Before the sheet is loaded: one stray cell can make its grid take gigabytes."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if (member := _member(archive, name)) is None:
            return
        with archive.open(member) as stream:
            stated = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', start := stream.read(4096))
            size = archive.getinfo(member).file_size
            if stated and _column(stated[1]) * int(stated[2]) < _MOST_EMPTY + size / 10:
                return
            cells = _FILLED_CELL.findall(start + stream.read())
    places = [(int(row), _column(letters)) for letters, row in cells]
    height, width = map(max, zip((0, 0), *places, strict=True))
    if height * width > _MOST_EMPTY + 10 * len(cells):
        letters, row = cells[max(range(len(cells)), key=lambda k: places[k][0] * places[k][1])]
        raise InputError(
            f"The sheet {quoted(name)} has a stray cell, {(letters + row).decode()}, far from its "
            "others. Delete that cell's row or column, even if it looks empty."
        )


def _member(archive: zipfile.ZipFile, name: str) -> str | None:
    """Where an .xlsx file keeps a sheet."""
    parts = ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    if not set(parts) <= set(archive.namelist()):
        return None
    book, links = (ElementTree.fromstring(archive.read(part)) for part in parts)
    sheet = next(x for x in book.iterfind(".//{*}sheet") if x.get("name") == name)
    key = next(value for field, value in sheet.items() if field.endswith("}id"))
    target = next(link.get("Target", "") for link in links if link.get("Id") == key)
    member = target[1:] if target.startswith("/") else f"xl/{target}"
    return member if member in archive.namelist() else None


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
