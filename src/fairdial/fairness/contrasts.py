"""The groups' figures under a criterion, and the pairs of them that should be equal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairdial.stats.arrays import Array, divide
from fairdial.stats.groups import Grouping


class Figures(NamedTuple):
    """Those of one metric and attribute."""

    value: Array
    variance: Array
    group: Array
    """Each one's code; −1 for a continuous attribute."""
    pairs: Array
    """Shape (2, pairs): positions in `value`."""
    correlation: Array | None = None
    """Unless they are independent."""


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
    correlation: Array | None = None
    tuned: bool = False
    """Whether the model was fitted to make these very figures equal."""

    @classmethod
    def of(cls, parts: Iterable[tuple[int, Figures]], attributes: Sequence[Grouping]) -> Contrasts:
        """From figures, each with its attribute's position."""
        parts = list(parts)
        found, sizes = [x for _, x in parts], [len(x.value) for _, x in parts]
        starts = np.cumsum([0, *sizes])
        group = np.concatenate([np.zeros(0, int), *(x.group for x in found)])
        owner = np.repeat(np.array([position for position, _ in parts], int), sizes)
        reference = np.full(len(group), True)
        for position, attribute in enumerate(attributes):
            if attribute.reference is not None:
                reference &= (owner != position) | (group == attribute.reference)
        pairs = (x.pairs + start for x, start in zip(found, starts, strict=False))
        correlation = None
        if any(x.correlation is not None for x in found):
            correlation = np.eye(len(group))
            for x, (start, stop) in zip(found, pairwise(starts), strict=True):
                if x.correlation is not None:
                    correlation[start:stop, start:stop] = x.correlation
        return cls(
            np.concatenate([[], *(x.value for x in found)]),
            np.concatenate([[], *(x.variance for x in found)]),
            group,
            owner,
            reference,
            np.hstack([np.zeros((2, 0), int), *pairs]),
            correlation,
        )

    def variance_of(self, high: Array, low: Array, factor: Array | float = 1.0) -> Array:
        """That of factor·figures[high] − figures[low]."""
        first, second = factor**2 * self.variance[high], self.variance[low]
        if self.correlation is None:
            return first + second
        shared = self.correlation[high, low] * np.sqrt(first * second)
        return np.maximum(first + second - 2 * shared, 0)

    def drawn(self, noise: Array) -> Array:
        """The figures as the population might have them, from standard normal (figures, draws)."""
        if self.correlation is not None:
            spread, directions = np.linalg.eigh(self.correlation)
            noise = (directions * np.sqrt(np.maximum(spread, 0))) @ (directions.T @ noise)
        return self.figures[:, None] + np.sqrt(self.variance[:, None]) * noise

    @property
    def value(self) -> Array:
        """Each pair's difference."""
        return np.subtract(*self.figures[self.pairs])

    @property
    def error(self) -> Array:
        """The standard errors of `value`."""
        return np.sqrt(self.variance_of(*self.pairs))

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
