"""How well a target is recovered from binned columns, out of sample."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fairdial.learners.trees.binning import Binning
from fairdial.learners.trees.booster import TreeShape
from fairdial.learners.trees.boosting import Boosting
from fairdial.runtime.threads import map_threads
from fairdial.stats.arrays import Array, divide, sum_by
from fairdial.stats.auc import group_auc
from fairdial.stats.columns import Columns, Target
from fairdial.stats.folds import splits
from fairdial.stats.ranks import rank
from fairdial.stats.weights import Weights

FOLDS = 5
_PRIOR_ROWS = 10
"""A bin's mean is shrunk as if it held this many more rows at the overall mean."""
_JOINT_FOLDS, _JOINT_ROWS, _JOINT_COLUMNS = 3, 20_000, 20
_JOINT_SHAPE = TreeShape(n_leaves=16, min_leaf=20, rate=0.3)
"""Large steps: it only has to show what the columns tell."""


@dataclass(frozen=True)
class Recovery:
    """The AUC of each class against the rest, or one R²."""

    value: Array
    error: Array
    """The standard error."""


def _over_folds(values: Array, variances: Array) -> Recovery:
    """Average (folds, ...) figures.

    Folds share rows, as each is in the others' training data. For a useless column that doubles the
    variance of the average; for a useful one doubling errs on the safe side.
    """
    defined = (~np.isnan(values)).sum(axis=0)
    return Recovery(
        divide(np.nansum(values, axis=0), defined),
        divide(np.sqrt(2 * np.nansum(variances, axis=0)), defined),
    )


def _auc(
    scores: Array, member: Array, part: Array, shape: tuple[int, int], count: Array | None
) -> Recovery:
    """AUC within each part, numbered fold·classes + class. Pooling folds would bias it."""
    found = group_auc(
        rank(scores, Weights.of(count, None)), member, part, shape[0] * shape[1], 0.95
    )
    # A few members can share one score by chance, so allow for one more at either extreme.
    members = sum_by(part, len(found.value), member if count is None else member * count)
    variance = found.variance + divide(0.25, members**2)
    return _over_folds(found.value.reshape(shape), variance.reshape(shape))


def _r2(predicted: Array, actual: Array) -> Recovery:
    """The share of the variance explained, for arrays of shape (rows, outputs)."""
    spread = ((actual - actual.mean(axis=0)) ** 2).sum(axis=1)
    left = ((actual - predicted) ** 2).sum(axis=1)
    unexplained = divide(left.sum(), spread.sum())
    error = divide(np.sqrt(2 * ((left - unexplained * spread) ** 2).sum()), spread.sum())
    return Recovery(np.array([1 - unexplained]), np.array([error]))


def explained(codes: Array, size: int, actual: Array, fold: Array) -> Recovery:
    """R² of (rows, outputs) values from their bin's mean in the other folds."""
    keys = fold * size + codes
    counts = sum_by(keys, FOLDS * size).reshape(FOLDS, size, 1)
    sums = np.stack([sum_by(keys, FOLDS * size, values) for values in actual.T], axis=-1)
    means = _held_out_means(sums.reshape(FOLDS, size, -1), counts)
    return _r2(means.reshape(FOLDS * size, -1)[keys], actual)


def _held_out_means(sums: Array, counts: Array) -> Array:
    """From (folds, bins, outputs) sums to each bin's shrunk mean over the other folds."""
    sums, counts = sums.sum(axis=0) - sums, counts.sum(axis=0) - counts
    overall = sums.sum(axis=1, keepdims=True) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return (sums + _PRIOR_ROWS * overall) / (counts + _PRIOR_ROWS)


def from_column(codes: Array, size: int, target: Target, fold: Array) -> Recovery:
    """Recovery from one column's bins or levels, in whatever order they are."""
    if not target.n_classes:
        return explained(codes, size, target.matrix(), fold)
    n_classes = target.n_classes
    keys = (fold * size + codes) * n_classes + target.values
    members = sum_by(keys, FOLDS * size * n_classes).reshape(FOLDS, size, n_classes)
    everyone = members.sum(axis=2, keepdims=True)
    scores = _held_out_means(members, everyone)
    counts = np.stack([everyone - members, members])
    member, f, b, k = np.nonzero(counts)
    part = f * n_classes + k
    return _auc(scores[f, b, k], member == 1, part, (FOLDS, n_classes), counts[member, f, b, k])


def from_all(columns: Columns, target: Target, rng: np.random.Generator) -> tuple[Recovery, Array]:
    """Recovery by boosting, and what it loses when each column is shuffled (columns, classes)."""
    rows = rng.permutation(columns.n_rows)[:_JOINT_ROWS]
    columns, target = columns.take(rows), target.take(rows)
    fold = (
        np.arange(len(rows)) if target.person is None else pd.factorize(target.person)[0]
    ) % _JOINT_FOLDS
    folds, binned = list(splits(fold)), Binning.of(columns).apply(columns)
    fits = Boosting(binned, target, folds, int(rng.integers(2**32)), shape=_JOINT_SHAPE)
    order = np.argsort(np.concatenate([test for _, test in folds]))

    def measure(by_fold: Iterable[Array]) -> Recovery:
        predicted = np.vstack(list(by_fold))[order]
        if not target.n_classes:
            return _r2(predicted, target.matrix())
        if target.n_classes == 2:
            predicted = np.hstack([1 - predicted, predicted])
        classes = np.arange(target.n_classes)
        member, parts = target.values[:, None] == classes, fold[:, None] * len(classes) + classes
        return _auc(
            predicted.ravel(), member.ravel(), parts.ravel(), (_JOINT_FOLDS, len(classes)), None
        )

    whole, strongest = measure(fits.tested), np.argsort(-fits.gains)[:_JOINT_COLUMNS]
    losses = np.full((len(columns), len(whole.value)), np.nan)

    def loss_without(j: int, shuffled: Array) -> Array:
        changed = replace(columns, arrays=[*columns.arrays[:j], shuffled, *columns.arrays[j + 1 :]])
        pairs = zip(fits.models, folds, strict=True)
        return (
            whole.value - measure(x.predict(changed.take(test), 1) for x, (_, test) in pairs).value
        )

    shuffles = [(j, rng.permutation(columns.arrays[j])) for j in strongest]
    losses[strongest] = list(map_threads(lambda pair: loss_without(*pair), shuffles))
    return whole, losses
