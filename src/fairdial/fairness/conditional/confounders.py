"""The columns in `given`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns
from fairdial.stats.groups import Grouping, crossing


@dataclass(frozen=True)
class Confounders:
    levels: list[Grouping]
    """Each one's levels or, with its `values`, its quartiles. Blanks form a last level."""

    def take(self, rows: Array | slice) -> "Confounders":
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
        if not self.numeric:
            return self.strata.codes
        codes = np.zeros(len(self.levels[0].codes), np.int64)
        for array in self.columns.arrays:
            own, found = pd.factorize(array, use_na_sentinel=False)
            codes = pd.factorize(codes * len(found) + own)[0]
        return codes

    @cached_property
    def strata(self) -> Grouping:
        """The combinations of the levels."""
        return crossing(self.levels)
