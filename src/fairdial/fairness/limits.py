"""When a limit counts as met: with a margin for chance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, special

from fairdial.stats.arrays import Array

MARGIN = 1.28
"""The standard errors by which a limit must be met."""


TUNED_RISK = 0.07
"""For figures that were tuned to be small: the chance allowed that any is truly over the limit."""


@dataclass(frozen=True)
class Contrasts:
    """Figures that should all be 0: differences between pairs of groups, or taus."""

    value: Array
    error: Array
    """The standard errors."""
    attribute: Array
    group: Array
    """The attribute's position, and the less precise group's code (−1: continuous)."""
    tuned: bool = False
    """Whether the model was fitted to make these very figures small."""

    @property
    def unfairness(self) -> float:
        return float(np.fmax.reduce(np.abs(self.value), initial=np.nan))

    @property
    def unfairness_error(self) -> float:
        if np.isnan(self.value).all():
            return np.nan
        return float(self.error[np.nanargmax(np.abs(self.value))])

    @property
    def _reach(self) -> Array:
        return np.nan_to_num(np.abs(self.value) + MARGIN * self.error, nan=np.inf, posinf=np.inf)

    @cached_property
    def supported(self) -> float:
        """The smallest limit that is met with the margin; infinite if a figure is undefined.

        Tuning can push every figure to 0, and then the truth is as likely to pass the limit on
        either side of any of them. So there the chances are also added up.
        """
        least = float(self._reach.max()) if len(self.value) else np.inf
        if not self.tuned or not 0 < least < np.inf:
            return least
        size, error = np.abs(self.value), np.maximum(self.error, 1e-12 * least)

        def excess(limit: float) -> float:
            tails = special.ndtr((size - limit) / error) + special.ndtr((-size - limit) / error)
            return tails.sum() - TUNED_RISK

        return optimize.brentq(excess, least, 10 * least) if excess(least) > 0 else least

    @property
    def binding(self) -> tuple[int, int]:
        """The attribute and group that set `supported`."""
        worst = np.argmax(self._reach)
        return int(self.attribute[worst]), int(self.group[worst])
