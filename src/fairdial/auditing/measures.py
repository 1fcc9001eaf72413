"""Every metric of one view, for each group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairdial.auditing.rows import View
from fairdial.stats import estimates
from fairdial.stats.arrays import Array
from fairdial.stats.auc import group_auc
from fairdial.stats.estimates import Estimate, Moments
from fairdial.stats.metrics import CELLS, MEANS, RATES
from fairdial.stats.tau import phi_estimate
from fairdial.stats.threads import jobs_for, map_threads


@dataclass(frozen=True)
class Sums:
    """One view summed by group: all that its metrics need, AUC and tau aside."""

    view: View
    confidence: float
    cells: Array | None
    """Shape (3, groups, 4); None in regression."""
    moments: dict[str, Moments]

    @classmethod
    def of(cls, view: View, regression: bool, codes: Array, size: int, confidence: float) -> "Sums":
        known = view.outcome is not None
        means = ["brier"] if view.probabilities and known else []
        if regression:
            means = [name for name, mean in MEANS.items() if known or not mean.needs_outcome]
        moments = {name: view.moments(name, codes, size) for name in means}
        return cls(view, confidence, None if regression else view.cells(codes, size), moments)

    def regroup(self, combine: Callable[[Array], Array]) -> "Sums":
        """The sums of other groups, made by `combine` from arrays with groups on axis 1."""
        return replace(
            self,
            cells=None if self.cells is None else combine(self.cells),
            moments={name: Moments(combine(m.sums), m.centre) for name, m in self.moments.items()},
        )

    @property
    def tally(self) -> Array:
        """Shape (3, groups)."""
        if self.cells is None:
            return self.moments["mean_prediction"].sums[:3]
        return self.cells.sum(axis=-1)

    @property
    def counts(self) -> dict[str, Array]:
        """The people in each group and, with outcomes and decisions, in each confusion cell."""
        counts = {"count": self.tally[0]}
        if self.cells is not None and self._confusion:
            counts |= dict(zip(CELLS, self.cells[0].T, strict=True))
        return counts

    @property
    def _confusion(self) -> bool:
        return self.view.outcome is not None and self.view.decision is not None

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        found = {}
        if self.cells is not None:
            for name, formula in RATES.items():
                if (self.view.outcome is not None or not formula.needs_outcome) and (
                    self.view.decision is not None or not formula.needs_decision
                ):
                    found[name] = estimates.rate(self.cells, formula, self.confidence)
            if self._confusion:
                found["f1"] = estimates.f1(self.cells, self.confidence)
                found["mcc"] = phi_estimate(self.cells, self.tally[0], self.confidence)
        for name, moments in self.moments.items():
            skewed = name == "brier" or MEANS[name].squared
            found[name] = estimates.mean(moments, self.confidence, skewed)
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


def _has_auc(view: View) -> bool:
    return view.score is not None and view.outcome is not None and view.outcome.dtype == bool


def auc(view: View, codes: Array, size: int, confidence: float) -> dict[str, Estimate]:
    """The AUC of each group, if the view has scores for a yes-or-no outcome."""
    if not _has_auc(view):
        return {}
    return {"auc": group_auc(view.ranked, np.asarray(view.outcome), codes, size, confidence)}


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
