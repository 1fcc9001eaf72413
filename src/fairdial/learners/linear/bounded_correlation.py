"""A linear fit whose predictions' correlation with S is bounded (after Zafar et al. 2019).

With m the predictions, each bound is ±cov(m, s)/sd(s) − bound·sd(m) ≤ 0. A step minimises the
objective's quadratic model under the tangents of those bounds (sequential quadratic programming).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fairdial.learners.linear.families import Likelihood, Point
from fairdial.learners.linear.solver import Problem
from fairdial.stats.arrays import Array, divide, sum_by
from fairdial.stats.columns import Columns
from fairdial.stats.scaling import standardising

_MOST_STEPS = 1000
_TOLERANCE = 1e-10
_ZERO = 1e-9
"""A correlation that counts as none. The two sides of a bound need some room between them."""


@dataclass(frozen=True)
class _Spread:
    """cov(m, s)/sd(s) for each s, and sd(m); or their derivatives, with a row for each."""

    covariances: Array
    deviation: Array

    def excess(self, bound: float) -> Array:
        return np.concatenate([self.covariances, -self.covariances]) - bound * self.deviation


class BoundedCorrelation:
    """One table's fits along the dial, each starting from the last."""

    def __init__(self, likelihood: Likelihood, sensitive: Columns, alpha: float = 0.0) -> None:
        self.likelihood, design = likelihood, likelihood.design
        penalty = design.ordinary_penalty(np.full(len(design.terms), alpha)) + likelihood.prior
        self._problem = Problem(likelihood, penalty, design.redundancy(penalty))
        self._weight = design.weight / design.total
        self._sensitive = [
            (array, sum_by(array, n_levels, self._weight))
            if n_levels
            else (_standardised(array, design.weight), None)
            for array, n_levels in sensitive
        ]
        """Each attribute's groups and their shares, or its standardised numbers and None."""
        if self._problem.quadratic:
            # A least-squares fit's spread follows from two matrices, without a pass over the rows.
            terms = (np.arange(design.size) > 0) / np.sqrt(design.total)
            self._covariance = design.gram.scaled(terms)
            self._with_s = self._covariance_slopes(np.ones(len(self._weight)))
        self.plain = self._latest = self._problem.solve()
        self._least = max(
            1e-7 * float(self._spread(self.plain).deviation), 1e-14 * abs(likelihood.mean[0])
        )
        """Predictions that vary no more than this are a constant."""

    def correlation(self, point: Point) -> float:
        """The largest in size."""
        return self._correlation(self._spread(point))

    def _correlation(self, spread: _Spread) -> float:
        if spread.deviation <= self._least:
            return 0.0
        return float(np.abs(spread.covariances).max() / spread.deviation)

    def _centred(self, point: Point) -> tuple[Array, Array]:
        """The probabilities less their mean, and their derivatives by the linear predictor."""
        shares = special.expit(self.likelihood.design.times(point.coefficients)[0])
        return shares - np.einsum("i,i", shares, self._weight), shares * (1 - shares)

    def _spread(self, point: Point) -> _Spread:
        if self._problem.quadratic:
            beta = point.coefficients[0]
            return _Spread(
                self._with_s @ beta, np.sqrt(np.maximum(self._covariance.square(beta), 0))
            )
        centred = self._centred(point)[0]
        weighed = centred * self._weight
        covariances = [
            np.einsum("i,i", array, weighed)[None]
            if shares is None
            else _per_deviation(sum_by(array, len(shares), weighed), shares)
            for array, shares in self._sensitive
        ]
        return _Spread(np.concatenate(covariances), np.sqrt(np.einsum("i,i", centred, weighed)))

    def _slopes(self, point: Point, spread: _Spread) -> _Spread:
        if self._problem.quadratic:
            return _Spread(
                self._with_s, self._covariance @ point.coefficients[0] / spread.deviation
            )
        centred, slope = self._centred(point)
        of_variance = self.likelihood.design.correlate((centred * slope * self._weight)[None])[0]
        return _Spread(self._covariance_slopes(slope), of_variance / spread.deviation)

    def _covariance_slopes(self, slope: Array) -> Array:
        design, weight, rows = self.likelihood.design, slope * self._weight, []
        for array, shares in self._sensitive:
            if shares is None:
                rows.append(design.correlate((array * weight)[None]))
            else:
                sums = design.sums_by(array, len(shares), weight)
                centred = sums - shares[:, None] * sums.sum(axis=0)
                rows.append(_per_deviation(centred, shares[:, None]))
        return np.vstack(rows)

    def fit(self, bound: float, steps: int) -> Point:
        """Lower the bound in so many `steps`, from the latest fit."""
        if self.correlation(self.plain) <= bound:
            return self.plain
        point = self._latest if self.correlation(self._latest) > bound else self.plain
        spread, best = self._spread(point), self.likelihood.null
        bound = max(bound, _ZERO)
        aim = bound - min(bound / 2, _ZERO)
        path = np.linspace(self._correlation(spread), aim, steps + 1)[1:-1]
        for number, limit in enumerate([*path, *[aim] * _MOST_STEPS]):
            previous, (point, spread) = point, self._advance(point, spread, limit)
            if spread.deviation <= self._least:
                break
            change = abs(self._problem.objective(previous) - self._problem.objective(point))
            settled = change <= _TOLERANCE * point.deviance
            if self._correlation(spread) <= bound:
                best = self._latest = point
                if settled and number >= len(path):
                    break
            elif point is previous and number >= len(path):
                break
        return best

    def _advance(self, point: Point, spread: _Spread, limit: float) -> tuple[Point, _Spread]:
        """One step, halved until it lowers the objective plus a price on the bounds' excess."""
        model, excess = self._problem.model_at(point), spread.excess(limit)
        move, forces = model.bounded_step(self._slopes(point, spread).excess(limit), excess)
        if not move.any():
            return point, spread
        price = 4 * forces.sum()

        def merit(at: Point, over: Array) -> float:
            return self._problem.objective(at) + price * max(over.max(), 0)

        before = merit(point, excess)
        for length in 0.5 ** np.arange(20):
            trial = self.likelihood.at(point.coefficients + length * move)
            found = self._spread(trial)
            if merit(trial, found.excess(limit)) <= before * (1 + 1e-14):
                return trial, found
        return point, spread


def _standardised(values: Array, weight: Array) -> Array:
    centre, factor = standardising(values, weight)
    return np.nan_to_num((values - centre) * factor)


def _per_deviation(covariances: Array, shares: Array) -> Array:
    """Over the standard deviations of the indicators of groups with these shares."""
    variances = shares * (1 - shares)
    return np.nan_to_num(divide(covariances, np.sqrt(variances * (variances > 1e-12))))
