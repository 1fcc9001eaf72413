"""Notes: what was assumed, merged or left out. To users they are plain text."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

Code = Literal[
    "", "reversed_scores", "undefined_rate", "finding", "assumed_threshold", "misplaced_threshold"
]
"""What a note is about, for those that the code has to tell apart."""
_WARNING = "Warning: "


class Note(str):
    """Its level is part of its text, and so lasts through a frame's attributes or a file."""

    code: Code = ""
    groups: Sequence[Any] = ()
    """The groups that it tells about."""

    @property
    def level(self) -> Literal["warning", "note"]:
        return "warning" if self.startswith(_WARNING) else "note"

    @property
    def body(self) -> str:
        """The text without its level."""
        return self.removeprefix(_WARNING)

    @property
    def sentence(self) -> str:
        """The same, to stand by itself."""
        return self.body[:1].upper() + self.body[1:]


def note(text: str, code: Code = "", groups: Sequence[Any] = ()) -> Note:
    made = Note(text)
    made.code, made.groups = code, groups
    return made


def sentence(text: str) -> Note:
    """The text of a `warning`, as an ordinary note."""
    return Note(Note(text).sentence)


def warning(text: str, code: Code = "") -> Note:
    """A note that is shown first, and prominently."""
    return note(_WARNING + text, code)


def ordered_notes(texts: Iterable[str]) -> list[Note]:
    """Each note once, the warnings first."""
    notes = (text if isinstance(text, Note) else Note(text) for text in dict.fromkeys(texts))
    return sorted(notes, key=lambda each: each.level != "warning")
