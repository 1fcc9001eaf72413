"""A summary as text for a terminal."""

import io
import shutil
import sys
from collections.abc import Iterator
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from fairdial.report.document import Cell, Column, Summary, Table
from fairdial.report.formats import visible
from fairdial.report.reported import Reported, summarise

MOST_ROWS = 50
_WIDEST = 100
_LEAST_FOR_WORDS = 16
_ASCII = box.Box(str(box.SIMPLE_HEAD).replace("\u2500", "-"), ascii=True)
_STYLES = {"": "", "bad": "bold red", "good": "cyan", "unsure": "yellow", "strong": "bold"}


def plain(text: Any) -> str:
    """Text that cannot steer a terminal: control characters, but for line ends, are spelt out."""
    return "\n".join(map(visible, str(text).split("\n")))


def to_text(result: Reported) -> str:
    """The summary without colour, as `print` shows it."""
    written, width = io.StringIO(), max(shutil.get_terminal_size().columns, 80)
    console = Console(file=written, width=width, color_system=None, force_jupyter=False)
    # The text may be printed to any stream, so its own lines are ASCII.
    _Layout(width, getattr(sys.stdout, "encoding", None) or "utf-8", _ASCII).show(result, console)
    return "\n".join(line.rstrip() for line in written.getvalue().splitlines())


def show(result: Reported, console: Console | None = None) -> None:
    """Print the summary, in colour where the console has it."""
    console = console or Console()
    lines = _ASCII if console.options.ascii_only else box.SIMPLE_HEAD
    _Layout(console.width, console.encoding, lines).show(result, console)


class _Layout:
    def __init__(self, width: int, encoding: str, lines: box.Box) -> None:
        self.width, self.encoding, self.lines = min(width, _WIDEST), encoding, lines
        self.said: set[str] = set()

    def show(self, result: Reported, console: Console) -> None:
        for part in self.parts(summarise(result, MOST_ROWS)):
            console.print(part, width=self.width)

    def text(self, text: str, style: str = "") -> Text:
        """Never read as markup, and never beyond what the terminal can encode."""
        safe = plain(text).encode(self.encoding, "backslashreplace").decode(self.encoding)
        return Text(safe, style)

    def bullets(self, lines: list[str], mark: str = "-", style: str = "") -> Iterator[Grid]:
        grid = Grid.grid(padding=(0, 1))
        grid.add_column()
        grid.add_column(overflow="fold")
        for line in lines:
            grid.add_row(Text(mark, style), self.text(line, style))
        if lines:
            yield grid

    def heading(self, title: str) -> Iterator[Text]:
        yield Text()
        text = self.text(title, "bold")
        yield text
        yield Text("=" * min(text.cell_len, self.width), "dim")

    def parts(self, summary: Summary) -> Iterator[RenderableType]:
        yield self.text(summary.title, "bold")
        yield self.text(summary.subject)
        yield Text()
        yield from self.bullets(summary.warnings, "!", "bold red")
        yield from self.bullets(summary.sentences)
        for section in (each for each in summary.sections if not each.long):
            yield from self.heading(section.title)
            yield from map(self.text, section.sentences)
            for table in section.tables:
                yield from self.table(table)
        if summary.notes:
            yield from self.heading("Notes")
            yield from self.bullets(summary.notes)

    def table(self, table: Table) -> Iterator[RenderableType]:
        yield Text()
        yield self.text(table.title, "bold")
        columns = [
            (column, [self.cell(column, row[position]) for row in table.rows])
            for position, column in enumerate(table.columns)
            if column.terminal != "hidden"
        ]
        for position, piece in enumerate(self.pieces(columns)):
            if position:
                yield Text()
            yield self.grid(piece)
        key = [f"{_one_line(column)}: {column.meaning}." for column, _ in columns if column.meaning]
        for line in [*key, *table.remarks]:
            if line not in self.said:
                self.said.add(line)
                yield self.text(line, "dim")

    def cell(self, column: Column, cell: Cell) -> Text:
        detail = f" ({cell.detail})" if cell.detail and column.terminal == "detail" else ""
        return self.text(cell.text + detail, _STYLES[cell.tone])

    def pieces(self, columns: list[_Filled]) -> Iterator[list[_Filled]]:
        """Columns in sets that fit, each led by the rows' names, so that no number is cut."""
        piece = columns[:1]
        for column in columns[1:]:
            if _needed([*piece, column], gap=1) > self.width and len(piece) > 1:
                yield piece
                piece = columns[:1]
            piece.append(column)
        yield piece

    def grid(self, columns: list[_Filled]) -> Grid:
        roomy = _needed(columns, gap=2) <= self.width
        padding = (0, 0, 0, int(roomy))
        grid = Grid(box=self.lines, show_edge=False, pad_edge=False, padding=padding)
        for column, _ in columns:
            grid.add_column(
                self.text(column.short or column.heading),
                justify="left" if column.words else "right",
                no_wrap=not column.words,
                overflow="fold",
            )
        for row in zip(*(cells for _, cells in columns), strict=True):
            grid.add_row(*row)
        return grid


_Filled = tuple[Column, list[Text]]


def _needed(columns: list[_Filled], gap: int) -> int:
    return sum(_least_width(*column) + gap for column in columns) - gap


def _least_width(column: Column, cells: list[Text]) -> int:
    heading = (column.short or column.heading).split("\n")
    widest = max([*map(cell_len, heading), *(cell.cell_len for cell in cells)])
    return min(widest, _LEAST_FOR_WORDS) if column.words else widest


def _one_line(column: Column) -> str:
    return (column.short or column.heading).replace("-\n", "").replace("\n", " ")
