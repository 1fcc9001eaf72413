"""The default learner: gradient boosting that stops when held-out rows show no more gain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from fairdial.learners.trees.binning import Binned
from fairdial.learners.trees.booster import Booster, Output, TreeShape
from fairdial.learners.trees.ensemble import Ensemble
from fairdial.runtime.threads import map_threads
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target

Fold = tuple[Array, Array]
"""The rows to fit, and the rows to test on."""
_BATCH, _PATIENCE, _MOST_ROUNDS = 10, 20, 300
"""The held-out loss is read after each batch of rounds, until it has not fallen for so many."""
_LEAST_GAIN = 2e-4
"""A smaller share of the loss is no fall."""
_STOPPING_ROWS = 10_000
"""Once folds hold so many test rows, the later ones just take as many rounds."""


@dataclass(frozen=True)
class Boosted:
    """One ensemble for each output; several classes are each set against the rest."""

    ensembles: list[Ensemble]
    n_classes: int

    def predict(self, columns: Columns, n_jobs: int | None = -1) -> Array:
        """Shape (rows, outputs)."""
        binned = self.ensembles[0].bin(columns, n_jobs)
        raw = np.hstack([ensemble.predict_binned(binned, n_jobs) for ensemble in self.ensembles])
        return as_outputs(raw, self.n_classes)


def as_outputs(raw: Array, n_classes: int) -> Array:
    """From each ensemble's prediction, of shape (rows, outputs)."""
    if not n_classes:
        return raw
    shares = special.expit(raw)
    return shares / shares.sum(axis=1, keepdims=True) if raw.shape[1] > 1 else shares


def shape_for(n_rows: int) -> TreeShape:
    """A small table gets small trees."""
    return TreeShape(int(np.clip(n_rows // 1000, 6, 31)), int(np.clip(n_rows // 20, 2, 20)), 0.1)


class Boosting:
    """Fits of one target on several folds of the same rows, all of as many rounds."""

    def __init__(
        self,
        binned: Binned,
        target: Target,
        folds: Sequence[Fold],
        seed: int,
        n_jobs: int | None = -1,
        shape: TreeShape | None = None,
    ) -> None:
        self._shape, self._n_jobs = shape or shape_for(len(folds[0][0])), n_jobs
        self._binned, self._seed, self._n_classes = binned, seed, target.n_classes
        self._outputs = self._outputs_of(target)
        self.rounds: list[int] = []
        """For each output."""
        self.gains = np.zeros(len(binned.columns))
        """What each column's splits gained."""
        by_fold = list(zip(*(self._cross_fit(each, folds) for each in self._outputs), strict=True))
        self.models = [Boosted([x for x, _ in fits], target.n_classes) for fits in by_fold]
        self.tested = [
            as_outputs(np.hstack([x for _, x in fits]), target.n_classes) for fits in by_fold
        ]
        """For each fold, the outputs for its test rows."""

    def _outputs_of(self, target: Target) -> list[Output]:
        targets = [target]
        if target.n_classes > 2:
            flags = (target.values == k for k in range(target.n_classes))
            targets = [replace(target, values=own, n_classes=2) for own in flags]
        return [Output(self._binned, each, self._seed) for each in targets]

    def _cross_fit(self, output: Output, folds: Sequence[Fold]) -> list[tuple[Ensemble, Array]]:
        tested = np.cumsum([len(test) for _, test in folds])
        first = int(np.searchsorted(tested, _STOPPING_ROWS)) + 1
        boosters = self._each(partial(Booster, output, self._shape), folds[:first])
        least, best = sum(booster.test_loss() for booster in boosters), 0
        scores = [booster.test_scores() for booster in boosters]

        def grown(booster: Booster) -> float:
            booster.grow(_BATCH)
            return booster.test_loss()

        for rounds in range(_BATCH, _MOST_ROUNDS + 1, _BATCH):
            loss = sum(map_threads(grown, boosters, self._n_jobs))
            if loss < least * (1 - _LEAST_GAIN):
                least, best, scores = loss, rounds, [x.test_scores() for x in boosters]
            if rounds >= best + _PATIENCE:
                break
        self.rounds.append(best)
        gains = np.sum([booster.gains for booster in boosters], axis=0)
        self.gains[output.binned.binning.order] += gains[: len(self.gains)]
        fits = [(boosters.pop(0).ensemble(best), own) for own in scores]
        return fits + self._each(partial(self._fit, output, best), folds[first:])

    def _each[T](self, work: Callable[..., T], folds: Sequence[tuple[Any, ...]]) -> list[T]:
        """Several folds take a thread each, and a single one takes them all."""
        n_jobs = self._n_jobs if len(folds) == 1 else 1
        return list(map_threads(lambda fold: work(*fold, n_jobs), folds, self._n_jobs))

    def _fit(
        self, output: Output, rounds: int, train: Array, test: Array, n_jobs: int | None
    ) -> tuple[Ensemble, Array]:
        booster = Booster(output, self._shape, train, test, n_jobs)
        booster.grow(rounds)
        return booster.ensemble(rounds), booster.test_scores()

    def fit(self, rows: Array, target: Target | None = None) -> Boosted:
        """One more model, on these rows: of the same target, or of another of its kind."""
        outputs = self._outputs if target is None else self._outputs_of(target)
        pairs = zip(outputs, self.rounds, strict=True)
        fits = [self._fit(*pair, rows, rows[:0], self._n_jobs)[0] for pair in pairs]
        return Boosted(fits, self._n_classes)

    def tested_for(self, targets: Sequence[Target], folds: Sequence[Fold]) -> list[Array]:
        """As `tested`, with another target of one output for each fold."""

        def fit(target: Target, train: Array, test: Array, n_jobs: int | None) -> Array:
            booster = Booster(self._outputs_of(target)[0], self._shape, train, test, n_jobs)
            booster.grow(self.rounds[0])
            return as_outputs(booster.test_scores(), self._n_classes)

        return self._each(fit, [(x, *fold) for x, fold in zip(targets, folds, strict=True)])
