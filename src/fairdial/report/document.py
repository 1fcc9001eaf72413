"""A summary: the words and tables that the terminal, the notebook and the page all show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from fairdial.notes import ordered_notes
from fairdial.report import formats as fmt

Tone = Literal["", "bad", "good", "unsure", "strong"]


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """Small print, usually an interval."""
    tone: Tone = ""


@dataclass(frozen=True)
class Column:
    heading: str
    short: str = ""
    """The heading in a terminal, if it differs."""
    meaning: str = ""
    """Its entry in the table's key."""
    words: bool = False
    """Words may wrap; a number is never broken or cut."""
    terminal: Literal["text", "detail", "hidden"] = "text"
    """How much of each cell a terminal has room for."""


@dataclass(frozen=True)
class Table:
    """The first column names the rows."""

    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Chart:
    """A call of `plot`, made only where there is room for pictures."""

    result: Any
    kind: str
    caption: str
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    title: str
    sentences: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    long: bool = False
    """Whether only a page has room for it."""


@dataclass(frozen=True)
class Slider:
    tables: list[Table]
    """With empty cells, which the script fills in."""
    stops: list[str]
    """The scores selected at each position, from the lowest threshold up."""
    start: int
    figures: list[str]
    """For each empty cell, row by row: its text at every position, between bars."""


@dataclass(frozen=True)
class Summary:
    title: str
    subject: str
    """What was examined, in one line."""
    sentences: list[str]
    sections: list[Section]
    all_notes: Sequence[str]
    settings: Mapping[str, Any]
    slider: Callable[[], Slider | None] = lambda: None
    """Called only for a page."""

    @property
    def warnings(self) -> list[str]:
        return [note for note in ordered_notes(self.all_notes) if note.level == "warning"]

    @property
    def notes(self) -> list[str]:
        return [note for note in ordered_notes(self.all_notes) if note.level != "warning"]


def estimate(value: float, low: float, high: float, form: fmt.Format, tone: Tone = "") -> Cell:
    """A figure with its interval in small print."""
    return Cell(form(value), "" if low == high else fmt.interval(low, high, form), tone)


def bounded(row: Any, column: str, form: fmt.Format) -> Cell:
    """The cell for a row's `column`, `column_low` and `column_high`."""
    value, low, high = (getattr(row, column + end) for end in ("", "_low", "_high"))
    return estimate(value, low, high, form)


def left_out(shown: int, total: int, what: str) -> list[str]:
    """The remark under a table that was cut short."""
    if shown >= total:
        return []
    return [f"{shown:,} of {total:,} {what}. The result's tables (--tables) have them all."]
