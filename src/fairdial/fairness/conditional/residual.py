"""Comparisons by residuals on the confounders (Robinson 1988; Chernozhukov et al. 2018)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from fairdial.fairness.conditional.confounders import Confounders
from fairdial.fairness.conditional.pairs import COMPARABLE, Conditional, Local, Pairs
from fairdial.fairness.views import View
from fairdial.runtime import progress
from fairdial.stats.arrays import Array, divide, sum_by
from fairdial.stats.groups import Grouping
from fairdial.stats.intervals import Bounded, t_quantile
from fairdial.stats.partialling import Residuals, by_stratum
from fairdial.stats.probabilities import probabilities_of
from fairdial.stats.strata import Matched
from fairdial.stats.weights import Weights

SAMPLE_ROWS = 1_000_000
MOST_PAIRED = 15
"""Of more groups, each is compared with the reference alone."""
_LEAST_SHARE = 1e-3


class Residual(Conditional):
    """Each pair of groups on its own rows. If `exact`, stratum means take the place of fits."""

    def __init__(
        self,
        view: View,
        metric: str,
        grouping: Grouping,
        confounders: Confounders,
        exact: bool,
        reference: int | None,
        confidence: float,
    ) -> None:
        self.binary, self.confidence, self.notes = metric == "selection_rate", confidence, []
        self._exact, self._reference = exact, reference
        rows, self._weights = _one_row_each(view.weights, grouping, exact, self.notes)
        self._values = view.values(metric)[0][rows]
        self._grouping, self._confounders = grouping.take(rows), confounders.take(rows)
        whole = exact and not confounders.numeric
        self.partitions = [self._confounders.strata] if whole else self._confounders.levels
        self._sizes = self._grouping.expected(None)
        self._made: dict[tuple[int, int], tuple[Matched, Array, list[Matched]]] = {}

    def against(self, groups: Array, reference: int | None) -> Pairs:
        return self._pairs([(int(g), -1 if reference is None else reference) for g in groups])

    def among(self, groups: Array) -> Iterator[Pairs]:
        """The reference, or else the larger group, is each pair's second."""
        order = sorted(groups.tolist(), key=lambda g: (g == self._reference, self._sizes[g]))
        pairs = list(combinations(order, 2))
        if len(order) > MOST_PAIRED:
            pairs = [(group, order[-1]) for group in order[:-1]]
        if pairs:
            yield self._pairs(pairs)

    def _pairs(self, pairs: list[tuple[int, int]]) -> Pairs:
        new = [pair for pair in pairs if pair not in self._made]
        for pair in progress.track(new, "Comparing like with like", len(new)):
            self._made[pair] = self._pair(*pair)
        pooled, alone, local = zip(*(self._made[pair] for pair in pairs), strict=True)
        matched = Matched.stacked(pooled).take((np.arange(len(pairs)), 0))
        first, second = (x.with_interval(self.confidence) for x in (matched.first, matched.second))
        counts, shares = np.transpose(alone, (1, 2, 0))
        matched = replace(matched, first=first, second=second)
        return Pairs(np.transpose(pairs), matched, counts, shares, partial(self._local, local))

    def _local(self, by_pair: tuple[list[Matched], ...]) -> list[Local]:
        return [
            Local(partition, np.arange(partition.size), Matched.stacked(each))
            for partition, each in zip(self.partitions, zip(*by_pair, strict=True), strict=True)
        ]

    def _pair(self, first: int, second: int) -> tuple[Matched, Array, list[Matched]]:
        """Pooled; the people alone on each side, and their shares; within each partition."""
        grouping = self._grouping
        sides = np.zeros((grouping.size, 2))
        sides[slice(grouping.n_known) if second < 0 else second, 1] = 1
        sides[first] = 1, 0
        if grouping.estimated:
            rows, found = np.arange(len(self._values)), self._of_estimated(sides)
            present = probabilities_of(grouping) @ sides
        else:
            rows = np.flatnonzero(sides.sum(axis=1)[grouping.codes])
            present = sides[grouping.codes[rows]]
            found = self._of_known(rows, present)
        weight = found.weight[:, None] * present
        usual = divide(weight.sum(axis=0), weight.sum())
        alone = np.column_stack([1 - found.share, found.share]) < COMPARABLE * usual[::-1]
        shares = divide((weight * alone).sum(axis=0), weight.sum(axis=0))
        people = (
            present if self._weights.count is None else present * self._weights.count[rows, None]
        )
        estimate = partial(found.estimate, binary=self.binary, overlap=self._exact)
        return (
            estimate(np.zeros(len(rows), np.intp), 1),
            np.array([(people * alone).sum(axis=0), shares]),
            [estimate(each.codes[rows], each.size) for each in self.partitions],
        )

    def _of_known(self, rows: Array, members: Array) -> Residuals:
        values, weights = self._values[rows], self._weights.take(rows)
        if self._exact or not members.any(axis=0).all():
            return by_stratum(values, members, weights, self._confounders.exact[rows])
        # The lower code is the one that is fitted, whichever way round the pair is.
        turned = self._grouping.codes[rows].argmin() in np.flatnonzero(members[:, 1])
        share, expected = self._expected(rows, [members[:, int(turned)], values])
        return Residuals.of(values, expected, members, 1 - share if turned else share, weights)

    def _of_estimated(self, sides: Array) -> Residuals:
        """Memberships stand in for indicators, on all the rows: the estimate is linear in them."""
        members, fits = self._memberships
        shares = np.maximum(fits[:, 1:] @ sides, _LEAST_SHARE)
        share = shares[:, 0] / shares.sum(axis=1)
        return Residuals.of(self._values, fits[:, 0], members @ sides, share, self._weights)

    @cached_property
    def _memberships(self) -> tuple[Array, Array]:
        """Shape (rows, groups); and the expectations of the values and then of each of those."""
        grouping, rows = self._grouping, np.arange(len(self._values))
        members = [grouping.members(g, self._weights.weight) for g in range(grouping.size)]
        fits = self._expected(rows, [self._values, *members])
        return np.column_stack(members), np.column_stack(fits)

    def _expected(self, rows: Array, values: list[Array]) -> list[Array]:
        from fairdial.learners.expectation import expectations  # it loads numba

        weights = self._weights.take(rows)
        weight = None if np.ptp(weights.weight) == 0 else weights.weight  # type: ignore[arg-type]
        return expectations(self._confounders.columns.take(rows), values, weight, weights.person)

    def limits(self, matched: Matched, confidence: float) -> tuple[Bounded, Bounded]:
        """No narrower than if the groups were alike."""
        found, variance = [], matched.first.variance + matched.second.variance
        for side, other in ((matched.first, matched.second), (matched.second, matched.first)):
            share = divide(other.size, side.size + other.size)
            error = np.sqrt(share * np.fmax(variance, matched.chance))
            half = np.nan_to_num(
                t_quantile(confidence, side.size - 1) * error, nan=np.inf, posinf=np.inf
            )
            found.append((side.value, side.value - half, side.value + half))
        return found[0], found[1]


def _one_row_each(
    weights: Weights, grouping: Grouping, exact: bool, notes: list[str]
) -> tuple[Array | slice, Weights]:
    """A row for each person that a count stands for, as folds have to divide those.

    Of very many, the larger groups give a sample, in which a row stands for several again.
    """
    n = len(grouping.codes)
    count = np.ones(n) if weights.count is None else weights.count
    weight = count if weights.weight is None else weights.weight
    squares = count if weights.squares is None else weights.squares
    if weights.count is None and (exact or n <= SAMPLE_ROWS):
        return slice(None), Weights(None, weight, squares, weights.person)
    sizes = sum_by(grouping.codes, grouping.size, count)
    ordered = np.sort(sizes)
    room = (SAMPLE_ROWS - np.cumsum(ordered) + ordered) / np.arange(len(ordered), 0, -1)
    most = room[np.argmax(ordered > room)] if sizes.sum() > SAMPLE_ROWS else np.inf
    share = np.minimum(most / np.maximum(sizes, 1), 1)[grouping.codes]
    if np.isfinite(most):
        notes.append(f"The conditional comparison uses a sample of {SAMPLE_ROWS:,} people.")
    times = np.random.default_rng(0).binomial(count.astype(np.int64), share)
    rows = np.repeat(np.arange(n), times)
    kept = count[rows] * share[rows]
    person = None if weights.person is None else weights.person[rows]
    own_squares = squares[rows] / (kept * share[rows])
    return rows, Weights(1 / share[rows], weight[rows] / kept, own_squares, person)
