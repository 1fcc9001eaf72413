"""The columns in `given`."""

from dataclasses import dataclass
from functools import cached_property

from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns
from fairdial.stats.groups import Grouping, crossing, equal_rows


@dataclass(frozen=True)
class Confounders:
    levels: list[Grouping]
    """Each one's levels or, with its `values`, its quartiles. Blanks form a last level."""

    def take(self, rows: Array | slice) -> Confounders:
        return self if isinstance(rows, slice) else Confounders([x.take(rows) for x in self.levels])

    @property
    def numeric(self) -> bool:
        return any(each.values is not None for each in self.levels)

    @property
    def columns(self) -> Columns:
        arrays = [each.codes if each.values is None else each.values for each in self.levels]
        sizes = [each.size if each.values is None else 0 for each in self.levels]
        return Columns(arrays, sizes, len(arrays[0]))

    @cached_property
    def exact(self) -> Array:
        """A code for each combination of values, numbers taken as they are."""
        return equal_rows(self.columns.arrays) if self.numeric else self.strata.codes

    @cached_property
    def strata(self) -> Grouping:
        """The combinations of the levels."""
        return crossing(self.levels)
