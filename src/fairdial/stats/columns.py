"""Coded features and outcomes: what every model is fitted on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fairdial.errors import InputError, plural
from fairdial.stats.arrays import Array


@dataclass(frozen=True)
class Columns:
    """Each column is floats (NaN: missing) or a category's codes (−1: an unseen or rare level)."""

    arrays: list[Array]
    n_levels: list[int]
    """A category's number of levels; 0 for a numeric column."""
    n_rows: int

    def __len__(self) -> int:
        return len(self.arrays)

    def __iter__(self) -> Iterator[tuple[Array, int]]:
        return zip(self.arrays, self.n_levels, strict=True)

    @property
    def width(self) -> int:
        """The number of coded columns, with one for each level."""
        return sum(max(n_levels, 1) for n_levels in self.n_levels)

    def take(self, rows: Array) -> Columns:
        """The rows at these positions."""
        return Columns([array[rows] for array in self.arrays], self.n_levels, len(rows))

    def with_number(self, values: Array) -> Columns:
        """With one more numeric column."""
        return Columns([*self.arrays, values.astype(float)], [*self.n_levels, 0], self.n_rows)

    def select(self, columns: Iterable[int]) -> Columns:
        """The columns at these positions."""
        columns = list(columns)
        return Columns(
            [self.arrays[j] for j in columns], [self.n_levels[j] for j in columns], self.n_rows
        )


@dataclass(frozen=True)
class Target:
    """An outcome, with the rows' weights and people.

    Models predict `n_outputs` columns: the number, the second class's share, or each class's.
    """

    values: Array
    """Class codes, or numbers."""
    n_classes: int
    """0 in regression."""
    weight: Array | None = None
    """Above 0. A weight of 3 is as three rows."""
    person: Array | None = None
    """Each row's person, as a code; None if no two rows share one."""
    counted: bool = False
    """Whether the weights are numbers of different people, as in a table of counts."""

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    @property
    def total(self) -> float:
        return float(len(self.values) if self.weight is None else self.weight.sum())

    def matrix(self) -> Array:
        """Shape (rows, n_outputs): what a perfect model would predict."""
        if self.n_outputs > 1:
            return np.eye(self.n_classes)[self.values]
        return self.values.astype(float)[:, None]

    def mean(self) -> Array:
        """Shape (n_outputs,): what the constant model predicts."""
        if self.n_outputs > 1:
            return np.bincount(self.values, self.weight, self.n_classes) / self.total
        return np.array([np.average(self.values, weights=self.weight)])

    def take(self, rows: Array) -> Target:
        weight, person = (None if x is None else x[rows] for x in (self.weight, self.person))
        return replace(self, values=self.values[rows], weight=weight, person=person)


def complement(shares: Array) -> Array:
    """The other class's shares. Rounding lets 1 − 0.8 reach a threshold of 0.2."""
    return np.round(1 - shares, 15)


def class_shares(outputs: Array) -> Array:
    """Outputs as a column for each class."""
    return outputs if outputs.shape[1] > 1 else np.hstack([complement(outputs), outputs])


def require_finite(outputs: Array) -> Array:
    """The outputs, once it is sure that none could pass for a decision or a missing row."""
    if not np.isfinite(outputs).all():
        rows = plural((~np.isfinite(outputs)).reshape(len(outputs), -1).any(axis=1).sum(), "row")
        raise InputError(
            f"The model's score is not a finite number in {rows}. Look for extreme values there. "
            "A forest that fairdial 0.1.0 fitted on a table with blanks has to be fitted again."
        )
    return outputs
