"""Choosing λ so that η − Σ λ·term meets a limit (after Menon and Williamson 2018)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from fairdial.fairness.decisions import Rule
from fairdial.fairness.limits import Contrasts
from fairdial.fairness.unfairness import Unfairness
from fairdial.runtime.threads import single_blas
from fairdial.stats.arrays import Array

_WIDTH = 0.02
_AIM = 2.0
"""The margin, in standard errors, that the optimiser aims for."""
_ROUNDS = 6
_CLAMP, _BESIDE = 10, 1e-6
"""A row's own cut comes at most ten times as near to 0, or to 1, as the cut is."""


def adjust(
    scores: Array, terms: Array, multipliers: Array, probabilities: bool, cut: float | None = None
) -> Array:
    """The adjusted scores, of shape (rows, 1): η − m, for m = Σ λ·term.

    Given the `cut` t of a criterion on decisions, they make the same decisions there, but move in
    log odds: logit η − logit(t + m) + logit t. That ties nobody, and keeps more of the order.
    """
    plain = scores[:, 0]
    moved = plain.copy()
    for term, multiplier in zip(terms.T, multipliers, strict=True):
        moved -= multiplier * term  # term by term, so that equal rows stay equal
    if cut is None:
        return (np.clip(moved, 0, 1) if probabilities else moved)[:, None]
    own_cut = np.clip(cut + plain - moved, cut / _CLAMP, 1 - (1 - cut) / _CLAMP)
    above, below = plain * (1 - own_cut) * cut, (1 - plain) * own_cut * (1 - cut)
    shifted, positive = above / (above + below), Rule(cut).is_positive(moved)
    # A row whose decision the clamp would change goes just on its own side, in the order of η.
    beside = cut + _BESIDE * min(cut, 1 - cut) * np.where(positive, 1 + plain, plain - 2)
    return np.where(Rule(cut).is_positive(shifted) == positive, shifted, beside)[:, None]


@dataclass(frozen=True)
class Solution:
    multipliers: Array
    contrasts: Contrasts


class MultiplierSolver:
    """The least change to out-of-fold scores that meets each limit.

    The optimiser sees a smooth stand-in for the contrasts. Each round shifts the stand-in
    to agree with the hard figures at the latest point.
    """

    @single_blas()
    def __init__(self, scores: Array, terms: Array, unfairness: Unfairness, rule: Rule) -> None:
        self.scores, self.terms, self._unfairness, self._rule = scores, terms, unfairness, rule
        target, n = unfairness.target, len(scores)
        self._weight = (np.ones(n) if target.weight is None else target.weight) / target.total
        self._unit = float(scores.std()) or 1.0
        # In these coordinates the mean squared change, in the scores' deviations, is ‖z‖².
        spread, directions = np.linalg.eigh(terms.T @ (terms * self._weight[:, None]))
        real = spread > max(1e-6 * spread.max(initial=0), 1e-12)
        self._basis = directions[:, real] * self._unit / np.sqrt(spread[real])
        self._moves = terms @ self._basis
        self._smooth = unfairness.on_decisions
        self._averages, self._pairs = unfairness.linear_form(self._weight, self._unit)
        self._scale = 1 if target.n_classes or unfairness.criterion.of_ranks else self._unit
        self.plain = self._measure(np.zeros(real.sum()))

    def _measure(self, z: Array) -> Solution:
        multipliers, target = self._basis @ z, self._unfairness.target
        scores = adjust(self.scores, self.terms, multipliers, bool(target.n_classes))
        contrasts = self._unfairness.read(scores, self._rule.decide(scores, target.n_classes))
        return Solution(multipliers, replace(contrasts, tuned=bool(z.any())))

    def _stand_in(self, z: Array, width: float) -> tuple[Array, Array]:
        """The smooth contrasts and their derivatives."""
        values, moves = self.scores[:, 0] - self._moves @ z, self._moves
        if self._smooth:
            values = special.expit((values - self._rule.threshold) / width)
            moves = moves * (values * (1 - values) / width)[:, None]
        return self._pairs @ (self._averages @ values), -self._pairs @ (self._averages @ moves)

    @single_blas()
    def meet(self, limit: float) -> Solution:
        """The adjustment for a limit or, if none is found, the one that comes nearest."""
        tried = []
        # With many figures at the edge their chances add up, and the aim has to be tighter.
        for share in (1, 0.85, 0.6, 0):
            tried.append(self._aim_at(share * limit))
            contrasts = tried[-1].contrasts
            if contrasts.supported <= limit or not self._room(contrasts, share * limit).any():
                break
        nearest, plain = (
            min(tried, key=lambda found: found.contrasts.supported),
            self.plain.contrasts,
        )
        # Removing what may be mere noise would spoil the model, and still not meet the limit.
        if (
            nearest.contrasts.supported > limit
            and (np.abs(plain.value) <= _AIM * plain.error).all()
        ):
            return self.plain
        return nearest

    def _aim_at(self, limit: float) -> Solution:
        latest, z = self.plain, np.zeros(self._basis.shape[1])
        if self._slack(latest, limit) >= 0 or not len(z) or not len(latest.contrasts.value):
            return latest
        tried = [(z, latest)]
        for round_ in range(_ROUNDS):
            # The first round looks further, in case few scores are near the threshold.
            z = self._solve(z, latest.contrasts, limit, _WIDTH * (3 if round_ == 0 else 1))
            latest = self._measure(z)
            tried.append((z, latest))
            if round_ and 0 <= self._slack(latest, limit) < 0.02 * limit:
                break
        aimed = [(z @ z, found) for z, found in tried if self._slack(found, limit) >= 0]
        if aimed:
            return min(aimed, key=lambda pair: pair[0])[1]
        met = [found for _, found in tried if found.contrasts.supported <= limit]
        if met:
            return max(met, key=lambda found: self._slack(found, limit))
        return min((found for _, found in tried), key=lambda found: found.contrasts.supported)

    def _room(self, contrasts: Contrasts, limit: float) -> Array:
        return np.maximum(limit - _AIM * contrasts.error, 0)

    def _slack(self, found: Solution, limit: float) -> float:
        contrasts = found.contrasts
        return float((self._room(contrasts, limit) - np.abs(contrasts.value)).min(initial=np.inf))

    def _solve(self, start: Array, hard: Contrasts, limit: float, width: float) -> Array:
        """Minimise ‖z‖² plus a steep price on any excess over the room: always feasible."""
        memo: dict[bytes, tuple[Array, Array]] = {}

        def stand_in(z: Array) -> tuple[Array, Array]:
            if z.tobytes() not in memo:
                memo[z.tobytes()] = self._stand_in(z, width)
            return memo[z.tobytes()]

        shift = hard.value - stand_in(start)[0]
        room = np.maximum(self._room(hard, limit) - 0.01 * limit, 0)

        def margins(point: Array) -> Array:
            value = stand_in(point[:-1])[0] + shift
            return np.concatenate([room - value, room + value]) / self._scale + point[-1]

        def slopes(point: Array) -> Array:
            slope = stand_in(point[:-1])[1] / self._scale
            return np.hstack([np.vstack([-slope, slope]), np.ones((2 * len(slope), 1))])

        price, first = 50.0, np.append(start, 0)
        first[-1] = max(-margins(first).min(), 0)
        result = optimize.minimize(
            lambda point: point[:-1] @ point[:-1] + price * point[-1],
            first,
            jac=lambda point: np.append(2 * point[:-1], price),
            bounds=[(-10, 10)] * len(start) + [(0, None)],
            constraints={"type": "ineq", "fun": margins, "jac": slopes},
            method="SLSQP",
            options={"maxiter": 30, "ftol": 1e-5},
        )
        return result.x[:-1] if np.isfinite(result.x).all() else start
