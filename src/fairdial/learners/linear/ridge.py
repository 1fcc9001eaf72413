"""Ridge regression with a weight for each column."""

import numpy as np

from fairdial.learners.linear.families import Likelihood, Point
from fairdial.learners.linear.solver import Problem
from fairdial.stats.arrays import Array

_LEAST_WEIGHT = 1e-7
"""Less is as none: so steep a penalty would drown the deviance in rounding."""


def deweighted_ridge(
    likelihood: Likelihood, weights: Array, alpha: float = 0.0, start: Point | None = None
) -> Point:
    """Penalise each column by (1/w − 1)·h·Σ η². The terms of a column of weight 0 stay at 0."""
    design, curvature = likelihood.design, likelihood.curvature
    kept, terms = weights >= _LEAST_WEIGHT, None
    deweighting = design.spread_penalty(1 / np.where(kept, weights, 1) - 1)
    ordinary = design.ordinary_penalty(np.full(len(weights), alpha)) + likelihood.prior
    penalty = deweighting.across(curvature) + ordinary.across(np.eye(len(curvature)))
    if not kept.all():
        terms = np.concatenate([[0], *(design.terms[j] for j in np.flatnonzero(kept))])
        if start is not None:
            start = likelihood.at(start.coefficients * np.isin(np.arange(design.size), terms))
    pins = design.redundancy(deweighting + ordinary, None if terms is None else terms[1:])
    return Problem(likelihood, penalty, pins, terms).solve(start)
