"""Fits of the outcome on a validation's folds, by the default learner or the user's estimator."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fairdial.errors import InputError, quoted
from fairdial.learners.trees.binning import Binned, Binning
from fairdial.learners.trees.boosting import Boosted, Boosting
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.user_estimator.fitting import Fitter
from fairdial.remedies.user_estimator.model import UserEstimator
from fairdial.remedies.user_estimator.positions import is_monotone
from fairdial.remedies.user_estimator.prefit import adopt, is_frozen, refuse_reversed
from fairdial.runtime import progress
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target

Learner = Boosted | UserEstimator


def binned(validation: Validation) -> Binned:
    """Every feature, binned once for all the fits on these rows."""
    columns, n_jobs = validation.training.columns, validation.n_jobs
    return validation.once(Binned, lambda: Binning.of(columns, n_jobs).apply(columns, n_jobs))


class OutcomeFits:
    """Each fit is made when first needed. Scores are those of the positive class."""

    def __init__(self, validation: Validation) -> None:
        self.validation, self.training = validation, validation.training
        self.notes: list[str] = []

    @staticmethod
    def of(validation: Validation) -> OutcomeFits:
        """Those that every remedy on this validation shares."""
        kind: type[OutcomeFits] = _BoostedFits if validation.estimator is None else _EstimatorFits
        if validation.prefit or is_frozen(validation.estimator):
            kind = AdoptedFits
        return validation.once(OutcomeFits, lambda: kind(validation))

    @cached_property
    def scores(self) -> Array:
        """Shape (measured rows, outputs), out of fold."""
        return self._in_order(self._plain_outputs())

    def retrained(self, targets: Sequence[Target]) -> Array:
        """The same from new fits, each fold's to its own target."""
        return self._in_order(self._outputs(targets))

    def _in_order(self, by_fold: list[Array]) -> Array:
        return self.validation.rule.scores(self.validation.in_order(by_fold))

    def _plain_outputs(self) -> list[Array]:
        return self._outputs([self.training.target] * len(self.validation.folds))

    def _outputs(self, targets: Sequence[Target]) -> list[Array]:
        raise NotImplementedError

    @cached_property
    def plain_learner(self) -> Learner:
        """The model of the outcome, to deliver."""
        return self.learner(self.training.target)

    def learner(self, target: Target) -> Learner:
        """A model of this target, on all the rows."""
        raise NotImplementedError


class _BoostedFits(OutcomeFits):
    @cached_property
    def _boosting(self) -> Boosting:
        validation, target = self.validation, self.training.target
        with progress.working("Fitting the outcome"):
            return Boosting(
                binned(validation), target, validation.folds, validation.seed, validation.n_jobs
            )

    def _plain_outputs(self) -> list[Array]:
        return self._boosting.tested

    def _outputs(self, targets: Sequence[Target]) -> list[Array]:
        return self._boosting.tested_for(targets, self.validation.folds)

    @cached_property
    def plain_learner(self) -> Learner:
        """If one fold did for all, it is that fold's."""
        folds, n_rows = self.validation.folds, self.validation.n_rows
        if len(folds) == 1 and len(folds[0][0]) >= 0.75 * n_rows:
            return self._boosting.models[0]
        return self._boosting.fit(np.arange(n_rows))

    def learner(self, target: Target) -> Learner:
        return self._boosting.fit(np.arange(self.validation.n_rows), target)


class _EstimatorFits(OutcomeFits):
    def _fitter(self, rows: Array) -> Fitter:
        validation = self.validation
        reverse = validation.positive_as_one and not validation.rule.positive
        return Fitter(validation.estimator, self.training, rows, validation.drop, reverse)

    @cached_property
    def _fitters(self) -> list[Fitter]:
        return [self._fitter(train) for train, _ in self.validation.folds]

    def _tested(self, learner: Learner, test: Array) -> Array:
        assert isinstance(learner, UserEstimator)
        return learner.predict(self.training.table, self.training.table_rows(test))

    def _outputs(self, targets: Sequence[Target]) -> list[Array]:
        fits = zip(self._fitters, targets, self.validation.folds, strict=True)
        return [
            self._tested(fitter.fit(target), test)
            for fitter, target, (_, test) in progress.track(
                fits, "Fitting the estimator", len(targets)
            )
        ]

    def _plain_outputs(self) -> list[Array]:
        outputs = super()._plain_outputs()
        self._check_direction(outputs[0])
        return outputs

    def _check_direction(self, outputs: Array) -> None:
        """Refuse monotone constraints that were written for the other class."""
        validation, training, fitter = self.validation, self.training, self._fitters[0]
        if not fitter.reverses or not is_monotone(validation.estimator):
            return
        (train, test), label = validation.folds[0], quoted(training.classes[0])
        other = Fitter(validation.estimator, training, train, validation.drop).fit(training.target)
        actual = training.target.take(test).matrix()
        excess = (outputs - actual) ** 2 - (self._tested(other, test) - actual) ** 2
        if excess.mean() > 2 * excess.std() / np.sqrt(len(excess)):
            raise InputError(
                f"The estimator is fitted with 1 for {label}, the positive class, and its monotone "
                "constraints fit far better the other way round. Reverse their signs, or say "
                f"positive={quoted(training.classes[1])}."
            )
        self.notes.append(f"The monotone constraints bind the probability of {label}.")

    def learner(self, target: Target) -> Learner:
        return self._fitter(np.arange(self.validation.n_rows)).fit(target)


class AdoptedFits(_EstimatorFits):
    """Of an estimator that came fitted."""

    def __init__(self, validation: Validation) -> None:
        super().__init__(validation)
        self.adopted = adopt(validation.estimator, self.training, self.notes)

    def _plain_outputs(self) -> list[Array]:
        validation = self.validation
        outputs = [self._tested(self.adopted, test) for _, test in validation.folds]
        target = self.training.target.take(validation.measured)
        refuse_reversed(self.adopted, validation.in_order(outputs), target)
        return outputs

    def learner(self, target: Target) -> Learner:
        return self.adopted
