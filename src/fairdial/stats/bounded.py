"""A linear fit whose correlation with S is bounded (after Zafar et al. 2019)."""

import numpy as np

from fairdial.stats.columns import Columns
from fairdial.stats.families import Likelihood, Point
from fairdial.stats.glm import solve
from fairdial.stats.scaling import standardising

_STEPS, _MOST_TANGENTS = 10, 100


class BoundedCorrelation:
    """One table's fits along the dial, each starting from the last."""

    def __init__(self, likelihood: Likelihood, sensitive: Columns, alpha: float = 0.0) -> None:
        self.likelihood, design = likelihood, likelihood.design
        self._penalty = design.ordinary_penalty(np.full(len(design.terms), alpha))
        self._pins = design.redundancy(self._penalty)
        self._covariance = design.gram / design.total
        self._covariance[0] = self._covariance[:, 0] = 0
        rows = [np.zeros((0, design.size))]
        for array, n_levels in sensitive:
            for values in (array == level for level in range(n_levels)) if n_levels else [array]:
                centre, factor = standardising(values.astype(float), design.weight)
                centred = np.nan_to_num((values - centre) * factor)
                rows.append(design.correlate(centred[None] * design.weight) / design.total)
        self._with_s = np.vstack(rows)
        """cov(η, s)/sd(s) is this times the coefficients."""
        self._with_s[:, 0] = 0
        self.plain = self._latest = solve(likelihood, self._penalty, self._pins)

    def deviation(self, point: Point) -> float:
        """sd(η)."""
        beta = point.coefficients[0]
        return float(np.sqrt(max(beta @ self._covariance @ beta, 0)))

    def is_constant(self, point: Point) -> bool:
        return self.deviation(point) <= 1e-7 * self.deviation(self.plain)

    def correlation(self, point: Point) -> float:
        """The largest in size."""
        if self.is_constant(point):
            return 0.0
        return float(np.abs(self._with_s @ point.coefficients[0]).max(initial=0)) / self.deviation(
            point
        )

    def fit(self, bound: float, steps: int = _STEPS) -> Point:
        """Lower the bound in steps: one big step would collapse to a constant."""
        if self.correlation(self.plain) <= bound:
            return self.plain
        point = self._latest if self.correlation(self._latest) > bound else self.plain
        path = np.linspace(self.correlation(point), bound, steps + 1)[1:]
        for step, limit in enumerate([*path, *[bound] * _MOST_TANGENTS]):
            # sd(η) lies above its tangent, so meeting the tangent's bound meets the true one.
            tangent = limit * (self._covariance @ point.coefficients[0]) / self.deviation(point)
            cone = np.vstack([self._with_s - tangent, -self._with_s - tangent])
            previous, point = (
                point,
                solve(self.likelihood, self._penalty, self._pins, point, cone=cone),
            )
            if self.is_constant(point):
                return self.likelihood.null
            if step >= steps and previous.deviance - point.deviance <= 1e-9 * point.deviance:
                break
        self._latest = point
        return point
