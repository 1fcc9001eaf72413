"""Each metric's formula and each criterion's metrics. Audits, scorers and the search read these."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Task = Literal["binary", "multiclass", "regression"]
TASKS = ("binary", "multiclass", "regression")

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


RATES = {
    "base_rate": Rate((FN, TP), _ALL, needs_decision=False),
    "selection_rate": Rate((FP, TP), _ALL, needs_outcome=False),
    "tpr": Rate((TP,), (FN, TP)),
    "fpr": Rate((FP,), (TN, FP)),
    "fnr": Rate((FN,), (FN, TP)),
    "tnr": Rate((TN,), (TN, FP)),
    "precision": Rate((TP,), (FP, TP)),
    "npv": Rate((TN,), (TN, FN)),
    "error_rate": Rate((FP, FN), _ALL),
}
SELECTED = Rate(hits=(1,), among=(0, 1))
"""The selection rate of a tally with two cells: rejected and selected."""
JACCARD = Rate((TP,), (FP, FN, TP))
"""F1 is 2J/(1 + J) of this rate J, and so takes its interval and its test."""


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


@dataclass(frozen=True)
class Criterion:
    """The metrics that should be equal across groups."""

    rates: tuple[str, ...]
    mean: str | None
    """What stands in for the rates in regression."""
    needs: str

    def metrics(self, task: Task) -> tuple[str, ...]:
        if task == "regression":
            return (self.mean,) if self.mean else ()
        return self.rates


_DECISIONS = "decisions (prediction=, or score= with threshold=)"
_BOTH = f"an outcome= of classes and {_DECISIONS}"
CRITERIA = {
    "demographic_parity": Criterion(("selection_rate",), "mean_prediction", _DECISIONS),
    "conditional_parity": Criterion(
        ("selection_rate",), "mean_prediction", f"confounders in given= and {_DECISIONS}"
    ),
    "equal_opportunity": Criterion(("tpr",), None, _BOTH),
    "predictive_equality": Criterion(("fpr",), None, _BOTH),
    "equalized_odds": Criterion(("tpr", "fpr"), None, _BOTH),
    "predictive_parity": Criterion(("precision",), None, _BOTH),
    "error_parity": Criterion(("error_rate",), "mae", f"an outcome= and {_DECISIONS}"),
}
IMPACT_GATES = ("four_fifths", "impact_ratio")
GATES = (*CRITERIA, *IMPACT_GATES)
