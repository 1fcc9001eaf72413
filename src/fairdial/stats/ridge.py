"""Ridge regression with a weight for each column."""

import numpy as np

from fairdial.stats.arrays import Array
from fairdial.stats.design import Design
from fairdial.stats.families import Likelihood, Point
from fairdial.stats.glm import solve


def ordinary_penalty(design: Design, alphas: Array, terms: Array | None = None) -> Array:
    """Ridge on standardised columns, which is on the variance of each one's contribution.

    It also settles the fit where `terms` (default: all but the intercept) are collinear.
    """
    penalty = design.spread_penalty(alphas / design.total)
    design.pin_redundant(penalty, np.arange(1, design.size) if terms is None else terms)
    return penalty


def deweighted_ridge(
    likelihood: Likelihood, weights: Array, alpha: float = 0.0, start: Point | None = None
) -> Point:
    """Penalise each column by (1/w − 1)·h·Σ η², for weights above 0."""
    design, curvature = likelihood.design, likelihood.curvature
    deweighting = design.spread_penalty(1 / np.maximum(weights, 1e-12) - 1)
    ordinary = design.spread_penalty(np.full(len(weights), alpha / design.total))
    # What is redundant under both penalties does not depend on how they are scaled.
    pins = deweighting + ordinary
    design.pin_redundant(pins, np.arange(1, design.size))
    rest = pins - deweighting
    penalty = np.kron(curvature, deweighting) + np.kron(np.eye(len(curvature)), rest)
    return solve(likelihood, penalty, start)
