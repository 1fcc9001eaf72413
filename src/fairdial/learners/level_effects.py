"""How much of what a category's many levels seem to tell is more than noise."""

import numpy as np

from fairdial.stats.arrays import Array, sum_by
from fairdial.stats.columns import Target
from fairdial.stats.people import crossed, weight_per_person

_MANY, _SEVERAL, _AMPLE_PEOPLE = 20, 8, 25
_NOISE = 1e6
"""The prior's weight, in people, where the levels show no effect."""


def has_many_levels(codes: Array, n_levels: int, target: Target) -> bool:
    """Over 20 levels, or over 8 with under 25 people in each."""
    if n_levels > _MANY or n_levels <= _SEVERAL:
        return n_levels > _MANY
    weight = target.total if target.weight is None else target.weight[codes >= 0].sum()
    return bool(weight / weight_per_person(target) < _AMPLE_PEOPLE * n_levels)


def prior_weight(
    codes: Array, n_levels: int, residuals: Array, variances: Array | None, target: Target
) -> float:
    """λ = φ/τ², so that R/(H + λ) is a level's expected effect (empirical Bayes).

    R and H are a level's weighted sums of the `residuals` and of their `variances`, both of shape
    (outputs, rows); None stands for variances of 1. τ², the variance of the true effects, is the
    mean product of the residuals of two different people in one level. φ is the noise in one
    person's sum, per unit of H: about the level's mean or, given variances, about 0, so that
    levels of a single outcome do not make it vanish.
    """
    known = codes >= 0
    weight = known * (1.0 if target.weight is None else target.weight)
    level, unit = np.maximum(codes, 0), np.arange(len(codes))
    if target.person is not None:
        unit = crossed(target.person, codes + 1)
    unit_level = np.zeros(unit.max() + 1, np.intp)
    unit_level[unit] = level
    # A row that counts several people stands for that many equal units.
    copies = np.maximum(weight, 1) if target.counted and target.person is None else 1

    products = pairs = noise = freedom = 0.0
    for k, residual in enumerate(residuals):
        r = sum_by(unit, 0, weight * residual)
        h = sum_by(unit, 0, weight if variances is None else weight * variances[k])
        level_r, level_h, r_squares, h_squares = (
            sum_by(unit_level, n_levels, x) for x in (r, h, r * r / copies, h * h / copies)
        )
        products += (level_r**2 - r_squares).sum()
        pairs += (level_h**2 - h_squares).sum()
        if variances is None:
            filled = np.where(level_h > 0, level_h, 1)
            noise += ((r - h * (level_r / filled)[unit_level]) ** 2 / copies).sum()
            freedom += (level_h - h_squares / filled).sum()
        else:
            noise, freedom = noise + r_squares.sum(), freedom + level_h.sum()
    most = _NOISE * weight_per_person(target)
    if min(products, pairs, freedom) <= 0:
        return most
    return min(noise / freedom / (products / pairs), most)


def prior_people(codes: Array, n_levels: int, target: Target) -> float:
    """`prior_weight` for the column taken alone, in people."""
    residuals = (target.matrix() - target.mean()).T
    return prior_weight(codes, n_levels, residuals, None, target) / weight_per_person(target)
