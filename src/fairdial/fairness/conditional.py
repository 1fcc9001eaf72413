"""Conditional parity: groups compared within the strata of the confounders."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairdial.errors import InputError, quoted
from fairdial.fairness.measures import others
from fairdial.fairness.views import View
from fairdial.stats import gaps
from fairdial.stats.arrays import Array
from fairdial.stats.estimates import Comparison, Moments, compare
from fairdial.stats.groups import Grouping
from fairdial.stats.strata import Matched, match, match_pairs

MAX_CELLS = 5_000_000


class Stratified:
    """One view's selection rate, or mean prediction, by group and stratum."""

    def __init__(
        self, view: View, metric: str, grouping: Grouping, strata: Array, confidence: float
    ) -> None:
        self.binary, self.confidence = metric == "selection_rate", confidence
        self.n_known, n_strata = grouping.n_known, int(strata.max()) + 1
        if grouping.size * n_strata > MAX_CELLS:
            raise InputError(
                f"given= makes {n_strata:,} strata for the {grouping.size:,} groups of "
                f"{quoted(grouping.name)}, and the limit is {MAX_CELLS:,} combinations. "
                "Give fewer or coarser confounders."
            )
        self.moments = view.moments(metric, grouping, strata)

    def compare(self, groups: Array, reference: int | None) -> tuple[Comparison, Array]:
        """Groups against the reference or the rest, and each one's count of one-sided strata."""
        sums = self.moments.sums
        second = (
            others(sums, self.n_known)[:, groups] if reference is None else sums[:, [reference]]
        )
        centre = self.moments.centre
        sides = Moments(sums[:, groups], centre), Moments(second, centre)
        matched = match(*sides, self.binary, self.confidence)
        comparison = compare(matched.first, matched.second, self.confidence)
        if self.binary:
            comparison = replace(comparison, p_value=matched.p_value)
        return comparison, matched.one_sided

    def pairs(self, groups: Array) -> Iterator[Matched]:
        """The first of these groups against the later ones, and so on."""
        return match_pairs(self.moments, groups, self.binary, self.confidence)

    def gap(self, groups: Array, confidence: float) -> tuple[gaps.Gap, bool]:
        """The largest conditional difference, and whether every pair of groups shares a stratum."""
        pooled = (
            None if self.binary else gaps.pooled_variance(self.moments.spread, self.moments.size)
        )
        found, complete = [], True
        for matched in self.pairs(groups):
            defined = np.flatnonzero(~np.isnan(matched.first.value))
            complete &= len(defined) == len(matched.first.value)
            if len(defined):
                first, second = (
                    gaps.cautious_limits(side.take(defined), confidence, pooled)
                    for side in (matched.first, matched.second)
                )
                found.append(gaps.gap_of_pairs(first, second, self.binary))
        return gaps.widest(found), complete
