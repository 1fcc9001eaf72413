"""The fits behind an adjusted model, which serve every limit."""

from functools import cached_property

import numpy as np

from fairdial.errors import InputError, quoted
from fairdial.fairness.criteria import CRITERIA
from fairdial.learners.trees.binning import Binned, Binning
from fairdial.learners.trees.boosting import Boosted, Boosting
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.group_model import GroupFits, GroupModel
from fairdial.remedies.limits.multipliers import MultiplierSolver, adjust
from fairdial.remedies.user_estimator.fitting import fit_user_estimator
from fairdial.remedies.user_estimator.model import UserEstimator
from fairdial.remedies.user_estimator.prefit import adopt, is_frozen, refuse_reversed
from fairdial.runtime import progress
from fairdial.stats.arrays import Array

MAX_STEERING = 30


def check_adjustable(validation: Validation) -> None:
    if (target := validation.training.target).n_classes > 2:
        raise InputError(
            "Only binary classification is supported by adjustment, and the outcome has "
            f"{target.n_classes} classes. Use a deweighted model or fair ridge."
        )
    if not validation.criterion.linear:
        taken = ", ".join(name for name, criterion in CRITERIA.items() if criterion.linear)
        raise InputError(
            f"Adjustment cannot steer by {validation.criterion.name}. It takes {taken}."
        )
    for attribute in validation.attributes:
        if len(attribute.steering) > MAX_STEERING:
            raise InputError(
                f"Adjustment steers by at most {MAX_STEERING} groups, and {quoted(attribute.name)} "
                f"has {len(attribute.steering)}. Merge some, or raise min_group_size=."
            )


class AdjustmentFits:
    """Out-of-fold and final fits of the outcome and of each attribute, each made when first needed.

    Scores here are those of the positive class.
    """

    def __init__(self, validation: Validation, prefit: bool = False) -> None:
        self.validation, self.training = validation, validation.training
        self.unfairness, self._estimator = validation.unfairness, validation.estimator
        self.notes: list[str] = []
        self.adopted = None
        """The estimator, if it came fitted."""
        if prefit or is_frozen(self._estimator):
            self.adopted = adopt(self._estimator, self.training, self.notes)

    @classmethod
    def shared(cls, validation: Validation) -> "AdjustmentFits":
        """Those that serve a whole search."""
        if cls not in validation.shared:
            validation.shared[cls] = cls(validation)
        return validation.shared[cls]

    @cached_property
    def _binned(self) -> Binned:
        columns, n_jobs = self.training.columns, self.validation.n_jobs
        return Binning.of(columns, n_jobs).apply(columns, n_jobs)

    @cached_property
    def _boosting(self) -> Boosting:
        validation, target = self.validation, self.training.target
        with progress.working("Fitting the outcome"):
            return Boosting(
                self._binned, target, validation.folds, validation.seed, validation.n_jobs
            )

    @cached_property
    def _group_fits(self) -> list[GroupFits]:
        attributes = self.validation.attributes
        fitting = progress.track(attributes, "Fitting the groups", len(attributes))
        return [GroupFits(self.validation, attribute, self._binned) for attribute in fitting]

    def _own(self, rows: Array) -> UserEstimator:
        return self.adopted or fit_user_estimator(self._estimator, self.training, rows)

    @cached_property
    def scores(self) -> Array:
        """Shape (measured rows, outputs), out of fold."""
        training, validation, folds = self.training, self.validation, self.validation.folds
        if self._estimator is None:
            return validation.rule.scores(validation.in_order(self._boosting.tested))
        scores = validation.in_order(
            self._own(train).predict(training.table, training.table_rows(test))
            for train, test in progress.track(folds, "Fitting the estimator", len(folds))
        )
        if self.adopted is not None:
            refuse_reversed(self.adopted, scores, training.target.take(validation.measured))
        return validation.rule.scores(scores)

    @cached_property
    def solver(self) -> MultiplierSolver:
        validation, parts = self.validation, []
        for number, (_, test) in enumerate(validation.folds):
            columns = self.training.columns.take(test)
            scores = self.scores[np.searchsorted(validation.measured, test)]
            models = (fits.for_fold(number) for fits in self._group_fits)
            parts.append(
                np.hstack([model.terms(columns, scores, validation.n_jobs) for model in models])
            )
        terms = validation.in_order(parts)
        return MultiplierSolver(self.scores, terms, self.unfairness, validation.rule)

    @property
    def cut(self) -> float | None:
        """As in `adjust`."""
        threshold = self.validation.rule.threshold
        return threshold if self.unfairness.on_decisions and 0 < threshold < 1 else None

    def adjusted_scores(self, multipliers: Array) -> Array:
        """Shape (measured rows, 1), out of fold."""
        if not multipliers.any():
            return self.scores
        terms, classes = self.solver.terms, bool(self.training.classes)
        return adjust(self.scores, terms, multipliers, classes, self.cut)

    @cached_property
    def final_learner(self) -> Boosted | UserEstimator:
        """The model of the outcome on all the rows or, if one fold did for all, that fold's."""
        rows, folds = np.arange(self.validation.n_rows), self.validation.folds
        if self._estimator is not None:
            return self._own(rows)
        if len(folds) == 1 and len(folds[0][0]) >= 0.75 * len(rows):
            return self._boosting.models[0]
        return self._boosting.fit(rows)

    @property
    def final_group_models(self) -> list[GroupModel]:
        return [fits.final for fits in self._group_fits]
