"""A candidate subgroup, on rows that the search has not seen."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fairdial.fairness.measures import Sums
from fairdial.fairness.views import View
from fairdial.stats.arrays import Array, divide
from fairdial.stats.estimates import Estimate, compare_groups, independent_sizes
from fairdial.stats.groups import Grouping
from fairdial.stats.intervals import Bounded
from fairdial.stats.significance import fisher_p
from fairdial.stats.weights import Weights

_FIRST, _SECOND = np.array([0]), np.array([1])


@dataclass(frozen=True)
class Unseen:
    values: Array
    weights: Weights
    binary: bool
    confidence: float

    def figures(self, members: Array, among: Array | None = None) -> Estimate:
        """Those of the members, and of the rest."""
        codes = 1 * ~members if among is None else np.where(among, ~members, 2)
        if self.binary:
            view, metric = View(None, self.values > 0, weights=self.weights), "selection_rate"
        else:
            view = View(score=self.values, weights=self.weights, regression=True)
            metric = "mean_prediction"
        grouping = Grouping(None, codes, [None] * 3, 3)
        return Sums.of(view, grouping, self.confidence, [metric]).estimate(metric)

    def difference(self, found: Estimate) -> Bounded:
        return compare_groups(found, _FIRST, _SECOND, self.confidence).difference

    def p_value(self, found: Estimate, sign: int) -> float:
        """One-sided: that the members are higher, or for a `sign` of −1 lower, by chance."""
        own, rest = found.take(_FIRST), found.take(_SECOND)
        if not (own.size[0] > 1 and rest.size[0] > 1):
            return 1.0
        correlation = found.between(_FIRST, _SECOND)
        if self.binary:
            sizes = independent_sizes(own, rest, correlation)
            return fisher_p(own.value[0], sizes[0][0], rest.value[0], sizes[1][0], side=sign)
        # A few skewed values can look alike by luck, so theirs is at least the others' spread.
        variance = np.maximum(own.variance, rest.variance * rest.size / own.size)
        variance += rest.variance - 2 * correlation * np.sqrt(variance * rest.variance)
        z = divide(sign * (own.value - rest.value), np.sqrt(np.maximum(variance, 0)))
        if np.isnan(z[0]):
            return float(sign * (own.value[0] - rest.value[0]) <= 0)
        return float(special.stdtr(min(own.size[0], rest.size[0]) - 1, -z[0]))
