"""The fits behind an adjusted model, which serve every limit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fairdial import progress
from fairdial.errors import InputError, quoted
from fairdial.process import keeping_warning_filters
from fairdial.remedies.training import Training
from fairdial.remedies.wrapping.fitting import fit_wrapped
from fairdial.remedies.wrapping.model import Wrapped
from fairdial.remedies.wrapping.prefit import adopt, is_frozen, refuse_reversed
from fairdial.stats.adjustment import Adjuster, adjust
from fairdial.stats.arrays import Array, sum_by
from fairdial.stats.boosting import Boosted, boost
from fairdial.stats.columns import Target, facing
from fairdial.stats.folds import splits
from fairdial.stats.gauge import S_CORRELATION, Attribute, Gauge, concerned_outcomes
from fairdial.stats.membership import Membership, with_outcome
from fairdial.stats.threads import map_threads

ADJUSTABLE = (
    *(S_CORRELATION, "demographic_parity"),
    *("equal_opportunity", "predictive_equality", "equalized_odds"),
)
MAX_STEERING = 30


def check_adjustable(criterion: str, attributes: Sequence[Attribute], target: Target) -> None:
    if target.n_classes > 2:
        raise InputError(
            "Only binary classification is supported by adjustment, and the outcome has "
            f"{target.n_classes} classes. Use a deweighted model or fair ridge."
        )
    if criterion not in ADJUSTABLE:
        raise InputError(
            f"Adjustment cannot steer by {criterion}. It takes {', '.join(ADJUSTABLE)}."
        )
    for attribute in attributes:
        if len(attribute.steering) > MAX_STEERING:
            raise InputError(
                f"Adjustment steers by at most {MAX_STEERING} groups, and {quoted(attribute.name)} "
                f"has {len(attribute.steering)}. Merge some, or raise min_group_size=."
            )


class AdjustmentFits:
    """Out-of-fold and final fits of the outcome and of each attribute, each made when first needed.

    Scores here are those of the class `positive`, which is class 1 of the gauge's target.
    """

    def __init__(
        self,
        training: Training,
        gauge: Gauge,
        fold: Array,
        *,
        estimator: Any,
        prefit: bool = False,
        positive: int,
        threshold: float,
        seed: int,
        n_jobs: int | None = -1,
    ) -> None:
        self.training, self.gauge, self._fold = training, gauge, fold
        self._estimator, self._seed = estimator, seed
        self.notes: list[str] = []
        self.adopted = None
        """The estimator, if it came fitted."""
        if prefit or is_frozen(estimator):
            self.adopted = adopt(estimator, training, self.notes)
        self._positive, self.threshold, self._n_jobs = positive, threshold, n_jobs
        self._rounds: dict[int | None, list[int]] = {}
        """The first fit stops early, and the rest take as many rounds, so that all are alike."""
        self._final: dict[int | None, Boosted] = {}

    def _groups(self, position: int) -> Array:
        """An attribute's steering groups, with all the others as one last group."""
        attribute = self.gauge.attributes[position]
        recoded = np.full(len(attribute.labels), len(attribute.steering))
        recoded[attribute.steering] = np.arange(len(attribute.steering))
        return recoded[attribute.codes]

    def _boost(self, key: int | None, rows: Array) -> Boosted:
        """A model of the outcome, or of the attribute at the position `key`."""
        columns, target = self.training.columns, self.training.target
        if key is not None:
            if concerned_outcomes(self.gauge.criterion) != [None]:
                columns = with_outcome(columns, self.gauge.target.values)
            groups = self._groups(key)
            target = replace(target, values=groups, n_classes=groups.max() + 1)
        model = boost(columns.take(rows), target.take(rows), self._seed, self._rounds.get(key))
        self._rounds.setdefault(key, model.rounds)
        return model

    def _boost_all(self, title: str, tasks: list[tuple[int | None, Array]]) -> list[Boosted]:
        with keeping_warning_filters:
            fits = map_threads(lambda task: self._boost(*task), tasks, self._n_jobs)
            return list(progress.track(fits, title, len(tasks))) if tasks else []

    def _keys(self, attributes: bool) -> list[int | None]:
        """What is boosted."""
        positions = range(len(self.gauge.attributes)) if attributes else ()
        return [*positions, *[None] * (self._estimator is None)]

    @cached_property
    def _by_fold(self) -> dict[int | None, list[Boosted]]:
        keys, folds = self._keys(True), [train for train, _ in splits(self._fold)]
        models = self._boost_all("Fitting the first fold", [(key, folds[0]) for key in keys])
        later = [(key, rows) for rows in folds[1:] for key in keys]
        models += self._boost_all("Fitting the other folds", later)
        return {key: models[k :: len(keys)] for k, key in enumerate(keys)}

    def _wrapped(self, rows: Array) -> Wrapped:
        return self.adopted or fit_wrapped(self._estimator, self.training, rows)

    def _membership(self, position: int, model: Boosted) -> Membership:
        groups, n_steering = self._groups(position), len(self.gauge.attributes[position].steering)
        target, outcomes = self.gauge.target, concerned_outcomes(self.gauge.criterion)
        weight = np.ones(len(groups)) if target.weight is None else target.weight
        among = [weight if y is None else weight * (target.values == y) for y in outcomes]
        shares = [sum_by(groups, n_steering, w)[:n_steering] / w.sum() for w in among]
        return Membership(model, outcomes, np.array(shares), np.sum(among, axis=1) / weight.sum())

    def _in_order(self, parts: Iterable[Array]) -> Array:
        """The folds' rows, back in the table's order."""
        stacked = np.vstack(list(parts))
        result = np.empty_like(stacked)
        result[np.argsort(self._fold, kind="stable")] = stacked
        return result

    @cached_property
    def scores(self) -> Array:
        """Shape (rows, outputs), out of fold."""
        training, folds = self.training, list(splits(self._fold))
        parts: Iterable[Array]
        if self._estimator is None:
            models = zip(self._by_fold[None], folds, strict=True)
            parts = (model.predict(training.columns.take(test)) for model, (_, test) in models)
        else:
            parts = (
                self._wrapped(train).predict(training.table, training.table_rows(test))
                for train, test in progress.track(folds, "Fitting the estimator", len(folds))
            )
        scores = self._in_order(parts)
        if self.adopted is not None:
            refuse_reversed(self.adopted, scores, training.target)
        return facing(scores, self._positive)

    @cached_property
    def adjuster(self) -> Adjuster:
        scores, parts = self.scores, []
        for number, (_, test) in enumerate(splits(self._fold)):
            columns = self.training.columns.take(test)
            memberships = (
                self._membership(a, self._by_fold[a][number])
                for a in range(len(self.gauge.attributes))
            )
            parts.append(np.hstack([each.terms(columns, scores[test]) for each in memberships]))
        return Adjuster(scores, self._in_order(parts), self.gauge, self.threshold)

    def adjusted_scores(self, multipliers: Array) -> Array:
        """Shape (rows, 1), out of fold."""
        if not multipliers.any():
            return self.scores
        return adjust(self.scores, self.adjuster.terms, multipliers, bool(self.training.classes))

    @cached_property
    def _final_wrapped(self) -> Wrapped:
        return self._wrapped(np.arange(len(self._fold)))

    def final(self, adjusted: bool) -> tuple[Boosted | Wrapped, list[Membership]]:
        """The fits on all rows. Only a model that is `adjusted` needs the attributes'."""
        keys, rows = self._keys(adjusted), np.arange(len(self._fold))
        new = [key for key in keys if key not in self._final]
        models = self._boost_all("Fitting all the rows", [(key, rows) for key in new])
        self._final.update(zip(new, models, strict=True))
        learner = self._final[None] if self._estimator is None else self._final_wrapped
        return learner, [self._membership(key, self._final[key]) for key in keys if key is not None]
