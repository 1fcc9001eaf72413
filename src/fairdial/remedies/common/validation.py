"""The rows, folds and yardsticks with which candidates are measured out of sample."""

import copy
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from fairdial.errors import InputError
from fairdial.fairness.conditional.confounders import Confounders
from fairdial.fairness.decisions import Rule
from fairdial.fairness.losses import row_losses, standard_error
from fairdial.fairness.unfairness import Unfairness
from fairdial.notes import warning
from fairdial.remedies.common.candidate import Candidate, Judged, Settings
from fairdial.remedies.common.standard import Standard
from fairdial.remedies.common.training import Training
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target, require_finite
from fairdial.stats.estimates import Moments
from fairdial.stats.folds import assign_folds, splits
from fairdial.stats.groups import Grouping
from fairdial.stats.people import count_people, rows_per_person, weight_per_person
from fairdial.stats.weights import Weights

_ENOUGH_ROWS = 40_000
_LOW_RATE = 0.25
"""The rate at which a ratio is taken as a gap, to tell how many rows it needs."""
_FEW = 0.02
"""A model that selects a smaller share, or all but that, meets nearly any limit for nothing."""
OFF, _FAR_OFF = 0.02, 0.05
"""From the share that is to be kept: worth a warning, and too far. Ties may leave no nearer cut."""
T = TypeVar("T")


@dataclass(eq=False)
class Validation:
    """What all the candidates of a search share, or all the limits of one estimator."""

    training: Training
    standard: Standard
    attributes: list[Grouping]
    """Those that steer."""
    estimator: Any
    """The user's own, if any."""
    min_group_size: float
    cv: int
    seed: int
    n_jobs: int | None = -1
    loss: str = "error_rate"
    given: Confounders | None = None
    prefit: bool = False
    positive_as_one: bool = True
    """Whether the estimator is fitted with 1 for the positive class, or for the second one."""
    drop: Sequence[Hashable] = ()
    """The columns that the estimator does without."""

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type):
            name = self.estimator.__name__
            raise InputError(f"estimator={name} is a class. Give an instance: {name}().")
        standard = self.standard
        self.criterion, self.limit, self.rule = standard.criterion, standard.limit, standard.rule
        self.share = rate if isinstance(rate := standard.selection_rate, float) else None
        """That every candidate selects. If it is the baseline's, `settle` sets it."""
        self.baseline_share = np.nan
        self.notes: list[str] = []
        """On what the remedies left untried."""
        self.drivers: list[Hashable] = []
        """The columns that make the baseline's gap, the strongest first, once they are known."""
        self._made: dict[Any, Any] = {}

    def settle(self, scores: Array) -> None:
        """Take note of the baseline's scores for the `measured` rows."""
        rule = self.rule_for(scores) if self.standard.selection_rate is not None else self.rule
        self.baseline_share = self._selected(rule.decide(scores, self.training.target.n_classes))
        if self.standard.selection_rate is None:
            self.share = self.baseline_share

    def once(self, key: Any, make: Callable[[], T]) -> T:
        """Work on these rows that serves more than once."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def for_estimator(self, estimator: Any, drop: Sequence[Hashable] = ()) -> "Validation":
        """The same folds and share, for another model."""
        other = copy.copy(self)
        other.estimator, other.drop, other._made = estimator, drop, {}
        return other

    @property
    def n_rows(self) -> int:
        return self.training.columns.n_rows

    @cached_property
    def folds(self) -> list[tuple[Array, Array]]:
        """The training rows and the test rows of each. A large table needs only the first few."""
        target, rng = self.rule.target(self.training.target), np.random.default_rng(self.seed)
        strata = [*(attribute.codes for attribute in self.attributes), target.values]
        every = splits(assign_folds(strata, self.cv, rng, target.person))
        folds = list(islice(every, math.ceil(self.cv * min(self._share_needed(target), 1))))
        if not all(len(train) for train, _ in folds):
            raise InputError(
                "X has 1 sample, or one person's rows, so none can be held out. Give more."
            )
        return folds

    def _share_needed(self, target: Target) -> float:
        """Of the rows: enough to compare losses, and for errors of an eighth of the limit."""
        if self.n_rows <= _ENOUGH_ROWS:
            return 1
        deviation = 0.5 if target.n_classes or self.criterion.of_ranks else np.std(target.values)
        gaps = [] if self.limit.gap is None else [self.limit.gap]
        gaps += [] if self.limit.ratio is None else [(1 - self.limit.ratio) * _LOW_RATE]
        limit = min(gaps, default=deviation / 10)
        fewest = float(np.inf)
        by_outcome = target.n_classes if self.criterion.needs_outcome else 0
        for attribute in self.attributes:
            if attribute.estimated:
                rarest = min(target.mean()[0], 1 - target.mean()[0]) if by_outcome else 1
                worth = attribute.sizes()[attribute.steering].min() / rows_per_person(target)
                fewest = min(fewest, worth * rarest)
                continue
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
        attributes = [attribute.take(rows) for attribute in self.attributes]
        return Unfairness(
            self.criterion, attributes, target, self.given and self.given.take(rows), self.rule
        )

    def in_order(self, by_fold: Iterable[Array]) -> Array:
        """Arrays for each fold's test rows, as one for the `measured` rows."""
        stacked = np.vstack(list(by_fold))
        rows = np.concatenate([test for _, test in self.folds])
        return stacked[np.argsort(rows, kind="stable")]

    def rule_for(self, scores: Array) -> Rule:
        """The one by which these scores for the `measured` rows keep the share."""
        if self.share is None:
            return self.rule
        return self.rule.at_share(scores[:, 0], self.share, self.unfairness.target.weight)

    def _selected(self, decisions: Array | None) -> float:
        if (selected := self.rule.selected(decisions)) is None:
            return np.nan
        return float(np.average(selected, weights=self.unfairness.target.weight))

    def judge(self, scores: Array, tuned: bool = False) -> Judged:
        """Scores for the `measured` rows. `tuned` is as in `Contrasts`."""
        rule = self.rule_for(scores)
        decisions = rule.decide(scores, self.training.target.n_classes)
        contrasts = replace(self.unfairness.read(scores, decisions), tuned=tuned)
        selected = self._selected(decisions)
        least = self.min_group_size * len(self.measured) / self.n_rows
        objection = self.misplaced_threshold or self.unfairness.objection(decisions, least)
        return Judged(
            contrasts,
            self.limit,
            rule.threshold,
            selected,
            objection or self._off_share(selected) or self._unsteady(decisions),
        )

    @property
    def misplaced_threshold(self) -> str | None:
        """The objection to every model, if the baseline decides nearly everyone alike."""
        plain, asked = self.baseline_share, isinstance(self.standard.selection_rate, float)
        cut = self.unfairness.on_decisions and len(self.training.classes) == 2
        if asked or not cut or not min(plain, 1 - plain) < _FEW:
            return None
        return (
            f"without a remedy the model selects {plain:.1%} at the threshold of "
            f"{self.rule.threshold:g}, where nearly any limit is met for nothing. Give the share "
            "that you really select as selection_rate=, or your threshold="
        )

    def _off_share(self, selected: float) -> str | None:
        """The objection if it misses the share, and by more than the baseline does."""
        if self.share is None:
            return None
        if abs(selected - self.share) <= np.fmax(_FAR_OFF, abs(self.baseline_share - self.share)):
            return None
        return f"tied scores let the model select {selected:.1%}, and not {self.share:.1%}"

    def _unsteady(self, decisions: Array | None) -> str | None:
        """The objection if the folds' models select such different shares as only ties explain."""
        selected, target = self.rule.selected(decisions), self.unfairness.target
        if self.share is None or selected is None:
            return None
        folds = self.once(
            "fold",
            lambda: self.in_order(
                np.full((len(test), 1), k) for k, (_, test) in enumerate(self.folds)
            )[:, 0],
        )
        shares = Moments.of(1.0 * selected, folds, len(self.folds), Weights.of(None, target.weight))
        if np.ptp(shares.mean) <= 2 * _FAR_OFF:
            return None
        people = shares.size.min() / rows_per_person(target)
        if np.ptp(shares.mean) <= 2 * _FAR_OFF + 3 / np.sqrt(people):
            return None
        return (
            f"its scores are tied at the cut, so that the folds' models select from "
            f"{shares.mean.min():.0%} to {shares.mean.max():.0%}"
        )

    def share_notes(self, selected: float) -> list[str]:
        """On the share that a model selects."""
        if self.share is not None and abs(selected - self.share) > OFF:
            asked = f"{selected:.1%}, and not {self.share:.1%}"
            return [warning(f"no cut divides tied scores, so the model selects {asked}.")]
        if self.share is None and abs(selected - self.baseline_share) > 0:
            return [
                f"Out of fold it selects {selected:.1%}, and without a remedy "
                f"{self.baseline_share:.1%}. To hold the share, give selection_rate=."
            ]
        return []

    @property
    def cost_cut(self) -> float:
        """As `cut` in `row_losses`. At a fixed share, both errors cost the same."""
        return self.rule.threshold if self.standard.selection_rate == "free" else 0.5

    def losses(self, scores: Array, loss: str) -> Array:
        """Those of the `measured` rows."""
        target = self.unfairness.target
        decisions = self.rule.decide(scores, target.n_classes)
        if self.share is not None and loss == "error_rate":
            # At just the same share, so that a model gains nothing by overshooting it.
            decisions = self.rule.fractions(scores[:, 0], self.share, target.weight)[:, None]
        return row_losses(loss, scores, decisions, target, self.cost_cut)

    def measure(
        self, method: str, settings: Settings, scores: Array, tuned: bool = False, **facts: Any
    ) -> Candidate:
        """A candidate from its scores for the `measured` rows."""
        judged, target = self.judge(require_finite(scores), tuned), self.unfairness.target
        losses = self.losses(scores, self.loss)
        return Candidate(
            **vars(judged),
            method=method,
            settings=settings,
            loss=float(np.average(losses, weights=target.weight)),
            loss_se=standard_error(losses, target),
            losses=losses,
            **facts,
        )

    def sample(self, size: int) -> "Validation":
        """On a random part of the rows, steered by the groups that are large there."""
        rows = np.sort(np.random.default_rng(self.seed).choice(self.n_rows, size, replace=False))
        attributes = []
        for attribute in (attribute.take(rows) for attribute in self.attributes):
            counts = attribute.sizes()[attribute.steering]
            large = counts >= min(self.min_group_size, np.sort(counts)[-2])
            large |= attribute.steering == attribute.reference
            attributes.append(replace(attribute, steering=attribute.steering[large]))
        return replace(
            self,
            training=self.training.take(rows),
            attributes=attributes,
            min_group_size=self.min_group_size * size / self.n_rows,
            given=self.given and self.given.take(rows),
        )
