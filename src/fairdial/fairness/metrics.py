"""Each metric's formula. Audits, scorers, remedies and the search all read these."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from fairdial.stats.arrays import Array, divide
from fairdial.stats.estimates import Estimate, binomial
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
        return binomial(divide(hits, among[1]), among[0], effective_size(among), confidence)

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


def f1(cells: Array, confidence: float) -> Estimate:
    """F1 is 2J/(1 + J) of the Jaccard rate J, and so takes its interval and its test."""
    jaccard = Rate((TP,), (FP, FN, TP)).estimate(cells, confidence)
    value, low, high = (2 * j / (1 + j) for j in jaccard.bounded)
    variance = jaccard.variance * 4 / (1 + jaccard.value) ** 4
    return replace(jaccard, kind="f1", value=value, low=low, high=high, variance=variance)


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
BRIER = MEANS["mse"]

SIGNED = ("mean_error", "mcc", "smd")
"""Metrics around zero, whose ratios mean nothing."""

ALIASES = {"recall": "tpr", "sensitivity": "tpr"}


def _square(values: Any) -> Any:
    return values * values  # an engine's power function is several times slower


def _absolute(values: Any) -> Any:
    return values.abs() if hasattr(values, "abs") else abs(values)
