"""Every metric of one view, for each group."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairdial.fairness.metrics import CELLS, MEANS, RATES, f1
from fairdial.fairness.views import View
from fairdial.runtime.threads import jobs_for, map_threads
from fairdial.stats import estimates
from fairdial.stats.arrays import Array
from fairdial.stats.auc import group_auc
from fairdial.stats.estimates import Estimate, Moments
from fairdial.stats.groups import Grouping
from fairdial.stats.tau import phi_estimate


@dataclass(frozen=True)
class Sums:
    """One view summed by group: all that its metrics need, AUC and tau aside."""

    view: View
    confidence: float
    tally: Array
    """Shape (3, groups): everyone."""
    cells: dict[str, Array]
    """Shape (3, groups, 4), among the rows that have what is needed: for the `selection_rate`, the
    `base_rate` and the "confusion"."""
    moments: dict[str, Moments]

    @classmethod
    def of(
        cls, view: View, grouping: Grouping, confidence: float, means: Iterable[str] | None = None
    ) -> "Sums":
        """In regression, `means` may name the only ones that will be read."""
        known = view.outcome is not None
        averaged = (
            {"brier": view.having("outcome", "score")} if view.probabilities and known else {}
        )
        parts = {}
        if view.regression:
            for name in MEANS if means is None else means:
                if not MEANS[name].needs_outcome:
                    averaged[name] = view.having()
                elif known:
                    averaged[name] = view.having("outcome")
        else:
            if known:
                parts["base_rate"] = view.having("outcome")
            if view.selection[0].decision is not None:
                parts["selection_rate"] = view.selection
            if known and view.decision is not None:
                parts["confusion"] = view.having("outcome", "decision")
        moments = {x: own.moments(x, grouping.take(rows)) for x, (own, rows) in averaged.items()}
        # In a table without gaps, one tally serves all.
        distinct = {id(own): (own, rows) for own, rows in parts.values()}
        tallies = {key: own.cells(grouping.take(rows)) for key, (own, rows) in distinct.items()}
        whole = tallies.get(id(view))
        tally = grouping.tally(view.weights) if whole is None else whole.sum(axis=-1)
        cells = {name: tallies[id(own)] for name, (own, _) in parts.items()}
        return cls(view, confidence, tally, cells, moments)

    def regroup(self, combine: Callable[[Array], Array]) -> "Sums":
        """The sums of other groups, made by `combine` from arrays with groups on axis 1."""
        return replace(
            self,
            tally=combine(self.tally),
            cells={name: combine(cells) for name, cells in self.cells.items()},
            moments={name: Moments(combine(m.sums), m.centre) for name, m in self.moments.items()},
        )

    @property
    def counts(self) -> dict[str, Array]:
        """The people in each group and, with outcomes and decisions, in each confusion cell."""
        counts = {"count": self.tally[0]}
        if "confusion" in self.cells:
            counts |= dict(zip(CELLS, self.cells["confusion"][0].T, strict=True))
        return counts

    def estimate(self, metric: str) -> Estimate:
        """One rate or mean of each group."""
        if metric in self.moments:
            skewed = metric == "brier" or MEANS[metric].squared
            return estimates.mean(self.moments[metric], self.confidence, skewed)
        rate = RATES[metric]
        if not rate.needs_outcome or not rate.needs_decision:
            cells = self.cells["base_rate" if rate.needs_outcome else "selection_rate"]
        else:
            cells = self.cells["confusion"] if rate.among_one_decision else self._both_decisions
        return rate.estimate(cells, self.confidence)

    @property
    def _both_decisions(self) -> Array:
        """The confusion cells; empty if outcomes are known after one decision only."""
        cells = self.cells["confusion"]
        return np.zeros_like(cells) if self.view.censored else cells

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Every metric that the view allows."""
        complete = "confusion" in self.cells
        found = {name: self.estimate(name) for name in RATES if complete or name in self.cells}
        if complete:
            cells = self._both_decisions
            found["f1"] = f1(cells, self.confidence)
            found["mcc"] = phi_estimate(cells, cells[0].sum(axis=-1), self.confidence)
        return found | {name: self.estimate(name) for name in self.moments}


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


def _has_auc(view: View) -> bool:
    return view.score is not None and view.outcome is not None and view.outcome.dtype == bool


def auc(view: View, codes: Array, size: int, confidence: float) -> dict[str, Estimate]:
    """The AUC of each group, if the view has scores for a yes-or-no outcome."""
    if not _has_auc(view):
        return {}
    view, rows = view.having("outcome", "score")
    return {"auc": group_auc(view.ranked, np.asarray(view.outcome), codes[rows], size, confidence)}


def auc_of_others(view: View, codes: Array, n_known: int, confidence: float) -> dict[str, Estimate]:
    """For each known group, the AUC of all the other known groups."""
    if not _has_auc(view) or not n_known:
        return {}

    def without(group: int) -> Estimate:
        side = ((codes != group) & (codes < n_known)).astype(np.intp)
        return auc(view, side, 2, confidence)["auc"]

    each = list(map_threads(without, range(n_known), jobs_for(len(codes))))
    fields = ("value", "low", "high", "variance", "n", "size")
    return {"auc": Estimate("other", *(np.array([getattr(e, f)[1] for e in each]) for f in fields))}
