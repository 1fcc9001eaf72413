"""The rows, folds and yardsticks with which candidates are measured out of sample."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from fairdial.fairness.criteria import Criterion
from fairdial.fairness.decisions import Rule
from fairdial.fairness.limits import Contrasts
from fairdial.fairness.metrics import BRIER, MEANS
from fairdial.fairness.unfairness import Unfairness
from fairdial.remedies.common.training import Training
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target, require_finite
from fairdial.stats.estimates import Moments
from fairdial.stats.folds import assign_folds, splits
from fairdial.stats.groups import Grouping
from fairdial.stats.people import clustered, count_people, weight_per_person

_ENOUGH_ROWS = 40_000
Settings = dict[str, Any]
"""Arguments of an estimator."""


@dataclass(frozen=True, eq=False)
class Candidate:
    method: str
    settings: Settings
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
class Validation:
    """What all the candidates of a search share, or all the limits of one estimator."""

    training: Training
    criterion: Criterion
    attributes: list[Grouping]
    """Those that steer."""
    rule: Rule
    estimator: Any
    """The user's own, if any."""
    min_group_size: float
    cv: int
    seed: int
    n_jobs: int | None = -1
    loss: str = "brier"
    strata: Array | None = None
    limit: float | None = None
    """The tightest that will be checked."""

    @property
    def n_rows(self) -> int:
        return self.training.columns.n_rows

    @cached_property
    def folds(self) -> list[tuple[Array, Array]]:
        """The training rows and the test rows of each. A large table needs only the first few."""
        target, rng = self.rule.target(self.training.target), np.random.default_rng(self.seed)
        strata = [*(attribute.codes for attribute in self.attributes), target.values]
        every = splits(assign_folds(strata, self.cv, rng, target.person))
        return list(islice(every, math.ceil(self.cv * min(self._share_needed(target), 1))))

    def _share_needed(self, target: Target) -> float:
        """Of the rows: enough to compare losses, and for errors of an eighth of the limit."""
        if self.n_rows <= _ENOUGH_ROWS:
            return 1
        deviation = 0.5 if target.n_classes or self.criterion.of_ranks else np.std(target.values)
        limit = deviation / 10 if self.limit is None else self.limit
        fewest = float(np.inf)
        by_outcome = target.n_classes if self.criterion.needs_outcome else 0
        for attribute in self.attributes:
            cells = attribute.codes * by_outcome + target.values if by_outcome else attribute.codes
            people = count_people(cells, attribute.size * max(by_outcome, 1), target)
            fewest = min(fewest, people.reshape(attribute.size, -1)[attribute.steering].min())
        kept = 1 if target.weight is None else target.weight.mean() ** 2 / np.mean(target.weight**2)
        if not limit * fewest > 0:
            return 1
        n_people = target.total / weight_per_person(target)
        return max(_ENOUGH_ROWS / n_people, 2 * (8 * deviation / limit) ** 2 / (fewest * kept))

    @cached_property
    def measured(self) -> Array:
        """The folds' test rows, in order."""
        tested = np.zeros(self.n_rows, bool)
        for _, test in self.folds:
            tested[test] = True
        return np.flatnonzero(tested)

    @cached_property
    def unfairness(self) -> Unfairness:
        """On the `measured` rows."""
        rows = self.measured
        target = self.rule.target(self.training.target).take(rows)
        strata = None if self.strata is None else self.strata[rows]
        return Unfairness(self.criterion, [x.take(rows) for x in self.attributes], target, strata)

    def objection(self, decisions: Array | None) -> str | None:
        """Why a small gap in these decisions on the `measured` rows would prove nothing."""
        least = self.min_group_size * len(self.measured) / self.n_rows
        return self.unfairness.objection(decisions, least)

    @cached_property
    def shared(self) -> dict[Any, Any]:
        """Where a remedy keeps work on these rows that serves it more than once."""
        return {}

    def in_order(self, by_fold: Iterable[Array]) -> Array:
        """Arrays for each fold's test rows, as one for the `measured` rows."""
        stacked = np.vstack(list(by_fold))
        rows = np.concatenate([test for _, test in self.folds])
        return stacked[np.argsort(rows, kind="stable")]

    def losses(self, scores: Array, target: Target) -> Array:
        """Each row's loss. In scores and target alike, the positive class is class 1."""
        actual = target.matrix()
        if self.loss == "error_rate":
            return np.any(self.rule.decide(scores, target.n_classes) != actual, axis=1).astype(
                float
            )
        return (BRIER if self.loss == "brier" else MEANS[self.loss]).of(scores, actual).sum(axis=1)

    def measure(
        self, method: str, settings: Settings, outputs: Array, tuned: bool = False, **flags: bool
    ) -> Candidate:
        """A candidate from its outputs for the `measured` rows. `tuned` is as in `Contrasts`."""
        scores, target = self.rule.scores(require_finite(outputs)), self.unfairness.target
        losses, decisions = self.losses(scores, target), self.rule.decide(scores, target.n_classes)
        moments = loss_moments(losses, target.person)
        return Candidate(
            method,
            settings,
            float(losses.mean()),
            float(np.sqrt(moments.spread / moments.size)[0]),
            replace(self.unfairness.read(scores, decisions), tuned=tuned),
            len(self.measured),
            objection=self.objection(decisions),
            **flags,
        )

    def sample(self, size: int) -> "Validation":
        """On a random part of the rows, steered by the groups that are large there."""
        rows = np.sort(np.random.default_rng(self.seed).choice(self.n_rows, size, replace=False))
        attributes = []
        for attribute in (attribute.take(rows) for attribute in self.attributes):
            counts = attribute.sum()[attribute.steering]
            large = counts >= min(self.min_group_size, np.sort(counts)[-2])
            attributes.append(replace(attribute, steering=attribute.steering[large]))
        return replace(
            self,
            training=self.training.take(rows),
            attributes=attributes,
            min_group_size=self.min_group_size * size / self.n_rows,
            strata=None if self.strata is None else self.strata[rows],
        )


def loss_moments(losses: Array, person: Array | None) -> Moments:
    return Moments.of(losses, np.zeros(len(losses), np.intp), 1, clustered(None, person, [losses]))
