"""Fairness inside scikit-learn's own searches."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from fairdial.errors import InputError, check_choice, check_number, listing
from fairdial.remedies.steering import check_criterion, check_given, steering_attributes
from fairdial.remedies.training import find_columns, open_features
from fairdial.results.base import WARNING
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target
from fairdial.stats.gauge import S_CORRELATION, STEERING_CRITERIA, Gauge
from fairdial.tables.encoder import Feature
from fairdial.tables.groups import as_groupings, as_strata
from fairdial.tables.labels import plain, positive_label
from fairdial.tables.table import Table
from fairdial.tables.values import as_numbers

_SYMMETRIC = (
    S_CORRELATION,
    "demographic_parity",
    "conditional_parity",
    "equalized_odds",
    "error_parity",
)
"""Criteria that are the same whichever class is positive."""


@dataclass(frozen=True)
class _Scorer:
    criterion: str
    sensitive: Any
    given: Any
    positive: Any
    min_group_size: int

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        table = open_features(X)
        target, scores, decisions = self._outputs(estimator, X, table, y)
        rows = np.flatnonzero(target.values >= 0 if target.n_classes else ~np.isnan(target.values))

        def columns(argument: str) -> list[Any]:
            names = find_columns(table, getattr(self, argument), argument)
            return [table.column(name, argument).iloc[rows] for name in names]

        groupings = as_groupings(columns("sensitive"))
        attributes, notes = steering_attributes(groupings, self.criterion, self.min_group_size)
        if len(attributes) < len(groupings):
            raise InputError(
                next(x for x in notes if x.startswith(WARNING)).replace(WARNING, "Here ")
            )
        strata = as_strata(columns("given"), None, []) if self.given is not None else None
        gauge = Gauge(
            check_criterion(self.criterion, target), attributes, target.take(rows), strata
        )
        return -gauge.read(scores[rows], None if decisions is None else decisions[rows]).unfairness

    def _outputs(
        self, estimator: Any, X: Any, table: Table, y: Any
    ) -> tuple[Target, Array, Array | None]:
        outcome = table.column(y, "y")
        if not is_classifier(estimator):
            return Target(as_numbers(outcome), 0), np.reshape(estimator.predict(X), (-1, 1)), None
        classes = [plain(label) for label in estimator.classes_]
        coding = Feature("y", "category", tuple(classes))
        target, shown = Target(coding.encode(outcome), len(classes)), list(range(len(classes)))
        if len(classes) == 2:
            positive = (
                getattr(estimator, "positive", None) if self.positive is None else self.positive
            )
            if positive is None and self.criterion in _SYMMETRIC:
                positive = classes[1]
            shown = [classes.index(positive_label(classes, positive, outcome.name))]
            target = Target(np.where(target.values < 0, -1, target.values == shown[0]), 2)
        if self.criterion == S_CORRELATION and hasattr(estimator, "predict_proba"):
            return target, estimator.predict_proba(X)[:, shown], None
        decisions = (
            coding.encode(table.column(estimator.predict(X), "prediction"))[:, None] == shown
        )
        return target, decisions.astype(float), decisions


def make_scorer(
    criterion: str = S_CORRELATION,
    *,
    sensitive: Any,
    given: Any = None,
    positive: Any = None,
    min_group_size: int = 30,
) -> Any:
    """A scikit-learn scorer of negated unfairness: a criterion's gap, or the largest S-correlation.

    `sensitive` and the confounders in `given` name columns of X. Only groups with at least
    `min_group_size` of the scored rows count, so that a search does not tune on noise.
    """
    criterion = check_choice("criterion", criterion, STEERING_CRITERIA)
    check_given(criterion, given)
    return _Scorer(criterion, sensitive, given, positive, min_group_size)


@dataclass(frozen=True)
class _BestWithin:
    limit: float
    score: str | None
    unfairness: str | None

    def __call__(self, results: Mapping[str, Any]) -> int:
        prefix = "mean_test_"
        means = {
            k.removeprefix(prefix): np.asarray(v)
            for k, v in results.items()
            if k.startswith(prefix)
        }
        fair = [self.unfairness] if self.unfairness else self._guess(means)
        useful = [self.score] if self.score else [name for name in means if name not in fair]
        if len(fair) != 1 or len(useful) != 1 or not {*fair, *useful} <= set(means):
            raise InputError(
                "best_within needs one scorer of utility and one from make_scorer, and the "
                f"search has {listing(means)}. Give scoring= a dict of both, and name them with "
                "score= and unfairness=."
            )
        unfairness, score = -means[fair[0]], means[useful[0]]
        unfairness = np.where(np.isnan(score), np.nan, unfairness)
        if np.isnan(unfairness).all():
            raise InputError("No candidate could be scored. The search's warnings say why.")
        within = unfairness <= self.limit
        if not within.any():
            raise InputError(
                f"No candidate is within limit={self.limit:g}; the least unfair has "
                f"{np.fmin.reduce(unfairness):.3g}. Raise the limit, or widen the grid."
            )
        return int(np.argmax(np.where(within, score, -np.inf)))

    def _guess(self, means: dict[str, Array]) -> list[str]:
        negated = [name for name in means if name != self.score and not (means[name] > 0).any()]
        words = ("fair", "parity", "gap", *STEERING_CRITERIA)
        return [name for name in negated if any(word in name.lower() for word in words)] or negated


def best_within(limit: float, *, score: str | None = None, unfairness: str | None = None) -> Any:
    """A `refit=` rule: the best mean score whose mean unfairness is within the limit.

    `score` and `unfairness` are keys of the search's `scoring` dict, needed only where it cannot
    be told which is which. If no candidate is within the limit, the search fails and says so.
    """
    return _BestWithin(check_number("limit", limit, 0), score, unfairness)
