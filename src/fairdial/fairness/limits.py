"""A limit on a gap or a ratio, and when it counts as met: with a margin for chance."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from scipy import optimize, special

from fairdial.fairness.contrasts import Contrasts
from fairdial.stats.arrays import Array

Status = Literal["confirmed", "met", "borderline", "missed"]
STATUS_CONFIDENCE = 0.9
"""Of the one-sided bounds by which a limit is judged on new rows."""
_DRAWS = 4096
_OUT_OF_REACH = 8
"""In standard errors: a bound that is so much safer than the worst adds no risk."""


@lru_cache(maxsize=8)
def _noise(n_figures: int) -> Array:
    """Shape (figures, draws): standard normal, and the same in every run."""
    half = np.random.default_rng(0).standard_normal((n_figures, _DRAWS // 2))
    return np.hstack([half, -half])


@dataclass(frozen=True)
class Bounds:
    """A limit as linear bounds on figures: factor·figures[high] − figures[low] ≤ most."""

    contrasts: Contrasts
    high: Array
    low: Array
    factor: Array
    most: Array

    def left(self, figures: Array) -> Array:
        """Their left sides, for figures that lie along the first axis."""
        return (figures[self.high].T * self.factor).T - figures[self.low]

    @cached_property
    def error(self) -> Array:
        variance = self.contrasts.variance_of(self.high, self.low, self.factor)
        return np.sqrt(np.maximum(variance, 1e-200))

    @cached_property
    def excess(self) -> Array:
        """By how many standard errors each is broken; infinite if that is undefined."""
        excess = (self.left(self.contrasts.figures) - self.most) / self.error
        return np.where(np.isnan(excess), np.inf, excess)

    def drawn(self, kept: Array) -> Array:
        """Shape (kept, draws): these bounds' left sides, as the population might have them."""
        some = replace(self, high=self.high[kept], low=self.low[kept], factor=self.factor[kept])
        return some.left(self.contrasts.drawn(_noise(len(self.contrasts.figures))))

    @property
    def binding(self) -> tuple[int, int]:
        """The attribute of the worst bound, and the less precise of its two groups."""
        worst, contrasts = np.argmax(self.excess), self.contrasts
        pair = np.sort([self.high[worst], self.low[worst]])
        vaguer = pair[np.argmax(np.nan_to_num(contrasts.variance[pair], nan=np.inf))]
        return int(contrasts.attribute[vaguer]), int(contrasts.group[vaguer])


@dataclass(frozen=True)
class Limit:
    """It is false if it limits nothing."""

    gap: float | None = None
    ratio: float | None = None
    confidence: float = 0.9

    def __bool__(self) -> bool:
        return self.gap is not None or self.ratio is not None

    def __str__(self) -> str:
        gap = [] if self.gap is None else [f"limit of {self.gap:,g}"]
        ratio = [] if self.ratio is None else [f"minimum ratio of {self.ratio:g}"]
        return " with a ".join([*gap, *ratio])

    @property
    def by_ratio(self) -> bool:
        """Whether models are ranked by their ratios, and not by their gaps."""
        return self.gap is None and self.ratio is not None

    @property
    def z(self) -> float:
        return float(special.ndtri(self.confidence))

    def scaled(self, share: float) -> Limit:
        """With this share of the room that it leaves."""
        gap = None if self.gap is None else self.gap * share
        ratio = None if self.ratio is None else max(1 - (1 - self.ratio) * share, 0)
        return Limit(gap, ratio, self.confidence)

    def loosened(self, by: float) -> Limit:
        gap = None if self.gap is None else self.gap + by
        return Limit(gap, None if self.ratio is None else max(self.ratio - by, 0), self.confidence)

    def bounds(self, contrasts: Contrasts) -> Bounds:
        parts = [] if self.gap is None else [(contrasts.ordered_pairs, 1.0, self.gap)]
        parts += [] if self.ratio is None else [(contrasts.ratio_pairs, self.ratio, 0.0)]
        pairs, factors, mosts = zip(*parts, strict=True)
        sizes = [each.shape[1] for each in pairs]
        high, low = np.hstack(pairs)
        return Bounds(contrasts, high, low, np.repeat(factors, sizes), np.repeat(mosts, sizes))

    def margin(self, bounds: Bounds, tuned: bool) -> float:
        """The standard errors by which the worst bound has to hold.

        Tuning puts several bounds at their edge, where the truth may break any of them. So there
        the margin is the one at which they all hold together.
        """
        worst = bounds.excess.max(initial=-np.inf)
        near = np.flatnonzero(bounds.excess > worst - _OUT_OF_REACH)
        if not tuned or len(near) < 2:
            return self.z
        drawn = (bounds.drawn(near) - bounds.most[near, None]) / bounds.error[near, None]
        return max(self.z, self._quantile(drawn) - worst)

    def _quantile(self, drawn: Array) -> float:
        return float(np.quantile(drawn.max(axis=0), self.confidence, method="higher"))

    def shortfall(self, contrasts: Contrasts) -> float:
        """In standard errors. The limit is met if this is at most 0."""
        bounds = self.bounds(contrasts)
        if not len(bounds.excess):
            return np.inf
        return float(bounds.excess.max() + self.margin(bounds, contrasts.tuned))

    def supported_gap(self, contrasts: Contrasts) -> float:
        """The smallest gap limit that is met at this confidence; infinite if none is."""
        bounds = Limit(0.0).bounds(contrasts)
        reach = (bounds.excess + self.z) * bounds.error
        if not len(reach) or not np.isfinite(reach).all():
            return np.inf
        if not contrasts.tuned:
            return float(reach.max())
        near = np.flatnonzero(reach + _OUT_OF_REACH * bounds.error >= reach.max())
        return max(float(reach.max()), self._quantile(bounds.drawn(near)))

    def supported_ratio(self, contrasts: Contrasts) -> float:
        """The largest ratio up to 1 that is met at this confidence; 0 if none is."""

        def shortfall(ratio: float) -> float:
            return Limit(None, ratio, self.confidence).shortfall(contrasts)

        if not shortfall(0) <= 0:
            return 0.0
        return 1.0 if shortfall(1) <= 0 else optimize.brentq(shortfall, 0, 1, xtol=1e-9)

    def missed_by(self, contrasts: Contrasts) -> float:
        """How far it has to be `loosened` to be met."""
        gap = -np.inf if self.gap is None else self.supported_gap(contrasts) - self.gap
        return gap if self.ratio is None else max(gap, self.ratio - self.supported_ratio(contrasts))

    def status(self, contrasts: Contrasts) -> Status:
        """On rows that had no part in the choice. An undefined figure leaves it in doubt."""
        excess, z = self.bounds(contrasts).excess, special.ndtri(STATUS_CONFIDENCE)
        known = excess[np.isfinite(excess)]
        if not len(known) or known.max() > z:
            return "missed"
        if excess.max() > 1e-9:
            return "borderline"
        return "confirmed" if known.max() <= -z else "met"
