"""Each metric's formula. Audits, scorers, remedies and the search all read these."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from fairdial.stats.arrays import Array, divide
from fairdial.stats.estimates import Estimate, Kind, binomial
from fairdial.stats.weights import effective_size

Task = Literal["binary", "multiclass", "regression"]
TASKS = get_args(Task)

CELLS = ("tn", "fp", "fn", "tp")
"""The confusion cells, numbered 2·outcome + decision."""
TN, FP, FN, TP = range(4)
_ALL = (TN, FP, FN, TP)


@dataclass(frozen=True)
class Rate:
    """The weight of some confusion cells as a share of others."""

    hits: tuple[int, ...]
    among: tuple[int, ...]
    needs_outcome: bool = True
    needs_decision: bool = True
    across_classes: bool = False
    """Of several classes: whether it is one figure for all, and not one for each."""

    def estimate(self, cells: Array, confidence: float) -> Estimate:
        """From a tally of confusion cells, of shape (3, ..., 4)."""
        among = np.asarray(sum(cells[..., cell] for cell in self.among))
        hits = sum(cells[1, ..., cell] for cell in self.hits)
        # The weights of a group that is known as probabilities may come out below 0.
        rate, size = np.clip(divide(hits, among[1]), 0, 1), effective_size(among) * (among[1] > 0)
        return binomial(rate, among[0], size, confidence)

    def flags(self, n_cells: int = 4) -> tuple[Array, Array]:
        """`hits` and `among`, as 0 or 1 for each cell."""
        hits, among = (1.0 * np.isin(np.arange(n_cells), x) for x in (self.hits, self.among))
        return hits, among

    @property
    def outcome(self) -> int | None:
        """The one outcome that it is taken among, if there is one."""
        outcomes = {cell // 2 for cell in self.among}
        return outcomes.pop() if len(outcomes) == 1 else None

    @property
    def among_one_decision(self) -> bool:
        """Whether the model decides who it is taken among, as in precision."""
        return len({cell % 2 for cell in self.among}) == 1

    @property
    def counts_decisions(self) -> bool:
        """Whether it is the share of positive decisions, among everyone or one outcome."""
        positive = {cell for cell in self.among if cell % 2}
        return set(self.hits) == positive and set(self.among) == positive | {
            x - 1 for x in positive
        }


RATES = {
    "base_rate": Rate((FN, TP), _ALL, needs_decision=False),
    "selection_rate": Rate((FP, TP), _ALL, needs_outcome=False),
    "tpr": Rate((TP,), (FN, TP)),
    "fpr": Rate((FP,), (TN, FP)),
    "fnr": Rate((FN,), (FN, TP)),
    "tnr": Rate((TN,), (TN, FP)),
    "precision": Rate((TP,), (FP, TP)),
    "npv": Rate((TN,), (TN, FN)),
    "error_rate": Rate((FP, FN), _ALL, across_classes=True),
}
CURVE_RATES = ("selection_rate", "tpr", "fpr", "precision", "error_rate")
"""Those that an audit gives at every threshold."""
SELECTED = Rate(hits=(1,), among=(0, 1))
"""The selection rate of a tally with two cells: rejected and selected."""


JACCARD = Rate((TP,), (FP, FN, TP))


def f1(jaccard: Estimate) -> Estimate:
    """F1 is 2J/(1 + J) of the Jaccard rate J, and so takes its interval and its test."""
    value, low, high = (2 * j / (1 + j) for j in jaccard.bounded)
    variance = jaccard.variance * 4 / (1 + jaccard.value) ** 4
    kind: Kind = "f1" if jaccard.kind == "rate" else "other"
    return replace(jaccard, kind=kind, value=value, low=low, high=high, variance=variance)


@dataclass(frozen=True)
class Mean:
    """The mean of a value that each row has. Formulas take arrays or an engine's expressions."""

    of: Callable[[Any, Any], Any]
    """From (prediction, outcome)."""
    needs_outcome: bool = True
    squared: bool = False
    """Squared errors are too skewed for a symmetric interval."""


MEANS = {
    "mean_prediction": Mean(lambda prediction, outcome: prediction, needs_outcome=False),
    "mean_error": Mean(lambda prediction, outcome: prediction - outcome),
    "mae": Mean(lambda prediction, outcome: _absolute(prediction - outcome)),
    "mse": Mean(lambda prediction, outcome: _square(prediction - outcome), squared=True),
}
SCORE_MEANS = {
    "brier": MEANS["mse"],
    "mean_score": MEANS["mean_prediction"],
    "calibration_error": Mean(lambda score, outcome: outcome - score),
}
"""Those of a classifier's scores. The ones that need an outcome need probabilities."""
ALL_MEANS = MEANS | SCORE_MEANS
BRIER = SCORE_MEANS["brier"]

SIGNED = ("mean_error", "mcc", "smd", "calibration_error")
"""Metrics around zero, whose ratios mean nothing."""

HIGHER_IS_BETTER = dict.fromkeys(("tpr", "tnr", "precision", "npv", "f1", "mcc", "auc"), True)
HIGHER_IS_BETTER |= dict.fromkeys(("fpr", "fnr", "error_rate", "brier", "mae", "mse"), False)

ALIASES = {"recall": "tpr", "sensitivity": "tpr"}


def _square(values: Any) -> Any:
    return values * values  # an engine's power function is several times slower


def _absolute(values: Any) -> Any:
    return values.abs() if hasattr(values, "abs") else abs(values)
