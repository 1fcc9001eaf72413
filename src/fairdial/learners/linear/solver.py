"""The one penalised GLM solver: Newton's method with a line search."""

import numpy as np
from scipy import optimize

from fairdial.errors import FairdialError
from fairdial.learners.linear.arrowhead import Arrowhead
from fairdial.learners.linear.factorization import CholeskyFactor
from fairdial.learners.linear.families import Likelihood, Point
from fairdial.stats.arrays import Array

_SEPARATION_RIDGE = 1e-10
"""Gives separated data a finite best fit, at probabilities of about 1e-9."""
_TOLERANCE = 1e-9
_MOST_STEPS, _POLISHES = 500, 5


class Problem:
    """Minimise deviance + βᵀ·penalty·β.

    `pins` is the design's redundancy. Terms outside `free` stay at 0.
    """

    def __init__(
        self, likelihood: Likelihood, penalty: Arrowhead, pins: Arrowhead, free: Array | None = None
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
        self._root: CholeskyFactor | None = None
        """Of the Hessian, where that is the same at every point."""
        self._moving = None
        if free is not None:
            self._moving = np.repeat(np.bincount(free, minlength=design.size), n_outputs)

    def objective(self, point: Point) -> float:
        return point.deviance + self._penalty.square(point.vector)

    def model_at(self, point: Point) -> QuadraticModel:
        gradient = self.likelihood.gradient(point) + self._penalty @ point.vector
        if self._moving is not None:
            gradient *= self._moving
        if self._root is not None:
            return QuadraticModel(self._root, gradient, 0.0)
        hessian, drift = self.likelihood.hessian(point)
        hessian += self._curvature
        if self._moving is not None:
            hessian = hessian.scaled(self._moving).plus_diagonal(1 - self._moving)
        root = _factorise(hessian)
        if self.quadratic:
            self._root = root
        return QuadraticModel(root, gradient, drift)

    def solve(self, start: Point | None = None) -> Point:
        likelihood, point = self.likelihood, start or self.likelihood.null
        value, polished = self.objective(point), 0
        for _ in range(_MOST_STEPS):
            model = self.model_at(point)
            move = model.step()
            step, promised = move.reshape(-1, len(point.coefficients)).T, -model.gradient @ move
            trial = likelihood.at(point.coefficients + step)
            small = promised <= _TOLERANCE * value + 1e-14 * likelihood.design.total
            if self.quadratic or small:
                # A true Hessian squares the last error. An old one shrinks it by its drift.
                if promised * model.drift**2 <= _TOLERANCE**2 * value or polished == _POLISHES:
                    return trial
                point, value, polished = trial, self.objective(trial), polished + 1
                continue
            length = 1.0
            while self.objective(trial) > value - 1e-4 * length * promised:
                length /= 2
                if length < 1e-12:
                    return point
                trial = likelihood.at(point.coefficients + length * step)
            if length == 1 and value - self.objective(trial) > 1.2 * promised:
                # A separating level gains more than promised, and would creep on by 1 a step.
                longer = likelihood.at(point.coefficients + 4 * step)
                trial = min(trial, longer, key=self.objective)
            point, value = trial, self.objective(trial)
        raise FairdialError("The linear fit did not converge. Try a small alpha=.")


def _factorise(hessian: Arrowhead) -> CholeskyFactor:
    damped = hessian
    for damping in 10.0 ** np.arange(-14, 6, 2):
        try:
            return CholeskyFactor(damped)
        except np.linalg.LinAlgError:
            damped = hessian.plus_diagonal(damping * hessian.diagonal())
    raise FairdialError("The linear fit broke down. Look for extreme values.")


class QuadraticModel:
    """Half the objective about β, from the root of its Hessian."""

    def __init__(self, root: CholeskyFactor, gradient: Array, drift: float) -> None:
        self._root, self.gradient = root, gradient
        self.drift = drift
        """The share by which the Hessian may be off."""
        self._free_step = root.divide(-gradient[:, None])

    def step(self) -> Array:
        """From β to the minimum."""
        return self._root.divide_transposed(self._free_step)[:, 0]

    def bounded_step(self, slopes: Array, values: Array) -> tuple[Array, Array]:
        """The step to the minimum where values + slopes·step ≤ 0, and those bounds' multipliers.

        In the root's variables that is the nearest point of a polyhedron, which non-negative least
        squares finds (Lawson and Hanson's least distance programming). If there is none, no step.
        """
        normals = self._root.divide(slopes.T)
        lengths = np.linalg.norm(normals, axis=0)
        lengths = np.maximum(lengths, 1e-12 * lengths.max() + 1e-150)
        excess = (values + self._free_step[:, 0] @ normals) / lengths
        if (unit := excess.max()) <= 0:
            return self.step(), np.zeros(len(values))
        normals /= lengths
        system = np.vstack([normals, np.maximum(excess / unit, -1e12)])
        last = np.append(np.zeros(len(normals)), 1)
        pulls = optimize.nnls(system, last, maxiter=50 * len(values))[0]
        room = 1 - system[-1] @ pulls
        if room < 1e-14:
            return np.zeros(len(self.gradient)), np.zeros(len(values))
        forces = pulls * unit / room
        step = self._root.divide_transposed(self._free_step - normals @ forces[:, None])
        return step[:, 0], forces / lengths
