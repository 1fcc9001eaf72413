"""The rows, folds and yardsticks that all candidates share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairdial.remedies.adjusting import AdjustmentFits
from fairdial.remedies.attributes import with_attributes
from fairdial.remedies.training import Training
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target, facing, require_finite
from fairdial.stats.decisions import decide
from fairdial.stats.estimates import Moments
from fairdial.stats.folds import deal, splits
from fairdial.stats.gauge import Attribute, Contrasts, Gauge
from fairdial.stats.metrics import BRIER, MEANS
from fairdial.stats.people import clustered
from fairdial.tables.groups import Grouping


@dataclass(frozen=True)
class Goal:
    """What is measured."""

    criterion: str
    loss: str
    positive: int
    """The positive class's position; 1 unless there are two classes and it is the first."""
    threshold: float

    def losses(self, scores: Array, target: Target) -> Array:
        """Each row's loss. Scores and target both face the positive class."""
        actual = target.matrix()
        if self.loss == "error_rate":
            return np.any(
                decide(scores, target.n_classes, self.threshold) != actual, axis=1
            ).astype(float)
        return (BRIER if self.loss == "brier" else MEANS[self.loss]).of(scores, actual).sum(axis=1)


def loss_moments(losses: Array, person: Array | None) -> Moments:
    return Moments.of(losses, np.zeros(len(losses), np.intp), 1, clustered(None, person, [losses]))


@dataclass(frozen=True, eq=False)
class Candidate:
    method: str
    settings: dict[str, Any]
    loss: float
    loss_se: float
    contrasts: Contrasts
    rows: int
    """How many rows it was measured on."""
    plain: bool = False
    """Whether no remedy acts in it."""
    needs_sensitive: bool = False
    objection: str | None = None
    """Why it meets no limit, however small its gap."""

    @property
    def supported(self) -> float:
        """The smallest limit that it meets."""
        return np.inf if self.objection else self.contrasts.supported

    @property
    def unfairness(self) -> float:
        return self.contrasts.unfairness


@dataclass(frozen=True)
class Fold:
    train: Array
    test: Array
    columns: Columns
    target: Target
    """Those of the rows `train`."""
    tested: Columns
    """Those of the rows `test`."""


@dataclass(frozen=True)
class Bench:
    training: Training
    groupings: list[Grouping]
    attributes: list[Attribute]
    strata: Array | None
    goal: Goal
    estimator: Any
    min_group_size: float
    cv: int
    seed: int
    n_jobs: int | None

    @property
    def n_rows(self) -> int:
        return self.training.columns.n_rows

    @cached_property
    def gauge(self) -> Gauge:
        target = self.training.target.facing(self.goal.positive)
        return Gauge(self.goal.criterion, self.attributes, target, self.strata)

    @cached_property
    def fold(self) -> Array:
        strata = [*(attribute.codes for attribute in self.attributes), self.gauge.target.values]
        return deal(strata, self.cv, np.random.default_rng(self.seed), self.training.target.person)

    @cached_property
    def with_attributes(self) -> tuple[Columns, list[int]]:
        """The columns with S first, and S's reference levels."""
        return with_attributes(self.training)[1:]

    @cached_property
    def adjustment(self) -> AdjustmentFits:
        return AdjustmentFits(
            self.training,
            self.gauge,
            self.fold,
            estimator=self.estimator,
            positive=self.goal.positive,
            threshold=self.goal.threshold,
            seed=self.seed,
            n_jobs=self.n_jobs,
        )

    def cross_predict(self, predict: Callable[[Fold], list[Array]]) -> list[Array]:
        """Out-of-fold outputs for several settings, of which `predict` gives one fold's."""
        outputs: list[Array] = []
        columns, target = self.training.columns, self.training.target
        for train, test in splits(self.fold):
            fold = Fold(train, test, columns.take(train), target.take(train), columns.take(test))
            parts = predict(fold)
            outputs = outputs or [np.empty((self.n_rows, part.shape[1])) for part in parts]
            for whole, part in zip(outputs, parts, strict=True):
                whole[test] = part
        return outputs

    def measure(
        self, method: str, settings: dict[str, Any], outputs: Array, **flags: bool
    ) -> Candidate:
        """A candidate from its out-of-sample outputs."""
        scores, target = facing(require_finite(outputs), self.goal.positive), self.gauge.target
        losses, decisions = (
            self.goal.losses(scores, target),
            decide(scores, target.n_classes, self.goal.threshold),
        )
        contrasts = replace(
            self.gauge.read(scores, decisions), tuned=settings.get("limit") is not None
        )
        moments = loss_moments(losses, target.person)
        return Candidate(
            method,
            settings,
            float(losses.mean()),
            float(np.sqrt(moments.spread / moments.size)[0]),
            contrasts,
            self.n_rows,
            objection=self.gauge.objection(decisions, self.min_group_size),
            **flags,
        )

    def sample(self, size: int) -> "Bench":
        """A bench on a random part of the rows, steered by the groups that are large there."""
        rows = np.sort(np.random.default_rng(self.seed).choice(self.n_rows, size, replace=False))
        attributes = []
        for attribute in self.attributes:
            codes, values = attribute.codes[rows], attribute.values
            counts = np.bincount(codes, minlength=len(attribute.labels))[attribute.steering]
            steering = attribute.steering[counts >= min(self.min_group_size, np.sort(counts)[-2])]
            values = None if values is None else values[rows]
            attributes.append(replace(attribute, codes=codes, steering=steering, values=values))
        return replace(
            self,
            training=self.training.take(rows),
            groupings=[grouping.take(rows) for grouping in self.groupings],
            attributes=attributes,
            min_group_size=self.min_group_size * size / self.n_rows,
            strata=None if self.strata is None else self.strata[rows],
        )
