"""From a model's scores to adjusted ones."""

from dataclasses import dataclass

import numpy as np

from fairdial.fairness.decisions import Rule
from fairdial.stats.arrays import Array

_CLAMP, _BESIDE = 10, 1e-6
"""A row's own cut comes at most ten times as near to 0, or to 1, as the model's cut is."""


@dataclass(frozen=True)
class Adjustment:
    """It lowers each score η by m = Σ λ·term + μ. Scores have the shape (rows, 1)."""

    multipliers: Array
    shift: float = 0.0
    """μ, which keeps the share selected, or lifts every rate for a ratio."""

    def __bool__(self) -> bool:
        return bool(self.multipliers.any() or self.shift)

    def moved(self, scores: Array, terms: Array) -> Array:
        """η − m."""
        moved = scores[:, 0] - self.shift
        for term, multiplier in zip(terms.T, self.multipliers, strict=True):
            moved -= multiplier * term  # term by term, so that equal rows stay equal
        return moved[:, None]

    def scores(
        self,
        scores: Array,
        terms: Array,
        probabilities: bool,
        cuts: tuple[float, float] | None = None,
    ) -> Array:
        """η − m or, given `cuts`, scores that decide at the second as that does at the first."""
        if not self and (cuts is None or cuts[0] == cuts[1]):
            return scores
        if cuts is not None:
            return self._in_log_odds(scores, terms, *cuts)
        moved = self.moved(scores, terms)
        return np.clip(moved, 0, 1) if probabilities else moved

    def _in_log_odds(self, scores: Array, terms: Array, plain_cut: float, cut: float) -> Array:
        """logit η − logit(`plain_cut` + m) + logit `cut`: it ties nobody, and keeps more order."""
        moved = self.moved(scores, terms)
        lowest, highest = plain_cut / _CLAMP, 1 - (1 - plain_cut) / _CLAMP
        own_cut = np.clip(plain_cut + scores - moved, lowest, highest)
        above, below = scores * (1 - own_cut) * cut, (1 - scores) * own_cut * (1 - cut)
        shifted, positive = above / (above + below), Rule(plain_cut).is_positive(moved)
        # A row whose decision the clamp would change goes just on its own side, in the order of η.
        beside = cut + _BESIDE * min(cut, 1 - cut) * np.where(positive, 1 + scores, scores - 2)
        return np.where(Rule(cut).is_positive(shifted) == positive, shifted, beside)
