"""A summary: the words and tables that the terminal, the notebook and the page all show."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from fairdial.results.base import WARNING, Result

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

    result: Result
    kind: str
    caption: str
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    title: str
    sentences: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)


@dataclass(frozen=True)
class Summary:
    title: str
    subject: str
    """What was examined, in one line."""
    sentences: list[str]
    sections: list[Section]
    all_notes: list[str]
    settings: Mapping[str, Any]

    @property
    def warnings(self) -> list[str]:
        return [note for note in self.all_notes if note.startswith(WARNING)]

    @property
    def notes(self) -> list[str]:
        return [note for note in self.all_notes if not note.startswith(WARNING)]
