"""Fairness inside scikit-learn's own searches."""

import warnings
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import MetadataRequest

from fairdial.docstrings import documented
from fairdial.errors import InputError, check_choice, check_number, listing
from fairdial.fairness.criteria import CRITERIA, CriterionName, check_given, find_criterion
from fairdial.fairness.decisions import Rule
from fairdial.fairness.steering import steering_attributes
from fairdial.fairness.unfairness import Unfairness
from fairdial.notes import ordered_notes
from fairdial.remedies.common.base import Remedy
from fairdial.remedies.common.training import find_columns, open_features
from fairdial.remedies.user_estimator import needs
from fairdial.remedies.user_estimator.prefit import fitted_names, is_frozen
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target, require_finite
from fairdial.tables.encoder import Feature
from fairdial.tables.groups import as_groupings, as_strata
from fairdial.tables.labels import plain, positive_label
from fairdial.tables.table import Table, as_list, matching_names
from fairdial.tables.values import as_numbers

_ROUTED = ("sensitive", "given")


@dataclass(eq=False)
class Scorer:
    criterion: str
    sensitive: Any
    given: Any
    positive: Any
    min_group_size: int
    threshold: float | None = None
    allow_sensitive: bool = False
    unknown: Any = None
    requests: dict[str, Any] = field(default_factory=lambda: dict.fromkeys(_ROUTED, True))

    def set_score_request(self, **requests: Any) -> Self:
        """As for scikit-learn's scorers: True, False, or the name under which values are routed."""
        self.requests |= {check_choice("request", name, _ROUTED): x for name, x in requests.items()}
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner="fairdial's scorer")
        for name, alias in self.requests.items():
            request.score.add_request(param=name, alias=alias)
        return request

    def _accept_sample_weight(self) -> bool:
        """A search that is given weights asks each of several scorers this, and fails without."""
        return False

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sensitive: Any = None,
        given: Any = None,
    ) -> float:
        table = open_features(X)
        attributes = _columns(table, self.sensitive, sensitive, "sensitive")
        X = self._without_sensitive(estimator, X, table, [series.name for series in attributes])
        target, scores, decisions = self._outputs(estimator, X, table, y)
        rows = np.flatnonzero(target.values >= 0 if target.n_classes else ~np.isnan(target.values))
        groupings = as_groupings([series.iloc[rows] for series in attributes], unknown=self.unknown)
        criterion = find_criterion(self.criterion, bool(target.n_classes))
        steering, notes = steering_attributes(groupings, criterion, self.min_group_size)
        if len(steering) < len(groupings):
            raise InputError(f"Here {ordered_notes(notes)[0].body}")
        strata = None
        if criterion.conditional:
            confounders = _columns(table, self.given, given, "given")
            strata = as_strata([series.iloc[rows] for series in confounders], None, [])
        unfairness = Unfairness(criterion, steering, target.take(rows), strata)
        decisions = None if decisions is None else decisions[rows]
        if unfairness.one_sided(decisions, 1):
            warnings.warn("The model decides alike for everyone, so it has no score.", stacklevel=2)
            return np.nan
        if unfairness.undefined_rate:
            warnings.warn(
                f"The score leaves a group out: {unfairness.undefined_rate}.", stacklevel=2
            )
        return -unfairness.read(require_finite(scores[rows]), decisions).unfairness

    def _without_sensitive(self, estimator: Any, X: Any, table: Table, names: list[Any]) -> Any:
        """X as the estimator takes it, once it is clear that it was not fitted on S unawares."""
        inside = [name for name in names if name in table.names]
        if not inside or isinstance(list(needs.steps(estimator))[-1], Remedy):
            return X
        fitted = fitted_names(estimator) if table.named else None
        if fitted is not None and not any(matching_names(name, fitted) for name in inside):
            used = table.find_all(fitted, "the estimator's feature")
            return pd.DataFrame({name: table.column(name, "feature").array for name in used})
        if self.allow_sensitive:
            return X
        route = (
            "To keep it out of X, call sklearn.set_config(enable_metadata_routing=True), and give "
            "its values to the search's fit as sensitive=. To use it, say allow_sensitive=True."
        )
        kind = type(estimator).__name__
        if not needs.pipelines_in(estimator.estimator if is_frozen(estimator) else estimator):
            raise InputError(f"This {kind} was fitted on {listing(inside)}. {route}")
        warnings.warn(
            f"This {kind} is given {listing(inside)}, and must drop it. {route}", stacklevel=3
        )
        return X

    def _outputs(
        self, estimator: Any, X: Any, table: Table, y: Any
    ) -> tuple[Target, Array, Array | None]:
        outcome, criterion = table.column(y, "y"), CRITERIA[self.criterion]
        binary = is_classifier(estimator) and len(estimator.classes_) == 2
        if self.threshold is not None and not (binary and hasattr(estimator, "predict_proba")):
            raise InputError("threshold= needs a classifier of two classes with predict_proba.")
        if not is_classifier(estimator):
            return Target(as_numbers(outcome), 0), np.reshape(estimator.predict(X), (-1, 1)), None
        classes = [plain(label) for label in estimator.classes_]
        coding = Feature("y", "category", tuple(classes))
        target, shown = Target(coding.encode(outcome), len(classes)), list(range(len(classes)))
        if binary:
            positive = self.positive
            if positive is None and isinstance(last := list(needs.steps(estimator))[-1], Remedy):
                positive = getattr(last, "positive", None)
            if positive is None and criterion.symmetric and self.threshold is None:
                positive = classes[1]
            shown = [classes.index(positive_label(classes, positive, outcome.name))]
            target = Target(np.where(target.values < 0, -1, target.values == shown[0]), 2)
        if criterion.of_ranks and hasattr(estimator, "predict_proba"):
            return target, estimator.predict_proba(X)[:, shown], None
        if self.threshold is not None:
            scores = np.asarray(estimator.predict_proba(X), float)[:, shown]
            return target, scores, Rule(self.threshold).decide(scores, target.n_classes)
        decisions = (
            coding.encode(table.column(np.ravel(estimator.predict(X)), "prediction"))[:, None]
            == shown
        )
        return target, decisions.astype(float), decisions


def _columns(table: Table, names: Any, routed: Any, argument: str) -> list[pd.Series]:
    """The values that were routed to the scorer, or else the named columns of X."""
    if routed is not None:
        found = Table({"row": np.arange(table.n_rows or 0)}).columns(
            pd.Series(routed) if isinstance(routed, list) else routed, argument
        )
        if found[0].name == argument and len(own := as_list(names)) == 1:
            return [found[0].rename(own[0])]
        return found
    if names is None:
        raise InputError(
            f"The scorer has no {argument}=. Name a column of X, or turn on scikit-learn's "
            f"metadata routing and give the values to the search's fit as {argument}=."
        )
    return [table.column(name, argument) for name in find_columns(table, names, argument)]


@documented
def make_scorer(
    criterion: CriterionName = "s_correlation",
    *,
    sensitive: Any = None,
    given: Any = None,
    positive: Any = None,
    threshold: float | None = None,
    min_group_size: int = 30,
    allow_sensitive: bool = False,
    unknown: Any = None,
) -> Any:
    """A scikit-learn scorer of negated unfairness: a criterion's gap, or the largest S-correlation.

    A model that decides alike for everyone scores NaN on a criterion of decisions.

    Parameters
    ----------
    criterion : str
        "s_correlation", or any criterion of `audit`, such as "demographic_parity".
    sensitive : name or list of names
        Columns of X. With scikit-learn's metadata routing, give their values to the search's `fit`
        under this name instead, and they reach the scorer alone.
    given : name or list of names
        Confounders, for conditional parity: columns of X, or routed like `sensitive`.
    threshold : float
        A probability of `positive` at or above it is a positive decision. By default, the
        estimator's own decisions count.
    min_group_size : int
        Only groups with so many of the scored rows count, so that a search does not tune on noise.
    allow_sensitive : bool
        Whether another library's estimator may have been fitted on S.

    Returns
    -------
    callable
        For `scoring=`. It takes an estimator, X and y, and gives at most 0.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("repaid")
    >>> model = fd.DeweightedRidgeClassifier(sensitive="race").fit(X, y)
    >>> fd.make_scorer("demographic_parity", sensitive="race")(model, X, y) < 0
    True
    """
    found = find_criterion(criterion)
    if given is not None or not get_config()["enable_metadata_routing"]:
        check_given(found, given)
    threshold = None if threshold is None else check_number("threshold", threshold, 0, 1)
    return Scorer(
        found.name, sensitive, given, positive, min_group_size, threshold, allow_sensitive, unknown
    )
