"""Mantel-Haenszel comparisons, for confounders whose exact strata hold nearly everyone."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fairdial.fairness.conditional.pairs import COMPARABLE, Conditional, Local, Pairs
from fairdial.fairness.measures import others
from fairdial.fairness.views import View
from fairdial.stats import gaps
from fairdial.stats.arrays import Array, divide
from fairdial.stats.estimates import Moments
from fairdial.stats.groups import Grouping
from fairdial.stats.intervals import Bounded
from fairdial.stats.strata import Matched, match, match_within


class Stratified(Conditional):
    """It needs only sums by group and stratum."""

    def __init__(
        self, view: View, metric: str, grouping: Grouping, strata: Grouping, confidence: float
    ) -> None:
        self.binary, self.confidence = metric == "selection_rate", confidence
        self.partitions, self.notes, self._n_known = [strata], [], grouping.n_known
        values, spread = view.values(metric)
        self._moments = moments = grouping.moments(values, view.weights, spread, strata.codes)
        self._pooled = None if self.binary else gaps.pooled_variance(moments.spread, moments.size)

    def against(self, groups: Array, reference: int | None) -> Pairs:
        sums = self._moments.sums
        second = (
            others(sums, self._n_known)[:, groups] if reference is None else sums[:, [reference]]
        )
        other = np.full(len(groups), -1 if reference is None else reference)
        return self._pairs(np.array([groups, other]), sums[:, groups], second)

    def among(self, groups: Array) -> Iterator[Pairs]:
        sums = self._moments.sums
        for position, group in enumerate(groups[:-1]):
            later = groups[position + 1 :]
            codes = np.array([np.full(len(later), group), later])
            yield self._pairs(codes, sums[:, [group]], sums[:, later])

    def _pairs(self, groups: Array, first: Array, second: Array) -> Pairs:
        """From sums of shape (5, pairs, strata); either side may hold one group for all pairs."""
        totals = np.array(np.broadcast_arrays(first[:2].sum(axis=-1), second[:2].sum(axis=-1)))
        held = np.flatnonzero(first[0].any(axis=0) & second[0].any(axis=0))
        sides = [Moments(side[:, :, held], self._moments.centre) for side in (first, second)]
        both, accompanied = sides[0].sums[1] + sides[1].sums[1], np.zeros_like(totals)
        for own, other in ((0, 1), (1, 0)):
            usual = divide(totals[other, 1], totals[:, 1].sum(axis=0))[:, None]
            near = divide(sides[other].sums[1], both) >= COMPARABLE * usual
            accompanied[own] = (sides[own].sums[:2] * near).sum(axis=-1)
        return Pairs(
            groups,
            match(sides[0], sides[1], self.binary, self.confidence),
            (totals - accompanied)[:, 0],
            1 - divide(accompanied[:, 1], totals[:, 1]),
            partial(self._local, held, sides[0], sides[1]),
        )

    def _local(self, strata: Array, first: Moments, second: Moments) -> list[Local]:
        return [Local(self.partitions[0], strata, match_within(first, second, self.binary))]

    def limits(self, matched: Matched, confidence: float) -> tuple[Bounded, Bounded]:
        first, second = (
            gaps.cautious_limits(side, confidence, self._pooled)
            for side in (matched.first, matched.second)
        )
        return first, second
