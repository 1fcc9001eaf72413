"""What tied scores do to a share that is to be kept. `final_cut` has the same for a final model."""

import numpy as np

from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target
from fairdial.stats.estimates import Moments
from fairdial.stats.people import rows_per_person
from fairdial.stats.weights import Weights

OFF, _FAR_OFF = 0.02, 0.05
"""From the share that is to be kept: worth a warning, and too far. Ties may leave no nearer cut."""


def off_share(selected: float, share: float, baseline: float) -> str | None:
    """The objection if a model misses the share, and by more than the baseline does."""
    if abs(selected - share) <= np.fmax(_FAR_OFF, abs(baseline - share)):
        return None
    return f"tied scores let the model select {selected:.1%}, and not {share:.1%}"


def unsteady(selected: Array, fold: Array, target: Target) -> str | None:
    """The objection if the folds' models select such different shares as only ties explain."""
    shares = Moments.of(1.0 * selected, fold, fold.max() + 1, Weights.of(None, target.weight))
    beyond = np.ptp(shares.mean) - 2 * _FAR_OFF
    if beyond <= 0 or beyond <= 3 / np.sqrt(shares.size.min() / rows_per_person(target)):
        return None
    return (
        f"its scores are tied at the cut, so that the folds' models select from "
        f"{shares.mean.min():.0%} to {shares.mean.max():.0%}"
    )
