"""The fits behind an adjusted model, which serve every limit."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from fairdial.errors import InputError, quoted
from fairdial.fairness.criteria import CRITERIA
from fairdial.learners.trees.boosting import Boosted, boost
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.group_model import GroupModel, with_outcome
from fairdial.remedies.limits.multipliers import MultiplierSolver, adjust
from fairdial.remedies.user_estimator.fitting import fit_user_estimator
from fairdial.remedies.user_estimator.model import UserEstimator
from fairdial.remedies.user_estimator.prefit import adopt, is_frozen, refuse_reversed
from fairdial.runtime import progress
from fairdial.runtime.process import keeping_warning_filters
from fairdial.runtime.threads import map_threads
from fairdial.stats.arrays import Array, sum_by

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
        self._rounds: dict[int | None, list[int]] = {}
        """The first fit stops early, and the rest take as many rounds, so that all are alike."""
        self._final: dict[int | None, Boosted] = {}

    @classmethod
    def shared(cls, validation: Validation) -> "AdjustmentFits":
        """Those that serve a whole search."""
        if cls not in validation.shared:
            validation.shared[cls] = cls(validation)
        return validation.shared[cls]

    def _groups(self, position: int) -> Array:
        """An attribute's steering groups, with all the others as one last group."""
        attribute = self.unfairness.attributes[position]
        recoded = np.full(len(attribute.labels), len(attribute.steering))
        recoded[attribute.steering] = np.arange(len(attribute.steering))
        return recoded[attribute.codes]

    def _boost(self, key: int | None, rows: Array) -> Boosted:
        """A model of the outcome, or of the attribute at the position `key`."""
        columns, target = self.training.columns, self.training.target
        if key is not None:
            if self.unfairness.criterion.outcomes != [None]:
                columns = with_outcome(columns, self.unfairness.target.values)
            groups = self._groups(key)
            target = replace(target, values=groups, n_classes=groups.max() + 1)
        model = boost(
            columns.take(rows), target.take(rows), self.validation.seed, self._rounds.get(key)
        )
        self._rounds.setdefault(key, model.rounds)
        return model

    def _boost_all(self, title: str, tasks: list[tuple[int | None, Array]]) -> list[Boosted]:
        with keeping_warning_filters:
            fits = map_threads(lambda task: self._boost(*task), tasks, self.validation.n_jobs)
            return list(progress.track(fits, title, len(tasks))) if tasks else []

    def _keys(self, attributes: bool) -> list[int | None]:
        """What the default learner fits: attributes by position, and None for the outcome."""
        positions = range(len(self.unfairness.attributes)) if attributes else ()
        return [*positions, None] if self._estimator is None else [*positions]

    @cached_property
    def _by_fold(self) -> dict[int | None, list[Boosted]]:
        keys, folds = self._keys(True), [train for train, _ in self.validation.folds]
        models = self._boost_all("Fitting the first fold", [(key, folds[0]) for key in keys])
        later = [(key, rows) for rows in folds[1:] for key in keys]
        models += self._boost_all("Fitting the other folds", later)
        return {key: models[k :: len(keys)] for k, key in enumerate(keys)}

    def _own(self, rows: Array) -> UserEstimator:
        return self.adopted or fit_user_estimator(self._estimator, self.training, rows)

    def _group_model(self, position: int, model: Boosted) -> GroupModel:
        groups, n_steering = (
            self._groups(position),
            len(self.unfairness.attributes[position].steering),
        )
        target, outcomes = self.unfairness.target, self.unfairness.criterion.outcomes
        weight = np.ones(len(groups)) if target.weight is None else target.weight
        among = [weight if y is None else weight * (target.values == y) for y in outcomes]
        shares = [sum_by(groups, n_steering, w)[:n_steering] / w.sum() for w in among]
        return GroupModel(model, outcomes, np.array(shares), np.sum(among, axis=1) / weight.sum())

    @cached_property
    def scores(self) -> Array:
        """Shape (rows, outputs), out of fold."""
        training, folds = self.training, self.validation.folds
        parts: Iterable[Array]
        if self._estimator is None:
            models = zip(self._by_fold[None], folds, strict=True)
            parts = (model.predict(training.columns.take(test)) for model, (_, test) in models)
        else:
            parts = (
                self._own(train).predict(training.table, training.table_rows(test))
                for train, test in progress.track(folds, "Fitting the estimator", len(folds))
            )
        scores = self.validation.in_order(parts)
        if self.adopted is not None:
            refuse_reversed(self.adopted, scores, training.target)
        return self.validation.rule.scores(scores)

    @cached_property
    def solver(self) -> MultiplierSolver:
        scores, parts = self.scores, []
        for number, (_, test) in enumerate(self.validation.folds):
            columns = self.training.columns.take(test)
            models = (
                self._group_model(a, self._by_fold[a][number])
                for a in range(len(self.unfairness.attributes))
            )
            parts.append(np.hstack([each.terms(columns, scores[test]) for each in models]))
        return MultiplierSolver(
            scores, self.validation.in_order(parts), self.unfairness, self.validation.rule
        )

    def adjusted_scores(self, multipliers: Array) -> Array:
        """Shape (rows, 1), out of fold."""
        if not multipliers.any():
            return self.scores
        return adjust(self.scores, self.solver.terms, multipliers, bool(self.training.classes))

    @cached_property
    def _final_own(self) -> UserEstimator:
        return self._own(np.arange(self.validation.n_rows))

    def final(self, adjusted: bool) -> tuple[Boosted | UserEstimator, list[GroupModel]]:
        """The fits on all rows. Only a model that is `adjusted` needs the attributes'."""
        keys, rows = self._keys(adjusted), np.arange(self.validation.n_rows)
        new = [key for key in keys if key not in self._final]
        models = self._boost_all("Fitting all the rows", [(key, rows) for key in new])
        self._final.update(zip(new, models, strict=True))
        learner = self._final[None] if self._estimator is None else self._final_own
        return learner, [
            self._group_model(key, self._final[key]) for key in keys if key is not None
        ]
