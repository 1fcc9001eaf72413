"""Scores in narrow buckets near their quantiles, and the error that this can cause."""

from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from fairdial.auditing.rows import Rows
from fairdial.fairness.decisions import Rule
from fairdial.stats.arrays import Array, divide, quantiles, sum_by
from fairdial.stats.groups import Grouping

_STEPS = 128
"""The number of buckets, of equal width, between one quantile and the next."""
_TAIL = np.array([0, 1 / 1024, 1 / 128, 1 / 32])
_SHARES = np.concatenate([_TAIL, np.arange(1, 16) / 16, 1 - _TAIL])
_SPLIT_AT_ONCE = 16


@dataclass(frozen=True)
class Buckets:
    """No bucket straddles the threshold or an end of [0, 1]."""

    knots: Array
    widths: Array
    """Shape (knots − 1,): the width of the buckets from each knot to the next."""
    rule: Rule
    singles: bool
    """Whether the scores are stored in 32 bits."""
    exact: tuple[float, float] | None = None
    """A range in which every score is kept apart."""

    @classmethod
    def near(cls, sample: Array, rule: Rule, singles: bool) -> Buckets:
        sample = sample[np.isfinite(sample)]
        knots = np.unique(quantiles(sample, _SHARES)) if len(sample) else np.array([0.0, 1.0])
        # Every knot costs each row a comparison, so drop those where the density runs on evenly.
        below = np.searchsorted(np.sort(sample), knots, side="right") / max(len(sample), 1)
        heaps = below - np.searchsorted(np.sort(sample), knots) / max(len(sample), 1) > 1e-4
        density, kept = np.diff(below) / np.diff(knots), [0]
        for k in range(1, len(density)):
            joined = density[kept[-1] : k + 1]
            if heaps[k] or joined.max() > 2 * joined.min():
                kept.append(k)
        ends = np.unique([*kept, len(knots) - 1])
        widths = np.diff(knots[ends]) / (_STEPS * np.diff(ends))
        return cls(knots[ends], widths, rule, singles)

    def with_knots(self, knots: Array) -> Buckets:
        knots = np.union1d(self.knots, knots)
        before = np.r_[np.inf, self.widths, np.inf][
            np.searchsorted(self.knots, knots[:-1], "right")
        ]
        return replace(self, knots=knots, widths=np.minimum(before, np.diff(knots) / _STEPS))

    def keys(self, score: Any) -> dict[str, Any]:
        """The expressions to group by. A missing score's bucket is −1."""
        positive = (self.rule.for_singles() if self.singles else self.rule).is_positive(score)
        above = positive if self.rule.higher else ~positive
        # A sum of rising step functions steps wherever any of them does.
        number = self._search(score, -1, len(self.knots) - 1).cast(nw.Int32)
        for step in (above, score >= 0, score > 1):
            number = number + step.cast(nw.Int32)
        keys = {"bucket": nw.when(score.is_null()).then(-1).otherwise(number)}
        if self.exact is not None:
            keys["exact"] = nw.when(score.is_between(*self.exact)).then(score)
        return keys

    def _search(self, score: Any, first: int, last: int) -> Any:
        """A binary search over the spans that start at these knots; −1 is the one below all."""
        if first < last:
            middle = (first + last + 1) // 2
            below, above = self._search(score, first, middle - 1), self._search(score, middle, last)
            return nw.when(score < float(self.knots[middle])).then(below).otherwise(above)
        steps = np.ceil(np.diff(self.knots) / self.widths) + 2
        base = float(first >= 0) + float(steps[: max(first, 0)].sum())
        if first < 0:
            return nw.lit(base)
        start = float(self.knots[first])
        if first == len(self.knots) - 1:
            return (score > start).cast(nw.Float64) + base
        # Rounding up gives a heap of equal scores at a knot a bucket of its own.
        return ((score - start) / float(self.widths[first])).ceil() + base


@dataclass(frozen=True)
class Filled:
    """The buckets that occur."""

    codes: Array
    """Shape (rows,): each aggregated row's bucket."""
    low: Array
    high: Array
    """Shape (buckets,): the least and the greatest score."""

    @property
    def mixed(self) -> Array:
        """Which buckets hold unequal scores."""
        return self.low < self.high


def error_bound(rows: Rows, filled: Filled) -> tuple[float, Array]:
    """The most that ties within buckets move any AUC or tau, and knots that would lessen it."""
    found = [part for grouping in rows.groupings for part in _bounds(rows, grouping, filled)]
    blame = max(found, key=np.sum)
    worst = np.argsort(-blame)[: min(_SPLIT_AT_ONCE, np.count_nonzero(blame))]
    return float(blame.sum()), np.concatenate([filled.low[worst], filled.high[worst]])


def _bounds(rows: Rows, grouping: Grouping, filled: Filled) -> list[Array]:
    """For tau and for AUC, each bucket's share of the bound in the group where that is largest.

    With tau = A/√(B·C), only pairs inside a mixed bucket can change A or B. A tied pair of a
    positive and a negative counts ½ towards the AUC, and truly 0 or 1.
    """
    size, outcome, weight = len(filled.low), rows.views[0].outcome, rows.weights.weight
    assert weight is not None

    def shares(codes: Array, n: int, mass: Array) -> Array:
        return sum_by(codes * size + filled.codes, n * size, mass).reshape(n, size)

    def largest(bounds: Array) -> Array:
        bounds = np.nan_to_num(bounds * filled.mixed)
        return bounds[bounds.sum(axis=1).argmax()]

    members = shares(grouping.codes, grouping.size, weight / weight.sum())
    mass, share = members.sum(axis=0), members.sum(axis=1, keepdims=True)
    untied = max(1 - mass @ mass, 1e-12) / 2
    crossing, apart = members * (mass - members), share * np.maximum(1 - share, 0)
    if grouping.values is not None:
        # Pairs in different bins are untied in the attribute, so these bound C from below.
        known = share[: grouping.n_known]
        crossing, apart = mass[None] ** 2 / 2, np.maximum(known.sum() ** 2 - known.T @ known, 0) / 2
    found = [largest(divide(crossing, np.sqrt(untied * apart)) + mass**2 / (4 * untied))]
    if outcome is not None and outcome.dtype == bool:
        if (unknown := rows.views[0].lacking.get("outcome")) is not None:
            weight = weight * ~unknown
        for codes, n in ((grouping.codes, grouping.size), (np.zeros_like(grouping.codes), 1)):
            sides = [shares(codes, n, weight * flags) for flags in (outcome, ~outcome)]
            sides = [divide(side, side.sum(axis=1, keepdims=True)) for side in sides]
            found.append(largest(sides[0] * sides[1] / 2))
    return found
