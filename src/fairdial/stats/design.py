"""Intervals for rows that share people, or whose groups are only estimated."""

from dataclasses import replace

import numpy as np

from fairdial.stats import intervals
from fairdial.stats.arrays import Array, divide
from fairdial.stats.estimates import Estimate
from fairdial.stats.probabilities import too_vague
from fairdial.stats.totals import correlation_of

_FEWEST_FREEDOM = 0.5
_HALF_BELIEVED = 7
"""The number of people among whom a positive correlation counts as half of itself."""


def few_people(people: Array, confidence: float) -> Array:
    """G/(G − 1)·(t/z)²: by how much a variance that was summed over G people has to grow."""
    freedom = np.maximum(people - 1, _FEWEST_FREEDOM)
    wider = intervals.t_quantile(confidence, freedom) / intervals.normal_quantile(confidence)
    return (freedom + 1) / freedom * wider**2


def person_share(plain: Array, summed: Array, people: Array, rows: Array, level: float) -> Array:
    """The share of its effective size that a figure keeps, from its two variances.

    `plain` takes the rows for different people, and `summed` is summed by person. The size stays
    between Kish's over the `people` and over the `rows`, and is the former at zero variance.
    """
    least = np.minimum(np.nan_to_num(divide(people, rows), nan=1), 1)
    least = np.where(least > 1 - 1e-9, 1, least)
    seen = summed > 1e-12 * plain
    share = np.where(seen, divide(plain, summed * few_people(people, level)), 0)
    return np.clip(np.nan_to_num(share), least, 1)


def by_person(
    plain: Estimate, covariance: Array, people: Array, rows: Array, confidence: float
) -> Estimate:
    """The estimate at the effective size that its `covariance`, summed by person, gives."""
    share = person_share(plain.variance, covariance.diagonal(), people, rows, confidence)
    return replace(plain.scaled(share, confidence), correlation=_believed(covariance, people))


def _believed(covariance: Array, people: Array) -> Array | None:
    """Among few people, two figures move together by chance, which must not narrow their gap."""
    if (correlation := correlation_of(covariance)) is None:
        return None
    squared = np.minimum.outer(people, people) ** 2
    correlation = np.minimum(correlation, correlation * squared / (squared + _HALF_BELIEVED**2))
    np.fill_diagonal(correlation, 1)
    return correlation


def by_probabilities(
    plain: Estimate, covariance: Array, people: Array, confidence: float
) -> Estimate:
    """The estimate with its sandwich `covariance`; undefined where it would be too vague."""
    hidden = np.where(too_vague(plain.size, plain.n), np.nan, 0)
    variance = np.maximum(covariance.diagonal(), 0) * few_people(people, confidence) + hidden
    kind = {"rate": "estimated rate", "skewed mean": "mean"}.get(plain.kind, plain.kind)
    value = np.maximum(plain.value, 0) if plain.kind == "skewed mean" else plain.value
    kept = np.nan_to_num(divide(plain.variance, variance))
    size = np.clip(plain.size * kept, np.minimum(people, plain.size), plain.size)
    found = replace(plain, kind=kind, value=value + hidden, variance=variance, size=size)  # type: ignore[arg-type]
    return replace(found.with_interval(confidence), correlation=_believed(covariance, people))
