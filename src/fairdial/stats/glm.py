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


def solve(
    likelihood: Likelihood,
    penalty: Array,
    pins: Array,
    start: Point | None = None,
    free: Array | None = None,
    cone: Array | None = None,
) -> Point:
    """Minimise deviance + βᵀ·penalty·β, where β is the coefficients output by output.

    `pins` is the design's redundancy. Terms outside `free` stay at 0.
    With `cone`, keep cone·β ≤ 0.
    """
    design, point = likelihood.design, start or likelihood.null
    n_outputs, quadratic = len(point.coefficients), likelihood.family == "gaussian"
    if not quadratic:
        penalty = penalty + np.diag(np.tile(design.scale * _SEPARATION_RIDGE, n_outputs))
    if n_outputs > 1:
        # Adding one vector to every class changes nothing, so that direction is pinned too.
        shared = np.kron(np.full((n_outputs, n_outputs), 1 / n_outputs), np.diag(design.scale))
        pins = np.kron(np.eye(n_outputs), pins) + shared
    curvature = penalty + pins
    moving = np.arange(design.size) if free is None else free
    moving = (np.arange(n_outputs)[:, None] * design.size + moving).ravel()

    def objective(at: Point) -> float:
        return at.deviance + at.coefficients.ravel() @ penalty @ at.coefficients.ravel()

    value = objective(point)
    for iteration in range(_MOST_STEPS):
        beta = point.coefficients.ravel()
        gradient = (likelihood.gradient(point) + penalty @ beta)[moving]
        hessian = likelihood.hessian(point) + curvature
        hessian = hessian if free is None else hessian[np.ix_(moving, moving)]
        step = np.zeros_like(point.coefficients)
        step.flat[moving] = _newton_step(hessian, gradient, beta[moving], cone)
        promised = -gradient @ step.flat[moving]
        trial = likelihood.at(point.coefficients + step)
        # The first step may have to climb to get inside the cone.
        entering = cone is not None and iteration == 0
        if quadratic or (not entering and promised <= _TOLERANCE * value + 1e-14 * design.total):
            return trial
        length = 1.0
        while not entering and objective(trial) > value - 1e-4 * length * promised:
            length /= 2
            if length < 1e-12:
                return point
            trial = likelihood.at(point.coefficients + length * step)
        point, value = trial, objective(trial)
    raise FairdialError("The linear fit did not converge. Try a small alpha=.")


def _newton_step(hessian: Array, gradient: Array, beta: Array, cone: Array | None) -> Array:
    """The minimum of the quadratic model; within a cone, by non-negative least squares."""
    damping = 0.0
    while True:
        damped = hessian + np.diag(damping * hessian.diagonal()) if damping else hessian
        lower, failed = linalg.lapack.dpotrf(damped, lower=True)
        if not failed:
            break
        if damping > 1:
            raise FairdialError(
                "The linear fit broke down. Look for extreme values in the columns."
            )
        damping = max(100 * damping, 1e-14)
    step = linalg.lapack.dtrtrs(lower, -gradient, lower=True)[0]
    if cone is not None:
        normals = linalg.lapack.dtrtrs(lower, cone.T, lower=True)[0]
        normals /= np.maximum(np.linalg.norm(normals, axis=0), 1e-300)
        step -= normals @ optimize.nnls(normals, lower.T @ beta + step, maxiter=50 * len(cone))[0]
    return linalg.lapack.dtrtrs(lower, step, lower=True, trans=1)[0]
