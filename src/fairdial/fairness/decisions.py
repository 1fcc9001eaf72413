"""The one rule from scores to decisions, for audits, engines, the search and the models."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairdial.stats.arrays import Array, quantiles
from fairdial.stats.columns import Target, complement

SIDES = ("high", "low")
"""What `favorable` may say of scores."""


@dataclass(frozen=True)
class Rule:
    """A score at the threshold is a positive decision, and so is one beyond it."""

    threshold: float = 0.5
    higher: bool = True
    """Whether beyond means above."""
    positive: int = 1
    """The position of the positive one of two classes."""
    favoured: tuple[int, ...] | None = None
    """The positions of the classes that people want, if they are known."""

    @property
    def flipped(self) -> bool:
        """Of two classes: whether the negative decision is the one that selects."""
        return self.favoured is not None and self.positive not in self.favoured

    def scores(self, outputs: Array) -> Array:
        """The positive class's shares from a model's outputs, or the other way round."""
        return outputs if self.positive else complement(outputs)

    def target(self, target: Target) -> Target:
        """With the positive one of two classes as class 1."""
        return target if self.positive else replace(target, values=1 - target.values)

    def decide(self, scores: Array, n_classes: int) -> Array | None:
        """Shape (rows, outputs): whether each class is the one predicted. None in regression.

        Of two classes, `scores` are the positive one's. Of more, the first of the likeliest wins.
        """
        if n_classes > 2:
            return scores.argmax(axis=1)[:, None] == np.arange(n_classes)
        return self.is_positive(scores) if n_classes else None

    def selected(self, decisions: Array | None) -> Array | None:
        """Shape (rows,): who is favoured. None if no decision is the one that selects."""
        if decisions is None or decisions.shape[1] == 1:
            return None if decisions is None else decisions[:, 0] != self.flipped
        return None if self.favoured is None else decisions[:, list(self.favoured)].max(axis=1)

    def at_share(self, scores: Array, share: float, weight: Array | None) -> Rule:
        """The rule that comes nearest to selecting this share, without dividing equal scores."""
        edge, fraction = self._edge(scores, share, weight)
        below = scores < edge if fraction >= 0.5 else scores <= edge
        low = scores.max(where=below, initial=-np.inf)
        high = scores.min(where=~below, initial=np.inf)
        if low < self.threshold <= high:
            return self
        middle = low if np.isinf(high) else high if np.isinf(low) else short_between(low, high)
        return replace(self, threshold=float(max(middle, np.nextafter(low, np.inf))))

    def fractions(self, scores: Array, share: float, weight: Array | None) -> Array:
        """The positive decisions that select just this share: equal scores each get a fraction."""
        edge, fraction = self._edge(scores, share, weight)
        return np.where(scores == edge, fraction, scores > edge)

    def _edge(self, scores: Array, share: float, weight: Array | None) -> tuple[float, float]:
        """The score at which the share is reached, and how much of its weight is positive then."""
        wanted = 1 - share if self.flipped else share
        edge = quantiles(scores, 1 - wanted, weight)
        above, tied = (np.average(x, weights=weight) for x in (scores > edge, scores == edge))
        return float(edge), float(np.clip((wanted - above) / tied, 0, 1))

    def is_positive(self, scores: Any) -> Any:
        """Takes an array or an engine's expression."""
        return scores >= self.threshold if self.higher else scores <= self.threshold

    def for_singles(self) -> Rule:
        """The rule that decides on 32-bit floats as this one does on their decimal spellings."""
        with np.errstate(over="ignore"):
            nearest = np.float32(self.threshold)
        if not self.is_positive(float(str(nearest))):
            nearest = np.nextafter(nearest, np.float32(np.inf if self.higher else -np.inf))
        return replace(self, threshold=float(nearest))


def short_between(low: float, high: float) -> float:
    """The number of fewest digits in the middle third, as people will read and copy it."""
    middle = (low + high) / 2
    shorter = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    return next((x for x in shorter if abs(x - middle) <= (high - low) / 6), middle)
