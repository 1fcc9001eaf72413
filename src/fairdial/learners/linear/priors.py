"""The penalty that keeps a linear model from trusting a few rows, or many levels, too much."""

import numpy as np

from fairdial.learners.level_effects import has_many_levels, prior_weight
from fairdial.learners.linear.arrowhead import Arrowhead
from fairdial.learners.linear.design import Design
from fairdial.learners.linear.families import Likelihood, family_of
from fairdial.learners.linear.model import Family, inverse_link
from fairdial.learners.linear.ridge import deweighted_ridge
from fairdial.learners.linear.separation import separating_effects
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target
from fairdial.stats.people import weight_per_person

_SEPARATED = 0.25
"""One over the prior variance of a separating level's log odds: six rows then give about 90%."""
_PINNED = 1e7


def plain_likelihood(columns: Columns, target: Target) -> Likelihood:
    """That of a fit on these columns alone, with its prior."""
    design, family = Design(columns, target.weight), family_of(target)
    return Likelihood(design, family, target, prior(design, columns, target, family))


def prior(
    design: Design, columns: Columns, target: Target, family: Family, first: int = 0
) -> Arrowhead:
    """For one output. The columns before `first`, and ordinary levels of few, are not shrunk."""
    positions = range(first, len(columns))
    many = [j for j in positions if has_many_levels(columns.arrays[j], columns.n_levels[j], target)]
    penalty = design.zeros
    if many:
        others = columns.select(j for j in range(len(columns)) if j not in many)
        residuals, variances = _left_by(others, target, family, first)
        least = 0 if family == "gaussian" else _SEPARATED * weight_per_person(target)
        diagonal = np.zeros(design.size)
        for j in many:
            found = prior_weight(
                columns.arrays[j], columns.n_levels[j], residuals, variances, target
            )
            diagonal[design.terms[j]] = max(found, least)
        penalty = penalty.plus_diagonal(diagonal)
    if family != "gaussian":
        few = (j for j in positions if j not in many)
        if (
            effects := separating_effects(design, columns, target, few, per_person=True)
        ) is not None:
            penalty += effects * _SEPARATED
    for j in positions:
        if columns.n_levels[j] and (rare := design.weight @ (columns.arrays[j] < 0)):
            # Rows of rare levels have no effect, so they stand at the mean if that is held at 0.
            mean = np.zeros((1, design.size))
            mean[0, design.terms[j]] = design.means[design.terms[j]]
            penalty = penalty.plus_outer(mean, mean * _PINNED * rare)
    return penalty


def _left_by(
    columns: Columns, target: Target, family: Family, first: int
) -> tuple[Array, Array | None]:
    """The residuals of a fit on these columns, and their variances; shape (outputs, rows)."""
    design = Design(columns, target.weight)
    likelihood = Likelihood(design, family, target, prior(design, columns, target, family, first))
    point = deweighted_ridge(likelihood, np.ones(len(columns)))
    means = inverse_link(family, design.times(point.coefficients).T).T
    variances = (
        None if family == "gaussian" else means if family == "poisson" else means * (1 - means)
    )
    return target.matrix().T - means, variances
