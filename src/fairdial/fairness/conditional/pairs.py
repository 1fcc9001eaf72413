"""What both ways of comparing like with like give: figures for pairs of groups."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fairdial.stats import gaps
from fairdial.stats.arrays import Array
from fairdial.stats.estimates import Comparison, compare
from fairdial.stats.groups import Grouping
from fairdial.stats.intervals import Bounded
from fairdial.stats.strata import Matched

COMPARABLE = 0.1
"""Someone is comparable where the other group has at least this part of its usual share."""


class Local(NamedTuple):
    """Pairs of groups within each of some strata."""

    partition: Grouping
    strata: Array
    """Codes of the partition."""
    matched: Matched
    """Shape (pairs, strata)."""


@dataclass(frozen=True)
class Pairs:
    groups: Array
    """Shape (2, pairs): their codes. −1 is the rest."""
    pooled: Matched
    alone: Array
    """Shape (2, pairs): on each side, the people with nobody comparable on the other."""
    alone_share: Array
    local: Callable[[], list[Local]]


class Conditional(ABC):
    """One view's selection rate, or mean prediction, compared between an attribute's groups."""

    binary: bool
    confidence: float
    partitions: list[Grouping]
    """Those within whose strata the groups are compared too."""
    notes: list[str]

    @abstractmethod
    def against(self, groups: Array, reference: int | None) -> Pairs:
        """Each of the groups against the reference, or against the rest."""

    @abstractmethod
    def among(self, groups: Array) -> Iterator[Pairs]:
        """Every pair of these groups."""

    @abstractmethod
    def limits(self, matched: Matched, confidence: float) -> tuple[Bounded, Bounded]:
        """Limits of both sides that a small group cannot narrow by luck."""

    def compare(self, matched: Matched) -> Comparison:
        found = compare(matched.first, matched.second, self.confidence)
        if not self.binary:
            return found
        return replace(found, difference=self.possible(found.difference), p_value=matched.p_value)

    def possible(self, difference: Bounded) -> Bounded:
        """Two rates are at most 1 apart, whatever a few people leave open."""
        value, low, high = (np.clip(x, -1, 1) if self.binary else x for x in difference)
        return value, low, high

    def gap(self, groups: Array, confidence: float) -> tuple[gaps.Gap, bool]:
        """The largest conditional difference, and whether every pair of groups has one."""
        found, n_defined = [], 0
        for pairs in self.among(groups):
            defined = np.flatnonzero(~np.isnan(pairs.pooled.difference))
            if len(defined):
                limits = self.limits(pairs.pooled.take(defined), confidence)
                found.append(gaps.gap_of_pairs(*limits, self.binary))
            n_defined += len(defined)
        gap = gaps.widest(found)
        gap = replace(gap, high=1.0) if self.binary and gap.high > 1 else gap
        return gap, n_defined == len(groups) * (len(groups) - 1) // 2
