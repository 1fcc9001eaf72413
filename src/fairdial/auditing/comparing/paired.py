"""Each group's change in a metric from one model to another, on the same rows."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fairdial.fairness import measures
from fairdial.fairness.correlation import centred_ranks, numeric_correlation
from fairdial.fairness.measures import Sums
from fairdial.fairness.metrics import ALL_MEANS, JACCARD, RATES
from fairdial.fairness.views import Kept, View
from fairdial.stats import intervals
from fairdial.stats.arrays import Array, divide
from fairdial.stats.auc import auc_influence
from fairdial.stats.estimates import Estimate, compare_groups
from fairdial.stats.groups import Grouping
from fairdial.stats.intervals import Bounded
from fairdial.stats.tau import phi_influence
from fairdial.stats.weights import Weights

_UNCHANGING = ("base_rate", "calibration_ratio", "mean_score")
"""The first is the same for every model, and the others say nothing more than their relatives."""


@dataclass(frozen=True)
class Change:
    """Arrays by group."""

    before: Array
    after: Array
    difference: Bounded
    correlation: Array | None
    """Between the groups' differences, unless they are independent."""


class Paired:
    """Two views of the same rows."""

    def __init__(self, first: View, second: View, grouping: Grouping, confidence: float) -> None:
        self._views, self._grouping, self._confidence = (first, second), grouping, confidence
        self._sums = [Sums.of(view, grouping, confidence) for view in self._views]

    @cached_property
    def _estimates(self) -> list[dict[str, Estimate]]:
        return [
            sums.estimates | measures.auc(sums.view, self._grouping, self._confidence)
            for sums in self._sums
        ]

    def changes(self) -> dict[str, Change]:
        """Of every metric that both have."""
        first, second = self._estimates
        skipped = (*_UNCHANGING, *(["f1"] if self._grouping.estimated else []))
        found = {x: self._change(x) for x in first if x in second and x not in skipped}
        if all(view.score is not None for view in self._views) and self._grouping.values is None:
            found |= {"s_correlation": self._tau()} if self._grouping.size > 1 else {}
        return found

    def _mean(self, values: Array, weights: Weights, rows: Kept) -> Sums:
        view = View(score=np.nan_to_num(values), weights=weights, regression=True)
        return Sums.of(view, self._grouping.take(rows), self._confidence, ["mean_prediction"])

    def _change(self, metric: str) -> Change:
        """Rates take Newcombe's paired interval, and the others Student's on influence values."""
        before, after = (each[metric] for each in self._estimates)
        own, rows = _having(self._views[0], metric)
        influence = [self._influence(k, metric) for k in (0, 1)]

        def mean(values: Array) -> Estimate:
            return self._mean(values, own.weights, rows).estimate("mean_prediction")

        paired, difference = mean(influence[1] - influence[0]), after.value - before.value
        if metric not in RATES:
            half = (paired.high - paired.low) / 2
            return Change(
                before.value,
                after.value,
                (difference, difference - half, difference + half),
                paired.correlation,
            )
        first, second = (mean(values).variance for values in influence)
        phi = np.nan_to_num(divide(first + second - paired.variance, 2 * np.sqrt(first * second)))
        # Newcombe's correction: rows that all agree by luck must not make the difference certain.
        spread = np.sqrt(before.value * (1 - before.value) * after.value * (1 - after.value))
        eased = phi - np.nan_to_num(divide(0.5, np.minimum(before.size, after.size) * spread))
        phi = np.clip(np.where(phi > 0, np.maximum(eased, 0), phi), -1, 1)
        bounded = intervals.mover_difference(after.bounded, before.bounded, phi)
        return Change(before.value, after.value, bounded, paired.correlation)

    def _influence(self, model: int, metric: str) -> Array:
        """Values whose mean in each group varies as the metric does."""
        view, rows = _having(self._views[model], metric)
        grouping, found = self._grouping.take(rows), self._estimates[model][metric]
        if metric in ALL_MEANS:
            return view.values(metric)[0]
        if metric == "auc":
            return auc_influence(
                view.ranked, np.asarray(view.outcome), grouping.codes, grouping.size
            )
        part = "selection_rate" if metric == "selection_rate" else "confusion"
        cells = self._sums[model].cells[part][1]
        if metric == "mcc":
            return phi_influence(cells, found.value)[grouping.codes, view.cell]
        hits, among = (JACCARD if metric == "f1" else RATES[metric]).flags()
        rate, share = divide(cells @ hits, cells @ among), divide(cells @ among, cells.sum(axis=1))
        by_cell = divide(hits - rate[:, None] * among, share[:, None])
        if metric == "f1":
            by_cell *= 2 / (1 + rate[:, None]) ** 2
        if grouping.estimated:
            # Every row is a part of each group, so the groups' own values are mixed.
            by_cell = np.tile(
                np.nansum(by_cell * cells.sum(axis=1)[:, None], axis=0) / cells.sum(),
                (len(cells), 1),
            )
        return by_cell[grouping.codes, view.cell]

    def _tau(self) -> Change:
        """Tau is a multiple of the group's mean rank less the others', which can be paired."""
        (own, rows), size = self._views[0].having("score"), self._grouping.size
        views = [view.having("score")[0] for view in self._views]
        grouping = self._grouping.take(rows)
        before, after = (
            numeric_correlation(np.asarray(x.score), x.ranked, grouping, self._confidence).value
            for x in views
        )
        first, second = (centred_ranks(view.ranked, scaled=True) for view in views)
        sums = self._mean(second - first, own.weights, rows)
        both = sums.regroup(partial(measures.with_others, n_known=size)).estimate("mean_prediction")
        _, low, high = compare_groups(
            both, np.arange(size), np.arange(size) + size, self._confidence
        ).difference
        share = sums.tally[1] / sums.tally[1].sum()
        half = (high - low) / 2 * np.sqrt(np.maximum(share * (1 - share), 0))
        difference = np.where(grouping.vague(own.weights), np.nan, after - before)
        return Change(
            before + 0 * difference,
            after + 0 * difference,
            (difference, difference - half, difference + half),
            None,
        )


def _having(view: View, metric: str) -> tuple[View, Kept]:
    """Every row has each model's output, so only an outcome can be lacking."""
    if metric == "selection_rate":
        return view.selection
    return view.for_mean(metric) if metric in ALL_MEANS else view.having("outcome")
