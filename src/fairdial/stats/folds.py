"""Stratified folds."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairdial.stats.arrays import Array, sum_by


def assign_folds(
    strata: Sequence[Array], n_folds: int, rng: np.random.Generator, person: Array | None = None
) -> Array:
    """Each row's fold, dealt in turn to the rows sorted by `strata`, the last of them first.

    Given each row's `person`, whole people are dealt, by their means in the strata.
    """
    if person is not None:
        person = np.unique(person, return_inverse=True)[1]
        sizes = sum_by(person, 0)
        means = [sum_by(person, 0, stratum) / sizes for stratum in strata]
        return assign_folds([sizes, *means], n_folds, rng)[person]
    n = len(strata[0])
    fold = np.empty(n, np.intp)
    # Each round is dealt in its own order, so that no fold always gets the lowest of a round.
    rounds = rng.permuted(np.tile(np.arange(n_folds), (-(-n // n_folds), 1)), axis=1)
    fold[np.lexsort([rng.random(n), *strata])] = rounds.ravel()[:n]
    return fold


def random_folds(
    n_rows: int, n_folds: int, rng: np.random.Generator, person: Array | None = None
) -> Array:
    """`assign_folds` without strata."""
    if person is None:
        return rng.permutation(n_rows) % n_folds
    people, person = np.unique(person, return_inverse=True)
    return random_folds(len(people), n_folds, rng)[person]


def splits(fold: Array) -> Iterator[tuple[Array, Array]]:
    """The training rows and the test rows of each fold."""
    for number in np.unique(fold):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)
