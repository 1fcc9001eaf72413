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
    tally: Array
    """Shape (3, groups): everyone."""
    cells: dict[str, Array]
    """Shape (3, groups, 4), among the rows that have what is needed: for the `selection_rate`, the
    `base_rate` and the "confusion"."""
    moments: dict[str, Moments]

    @classmethod
    def of(cls, view: View, regression: bool, codes: Array, size: int, confidence: float) -> "Sums":
        known = view.outcome is not None
        means = {"brier": view.having("outcome", "score")} if view.probabilities and known else {}
        parts = {}
        if regression:
            means = {
                name: view.having(*["outcome"] * mean.needs_outcome)
                for name, mean in MEANS.items()
                if known or not mean.needs_outcome
            }
        else:
            if known:
                parts["base_rate"] = view.having("outcome")
            if view.selection[0].decision is not None:
                parts["selection_rate"] = view.selection
            if known and view.decision is not None:
                parts["confusion"] = view.having("outcome", "decision")
        moments = {
            name: own.moments(name, codes[rows], size) for name, (own, rows) in means.items()
        }
        # In a table without gaps, one tally serves all.
        distinct = {id(own): (own, rows) for own, rows in parts.values()}
        tallies = {key: own.cells(codes[rows], size) for key, (own, rows) in distinct.items()}
        whole = tallies.get(id(view))
        tally = view.weights.tally(codes, size) if whole is None else whole.sum(axis=-1)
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

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        found: dict[str, Estimate] = {
            name: estimates.rate(self.cells[name], RATES[name], self.confidence)
            for name in ("base_rate", "selection_rate")
            if name in self.cells
        }
        if (cells := self.cells.get("confusion")) is not None:
            across = 0 * cells if self.view.censored else cells
            for name, formula in RATES.items():
                if formula.needs_outcome and formula.needs_decision:
                    own = cells if name in ("precision", "npv") else across
                    found[name] = estimates.rate(own, formula, self.confidence)
            found["f1"] = estimates.f1(across, self.confidence)
            found["mcc"] = phi_estimate(across, across[0].sum(axis=-1), self.confidence)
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
