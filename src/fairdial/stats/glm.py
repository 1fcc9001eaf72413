"""The one penalised GLM solver: Newton's method with a line search."""

import numpy as np
from scipy import linalg, optimize

from fairdial.errors import FairdialError
from fairdial.stats.arrays import Array
from fairdial.stats.families import Likelihood, Point

_SEPARATION_RIDGE = 1e-10
"""Gives separated data a finite best fit, at probabilities of about 1e-9."""
_TOLERANCE = 1e-9
_MOST_STEPS = 500


class Problem:
    """Minimise deviance + βᵀ·penalty·β, where β is the coefficients output by output.

    `pins` is the design's redundancy. Terms outside `free` stay at 0.
    """

    def __init__(
        self, likelihood: Likelihood, penalty: Array, pins: Array, free: Array | None = None
    ) -> None:
        design, n_outputs = likelihood.design, len(likelihood.mean)
        self.likelihood, self.quadratic = likelihood, likelihood.family == "gaussian"
        if not self.quadratic:
            penalty = penalty + np.diag(np.tile(design.scale * _SEPARATION_RIDGE, n_outputs))
        if n_outputs > 1:
            # Adding one vector to every class changes nothing, so that direction is pinned too.
            shared = np.kron(np.full((n_outputs, n_outputs), 1 / n_outputs), np.diag(design.scale))
            pins = np.kron(np.eye(n_outputs), pins) + shared
        self._penalty, self._curvature = penalty, penalty + pins
        self._moving: Array | slice = slice(None)
        if free is not None:
            self._moving = (np.arange(n_outputs)[:, None] * design.size + free).ravel()

    def objective(self, point: Point) -> float:
        beta = point.coefficients.ravel()
        return point.deviance + beta @ self._penalty @ beta

    def model_at(self, point: Point) -> "QuadraticModel":
        beta, moving = point.coefficients.ravel(), self._moving
        gradient = self.likelihood.gradient(point) + self._penalty @ beta
        hessian = (self.likelihood.hessian(point) + self._curvature)[moving][:, moving]
        return QuadraticModel(hessian, gradient[moving], beta[moving])

    def solve(self, start: Point | None = None, cone: Array | None = None) -> Point:
        """With `cone`, keep cone·β ≤ 0."""
        likelihood, point = self.likelihood, start or self.likelihood.null
        value = self.objective(point)
        for iteration in range(_MOST_STEPS):
            model, step = self.model_at(point), np.zeros_like(point.coefficients)
            step.flat[self._moving] = move = model.step(cone)
            promised = -model.gradient @ move
            trial = likelihood.at(point.coefficients + step)
            # The first step may have to climb to get inside the cone.
            entering = cone is not None and iteration == 0
            small = promised <= _TOLERANCE * value + 1e-14 * likelihood.design.total
            if self.quadratic or (small and not entering):
                return trial
            length = 1.0
            while not entering and self.objective(trial) > value - 1e-4 * length * promised:
                length /= 2
                if length < 1e-12:
                    return point
                trial = likelihood.at(point.coefficients + length * step)
            if cone is None and length == 1 and value - self.objective(trial) > 1.2 * promised:
                # A separating level gains more than promised, and would creep on by 1 a step.
                longer = likelihood.at(point.coefficients + 4 * step)
                trial = min(trial, longer, key=self.objective)
            point, value = trial, self.objective(trial)
        raise FairdialError("The linear fit did not converge. Try a small alpha=.")


class QuadraticModel:
    """Half the objective about β, factorised once."""

    def __init__(self, hessian: Array, gradient: Array, beta: Array) -> None:
        damping = 0.0
        while True:
            damped = hessian + np.diag(damping * hessian.diagonal()) if damping else hessian
            self._lower, failed = linalg.lapack.dpotrf(damped.T, lower=True)
            if not failed:
                break
            if damping > 1:
                raise FairdialError("The linear fit broke down. Look for extreme values.")
            damping = max(100 * damping, 1e-14)
        self.gradient, self._from = gradient, self._lower.T @ beta
        self._free_step = self._divided(-gradient)

    def _divided(self, values: Array, transposed: int = 0) -> Array:
        return linalg.lapack.dtrtrs(self._lower, values, lower=True, trans=transposed)[0]

    def step(self, cone: Array | None = None) -> Array:
        """From β to the minimum; within a cone, by non-negative least squares."""
        step = self._free_step
        if cone is not None:
            normals = self._divided(cone.T)
            normals /= np.maximum(np.linalg.norm(normals, axis=0), 1e-300)
            step = (
                step
                - normals @ optimize.nnls(normals, self._from + step, maxiter=50 * len(cone))[0]
            )
        return self._divided(step, transposed=1)
