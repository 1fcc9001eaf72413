"""Fairness inside scikit-learn's own searches."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import MetadataRequest

from fairdial.docstrings import documented
from fairdial.errors import InputError, check_choice, check_number, listing, warn
from fairdial.fairness.criteria import CRITERIA, CriterionName, check_given
from fairdial.fairness.decisions import SIDES, Rule
from fairdial.fairness.limits import Limit
from fairdial.fairness.unfairness import Unfairness
from fairdial.notes import ordered_notes
from fairdial.remedies.common.base import Remedy
from fairdial.remedies.common.standard import (
    SelectionRate,
    Standard,
    check_one_cut,
    criterion_for,
    read_limit,
    read_selection_rate,
    read_standard,
)
from fairdial.remedies.common.training import find_column, find_columns, open_features
from fairdial.remedies.user_estimator import needs
from fairdial.remedies.user_estimator.prefit import fitted_names, is_frozen
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target, require_finite
from fairdial.tables.attributes import Attributes, has_probabilities
from fairdial.tables.encoder import Feature
from fairdial.tables.groups import as_confounders, as_groupings
from fairdial.tables.labels import plain, positive_label
from fairdial.tables.table import Table, as_list, matching_names
from fairdial.tables.values import as_numbers, as_weights

_ROUTED = ("sensitive", "given", "weight")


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
    favorable: Any = None
    selection_rate: SelectionRate = None
    min_ratio: float | None = None
    reference: Any = None
    confidence: float = 0.5
    weight: Any = None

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
        weight: Any = None,
    ) -> float:
        table = open_features(X)
        attributes = self._attributes(table, sensitive)
        X = self._without_sensitive(estimator, X, table, attributes.columns)
        outcome, notes = table.column(y, "y"), list[str]()
        standard, target = self._read_outcome(estimator, outcome, notes)
        known = target.values >= 0 if target.n_classes else ~np.isnan(target.values)
        if weight is not None or self.weight is not None:
            weights = as_weights(*_columns(table, self.weight, weight, "weight"))
            target, known = replace(target, weight=weights), known & (weights > 0)
        rows = np.flatnonzero(known)
        target = standard.rule.target(target.take(rows))
        scores, decisions = self._outputs(estimator, X, table, standard, rows, target.weight)
        groupings = as_groupings(attributes.map(lambda x: x.iloc[rows]), unknown=self.unknown)
        steering, found = standard.steering(groupings, self.min_group_size)
        if len(steering) < len(groupings):
            raise InputError(f"Here {ordered_notes(found)[0].body}")
        for note in (note for note in ordered_notes(notes) if note.level == "warning"):
            warn(note.sentence)
        confounders = None
        if standard.criterion.conditional:
            columns = _columns(table, self.given, given, "given")
            confounders = as_confounders([series.iloc[rows] for series in columns], None, [])
        unfairness = Unfairness(standard.criterion, steering, target, confounders, standard.rule)
        if unfairness.one_sided(decisions, 1):
            warn("The model decides alike for everyone, so it has no score.")
            return np.nan
        if unfairness.undefined_rate:
            warn(f"The score leaves a group out: {unfairness.undefined_rate}.")
        contrasts, limit = unfairness.read(require_finite(scores), decisions), standard.limit
        if limit.ratio is not None:
            return min(
                (limit.supported_ratio(contrasts) if limit.z else contrasts.ratio) - limit.ratio, 0
            )
        return -(limit.supported_gap(contrasts) if limit.z else contrasts.unfairness)

    def _attributes(self, table: Table, routed: Any) -> Attributes:
        if not has_probabilities(self.sensitive):
            return Attributes(_columns(table, self.sensitive, routed, "sensitive"))
        own = table if routed is None else Table(routed, "sensitive")
        return Attributes.of(own, self.sensitive, lambda name: find_column(own, name, "sensitive"))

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
        warn(f"This {kind} is given {listing(inside)}, and must drop it. {route}")
        return X

    def _read_outcome(
        self, estimator: Any, outcome: pd.Series, notes: list[str]
    ) -> tuple[Standard, Target]:
        classes = [plain(x) for x in estimator.classes_] if is_classifier(estimator) else []
        binary, criterion, rule = len(classes) == 2, CRITERIA[self.criterion], Rule()
        cuts = {"threshold": self.threshold, "selection_rate": self.selection_rate}
        for name in (name for name, x in cuts.items() if isinstance(x, float)):
            if not (binary and hasattr(estimator, "predict_proba")):
                raise InputError(f"{name}= needs a classifier of two classes with predict_proba.")
        if binary:
            positive = self.positive
            if positive is None and isinstance(last := list(needs.steps(estimator))[-1], Remedy):
                positive = getattr(last, "positive", None)
            # With no side to take, either class will do.
            sided = self.min_ratio is not None or isinstance(self.selection_rate, float)
            unsure = (sided and self.favorable is None) or self.favorable in SIDES
            if positive is None and criterion.symmetric and self.threshold is None and not unsure:
                positive = classes[1]
            position = classes.index(positive_label(classes, positive, outcome.name))
            rule = Rule(0.5 if self.threshold is None else self.threshold, positive=position)
        standard = read_standard(
            classes,
            outcome.name,
            rule,
            Limit(None, self.min_ratio, self.confidence),
            notes,
            criterion=self.criterion,
            favorable=self.favorable,
            selection_rate=self.selection_rate,
            reference=self.reference,
        )
        if not classes:
            return standard, Target(as_numbers(outcome), 0)
        return standard, Target(
            Feature("y", "category", tuple(classes)).encode(outcome), len(classes)
        )

    def _outputs(
        self,
        estimator: Any,
        X: Any,
        table: Table,
        standard: Standard,
        rows: Array,
        weight: Array | None,
    ) -> tuple[Array, Array | None]:
        """The scores and decisions of these rows."""
        if not is_classifier(estimator):
            return np.reshape(estimator.predict(X), (-1, 1))[rows], None
        classes = list(map(plain, estimator.classes_))
        rule = standard.rule
        share = standard.selection_rate
        shown = [rule.positive] if len(classes) == 2 else list(range(len(classes)))
        ranks = standard.criterion.of_ranks and hasattr(estimator, "predict_proba")
        if ranks or self.threshold is not None or isinstance(share, float):
            scores = np.asarray(estimator.predict_proba(X), float)[rows][:, shown]
            if isinstance(share, float):
                rule = rule.at_share(require_finite(scores)[:, 0], share, weight)
            return scores, None if ranks else rule.decide(scores, len(classes))
        predicted = table.column(np.ravel(estimator.predict(X)), "prediction")
        decisions = Feature("y", "category", tuple(classes)).encode(predicted)[rows, None] == shown
        return decisions.astype(float), decisions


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
    criterion: CriterionName | None = None,
    *,
    sensitive: Any = None,
    given: Any = None,
    positive: Any = None,
    favorable: Any = None,
    threshold: float | None = None,
    selection_rate: SelectionRate = None,
    min_ratio: float | None = None,
    reference: Any = None,
    confidence: float = 0.5,
    weight: Any = None,
    min_group_size: int = 30,
    allow_sensitive: bool = False,
    unknown: Any = None,
) -> Any:
    """A scikit-learn scorer of negated unfairness: a criterion's gap, or the largest S-correlation.

    With `min_ratio` it is how far the lowest ratio falls short, so `best_within(0)` picks among
    those that meet it. A model that decides alike for everyone scores NaN on a criterion of
    decisions.

    Parameters
    ----------
    criterion : str
        "s_correlation", or any criterion of `audit`. By default, "demographic_parity" with
        `min_ratio`, and otherwise "s_correlation".
    sensitive : name or list of names
        Columns of X. With scikit-learn's metadata routing, give their values to the search's `fit`
        under this name instead, and they reach the scorer alone. For `GroupProbabilities`, route a
        table of its columns.
    given : name or list of names
        Confounders, for conditional parity: columns of X, or routed like `sensitive`.
    threshold : float
        A probability of `positive` at or above it is a positive decision. By default, the
        estimator's own decisions count.
    selection_rate : float
        In place of `threshold`: cut the scored rows where this share is selected.
    confidence : float
        Above 0.5, the score is the one-sided bound at this level, and not the estimate.
    weight : name
        Sampling weights: a column of X, or routed like `sensitive`.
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
    limit, rate = read_limit(None, min_ratio, confidence), read_selection_rate(selection_rate)
    found = criterion_for(criterion, limit)
    if given is not None or not get_config()["enable_metadata_routing"]:
        check_given(found, given)
    threshold = None if threshold is None else check_number("threshold", threshold, 0, 1)
    check_one_cut(threshold, rate)
    return Scorer(
        found.name,
        sensitive,
        given,
        positive,
        min_group_size,
        threshold,
        allow_sensitive,
        unknown=unknown,
        favorable=favorable,
        selection_rate=rate,
        min_ratio=limit.ratio,
        reference=reference,
        confidence=limit.confidence,
        weight=weight,
    )
