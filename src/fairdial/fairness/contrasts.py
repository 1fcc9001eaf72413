"""The groups' figures under a criterion, and the pairs of them that should be equal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairdial.stats.arrays import Array, divide
from fairdial.stats.groups import Grouping


class Figures(NamedTuple):
    """Those of one metric and attribute. They are taken to be independent."""

    value: Array
    variance: Array
    group: Array
    """Each one's code; −1 for a continuous attribute."""
    pairs: Array
    """Shape (2, pairs): positions in `value`."""


@dataclass(frozen=True)
class Contrasts:
    """The `Figures` of all the metrics and attributes."""

    figures: Array
    variance: Array
    group: Array
    attribute: Array
    """By figure: its attribute's position."""
    reference: Array
    """By figure: whether a ratio may have it as its denominator."""
    pairs: Array
    tuned: bool = False
    """Whether the model was fitted to make these very figures equal."""

    @classmethod
    def of(
        cls, parts: Iterable[tuple[int, Figures]], attributes: Sequence[Grouping]
    ) -> "Contrasts":
        """From figures, each with its attribute's position."""
        codes, start = np.zeros(0, int), 0
        found = [(np.zeros(0), np.zeros(0), codes, codes, codes > 0, np.zeros((2, 0), int))]
        for position, (value, variance, group, pairs) in parts:
            named, owner = attributes[position].reference, np.full(len(value), position)
            reference = np.full(len(value), True) if named is None else group == named
            found.append((value, variance, group, owner, reference, pairs + start))
            start += len(value)
        return cls(*map(np.hstack, zip(*found, strict=True)))  # type: ignore[arg-type]

    @property
    def value(self) -> Array:
        """Each pair's difference."""
        return np.subtract(*self.figures[self.pairs])

    @property
    def error(self) -> Array:
        """The standard errors of `value`."""
        return np.sqrt(self.variance[self.pairs].sum(axis=0))

    @property
    def unfairness(self) -> float:
        return float(np.fmax.reduce(np.abs(self.value), initial=np.nan))

    @property
    def unfairness_error(self) -> float:
        if np.isnan(self.value).all():
            return np.nan
        return float(self.error[np.nanargmax(np.abs(self.value))])

    @property
    def ordered_pairs(self) -> Array:
        """Each pair, both ways round."""
        return np.hstack([self.pairs, self.pairs[::-1]])

    @property
    def ratio_pairs(self) -> Array:
        """Shape (2, ratios): each one's denominator, then its numerator."""
        pairs = self.ordered_pairs
        return pairs[:, self.reference[pairs[0]]]

    @property
    def ratio(self) -> float:
        """The lowest."""
        below, above = self.figures[self.ratio_pairs]
        return float(np.fmin.reduce(divide(above, below), initial=np.nan))
