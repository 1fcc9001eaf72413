"""Rows with counts: how many people a row stands for, and how much they weigh."""

from dataclasses import dataclass

import numpy as np

from fairdial.stats.arrays import Array, divide, sum_by


@dataclass(frozen=True)
class Weights:
    """Three sums over the people of each row. None stands for 1 in every row."""

    count: Array | None = None
    weight: Array | None = None
    squares: Array | None = None
    """The sum of squared weights."""
    person: Array | None = None
    """Each row's person, as a code; None if the rows are all of different people."""

    @classmethod
    def of(cls, count: Array | None, weight: Array | None, person: Array | None = None) -> Weights:
        """From a frequency and each person's sampling weight."""
        if weight is None:
            return cls(count, count, count, person)
        weight = weight / weight.max()
        total = weight if count is None else weight * count
        return cls(count, total, total * weight, person)

    @property
    def sampled(self) -> bool:
        """Whether there are sampling weights, and not counts alone."""
        return self.weight is not self.count

    def take(self, rows: Array) -> Weights:
        count, person = (None if x is None else x[rows] for x in (self.count, self.person))
        if not self.sampled or self.weight is None or self.squares is None:
            return Weights.of(count, None, person)
        return Weights(count, self.weight[rows], self.squares[rows], person)

    def without(self, rows: Array) -> Weights:
        """With the flagged rows standing for nobody."""
        sums = self.count, self.weight, self.squares
        count, weight, squares = (np.where(rows, 0, 1.0 if x is None else x) for x in sums)
        if not self.sampled:
            return Weights.of(count, None, self.person)
        return Weights(count, weight, squares, self.person)

    def tally(self, codes: Array, size: int) -> Array:
        """Shape (3, size): the count, weight and squares of each code."""
        count = sum_by(codes, size, self.count)
        if not self.sampled:
            return np.stack([count] * 3)
        return np.stack(
            [count, sum_by(codes, size, self.weight), sum_by(codes, size, self.squares)]
        )


def effective_size(tally: Array) -> Array:
    """Kish's effective sample size, (Σw)²/Σw², of a tally; 0 where it is empty."""
    return np.where(tally[2] > 0, tally[1] * divide(tally[1], tally[2]), 0.0)
