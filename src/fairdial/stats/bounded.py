"""A linear fit whose correlation with S is bounded (after Zafar et al. 2019)."""

import numpy as np

from fairdial.stats.arrays import Array, divide
from fairdial.stats.columns import Columns
from fairdial.stats.families import Likelihood, Point
from fairdial.stats.glm import Problem
from fairdial.stats.scaling import standardising

_STEPS, _MOST_ROUNDS, _MOST_TANGENTS = 10, 20, 300


class BoundedCorrelation:
    """One table's fits along the dial, each starting from the last."""

    def __init__(self, likelihood: Likelihood, sensitive: Columns, alpha: float = 0.0) -> None:
        self.likelihood, design = likelihood, likelihood.design
        penalty = design.ordinary_penalty(np.full(len(design.terms), alpha))
        self._problem = Problem(likelihood, penalty, design.redundancy(penalty))
        self._covariance = design.gram.scaled((np.arange(design.size) > 0) / np.sqrt(design.total))
        rows = [np.zeros((0, design.size))]
        for array, n_levels in sensitive:
            if n_levels:
                sums = design.sums_by(array, n_levels) / design.total
                share = sums[:, :1] / sums[:, 0].sum()
                rows.append(np.nan_to_num(divide(sums, np.sqrt(share * (1 - share)))))
            else:
                centre, factor = standardising(array, design.weight)
                centred = np.nan_to_num((array - centre) * factor)
                rows.append(design.correlate(centred[None] * design.weight) / design.total)
        self._with_s = np.vstack(rows)
        """cov(η, s)/sd(s) is this times the coefficients."""
        self._with_s[:, 0] = 0
        self.plain = self._latest = self._problem.solve()
        self._least = 1e-7 * self._deviation(self.plain.coefficients[0])
        """A predictor that varies no more than this is a constant."""

    def _deviation(self, beta: Array) -> float:
        return float(np.sqrt(np.maximum(self._covariance.square(beta), 0)))

    def correlation(self, point: Point) -> float:
        """The largest in size."""
        beta = point.coefficients[0]
        deviation = self._deviation(beta)
        return (
            float(np.abs(self._with_s @ beta).max() / deviation) if deviation > self._least else 0.0
        )

    def _cone(self, beta: Array, bound: float) -> Array:
        """sd(η) lies above its tangent at β, so meeting the tangent's bound meets the true one."""
        slope = self._covariance @ beta
        tangent = bound * slope / np.sqrt(np.maximum(beta @ slope, 1e-300))
        return np.vstack([self._with_s - tangent, -self._with_s - tangent])

    def fit(self, bound: float, steps: int = _STEPS) -> Point:
        """Lower the bound in steps: one big step would collapse to a constant."""
        if self.correlation(self.plain) <= bound:
            return self.plain
        point = self._latest if self.correlation(self._latest) > bound else self.plain
        path = list(np.linspace(self.correlation(point), bound, steps + 1)[1:])
        # Least squares is its own quadratic model, so one factorisation serves all its steps.
        rounds = [path] if self._problem.quadratic else [[limit] for limit in path]
        for number, limits in enumerate([*rounds, *[[bound] * _MOST_TANGENTS] * _MOST_ROUNDS]):
            previous, point = point, self._advance(point, limits)
            if self._deviation(point.coefficients[0]) <= self._least:
                return self.likelihood.null
            gain = self._problem.objective(previous) - self._problem.objective(point)
            if number >= len(rounds) and gain <= 1e-8 * point.deviance:
                break
        self._latest = point if gain >= 0 else previous
        return self._latest

    def _advance(self, point: Point, limits: list[float]) -> Point:
        """Follow the tangent on the cheap quadratic model, then solve the last exactly."""
        beta = start = point.coefficients[0]
        if len(limits) > 1:
            model = self._problem.model_at(point)
            for limit in limits[:-1]:
                before, beta = beta, start + model.step(self._cone(beta, limit))
                settled = np.abs(beta - before).max() <= 1e-6 * np.abs(beta[1:]).max()
                if settled and limit == limits[-1]:
                    break
        return self._problem.solve(point, self._cone(beta, limits[-1]))
