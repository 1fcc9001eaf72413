"""The groups of an attribute, and the sums by group that every rate and mean is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fairdial.stats.arrays import Array, sum_by
from fairdial.stats.estimates import Moments
from fairdial.stats.weights import Weights

MISSING = "(missing)"
"""The group, or level, of rows that have none."""
CONTINUOUS = "(continuous)"
"""The group of a figure that is about a continuous attribute as a whole."""


@dataclass(frozen=True)
class Grouping:
    """The group of each row. People of unknown group, if any, form the last one.

    Rates and means read it through `sum`, `tally` and `moments` alone.
    """

    name: Any
    codes: Array
    """Shape (rows,): positions in `labels`."""
    labels: list[Any]
    n_known: int
    """The number of groups without the unknown one."""
    values: Array | None = None
    """The numbers of a continuous attribute, of which the groups are bins."""
    unknown: Sequence[Any] = ()
    """The labels that were taken to mean no group."""
    notes: Sequence[str] = ()
    steering: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    """The groups that are large enough for a limit to cover them, once those are chosen."""
    edges: Array | None = None
    """Of a continuous attribute: where each group but the first begins."""
    reference: int | None = None
    """The one of them that a limit's ratios divide by; None for the highest."""

    @property
    def size(self) -> int:
        return len(self.labels)

    def take(self, rows: Array | slice) -> "Grouping":
        """The same groups for some of the rows."""
        values = None if self.values is None else self.values[rows]
        return replace(self, codes=self.codes[rows], values=values)

    def sum(self, values: Array | None = None) -> Array:
        """Shape (groups,): the sum of something that each row has (default: 1)."""
        return sum_by(self.codes, self.size, values)

    def tally(self, weights: Weights, cell: Array | None = None, n_cells: int = 1) -> Array:
        """`Weights.tally` by group or, given each row's `cell`, of shape (3, groups, cells)."""
        if cell is None:
            return weights.tally(self.codes, self.size)
        tally = weights.tally(self._crossed(cell, n_cells), self.size * n_cells)
        return tally.reshape(3, self.size, n_cells)

    def moments(
        self, values: Array, weights: Weights, spread: Array | None, strata: Array | None = None
    ) -> Moments:
        """`Moments.of` by group or, given each row's stratum, of shape (5, groups, strata)."""
        if strata is None:
            return Moments.of(values, self.codes, self.size, weights, spread)
        n = int(strata.max()) + 1
        flat = Moments.of(values, self._crossed(strata, n), self.size * n, weights, spread)
        return Moments(flat.sums.reshape(5, self.size, n), flat.centre)

    def _crossed(self, cell: Array, n_cells: int) -> Array:
        keys = self.codes * np.intp(n_cells)
        keys += cell
        return keys
