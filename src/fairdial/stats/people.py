"""Rows that belong to one person: counting people, and what their likeness does to precision."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fairdial.stats.arrays import Array, sum_by
from fairdial.stats.columns import Target
from fairdial.stats.weights import Weights

FEWEST_PEOPLE = 5
"""A value that fewer people have is neither learnt from nor named in a model."""


def count_people(codes: Array, size: int, target: Target) -> Array:
    """How many different people have each code from 0 to `size` − 1."""
    if target.person is not None:
        return people_by_code(target.person, codes, size)
    return sum_by(codes, size, target.weight if target.counted else None)


def n_people(person: Array | None, n_rows: int) -> int:
    return n_rows if person is None else len(pd.unique(person))


def people_by_code(person: Array, codes: Array, size: int) -> Array:
    return sum_by(pd.unique(person * size + codes) % size, size)


def weight_per_person(target: Target) -> float:
    return target.total / count_people(np.zeros(len(target.values), np.intp), 1, target)[0]


def rows_per_person(target: Target) -> float:
    return len(target.values) * weight_per_person(target) / target.total


def crossed(person: Array, codes: Array) -> Array:
    """A number for each pair of a person and a code."""
    return pd.factorize(person * (int(codes.max(initial=0)) + 1) + codes)[0]


def clustered(weight: Array | None, person: Array | None, quantities: Iterable[Array]) -> Weights:
    """Sampling weights whose effective size allows for several rows a person.

    With a correlation ρ between two rows of one person, a mean's variance is in proportion to
    Σ w·(w + ρ·(W − w)), where W is the weight of the row's person. That sum takes the place of
    Kish's Σw². ρ is the largest that any of the `quantities` shows.
    """
    if person is None:
        return Weights.of(None, weight)
    weight = np.ones(len(person)) if weight is None else weight / weight.max()
    others = sum_by(person, 0, weight)[person] - weight
    pairs, correlation = (weight * others).sum(), 0.0
    for values in quantities:
        centred = values - np.average(values, weights=weight)
        variance, own = np.average(centred**2, weights=weight), weight * centred
        if pairs > 0 and variance > 0:
            products = (sum_by(person, 0, own) ** 2).sum() - (own**2).sum()
            correlation = max(correlation, products / (pairs * variance))
    return Weights(None, weight, weight * (weight + min(correlation, 1) * others))
