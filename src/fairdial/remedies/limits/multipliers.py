"""Choosing λ so that η − Σ λ·term meets a limit (after Menon and Williamson 2018)."""

from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np
from scipy import optimize, special

from fairdial.fairness.contrasts import Contrasts
from fairdial.fairness.limits import Bounds, Limit
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.adjustment import Adjustment
from fairdial.runtime.threads import single_blas
from fairdial.stats.arrays import Array

_WIDTH = 0.08
"""Decisions are smoothed over about so much of the log odds."""
_LOOSER_LIMITS = 3
"""How many are tried in place of a limit that is out of reach."""
_ROUNDS, _PATIENT_ROUNDS = 10, 3
"""After the second, each round that misses the limit widens the margin."""
_NEAR, _NEAR_SHARE = 0.15, 0.02
"""A bound is reached within so many standard errors, or this share of its room."""
_FAR_INSIDE = 1.0
"""In standard errors."""
_RIDGE = 0.01
_GAINS = 0.3, 20
_NOISE = 2.0
"""A difference of fewer standard errors may be none."""


@dataclass(frozen=True)
class Response:
    """How another model's figures follow the adjusted ones: gain·figures + offset."""

    gain: float = 1.0
    offset: Array | float = 0.0


_DIRECT = Response()


@dataclass(frozen=True)
class Solution:
    point: Array
    """In the solver's coordinates."""
    adjustment: Adjustment
    contrasts: Contrasts

    @property
    def size(self) -> float:
        return float(self.point @ self.point)


class MultiplierSolver:
    """The least change to out-of-fold scores that meets each limit.

    The optimiser sees a smooth stand-in for the figures. Each round shifts the stand-in
    to agree with the hard figures at the latest point.
    """

    @single_blas()
    def __init__(
        self, scores: Array, terms: Array, validation: Validation, chance: Array | float = 0
    ) -> None:
        """`chance` is the variance that each term is taken to have by chance alone."""
        self.scores, self.terms, self._validation = scores, terms, validation
        self._unfairness = unfairness = validation.unfairness
        target, n = unfairness.target, len(scores)
        self._weight = (np.ones(n) if target.weight is None else target.weight) / target.total
        self._unit, self._smooth = float(scores.std()) or 1.0, unfairness.on_decisions
        self.rule = validation.rule_for(scores)
        """By which the unadjusted scores decide."""
        cut = self.rule.threshold
        self._width = _WIDTH * max(cut * (1 - cut), 0.002)
        self._keeps_share = self._smooth and validation.share is not None
        # A gap is the same at any level, but a ratio can be met by raising every rate.
        self._shifts = self._keeps_share or validation.limit.ratio is not None
        self._centre = self._weight @ terms * self._shifts
        # In these coordinates ‖z‖² is the mean squared change, in the scores' deviations, plus a
        # price on each multiplier. Without that, terms that all but cancel get huge ones, which
        # act on the people of no steering group, and wreck a retrained model.
        centred = terms - self._centre
        moments = centred.T @ (centred * self._weight[:, None])
        spread, directions = np.linalg.eigh(moments + np.diag(_RIDGE * np.diag(moments) + chance))
        real = (spread > 1e-12) & (moments.max() > 1e-12)
        self._basis = directions[:, real] * self._unit / np.sqrt(spread[real])
        self._moves = np.hstack(
            [centred @ self._basis, np.full((n, int(self._shifts)), self._unit)]
        )
        self._sums = np.vstack([unfairness.linear_form(self._weight, self._unit), self._weight])
        self._scale = 1 if target.n_classes or unfairness.criterion.of_ranks else self._unit
        self.plain = self.at(np.zeros(self._moves.shape[1]))

    def at(self, point: Array, response: Response = _DIRECT) -> Solution:
        """Where the share is kept, the point's last coordinate is set to keep it exactly."""
        multipliers = self._basis @ point[: self._basis.shape[1]]
        adjustment, centre = Adjustment(multipliers), float(self._centre @ multipliers)
        if self._keeps_share and multipliers.any():
            cut = self._validation.rule_for(adjustment.moved(self.scores, self.terms)).threshold
            point = np.append(point[:-1], (cut - self.rule.threshold + centre) / self._unit)
        if self._shifts:
            adjustment = Adjustment(multipliers, float(point[-1] * self._unit - centre))
        n_classes = self._unfairness.target.n_classes
        scores = adjustment.scores(self.scores, self.terms, bool(n_classes))
        found = self._unfairness.read(scores, self.rule.decide(scores, n_classes))
        figures = response.gain * found.figures + response.offset
        return Solution(point, adjustment, replace(found, figures=figures, tuned=bool(point.any())))

    def meet(self, limit: Limit) -> Solution:
        """The adjustment for a limit or, if none is found, the one that comes nearest."""
        plain = self.plain.contrasts
        if limit.shortfall(plain) <= 0 or not self._basis.size or not plain.pairs.size:
            return self.plain
        found = self.aim(limit, self.plain)
        if limit.shortfall(found.contrasts) > 0:
            # It is the same for every limit, so that asking for what it supports finds it again.
            none = limit.scaled(0)
            found = self._validation.once((self, none), lambda: self._nearest_to(none))
        if limit.shortfall(found.contrasts) <= 0:
            return self._eased(limit, found)
        # Removing what may be mere noise would spoil the model, and still not meet the limit.
        noise = (np.abs(plain.value) <= _NOISE * plain.error).all()
        return self.plain if noise else found

    def _nearest_to(self, limit: Limit) -> Solution:
        """Rounds swing about a limit that is out of reach, so looser ones are tried too."""

        def nearest(aim: Limit) -> tuple[float, Solution]:
            # In standard errors, a precise rate would count for more than a far wider gap.
            tried = [self.plain, *(each for _, each in self._rounds(aim, self.plain))]
            return min(((limit.missed_by(x.contrasts), x) for x in tried), key=itemgetter(0))

        too_tight, (reached, found) = 0.0, nearest(limit)
        if limit.bounds(found.contrasts).excess.max() <= 1 or not np.isfinite(reached):
            return found  # it lacks only what more rows would give
        for _ in range(_LOOSER_LIMITS):
            by = (too_tight + reached) / 2
            missed, other = nearest(limit.loosened(by))
            if missed < reached:
                found, reached = other, missed
            if missed > by:
                too_tight = by
        return found

    def _eased(self, limit: Limit, found: Solution) -> Solution:
        """One that is far inside the limit, drawn back towards no change by bisection."""
        inside, outside = limit.shortfall(found.contrasts), self.plain.point
        for _ in range(_ROUNDS):
            if inside >= -_FAR_INSIDE:
                break
            middle = self.at((found.point + outside) / 2)
            if (shortfall := limit.shortfall(middle.contrasts)) <= 0:
                found, inside = middle, shortfall
            else:
                outside = middle.point
        return found

    def aim(
        self, limit: Limit, start: Solution, response: Response = _DIRECT, spare: float = 0
    ) -> Solution:
        """From `start`, for `spare` standard errors more than the limit's own margin."""
        tried = self._rounds(limit, start, response, spare)
        return min(tried, key=lambda each: (max(each[0], 0), each[1].size))[1]

    @single_blas()
    def _rounds(
        self, limit: Limit, start: Solution, response: Response = _DIRECT, spare: float = 0
    ) -> list[tuple[float, Solution]]:
        """Each one's shortfall and solution."""
        latest, tried, extra = self.at(start.point, response), [], spare
        gain = response.gain
        for round_ in range(_ROUNDS):
            bounds = limit.bounds(latest.contrasts)
            room, near = _room(bounds, limit.margin(bounds, tuned=True) + extra)
            # The first round looks further, in case few scores are near the threshold.
            width = self._width * (3 if round_ == 0 else 1)
            before = latest
            latest = self.at(self._solve(latest.point, bounds, room, width, gain), response)
            if self._unfairness.criterion.of_ranks:
                gain = self._gain_between(before, latest, gain)
            tried.append((shortfall := limit.shortfall(latest.contrasts) + spare, latest))
            slack = room - bounds.left(latest.contrasts.figures)
            if round_ and (slack > -near).all() and (slack < near).any():
                if shortfall <= 0 or (round_ > _PATIENT_ROUNDS and shortfall > 1):
                    break
            if round_ >= _PATIENT_ROUNDS and min(x for x, _ in tried) > 0:
                extra += np.clip(shortfall, 0.1, 0.5)
        return tried

    def _gain_between(self, before: Solution, after: Solution, gain: float) -> float:
        """How strongly tau followed its stand-in in this step; `gain` if the step was too small.

        Where many scores lie close together, a small shift reorders far more of them than a
        correlation suggests, and rounds at a fixed gain would swing about the limit.
        """
        meant = (self._sums @ (self._moves @ (before.point - after.point)))[:-1]
        reached = after.contrasts.figures - before.contrasts.figures
        noise = float(np.nansum(after.contrasts.variance)) * _NEAR**2 + 1e-300
        return float(np.clip((meant @ reached + noise * gain) / (meant @ meant + noise), *_GAINS))

    def _stand_in(self, z: Array, width: float) -> tuple[Array, Array]:
        """The smooth figures, then the smooth share of positive decisions; and their slopes."""
        values, moves = self.scores[:, 0] - self._moves @ z, self._moves
        if self._smooth:
            values = special.expit((values - self.rule.threshold) / width)
            moves = moves * (values * (1 - values) / width)[:, None]
        return self._sums @ values, -self._sums @ moves

    def _solve(self, start: Array, bounds: Bounds, room: Array, width: float, gain: float) -> Array:
        """Minimise ‖z‖² plus a steep price on any excess over the room: always feasible."""
        memo: dict[bytes, tuple[Array, Array]] = {}

        def stand_in(point: Array) -> tuple[Array, Array]:
            if (key := point[:-1].tobytes()) not in memo:
                memo[key] = self._stand_in(point[:-1], width)
            return memo[key]

        price, first = 50.0, np.append(start, 0)
        origin, slack = stand_in(first)[0], room - bounds.left(bounds.contrasts.figures)

        def margins(point: Array) -> Array:
            moved = gain * bounds.left(stand_in(point)[0] - origin)
            return (slack - moved) / self._scale + point[-1]

        def slopes(point: Array) -> Array:
            slope = -gain * bounds.left(stand_in(point)[1]) / self._scale
            return np.hstack([slope, np.ones((len(slope), 1))])

        same_share = {
            "type": "eq",
            "fun": lambda point: stand_in(point)[0][-1] - origin[-1],
            "jac": lambda point: np.append(stand_in(point)[1][-1], 0),
        }
        first[-1] = max(-margins(first).min(), 0)
        result = optimize.minimize(
            lambda point: point[:-1] @ point[:-1] + price * point[-1],
            first,
            jac=lambda point: np.append(2 * point[:-1], price),
            bounds=[(-10, 10)] * len(start) + [(0, None)],
            constraints=[
                {"type": "ineq", "fun": margins, "jac": slopes},
                *([same_share] if self._keeps_share else []),
            ],
            method="SLSQP",
            options={"maxiter": 30, "ftol": 1e-5},
        )
        return result.x[:-1] if np.isfinite(result.x).all() else start


def _room(bounds: Bounds, margin: float) -> tuple[Array, Array]:
    """What to aim each bound's left side at, and how near counts as there.

    No aim is tighter than equal figures, however imprecise they are.
    """
    figures = bounds.contrasts.figures
    equal = (bounds.factor - 1) * (figures[bounds.high] + figures[bounds.low]) / 2
    near = np.maximum(_NEAR * bounds.error, _NEAR_SHARE * (bounds.most - equal)) / 2
    return np.maximum(bounds.most - margin * bounds.error - near, equal), near
