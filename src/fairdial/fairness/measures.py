"""Every metric of one view, for each group."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairdial.fairness.calibration import Calibration
from fairdial.fairness.metrics import ALL_MEANS, CELLS, JACCARD, MEANS, RATES, SCORE_MEANS, Rate, f1
from fairdial.fairness.views import Kept, View
from fairdial.runtime.threads import jobs_for, map_threads
from fairdial.stats import design, estimates
from fairdial.stats.arrays import Array
from fairdial.stats.auc import group_auc
from fairdial.stats.estimates import Estimate, Moments
from fairdial.stats.groups import Grouping
from fairdial.stats.tau import phi_estimate, phi_influence
from fairdial.stats.totals import SUM, WEIGHT, Totals
from fairdial.stats.weights import effective_size


@dataclass(frozen=True)
class Sums:
    """One view summed by group: all that its metrics need, AUC and tau aside."""

    view: View
    confidence: float
    tally: Array
    """Shape (3, groups): everyone."""
    cells: dict[str, Array]
    """Shape (3, groups, 4), among the rows that have what is needed: for the `selection_rate`, the
    `base_rate`, the "confusion", and the outcomes "observed" beside a probability."""
    moments: dict[str, Moments]
    totals: dict[str, Totals]
    """For each of the above, if rows share people or the groups are `estimated`."""
    estimated: bool

    @classmethod
    def of(
        cls, view: View, grouping: Grouping, confidence: float, means: Iterable[str] | None = None
    ) -> Sums:
        """`means` may name the only ones that will be read."""
        known, parts, averaged = view.outcome is not None, {}, {}
        offered = MEANS if view.regression else SCORE_MEANS if view.score is not None else {}
        has_errors = known and (view.regression or view.probabilities)
        for name in offered if means is None else offered.keys() & means:
            if has_errors or not offered[name].needs_outcome:
                averaged[name] = view.for_mean(name)
        if not view.regression:
            if known:
                parts["base_rate"] = view.having("outcome")
            if view.selection[0].decision is not None:
                parts["selection_rate"] = view.selection
            if known and view.decision is not None:
                parts["confusion"] = view.having("outcome", "decision")
            if "calibration_error" in averaged:
                parts["observed"] = averaged["calibration_error"]
        means_found = {
            x: own.moments(x, grouping.take(rows)) for x, (own, rows) in averaged.items()
        }
        # In a table without gaps, one tally serves all.
        distinct: dict[int, tuple[View, Kept]] = {id(part[0]): part for part in parts.values()}
        tallies = {key: own.cells(grouping.take(rows)) for key, (own, rows) in distinct.items()}
        whole = tallies.get(id(view))
        tally = grouping.tally(view.weights) if whole is None else whole[0].sum(axis=-1)
        cells_found = {name: tallies[id(own)] for name, (own, _) in parts.items()}
        both = [*cells_found.items(), *means_found.items()]
        return cls(
            view,
            confidence,
            tally,
            {name: cells for name, (cells, _) in cells_found.items()},
            {name: moments for name, (moments, _) in means_found.items()},
            {name: totals for name, (_, totals) in both if totals is not None},
            grouping.estimated,
        )

    def regroup(self, combine: Callable[[Array], Array]) -> Sums:
        """The sums of other groups, made by `combine` from arrays with groups on axis 1."""
        return replace(
            self,
            tally=combine(self.tally),
            cells={name: combine(cells) for name, cells in self.cells.items()},
            moments={name: Moments(combine(m.sums), m.centre) for name, m in self.moments.items()},
            totals={name: totals.regroup(combine) for name, totals in self.totals.items()},
        )

    @property
    def counts(self) -> dict[str, Array]:
        """The people in each group and, where they can be counted, in each confusion cell."""
        counts = {"count": self.tally[0]}
        if "confusion" in self.cells and not self.estimated:
            counts |= dict(zip(CELLS, self.cells["confusion"][0].T, strict=True))
        return counts

    def estimate(self, metric: str) -> Estimate:
        """One rate or mean of each group."""
        if metric in self.moments:
            skewed = ALL_MEANS[metric].squared
            plain = estimates.mean(self.moments[metric], self.confidence, skewed)
            return self._allowing(plain, metric, SUM, WEIGHT)
        return self._rate(RATES[metric], self._cells_of(RATES[metric]))

    def deviation(self, metric: str) -> float:
        """The whole sample's, of what a mean is the mean of."""
        if not self.estimated:
            return self.moments[metric].deviation
        view = self.view.for_mean(metric)[0]
        values = view.values(metric)[0]
        return Grouping.everyone(len(values)).moments(values, view.weights, None).deviation

    def unclipped(self, metric: str) -> tuple[Array, Array]:
        """Of estimated groups: each one's figure as it comes out, and their covariance."""
        if metric in self.moments:
            value, covariance = self.totals[metric].ratio(SUM, WEIGHT)
            return value + self.moments[metric].centre, covariance
        return self.totals[self._cells_of(RATES[metric])].ratio(*RATES[metric].flags())

    def _cells_of(self, rate: Rate) -> str:
        if rate.needs_outcome and rate.needs_decision:
            return "confusion"
        return "base_rate" if rate.needs_outcome else "selection_rate"

    def _rate(self, rate: Rate, part: str) -> Estimate:
        cells = self.cells[part]
        if part == "confusion" and not rate.among_one_decision:
            cells = self._both_decisions
        plain = rate.estimate(cells, self.confidence)
        return self._allowing(plain, part, *rate.flags()) if self.totals else plain

    def _allowing(
        self, plain: Estimate, part: str, above: Array, below: Array, rows: Array | None = None
    ) -> Estimate:
        """The ratio of these sums, allowing for people or probabilities if there are such."""
        if (totals := self.totals.get(part)) is None:
            return plain
        covariance, people = totals.ratio(above, below)[1], totals.people(below)
        if self.estimated:
            return design.by_probabilities(plain, covariance, people, self.confidence)
        rows = plain.size if rows is None else rows
        return design.by_person(plain, covariance, people, rows, self.confidence)

    @property
    def _both_decisions(self) -> Array:
        """The confusion cells; empty if outcomes are known after one decision only."""
        cells = self.cells["confusion"]
        return np.zeros_like(cells) if self.view.censored else cells

    def _mcc(self) -> Estimate:
        cells = self._both_decisions
        plain = phi_estimate(cells, cells[0].sum(axis=-1), self.confidence)
        if not self.totals:
            return plain
        influence, rows = phi_influence(cells[1], plain.value), effective_size(cells.sum(axis=-1))
        return self._allowing(plain, "confusion", influence, np.ones(4), rows)

    @cached_property
    def calibration(self) -> Calibration:
        observed = self._rate(RATES["base_rate"], "observed")
        return Calibration.of(observed, self.estimate("calibration_error"), self.confidence)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Every metric that the view allows."""
        complete = "confusion" in self.cells
        found = {name: self.estimate(name) for name in RATES if complete or name in self.cells}
        if complete:
            found["f1"] = f1(self._rate(JACCARD, "confusion"))
            found |= {} if self.estimated else {"mcc": self._mcc()}
        found |= {name: self.estimate(name) for name in self.moments if name != "calibration_error"}
        if "observed" in self.cells:
            found["calibration_error"] = self.calibration.error
            found["calibration_ratio"] = self.calibration.ratio
        return found


def everyone(sums: Array) -> Array:
    """For `Sums.regroup`: all the groups as one."""
    return sums.sum(axis=1, keepdims=True)


def others(sums: Array, n_known: int) -> Array:
    """For `Sums.regroup`: for each known group, all the other known groups."""
    known = sums[:, :n_known]
    # Adding from both ends, not subtracting from the total, leaves an empty cell at exactly 0.
    result = np.zeros_like(known)
    result[:, 1:] += known.cumsum(axis=1)[:, :-1]
    result[:, :-1] += known[:, ::-1].cumsum(axis=1)[:, -2::-1] if n_known > 1 else 0
    return result


def with_others(sums: Array, n_known: int) -> Array:
    """For `Sums.regroup`: the known groups, and then their `others`."""
    return np.concatenate([sums[:, :n_known], others(sums, n_known)], axis=1)


def _has_auc(view: View, grouping: Grouping) -> bool:
    yes_or_no = view.outcome is not None and view.outcome.dtype == bool
    return view.score is not None and yes_or_no and not grouping.estimated


def _auc(view: View, codes: Array, size: int, confidence: float) -> Estimate:
    view, rows = view.having("outcome", "score")
    return group_auc(view.ranked, np.asarray(view.outcome), codes[rows], size, confidence)


def auc(view: View, grouping: Grouping, confidence: float) -> dict[str, Estimate]:
    """The AUC of each group, if the view has scores for a yes-or-no outcome."""
    if not _has_auc(view, grouping):
        return {}
    return {"auc": _auc(view, grouping.codes, grouping.size, confidence)}


def auc_with_others(view: View, grouping: Grouping, confidence: float) -> dict[str, Estimate]:
    """The AUC of the groups that `with_others` makes."""
    codes, n_known = grouping.codes, grouping.n_known
    if not _has_auc(view, grouping) or not n_known:
        return {}

    def split(group: int) -> Estimate:
        return _auc(view, np.where(codes < n_known, codes != group, 2), 3, confidence)

    each = list(map_threads(split, range(n_known), jobs_for(len(codes))))
    fields = ("value", "low", "high", "variance", "n", "size")
    value, low, high, variance, n, size = (
        np.array([getattr(e, f)[side] for side in (0, 1) for e in each]) for f in fields
    )
    shared = np.diag([e.between(np.array(0), np.array(1)) for e in each], n_known)
    correlation = shared + shared.T + np.eye(2 * n_known) if shared.any() else None
    return {"auc": Estimate("auc", value, low, high, variance, n, size, correlation)}
