"""Any model, adjusted to meet a limit without S at prediction."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import field, replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from fairdial.docstrings import documented
from fairdial.errors import InputError, check_number, check_whole
from fairdial.fairness.criteria import LinearCriterionName, find_criterion
from fairdial.fairness.limits import MARGIN
from fairdial.fairness.steering import steering_attributes
from fairdial.notes import warning
from fairdial.remedies.common.base import (
    Classifier,
    Regressor,
    Remedy,
    check_jobs,
    parameters,
    seed_of,
)
from fairdial.remedies.common.method import Method
from fairdial.remedies.common.training import Training
from fairdial.remedies.common.validation import Candidate, Validation
from fairdial.remedies.limits.fits import AdjustmentFits, check_adjustable
from fairdial.remedies.limits.multipliers import adjust
from fairdial.remedies.user_estimator import needs
from fairdial.remedies.user_estimator.model import UserEstimator
from fairdial.remedies.user_estimator.positions import is_monotone
from fairdial.results.tradeoff import MethodLabel
from fairdial.runtime.process import keeping_warning_filters
from fairdial.stats.arrays import Array, rounded
from fairdial.stats.columns import Columns
from fairdial.stats.groups import Grouping
from fairdial.tables.encoder import Feature
from fairdial.tables.table import Table


class LimitWarning(UserWarning):
    """A limit is not met."""


@parameters
class _Adjusted(Remedy):
    """Any model, shifted by an estimate of S just enough to meet a limit.

    Parameters
    ----------
    estimator : estimator
        Your own model; a classifier needs `predict_proba`. By default, gradient boosting. It gets
        the raw columns, pandas categoricals or coded numbers, by what it says it takes; never S.
    limit : float or None
        The largest gap, or S-correlation, allowed out of fold, with a margin for chance. If it
        cannot be met, `fit` warns and comes as near as it can. None adjusts nothing.
    criterion : {"s_correlation", "demographic_parity"}
        For parity, `limit` is in the outcome's units.
    prefit : bool
        Keep `estimator` as it is. Then give `fit` rows that it has not seen.
    min_group_size : int
        Smaller groups do not steer.

    Attributes
    ----------
    unfairness_ : float
        Out of fold. Without a limit it is NaN, as are the next and `gap_`.
    supported_limit_ : float
        The same with its margin for chance: the smallest limit that the model meets.
    limit_met_ : bool
        Whether that is within `limit`.
    gap_ : float
        The largest gap that remains out of fold among the steering groups: in the share selected,
        or in the mean prediction.
    """

    estimator: Any = field(default=None, kw_only=False)
    limit: float | None = 0.05
    criterion: Literal["s_correlation", "demographic_parity"] = "s_correlation"
    prefit: bool = False
    min_group_size: int = 100
    cv: int = 5
    random_state: Any = None
    n_jobs: int | None = -1

    draws_rows = True

    def __sklearn_clone__(self) -> Any:
        # Fitting never changes `estimator`, and not every model can be cloned.
        shared = self.prefit or needs.is_from(self.estimator, "catboost")
        settings = self.get_params(deep=False) | ({"estimator": None} if shared else {})
        copy = BaseEstimator.__sklearn_clone__(type(self)(**settings) if shared else self)
        if shared:
            copy.estimator = self.estimator
        return copy

    @documented
    @keeping_warning_filters
    def fit_limits(
        self, X: Any, y: Any, limits: Sequence[float], sample_weight: Any = None
    ) -> list[Self]:
        """A fitted copy for each of these limits, at about the cost of one fit.

        Parameters
        ----------
        limits : list of float
            Each takes the place of `limit`.

        Returns
        -------
        list of estimators
        """
        models = [clone(self).set_params(limit=check_number("limits", x, 0)) for x in limits]
        if not models:
            return []
        training = self._read(X, y, sample_weight)
        models[0]._check(training)
        fits = models[0]._make_fits(training, min(limits))
        return [model._fit_from(fits, model.limit) for model in models]

    def _fit_from(self, fits: AdjustmentFits, aim: float | None) -> Self:
        """Finish from fits that are shared with other limits, adjusted for the limit `aim`."""
        training = fits.training.with_own_notes()
        return self._fit_on(training, lambda own: self._finish(fits, own, aim))

    def _fit(self, training: Training) -> list[Feature]:
        return self._finish(self._make_fits(training, self.limit), training, self.limit)

    def _make_fits(self, training: Training, limit: float | None) -> AdjustmentFits:
        if self.prefit and self.estimator is None:
            raise InputError("prefit= needs the fitted model. Give it as estimator=.")
        check_jobs(self.n_jobs)
        seed = seed_of(self.random_state)
        criterion = find_criterion(self.criterion, bool(training.classes))
        attributes: list[Grouping] = []
        if limit is not None:
            check_number("limit", limit, 0)
            groupings = training.limited_groupings()
            attributes, notes = steering_attributes(groupings, criterion, self.min_group_size)
            training.notes.extend(notes)
        options = (
            self.estimator,
            self.min_group_size,
            check_whole("cv", self.cv, 2),
            seed,
            self.n_jobs,
        )
        validation = Validation(
            training, criterion, attributes, self._rule(), *options, limit=limit
        )
        if limit is not None:
            check_adjustable(validation)
        return AdjustmentFits(validation, self.prefit)

    def _finish(self, fits: AdjustmentFits, training: Training, aim: float | None) -> list[Feature]:
        self.multipliers_: Array = np.zeros(0)
        self.unfairness_ = self.supported_limit_ = self.gap_ = np.nan
        training.notes.extend(fits.notes)
        objection = "no groups are large enough to steer by, so the model is not adjusted"
        if aim is not None and fits.unfairness.attributes:
            objection = self._adjust(fits, training, aim)
        self.limit_met_ = self.limit is None or bool(self.supported_limit_ <= self.limit)
        if not self.limit_met_:
            message = f"the limit of {self.limit:g} is not met: {objection}."
            training.notes.append(warning(message))
            warnings.warn(message[0].upper() + message[1:], LimitWarning, stacklevel=6)
        self.learner_, self.cut_ = fits.final_learner, fits.cut
        self.memberships_ = fits.final_group_models if len(self.multipliers_) else []

        # The user's model may take columns that ours leave out, such as free text.
        features, others = training.features, {}
        if isinstance(self.learner_, UserEstimator):
            if self.memberships_ and is_monotone(self.learner_.estimator):
                training.notes.append(
                    warning(
                        "the estimator's monotone constraints do not bind the adjustment, so "
                        "the adjusted score need not be monotone."
                    )
                )
            others = {each.feature.name: each.feature for each in self.learner_.inputs}
            features = [x for x in features if others.pop(x.name, None) or self.memberships_]
        self.n_coded_ = len(features)
        return [*features, *others.values()]

    def _adjust(self, fits: AdjustmentFits, training: Training, aim: float) -> str:
        """Find the multipliers. Returns what to say if they do not meet the limit."""
        found, unfairness = fits.solver.meet(aim), fits.unfairness
        self.unfairness_, self.supported_limit_ = (
            found.contrasts.unfairness,
            found.contrasts.supported,
        )
        self.multipliers_ = found.multipliers if found.multipliers.any() else np.zeros(0)
        scores = fits.adjusted_scores(found.multipliers)
        measured = training.take(fits.validation.measured)
        self._report_gaps(measured, self._rule().scores(scores), unfairness.attributes)
        decisions = self._rule().decide(scores, len(training.classes))
        objection = fits.validation.objection(decisions)
        if objection:
            self.supported_limit_ = np.inf
        return objection or f"the smallest that these rows support is {self.supported_limit_:.3g}"

    @property
    def _coded_features(self) -> list[Feature]:
        return self.features_[: self.n_coded_]

    def _predict_table(self, table: Table, columns: Columns) -> Array:
        if isinstance(self.learner_, UserEstimator):
            outputs = self.learner_.predict(table)
        else:
            outputs = self.learner_.predict(columns, self.n_jobs)
        if not self.memberships_:
            return outputs
        scores = self._rule().scores(outputs)
        terms = np.hstack(
            [model.terms(columns, scores, self.n_jobs) for model in self.memberships_]
        )
        adjusted = adjust(scores, terms, self.multipliers_, hasattr(self, "classes_"), self.cut_)
        return self._rule().scores(adjusted)

    def disclosures(self) -> list[str]:
        found = super().disclosures()
        if isinstance(self.learner_, UserEstimator):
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
    criterion : str
        "demographic_parity", "equal_opportunity", "predictive_equality", "equalized_odds" or
        "s_correlation".

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("repaid")
    >>> model = fd.AdjustedClassifier(sensitive="race", limit=0.15, random_state=0)
    >>> model.fit(X, y).limit_met_
    True
    """

    criterion: LinearCriterionName = "demographic_parity"  # type: ignore[assignment]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.limit is None
        return tags


@parameters
class AdjustedRegressor(Regressor, _Adjusted):
    """Shift any model's predictions by an estimate of S, just enough to meet a limit.

    S is needed to fit, and not at prediction; but the model does act on an *estimate* of S.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("debt_ratio")
    >>> model = fd.AdjustedRegressor(sensitive="race", limit=0.1, random_state=0)
    >>> model.fit(X, y).limit_met_
    True
    """


class _Method(Method):
    shares_fits = True

    def obstacle(self, validation: Validation, asked_for: bool) -> str | None:
        try:
            check_adjustable(validation)
        except InputError as error:
            return str(error).rstrip(".")
        return None

    def explore(
        self, validation: Validation, proxies: list[Hashable], limit: float | None
    ) -> list[Candidate]:
        """The user's limit, and ten from the unadjusted model's down to what noise allows."""
        contrasts = AdjustmentFits.shared(validation).solver.plain.contrasts
        limits = set() if limit is None else {limit}
        if np.isfinite(contrasts.supported):
            error = contrasts.error.max()
            grid = map(rounded, np.linspace(contrasts.supported, MARGIN * error, 11)[1:])
            # A setting just past the user's limit would meet it on the thinnest margin, and win.
            limits |= {x for x in grid if limit is None or not limit < x < limit + error}
        plain = [None] if validation.estimator is None else []
        dials = [*plain, *sorted(limits, reverse=True)]
        return self.measure(validation, [{"limit": dial} for dial in dials])

    def is_off(self, dial: Any) -> bool:
        return dial is None

    def remarks(self, candidate: Candidate, classes: bool) -> list[str]:
        text = "The chosen model needs no sensitive attribute, but acts on an estimate of it."
        if classes:
            text += " Its scores are no longer calibrated probabilities."
        return [] if candidate.plain else [text]

    def out_of_sample(self, model: Any, validation: Validation, dials: list[Any]) -> list[Array]:
        fits = AdjustmentFits.shared(validation)
        scores = (
            fits.scores if x is None else fits.adjusted_scores(fits.solver.meet(x).multipliers)
            for x in dials
        )
        return list(map(validation.rule.scores, scores))

    def fit(self, validation: Validation, candidate: Candidate) -> Remedy:
        model: Any = self.estimator(validation, candidate.settings)
        aim, supported = model.limit, candidate.contrasts.supported
        if aim is not None and np.isfinite(supported):
            # A setting below what these rows support gave the nearest model; say what that meets.
            model.limit = max(aim, supported * (1 + 1e-9))
        return model._fit_from(AdjustmentFits.shared(validation), aim)


METHOD = _Method(
    "adjusted",
    MethodLabel("adjusted model", "limit", "gradient boosting", "not adjusted", tuned=True),
    AdjustedClassifier,
    AdjustedRegressor,
    saved="multipliers_ unfairness_ supported_limit_ limit_met_ learner_ "
    "memberships_ n_coded_ cut_",
)
OWN_ESTIMATOR = replace(METHOD, name="estimator", label=MethodLabel("your model", "limit", off=""))
"""The user's estimator as it is: an adjusted model without a limit."""
