"""The groups of an attribute, and the sums by group that every rate and mean is made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from fairdial.stats.arrays import Array, sum_by
from fairdial.stats.estimates import Moments
from fairdial.stats.totals import Totals
from fairdial.stats.weights import Weights

MISSING = "(missing)"
"""The group, or level, of rows that have none."""
CONTINUOUS = "(continuous)"
"""The group of a figure that is about a continuous attribute as a whole."""
EVERYONE = "(everyone)"
JOINER = " × "


@dataclass(frozen=True)
class Grouping:
    """The group of each row. People of unknown group, if any, form the last one.

    Rates and means read it through its methods alone, so that probabilities can stand in for codes.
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

    estimated: ClassVar[bool] = False
    """Whether the groups are known only as probabilities."""

    @classmethod
    def everyone(cls, n_rows: int) -> Grouping:
        return cls(None, np.zeros(n_rows, np.intp), [None], 1)

    @property
    def size(self) -> int:
        return len(self.labels)

    def take(self, rows: Array | slice) -> Grouping:
        """The same groups for some of the rows."""
        values = None if self.values is None else self.values[rows]
        return replace(self, codes=self.codes[rows], values=values)

    def only(self, groups: Array) -> Grouping:
        """With these groups alone, in this order. No row may be in another."""
        recoded = np.zeros(self.size, np.intp)
        recoded[groups] = np.arange(len(groups))
        labels, n_known = [self.labels[g] for g in groups], int((groups < self.n_known).sum())
        return replace(self, codes=recoded[self.codes], labels=labels, n_known=n_known)

    def occurring(self) -> Grouping:
        """Without the groups that have no rows."""
        groups = np.flatnonzero(self.expected(None))
        return self if len(groups) == self.size else self.only(groups)

    def vague(self, weights: Weights) -> Array:
        """Flags the estimated groups about which too little is known for any figure."""
        return np.zeros(self.size, bool)

    def sizes(self, weights: Weights | None = None) -> Array:
        """Shape (groups,): the rows of each or, of an estimated group, as many as it is worth."""
        return self.expected(None if weights is None else weights.count)

    def expected(self, weight: Array | None) -> Array:
        """Shape (groups,): the weight of each."""
        return sum_by(self.codes, self.size, weight)

    def members(self, group: int, weight: Array | None) -> Array:
        """Shape (rows,): how much each counts in the group, under these weights."""
        return 1.0 * (self.codes == group)

    def sum(self, values: Array | None = None, weight: Array | None = None) -> Array:
        """Shape (groups,): the weighted sum of something that each row has (default: 1)."""
        if values is None or weight is None:
            return self.expected(weight if values is None else values)
        return self.expected(weight * values)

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

    def cell_totals(self, weights: Weights, cell: Array, n_cells: int) -> Totals | None:
        """The weight in each cell; None if a `tally` says all about its variance."""
        if weights.person is None:
            return None
        weight = np.ones(len(cell)) if weights.weight is None else weights.weight
        place = self._crossed(cell, n_cells)
        return Totals.by_person(weights.person, place, weight, (self.size, n_cells))

    def value_totals(self, weights: Weights, values: Array) -> Totals | None:
        """The weight, and the weighted sum of `values`; None if `moments` say it all."""
        if weights.person is None:
            return None
        weight = np.ones(len(values)) if weights.weight is None else weights.weight
        place, parts = np.append(2 * self.codes, 2 * self.codes + 1), [weight, weight * values]
        person = np.tile(weights.person, 2)
        return Totals.by_person(person, place, np.concatenate(parts), (self.size, 2))

    def _crossed(self, cell: Array, n_cells: int) -> Array:
        keys = self.codes * np.intp(n_cells)
        keys += cell
        return keys


def equal_rows(columns: Iterable[Array | pd.Series]) -> Array:
    """A code for each combination of values, in order of appearance. A blank is a value too."""
    codes: Array = np.zeros((), np.intp)
    for column in columns:
        own, found = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(found) + own)[0]
    return codes


def combine(parts: Sequence[Grouping]) -> tuple[Array, Array]:
    """Number the combinations that occur: each row's code, and each code's groups by part."""
    codes, members = parts[0].codes, np.arange(parts[0].size)[:, None]
    for part in parts[1:]:
        codes, pairs = pd.factorize(codes * part.size + part.codes, sort=True)
        members = np.column_stack([members[pairs // part.size], pairs % part.size])
    return codes, members


def crossing(parts: Sequence[Grouping]) -> Grouping:
    """A group for each combination that occurs, the unknown counting as a label."""
    if len(parts) == 1:
        return parts[0]
    codes, members = combine(parts)
    labels = [
        joined([part.labels[code] for part, code in zip(parts, member, strict=True)])
        for member in members.tolist()
    ]
    return Grouping(joined([part.name for part in parts]), codes, labels, len(labels))


def joined(labels: Sequence[Any]) -> str:
    """The label of an intersection. A part that could be taken for two is quoted."""
    return JOINER.join(
        repr(label) if JOINER.strip() in str(label) else str(label) for label in labels
    )
