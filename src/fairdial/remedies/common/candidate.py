"""A model as measured out of sample."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fairdial.fairness.contrasts import Contrasts
from fairdial.fairness.limits import Limit
from fairdial.stats.arrays import Array

Settings = dict[str, Any]
"""Arguments of an estimator."""


@dataclass(frozen=True, eq=False)
class Judged:
    """A model's decisions, beside the limit."""

    contrasts: Contrasts
    limit: Limit
    threshold: float = 0.5
    selected: float = np.nan
    """The share that it selects there."""
    objection: str | None = None
    """Why it meets no limit, however small its gap."""

    def shortfall(self, limit: Limit) -> float:
        return np.inf if self.objection else limit.shortfall(self.contrasts)

    def meets(self, limit: Limit) -> bool:
        return self.shortfall(limit) <= 0

    @cached_property
    def supported(self) -> float:
        """The smallest gap limit that it meets."""
        return np.inf if self.objection else self.limit.supported_gap(self.contrasts)

    @cached_property
    def supported_ratio(self) -> float:
        """The largest ratio that it meets."""
        return 0.0 if self.objection else self.limit.supported_ratio(self.contrasts)

    @property
    def unfairness(self) -> float:
        return self.contrasts.unfairness

    @cached_property
    def disparity(self) -> float:
        """What models are ranked by: the unfairness or, under a ratio alone, 1 − the ratio."""
        return 1 - np.minimum(self.contrasts.ratio, 1) if self.limit.by_ratio else self.unfairness


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate(Judged):
    method: str
    settings: Settings
    loss: float
    loss_se: float
    losses: Array
    """Of each row that it was measured on."""
    plain: bool = False
    """Whether no remedy acts in it."""
    own: bool = False
    """Whether it is an estimator of the user's, with nothing around it."""
    needs_sensitive: bool = False
    estimates_sensitive: bool = False
    trial: Any = None
    """What its method needs, besides the settings, to deliver this very model."""

    def is_like(self, other: Candidate) -> bool:
        return (self.method, self.settings) == (other.method, other.settings)


def by_bargain(plain: Candidate, others: list[Candidate]) -> list[int]:
    """The positions of those that are less unfair than `plain`, by gain for the price."""
    gain = np.array([plain.disparity - other.disparity for other in others])
    price = [max(other.loss - plain.loss, 0) + plain.loss_se / 10 + 1e-300 for other in others]
    return np.argsort(-gain / price, kind="stable")[: np.count_nonzero(gain > 0)].tolist()


def strongest_first(drivers: list[Hashable]) -> list[list[Hashable]]:
    """The sets of drivers that are worth dropping: the first few, and all."""
    return [
        drivers[:size]
        for size in dict.fromkeys([1, 2, 3, len(drivers)])
        if 0 < size <= len(drivers)
    ]
