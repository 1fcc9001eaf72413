"""A column's distinct texts, and the error for one that cannot be read."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fairdial.errors import InputError
from fairdial.stats.arrays import Array


class CellError(InputError):
    """A cell that cannot be read. The file's reader adds its row and column."""

    def __init__(self, text: str, problem: str) -> None:
        super().__init__(text, problem)
        self.text, self.problem = text, problem


def matches(texts: pa.Array, pattern: str) -> Array:
    """Which texts are wholly of this pattern, in any letter case."""
    found = pc.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=True)
    return found.to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Cells:
    """Trimmed texts, and the number of rows that hold each."""

    texts: pa.Array
    counts: Array

    def where(self, kept: Array) -> Cells:
        return Cells(self.texts.filter(kept), self.counts[kept])

    def first(self, among: Array) -> str:
        return str(self.texts[int(among.argmax())].as_py())

    def mostly(self, among: Array) -> bool:
        """Whether these are at least half of the rows."""
        return bool(among.any() and 2 * self.counts[among].sum() >= self.counts.sum())

    def refuse(self, bad: Array, problem: str) -> None:
        """Raise for the first bad text, if there is one."""
        if bad.any():
            raise CellError(self.first(bad), problem)
