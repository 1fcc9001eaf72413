"""The one rule from scores to decisions, for audits, engines, the search and the models."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target, complement


@dataclass(frozen=True)
class Rule:
    """A score at the threshold is a positive decision, and so is one beyond it."""

    threshold: float = 0.5
    higher: bool = True
    """Whether beyond means above."""
    positive: int = 1
    """The position of the positive one of two classes."""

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

    def is_positive(self, scores: Any) -> Any:
        """Takes an array or an engine's expression."""
        return scores >= self.threshold if self.higher else scores <= self.threshold

    def for_singles(self) -> "Rule":
        """The rule that decides on 32-bit floats as this one does on their decimal spellings."""
        with np.errstate(over="ignore"):
            nearest = np.float32(self.threshold)
        if not self.is_positive(float(str(nearest))):
            nearest = np.nextafter(nearest, np.float32(np.inf if self.higher else -np.inf))
        return replace(self, threshold=float(nearest))
