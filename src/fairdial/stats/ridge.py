"""Ridge regression with a weight for each column."""

import numpy as np

from fairdial.stats.arrays import Array
from fairdial.stats.families import Likelihood, Point
from fairdial.stats.glm import Problem


def deweighted_ridge(
    likelihood: Likelihood, weights: Array, alpha: float = 0.0, start: Point | None = None
) -> Point:
    """Penalise each column by (1/w − 1)·h·Σ η², for weights above 0."""
    design, curvature = likelihood.design, likelihood.curvature
    deweighting = design.spread_penalty(1 / np.maximum(weights, 1e-12) - 1)
    ordinary = design.ordinary_penalty(np.full(len(weights), alpha)) + likelihood.prior
    penalty = deweighting.across(curvature) + ordinary.across(np.eye(len(curvature)))
    return Problem(likelihood, penalty, design.redundancy(deweighting + ordinary)).solve(start)
