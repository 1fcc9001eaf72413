"""The rows, folds and yardsticks with which candidates are measured out of sample."""

import copy
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from fairdial.errors import InputError
from fairdial.fairness.conditional.confounders import Confounders
from fairdial.fairness.decisions import Rule
from fairdial.fairness.losses import row_losses, standard_error
from fairdial.fairness.unfairness import Unfairness
from fairdial.notes import warning
from fairdial.remedies.common.candidate import Candidate, Judged, Settings
from fairdial.remedies.common.fold_count import share_needed
from fairdial.remedies.common.standard import Standard
from fairdial.remedies.common.ties import OFF, off_share, unsteady
from fairdial.remedies.common.training import Training
from fairdial.stats.arrays import Array
from fairdial.stats.columns import require_finite
from fairdial.stats.folds import assign_folds, splits
from fairdial.stats.groups import Grouping

_FEW = 0.02
"""A model that selects a smaller share, or all but that, meets nearly any limit for nothing."""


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

    def once[T](self, key: Any, make: Callable[[], T]) -> T:
        """Work on these rows that serves more than once."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def for_estimator(self, estimator: Any, drop: Sequence[Hashable] = ()) -> Validation:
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
        needed = share_needed(target, self.standard, self.attributes)
        folds = list(islice(every, math.ceil(self.cv * needed)))
        if not all(len(train) for train, _ in folds):
            raise InputError(
                "X has 1 sample, or one person's rows, so none can be held out. Give more."
            )
        return folds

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

    @cached_property
    def _order(self) -> Array:
        return np.argsort(np.concatenate([test for _, test in self.folds]), kind="stable")

    @cached_property
    def _fold(self) -> Array:
        """That of each of the `measured` rows."""
        sizes = [len(test) for _, test in self.folds]
        return np.repeat(np.arange(len(sizes)), sizes)[self._order]

    def in_order(self, by_fold: Iterable[Array]) -> Array:
        """Arrays for each fold's test rows, as one for the `measured` rows."""
        return np.vstack(list(by_fold))[self._order]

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
            objection or self._tied(decisions, selected),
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

    def _tied(self, decisions: Array | None, selected: float) -> str | None:
        """The objection if ties keep the model from the share."""
        if self.share is None or (flags := self.rule.selected(decisions)) is None:
            return None
        return off_share(selected, self.share, self.baseline_share) or unsteady(
            flags, self._fold, self.unfairness.target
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

    def measure(self, method: str, settings: Settings, scores: Array, **facts: Any) -> Candidate:
        """A candidate from its scores for the `measured` rows. A `trial` is judged already."""
        require_finite(scores)
        judged = facts["trial"].judged if "trial" in facts else self.judge(scores)
        losses, target = self.losses(scores, self.loss), self.unfairness.target
        return Candidate(
            **{field.name: getattr(judged, field.name) for field in fields(Judged)},
            method=method,
            settings=settings,
            loss=float(np.average(losses, weights=target.weight)),
            loss_se=standard_error(losses, target),
            losses=losses,
            **facts,
        )

    def sample(self, size: int) -> Validation:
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
