"""Any model, adjusted to meet a limit without S at prediction."""

import warnings
from collections.abc import Sequence
from dataclasses import field, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from fairdial.errors import InputError, check_number, check_whole
from fairdial.process import keeping_warning_filters
from fairdial.remedies.adjusting import AdjustmentFits, check_adjustable
from fairdial.remedies.base import Classifier, Regressor, Remedy, parameters, seed_of
from fairdial.remedies.steering import check_criterion, steering_attributes
from fairdial.remedies.training import Training
from fairdial.remedies.wrapping import needs
from fairdial.remedies.wrapping.model import Wrapped
from fairdial.remedies.wrapping.positions import is_monotone
from fairdial.results.base import WARNING
from fairdial.stats.adjustment import adjust
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, facing
from fairdial.stats.decisions import decide
from fairdial.stats.folds import deal
from fairdial.stats.gauge import Attribute, Gauge
from fairdial.tables.encoder import Feature
from fairdial.tables.table import Table


@parameters
class _Adjusted(Remedy):
    estimator: Any = field(default=None, kw_only=False)
    limit: float | None = 0.05
    criterion: str = "s_correlation"
    prefit: bool = False
    min_group_size: int = 100
    cv: int = 5
    random_state: Any = None

    draws_rows = True

    def __sklearn_clone__(self) -> Any:
        # Fitting never changes `estimator`, and not every model can be cloned.
        shared = self.prefit or needs.is_from(self.estimator, "catboost")
        settings = self.get_params(deep=False) | ({"estimator": None} if shared else {})
        copy = BaseEstimator.__sklearn_clone__(type(self)(**settings) if shared else self)
        if shared:
            copy.estimator = self.estimator
        return copy

    @keeping_warning_filters
    def fit_limits(
        self, X: Any, y: Any, limits: Sequence[float], sample_weight: Any = None
    ) -> list[Self]:
        """A fitted copy for each of these limits, at about the cost of one fit."""
        models = [clone(self).set_params(limit=check_number("limits", x, 0)) for x in limits]
        if not models:
            return []
        training = self._read(X, y, sample_weight)
        models[0]._check(training)
        fits = models[0]._make_fits(training)
        return [model._fit_from(fits, model.limit) for model in models]

    def _fit_from(self, fits: AdjustmentFits, aim: float | None) -> Self:
        """Finish from fits that are shared with other limits, adjusted for the limit `aim`."""
        training = replace(fits.training, notes=list(fits.training.notes))
        return self._fit_on(training, lambda own: self._finish(fits, own, aim))

    def _fit(self, training: Training) -> list[Feature]:
        return self._finish(self._make_fits(training), training, self.limit)

    def _make_fits(self, training: Training) -> AdjustmentFits:
        if self.prefit and self.estimator is None:
            raise InputError("prefit= needs the fitted model. Give it as estimator=.")
        target, seed = training.target.facing(self._positive()), seed_of(self.random_state)
        criterion = check_criterion(self.criterion, target)
        attributes: list[Attribute] = []
        if self.limit is not None:
            check_number("limit", self.limit, 0)
            groupings = training.limited_groupings()
            attributes, notes = steering_attributes(groupings, criterion, self.min_group_size)
            training.notes.extend(notes)
            check_adjustable(criterion, attributes, target)
        strata = [*(attribute.codes for attribute in attributes), target.values]
        return AdjustmentFits(
            training,
            Gauge(criterion, attributes, target),
            deal(strata, check_whole("cv", self.cv, 2), np.random.default_rng(seed), target.person),
            estimator=self.estimator,
            prefit=self.prefit,
            positive=self._positive(),
            threshold=getattr(self, "threshold", 0.5),
            seed=seed,
        )

    def _finish(self, fits: AdjustmentFits, training: Training, aim: float | None) -> list[Feature]:
        self.multipliers_: Array = np.zeros(0)
        self.unfairness_ = self.supported_limit_ = np.nan
        training.notes.extend(fits.notes)
        objection = "no groups are large enough to steer by, so the model is not adjusted"
        if aim is not None and fits.gauge.attributes:
            objection = self._adjust(fits, training, aim)
        self.limit_met_ = self.limit is None or bool(self.supported_limit_ <= self.limit)
        if not self.limit_met_:
            message = f"the limit of {self.limit:g} is not met: {objection}."
            training.notes.append(WARNING + message)
            warnings.warn(message[0].upper() + message[1:], stacklevel=6)
        self.learner_, self.memberships_ = fits.final(len(self.multipliers_) > 0)

        # The user's model may take columns that ours leave out, such as free text.
        features, others = training.features, {}
        if isinstance(self.learner_, Wrapped):
            if self.memberships_ and is_monotone(self.learner_.estimator):
                training.notes.append(
                    f"{WARNING}the estimator's monotone constraints do not bind the adjustment, so "
                    "the adjusted score need not be monotone."
                )
            others = {each.feature.name: each.feature for each in self.learner_.inputs}
            features = [x for x in features if others.pop(x.name, None) or self.memberships_]
        self.n_coded_ = len(features)
        return [*features, *others.values()]

    def _adjust(self, fits: AdjustmentFits, training: Training, aim: float) -> str:
        """Find the multipliers. Returns what to say if they do not meet the limit."""
        found, gauge = fits.adjuster.meet(aim), fits.gauge
        self.unfairness_, self.supported_limit_ = (
            found.contrasts.unfairness,
            found.contrasts.supported,
        )
        self.multipliers_ = found.multipliers if found.multipliers.any() else np.zeros(0)
        scores = fits.adjusted_scores(found.multipliers)
        self._report_gaps(training, facing(scores, self._positive()), gauge.attributes)
        objection = gauge.objection(
            decide(scores, gauge.target.n_classes, fits.threshold), self.min_group_size
        )
        if objection:
            self.supported_limit_ = np.inf
        return objection or f"the smallest that these rows support is {self.supported_limit_:.3g}"

    @property
    def _coded_features(self) -> list[Feature]:
        return self.features_[: self.n_coded_]

    def _predict_table(self, table: Table, columns: Columns) -> Array:
        if isinstance(self.learner_, Wrapped):
            outputs = self.learner_.predict(table)
        else:
            outputs = self.learner_.predict(columns)
        if not self.memberships_:
            return outputs
        scores = facing(outputs, self._positive())
        terms = np.hstack([membership.terms(columns, scores) for membership in self.memberships_])
        adjusted = adjust(scores, terms, self.multipliers_, hasattr(self, "classes_"))
        return facing(adjusted, self._positive())

    def disclosures(self) -> list[str]:
        found = super().disclosures()
        if isinstance(self.learner_, Wrapped):
            found.append(
                f"The file holds a {type(self.learner_.estimator).__name__}, which may name rare "
                "values or hold training rows."
            )
        return found


@parameters
class AdjustedClassifier(Classifier, _Adjusted):
    """Shift any model's scores by an estimate of S, just enough to meet a limit. Two classes only.

    S is needed to fit, and not at prediction; but the model does act on an *estimate* of S. Its
    outputs are adjusted scores, and no longer calibrated probabilities.

    Parameters
    ----------
    estimator
        Any classifier with `predict_proba`. Default: histogram gradient boosting. It gets the raw
        columns, pandas categoricals or coded numbers, by what it says it takes; never S.
    sensitive
        Columns of X.
    limit
        The largest gap, or S-correlation, allowed out of fold, with a margin for chance.
        If it cannot be met, `fit` warns and comes as near as it can. None adjusts nothing.
    criterion
        "demographic_parity", "equal_opportunity", "predictive_equality", "equalized_odds" or
        "s_correlation".
    prefit
        Keep `estimator` as it is. Then give `fit` rows that it has not seen.
    min_group_size
        Smaller groups do not steer.
    cv, random_state
        The number of folds, and their seed.
    categorical, person, unknown, threshold, positive
        As in `DeweightedForestClassifier`.

    Attributes
    ----------
    unfairness_, supported_limit_, limit_met_
        Out of fold: the unfairness, the same with its margin, and whether that is within the limit.
    gap_
        As in `FairRidgeClassifier`, but out of fold and among the steering groups.
    """

    criterion: str = "demographic_parity"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.limit is None
        return tags


@parameters
class AdjustedRegressor(Regressor, _Adjusted):
    """`AdjustedClassifier` for a numeric outcome.

    `criterion` is "s_correlation", or "demographic_parity" with a `limit` in the outcome's units.
    """
