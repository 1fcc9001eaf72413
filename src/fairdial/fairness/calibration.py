"""Calibration in the large: each group's observed rate against the one that its scores expect."""

from dataclasses import dataclass, replace

import numpy as np

from fairdial.stats import gaps
from fairdial.stats.arrays import Array, divide
from fairdial.stats.estimates import Estimate
from fairdial.stats.intervals import Bounded

_IMAGINED = 4
"""Rows that keep a few outcomes, all foreseen by luck, from claiming no variance."""


@dataclass(frozen=True)
class Calibration:
    """Both figures take a rate's interval, which holds for rare outcomes as a mean's does not."""

    observed: Estimate
    """At the size that gives it the variance of outcome minus probability."""
    expected: Array

    @classmethod
    def of(cls, observed: Estimate, error: Estimate, confidence: float) -> Calibration:
        """From each group's share of positive outcomes, and its mean of outcome minus score."""
        left = np.nan_to_num(divide(error.variance, observed.variance), nan=1)
        left = (observed.size * left + _IMAGINED) / (observed.size + _IMAGINED)
        narrowed = replace(observed.scaled(1 / left, confidence), correlation=error.correlation)
        # Scores of exactly 0 leave a rounding error here, which must not become a huge ratio.
        return cls(narrowed, np.round(observed.value - error.value, 14))

    @property
    def error(self) -> Estimate:
        """Observed minus expected."""
        value, low, high = self._less(self.observed.bounded, self.expected)
        return replace(self.observed, kind="other", value=value, low=low, high=high)

    @property
    def ratio(self) -> Estimate:
        """Observed over expected."""
        value, low, high = self._over(self.observed.bounded, self.expected)
        variance = divide(self.observed.variance, self.expected**2)
        found = replace(self.observed, value=value, low=low, high=high, variance=variance)
        return replace(found, kind="other")

    def gap(self, groups: Array, confidence: float) -> tuple[gaps.Gap, bool]:
        """The largest difference of errors and the lowest ratio of ratios; and if all have one."""
        observed, expected = self.observed.take(groups), self.expected[groups]
        limits, kept = gaps.cautious_limits(observed, confidence), np.flatnonzero(expected > 0)
        # The limits of one or two people are too lopsided to combine as squares: those are added.
        correlation = np.eye(len(groups)) if observed.correlation is None else observed.correlation
        fewest = np.maximum(np.minimum.outer(observed.size, observed.size), 1)
        correlation = correlation - (1 + correlation) / fewest
        errors = gaps.gap_of_groups(self._less(limits, expected), False, correlation)
        value, low, high = (part[kept] for part in self._over(limits, expected))
        ratios = gaps.gap_of_groups((value, low, high), True, correlation[kept][:, kept])
        found = replace(ratios, gap=errors.gap, low=errors.low, high=errors.high)
        return found, len(kept) == len(groups)

    @staticmethod
    def _less(bounded: Bounded, expected: Array) -> Bounded:
        return bounded[0] - expected, bounded[1] - expected, bounded[2] - expected

    @staticmethod
    def _over(bounded: Bounded, expected: Array) -> Bounded:
        value, low, high = (divide(part, np.maximum(expected, 0)) for part in bounded)
        return value, low, high
