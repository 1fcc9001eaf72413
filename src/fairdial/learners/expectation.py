"""What some columns lead one to expect of a number, from fits that have not seen the row."""

import numpy as np
import pandas as pd

from fairdial.learners.linear.design import suitable_threads
from fairdial.learners.linear.priors import plain_likelihood
from fairdial.learners.linear.ridge import deweighted_ridge
from fairdial.learners.trees.binning import Binning
from fairdial.learners.trees.boosting import Boosting
from fairdial.runtime.threads import jobs_for
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target
from fairdial.stats.folds import random_folds, splits

_FOLDS, _FOLDS_IF_LARGE, _LARGE = 5, 3, 20_000
_FEWEST_BOOSTED = 100
_ROUNDING = 1e-7
"""In standard deviations: a linear fit that leaves less is exact."""


def expectations(
    columns: Columns, values: list[Array], weight: Array | None, person: Array | None
) -> list[Array]:
    """For each of `values`: a linear fit, and then boosting on what it leaves, out of fold.

    The rows are dealt in an order that their contents give, so sorting a table changes nothing.
    """
    contents = [*columns.arrays, *values, *([] if weight is None else [np.round(weight, 9)])]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(contents))), index=False)
    order = np.argsort(hashes.to_numpy(), kind="stable")
    columns, n = columns.take(order), len(order)
    weight = None if weight is None else weight[order]
    person = None if person is None else pd.factorize(person[order])[0]
    n_folds = _FOLDS if n < _LARGE else _FOLDS_IF_LARGE
    folds = list(splits(random_folds(n, n_folds, np.random.default_rng(0), person)))
    binned, found = Binning.of(columns).apply(columns), []
    for own in values:
        target = Target(own[order], 0, weight, person)
        expected = np.full(n, target.mean()[0])
        if len(folds) > 1 and np.ptp(own):
            with suitable_threads(columns):
                for train, test in folds:
                    expected[test] = _linear(columns, target, train, test)
            left = target.values - expected
            if np.abs(left).max() < _ROUNDING * own.std():
                expected = target.values
            elif n >= _FEWEST_BOOSTED:
                fits = Boosting(binned, Target(left, 0, weight, person), folds, 0, jobs_for(n))
                for (_, test), more in zip(folds, fits.tested, strict=True):
                    expected[test] += more[:, 0] if fits.rounds[0] else 0
        found.append(np.empty(n))
        found[-1][order] = np.clip(expected, own.min(), own.max())
    return found


def _linear(columns: Columns, target: Target, train: Array, test: Array) -> Array:
    """Kept within the target's range, so that a far-out row cannot get a huge residual."""
    likelihood = plain_likelihood(columns.take(train), target.take(train))
    fit = likelihood.design.fitted(deweighted_ridge(likelihood, np.ones(len(columns))).coefficients)
    predicted = fit.predictor(columns.take(test))[:, 0]
    return np.clip(predicted, target.values.min(), target.values.max())
