"""The losses by which models are compared, row by row."""

from typing import Literal

import numpy as np

from fairdial.fairness.metrics import BRIER, MEANS
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target
from fairdial.stats.estimates import Moments
from fairdial.stats.people import clustered
from fairdial.stats.ranks import rank
from fairdial.stats.weights import Weights

Loss = Literal["error_rate", "brier", "auc", "mae", "mse"]


def loss_name(loss: str, cut: float = 0.5) -> str:
    """In a sentence. `cut` is as in `row_losses`."""
    return {
        "error_rate": "error rate" if cut == 0.5 else "weighted error rate",
        "brier": "Brier score",
        "auc": "ranking error (1 − AUC)",
        "mae": "mean absolute error",
        "mse": "mean squared error",
    }[loss]


def row_losses(
    loss: str, scores: Array, decisions: Array | None, target: Target, cut: float = 0.5
) -> Array:
    """Their weighted mean is the loss, and their spread gives its standard error.

    Of two classes, the positive one is class 1, and a decision may be a fraction. A false
    positive then costs 2·`cut` and a false negative 2(1 − `cut`), which makes `cut` the best one.
    """
    actual = target.matrix()
    if loss == "auc":
        known = [(x, y) for x, y in zip(scores.T, actual.T, strict=True) if np.ptp(y)]
        each = [_ranking_errors(x, y, target.weight) for x, y in known]
        return np.mean(each, axis=0) if each else np.full(len(scores), np.nan)
    if loss != "error_rate":
        return (BRIER if loss == "brier" else MEANS[loss]).of(scores, actual).sum(axis=1)
    if target.n_classes > 2:
        return np.any(decisions != actual, axis=1).astype(float)
    wrong = np.subtract(decisions, actual)[:, 0]  # type: ignore[arg-type]
    return 2 * wrong * np.where(wrong > 0, cut, cut - 1)


def _ranking_errors(score: Array, outcome: Array, weight: Array | None) -> Array:
    """1 − AUC, plus each row's influence on it (DeLong's placements)."""
    ranked, weight = rank(score, Weights()), np.ones(len(score)) if weight is None else weight
    negative, positive = (ranked.total(weight * (outcome == y)) for y in (0, 1))
    negatives_below, positives_below = (
        ranked.by_row((np.cumsum(mass) - mass / 2) / mass.sum()) for mass in (negative, positive)
    )
    misplaced = np.where(outcome == 1, 1 - negatives_below, positives_below)
    loss, base_rate = np.average(misplaced, weights=weight), positive.sum() / weight.sum()
    return loss + (misplaced - loss) / np.where(outcome == 1, base_rate, 1 - base_rate)


def loss_moments(losses: Array, target: Target) -> Moments:
    weights = clustered(target.weight, target.person, [losses])
    return Moments.of(losses, np.zeros(len(losses), np.intp), 1, weights)


def standard_error(losses: Array, target: Target) -> float:
    """Of their mean."""
    moments = loss_moments(losses, target)
    return float(np.sqrt(moments.spread / moments.size)[0])
