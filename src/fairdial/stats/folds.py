"""Stratified folds."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairdial.stats.arrays import Array


def deal(strata: Sequence[Array], n_folds: int, rng: np.random.Generator) -> Array:
    """Each row's fold, dealt in turn to the rows sorted by `strata`, the last of them first."""
    n = len(strata[0])
    fold = np.empty(n, np.intp)
    # Each round is dealt in its own order, so that no fold always gets the lowest of a round.
    rounds = rng.permuted(np.tile(np.arange(n_folds), (-(-n // n_folds), 1)), axis=1)
    fold[np.lexsort([rng.random(n), *strata])] = rounds.ravel()[:n]
    return fold


def splits(fold: Array) -> Iterator[tuple[Array, Array]]:
    """The training rows and the test rows of each fold."""
    for number in np.unique(fold):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)
