"""The one penalised GLM solver: Newton's method with a line search."""

from functools import cached_property

import numpy as np
from scipy import optimize

from fairdial.errors import FairdialError
from fairdial.stats.arrays import Array
from fairdial.stats.bordered import Bordered
from fairdial.stats.elimination import Root
from fairdial.stats.families import Likelihood, Point

_SEPARATION_RIDGE = 1e-10
"""Gives separated data a finite best fit, at probabilities of about 1e-9."""
_TOLERANCE = 1e-9
_MOST_STEPS, _POLISHES = 500, 5


class Problem:
    """Minimise deviance + βᵀ·penalty·β.

    `pins` is the design's redundancy. Terms outside `free` stay at 0.
    """

    def __init__(
        self, likelihood: Likelihood, penalty: Bordered, pins: Bordered, free: Array | None = None
    ) -> None:
        design, n_outputs = likelihood.design, len(likelihood.mean)
        self.likelihood, self.quadratic = likelihood, likelihood.family == "gaussian"
        if not self.quadratic:
            penalty = penalty.plus_diagonal(np.repeat(design.scale * _SEPARATION_RIDGE, n_outputs))
        if n_outputs > 1:
            # Adding one vector to every class changes nothing, so that direction is pinned too.
            shared = np.full((n_outputs, n_outputs), 1 / n_outputs)
            pins = pins.across(np.eye(n_outputs))
            pins += design.zeros.plus_diagonal(design.scale).across(shared)
        self._penalty, self._curvature = penalty, penalty + pins
        self._moving = None
        if free is not None:
            self._moving = np.repeat(np.bincount(free, minlength=design.size), n_outputs)

    def objective(self, point: Point) -> float:
        return point.deviance + self._penalty.square(point.vector)

    def model_at(self, point: Point) -> "QuadraticModel":
        gradient = self.likelihood.gradient(point) + self._penalty @ point.vector
        hessian, drift = self.likelihood.hessian(point)
        hessian += self._curvature
        if self._moving is not None:
            gradient *= self._moving
            hessian = hessian.scaled(self._moving).plus_diagonal(1 - self._moving)
        return QuadraticModel(hessian, gradient, point.vector, drift)

    def solve(self, start: Point | None = None, cone: Array | None = None) -> Point:
        """With `cone`, keep cone·β ≤ 0."""
        likelihood, point = self.likelihood, start or self.likelihood.null
        value, polished = self.objective(point), 0
        for iteration in range(_MOST_STEPS):
            model = self.model_at(point)
            move = model.step(cone)
            step, promised = move.reshape(-1, len(point.coefficients)).T, -model.gradient @ move
            trial = likelihood.at(point.coefficients + step)
            # The first step may have to climb to get inside the cone.
            entering = cone is not None and iteration == 0
            small = promised <= _TOLERANCE * value + 1e-14 * likelihood.design.total
            if self.quadratic or (small and not entering):
                # A true Hessian squares the last error. An old one shrinks it by its drift.
                if promised * model.drift**2 <= _TOLERANCE**2 * value or polished == _POLISHES:
                    return trial
                point, value, polished = trial, self.objective(trial), polished + 1
                continue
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

    def __init__(self, hessian: Bordered, gradient: Array, beta: Array, drift: float) -> None:
        self.drift = drift
        """The share by which the Hessian may be off."""
        damped, self.gradient, self._beta = hessian, gradient, beta
        for damping in 10.0 ** np.arange(-14, 6, 2):
            try:
                self._root = Root(damped)
                break
            except np.linalg.LinAlgError:
                damped = hessian.plus_diagonal(damping * hessian.diagonal())
        else:
            raise FairdialError("The linear fit broke down. Look for extreme values.")
        self._free_step = self._root.divide(-gradient[:, None])

    @cached_property
    def _minimum(self) -> Array:
        """Lᵀ times the coefficients at the unconstrained minimum."""
        return (self._root.multiply_transposed(self._beta[:, None]) + self._free_step)[:, 0]

    def step(self, cone: Array | None = None) -> Array:
        """From β to the minimum; within a cone, by non-negative least squares."""
        step = self._free_step
        if cone is not None:
            normals = self._root.divide(cone.T)
            normals /= np.maximum(np.linalg.norm(normals, axis=0), 1e-300)
            forces = optimize.nnls(normals, self._minimum, maxiter=50 * len(cone))[0]
            step = step - normals @ forces[:, None]
        return self._root.divide_transposed(step)[:, 0]
