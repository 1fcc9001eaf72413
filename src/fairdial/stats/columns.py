"""Coded feature columns: what every model is fitted on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fairdial.stats.arrays import Array


@dataclass(frozen=True)
class Columns:
    """Each column is floats (NaN: missing) or a category's codes (−1: an unseen level)."""

    arrays: list[Array]
    n_levels: list[int]
    """A category's number of levels; 0 for a numeric column."""
    n_rows: int

    def __len__(self) -> int:
        return len(self.arrays)

    def __iter__(self) -> Iterator[tuple[Array, int]]:
        return zip(self.arrays, self.n_levels, strict=True)

    def take(self, rows: Array) -> "Columns":
        """The rows at these positions."""
        return Columns([array[rows] for array in self.arrays], self.n_levels, len(rows))

    def select(self, columns: Iterable[int]) -> "Columns":
        """The columns at these positions."""
        columns = list(columns)
        return Columns(
            [self.arrays[j] for j in columns], [self.n_levels[j] for j in columns], self.n_rows
        )
