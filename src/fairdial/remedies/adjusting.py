"""The fits behind an adjusted model, which serve every limit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fairdial import progress
from fairdial.errors import InputError, quoted
from fairdial.remedies.learners import Foreign, adopt, fit_foreign
from fairdial.remedies.training import Training
from fairdial.stats.adjustment import Adjuster, concerned_outcomes
from fairdial.stats.arrays import Array, divide, sum_by
from fairdial.stats.boosting import Boosted, boost
from fairdial.stats.columns import Columns, Target, class_shares, facing
from fairdial.stats.folds import splits
from fairdial.stats.gauge import S_CORRELATION, Attribute, Gauge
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


@dataclass(frozen=True)
class Membership:
    """The estimate of one attribute, and the terms that are made of it.

    P(g, y | x)/P(g, y) − P(y | x)/P(y) is P(y | x)/P(y) · (P(g | x, y)/P(g | y) − 1), so one model
    of the group, with the outcome as a last column, serves every y.
    """

    model: Boosted
    outcomes: list[int | None]
    shares: Array
    """Shape (outcomes, steering groups): P(g), or P(g | y)."""
    outcome_shares: Array

    def terms(self, columns: Columns, scores: Array) -> Array:
        """Shape (rows, outcomes · steering groups)."""
        blocks = []
        for outcome, shares, overall in zip(
            self.outcomes, self.shares, self.outcome_shares, strict=True
        ):
            inputs = (
                columns if outcome is None else _with(columns, np.full(columns.n_rows, outcome))
            )
            member = class_shares(self.model.predict(inputs))[:, : len(shares)]
            block = np.nan_to_num(divide(member, shares) - 1)
            blocks.append(
                block if outcome is None else block * (scores if outcome else 1 - scores) / overall
            )
        return np.hstack(blocks)


def _with(columns: Columns, outcome: Array) -> Columns:
    return Columns([*columns.arrays, outcome.astype(float)], [*columns.n_levels, 0], columns.n_rows)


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
    ) -> None:
        self.training, self.gauge, self._fold = training, gauge, fold
        self._estimator, self._prefit, self._seed = estimator, prefit, seed
        self._positive, self._threshold = positive, threshold
        self._rounds: dict[int | None, list[int]] = {}
        """The first fit stops early, and the rest take as many rounds, so that all are alike."""

    def _boost(self, key: int | None, columns: Columns, target: Target, rows: Array) -> Boosted:
        model = boost(columns.take(rows), target.take(rows), self._seed, self._rounds.get(key))
        self._rounds.setdefault(key, model.rounds)
        return model

    def _fit_learner(self, rows: Array) -> Boosted | Foreign:
        training = self.training
        if self._prefit:
            return adopt(self._estimator, training)
        if self._estimator is not None:
            return fit_foreign(self._estimator, training, rows)
        return self._boost(None, training.columns, training.target, rows)

    def _fit_membership(self, position: int, rows: Array) -> Membership:
        attribute, target = self.gauge.attributes[position], self.gauge.target
        n_steering, outcomes = len(attribute.steering), concerned_outcomes(self.gauge.criterion)
        recoded = np.full(len(attribute.labels), n_steering)
        recoded[attribute.steering] = np.arange(n_steering)
        groups, columns = recoded[attribute.codes], self.training.columns
        columns = columns if outcomes == [None] else _with(columns, target.values)
        model = self._boost(
            position, columns, Target(groups, groups.max() + 1, target.weight), rows
        )
        weight = np.ones(len(groups)) if target.weight is None else target.weight
        among = [weight if y is None else weight * (target.values == y) for y in outcomes]
        shares = [sum_by(groups, n_steering, w)[:n_steering] / w.sum() for w in among]
        return Membership(model, outcomes, np.array(shares), np.sum(among, axis=1) / weight.sum())

    def _out_of_fold(
        self, title: str, predict: Callable[[Array, Array], Array], jobs: int
    ) -> Array:
        folds = list(splits(self._fold))

        def each() -> Any:
            yield predict(*folds[0])
            yield from map_threads(lambda rows: predict(*rows), folds[1:], jobs)

        parts = np.vstack(list(progress.track(each(), title, len(folds))))
        result = np.empty_like(parts)
        result[np.concatenate([test for _, test in folds])] = parts
        return result

    @property
    def _jobs(self) -> int:
        # On small tables boosting spends its time in Python, where threads only get in the way.
        return -1 if self.training.columns.n_rows > 50_000 else 1

    @cached_property
    def scores(self) -> Array:
        """Shape (rows, outputs), out of fold."""
        training = self.training

        def predict(train: Array, test: Array) -> Array:
            learner, columns = self._fit_learner(train), training.columns.take(test)
            if isinstance(learner, Boosted):
                return learner.predict(columns)
            return learner.predict(training.table, columns, training.table_rows(test))

        jobs = self._jobs if self._estimator is None else 1
        return facing(self._out_of_fold("Fitting the outcome", predict, jobs), self._positive)

    @cached_property
    def adjuster(self) -> Adjuster:
        scores, columns, positions = (
            self.scores,
            self.training.columns,
            range(len(self.gauge.attributes)),
        )

        def predict(train: Array, test: Array) -> Array:
            part = columns.take(test)
            return np.hstack(
                [self._fit_membership(a, train).terms(part, scores[test]) for a in positions]
            )

        terms = self._out_of_fold("Estimating the groups", predict, self._jobs)
        return Adjuster(scores, terms, self.gauge, self._threshold)

    @cached_property
    def learner(self) -> Boosted | Foreign:
        return self._fit_learner(np.arange(len(self._fold)))

    @cached_property
    def memberships(self) -> list[Membership]:
        rows = np.arange(len(self._fold))
        return [self._fit_membership(a, rows) for a in range(len(self.gauge.attributes))]
