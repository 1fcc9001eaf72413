"""What the estimators that meet a limit share."""

from collections.abc import Sequence
from dataclasses import field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from fairdial.docstrings import documented
from fairdial.errors import check_number, check_whole, warn
from fairdial.fairness.criteria import LinearCriterionName
from fairdial.fairness.limits import Limit
from fairdial.notes import warning
from fairdial.remedies.common.base import Classifier, Remedy, check_jobs, parameters, seed_of
from fairdial.remedies.common.candidate import Judged
from fairdial.remedies.common.final_cut import recut
from fairdial.remedies.common.standard import SelectionRate, read_limit, read_standard
from fairdial.remedies.common.ties import OFF
from fairdial.remedies.common.training import Training
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.fits import Trial, check_steerable
from fairdial.remedies.limits.outcome_fits import Learner, OutcomeFits
from fairdial.remedies.user_estimator import needs
from fairdial.remedies.user_estimator.model import UserEstimator
from fairdial.runtime.process import keeping_warning_filters
from fairdial.stats.arrays import Array, rounded_down
from fairdial.stats.columns import Columns
from fairdial.stats.groups import Grouping
from fairdial.tables.encoder import Feature
from fairdial.tables.table import Table

USUAL_LIMIT = 0.05
SAVED = (
    "multipliers_ shift_ unfairness_ supported_limit_ ratio_ supported_ratio_ limit_met_ "
    "selection_rate_ learner_ n_coded_"
)
"""For `Method.saved`."""


class LimitWarning(UserWarning):
    """A limit is not met."""


@parameters
class Limited(Remedy):
    """Any model, changed just enough to meet a limit.

    Parameters
    ----------
    estimator : estimator
        Your own model; a classifier needs `predict_proba`. By default, gradient boosting. It gets
        the raw columns, pandas categoricals or coded numbers, by what it says it takes; never S.
    limit : float, None or "auto"
        The largest gap, or S-correlation, allowed. "auto" is 0.05, or none if `min_ratio` is given.
        If it cannot be met, `fit` warns and comes as near as it can.
    criterion : {"s_correlation", "demographic_parity"}
        For parity, `limit` is in the outcome's units.
    confidence : float
        How sure to be that the limit holds on new people. It sets the margin; 0.5 leaves none.
    min_group_size : int
        Smaller groups do not steer.

    Attributes
    ----------
    unfairness_ : float
        Out of fold. Without a limit it is NaN, as are the next and `gap_`.
    supported_limit_ : float
        The same with its margin for chance: the smallest `limit` that the model meets.
    limit_met_ : bool
        Whether the model meets all that was asked, with that margin.
    gap_ : float
        The largest gap that remains out of fold among the steering groups: in the share selected,
        or in the mean prediction.
    """

    estimator: Any = field(default=None, kw_only=False)
    limit: float | Literal["auto"] | None = "auto"
    criterion: Literal["s_correlation", "demographic_parity"] = "s_correlation"
    confidence: float = 0.9
    min_group_size: int = 100
    cv: int = 5
    random_state: Any = None
    n_jobs: int | None = -1

    draws_rows = True
    remedy_name: ClassVar[str]

    def __sklearn_clone__(self) -> Any:
        # Fitting never changes `estimator`, and not every model can be cloned.
        shared = getattr(self, "prefit", False) or needs.is_from(self.estimator, "catboost")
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
        """A fitted copy for each of these limits, from fits that they share.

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
        training, tightest = self._read(X, y, sample_weight), models[int(np.argmin(limits))]
        tightest._check(training)
        validation = tightest._validation(training)
        return [model._fit_from(validation, model._any_trial(validation)) for model in models]

    def _fit_from(self, validation: Validation, trial: Trial | None) -> Self:
        """Finish from fits that are shared with other models."""
        training = validation.training.with_own_notes()
        return self._fit_on(training, lambda own: self._finish(validation, own, trial))

    def _fit(self, training: Training) -> list[Feature]:
        validation = self._validation(training)
        return self._finish(validation, training, self._any_trial(validation))

    def _any_trial(self, validation: Validation) -> Trial | None:
        return self._trial(validation) if self._is_judged(validation) else None

    def _limit(self) -> Limit:
        gap, ratio = self.limit, getattr(self, "min_ratio", None)
        if isinstance(gap, str) and gap == "auto":
            gap = USUAL_LIMIT if ratio is None else None
        return read_limit(gap, ratio, self.confidence)

    def _operating_point(self) -> dict[str, Any]:
        """The arguments of `read_standard` that only a classifier has."""
        return {}

    def _estimator_options(self, training: Training) -> dict[str, Any]:
        """The arguments of `Validation` that say how the estimator is fitted."""
        raise NotImplementedError

    def _validation(self, training: Training) -> Validation:
        check_jobs(self.n_jobs)
        standard = read_standard(
            training.classes,
            training.outcome,
            self._rule(),
            self._limit(),
            training.notes,
            criterion=self.criterion,
            **self._operating_point(),
        )
        attributes: list[Grouping] = []
        if standard.limit:
            attributes, notes = standard.steering(training.limited_groupings(), self.min_group_size)
            training.notes.extend(notes)
        validation = Validation(
            training,
            standard,
            attributes,
            self.estimator,
            self.min_group_size,
            check_whole("cv", self.cv, 2),
            seed_of(self.random_state),
            self.n_jobs,
            **self._estimator_options(training),
        )
        if standard.limit:
            self.check_suits(validation)
        if self._is_judged(validation):
            validation.settle(OutcomeFits.of(validation).scores)
        return validation

    @staticmethod
    def _is_judged(validation: Validation) -> bool:
        """Whether it takes scores out of fold."""
        return bool(validation.attributes) or validation.share is not None

    @classmethod
    def check_suits(cls, validation: Validation) -> None:
        """Refuse rows, a criterion or an estimator for which it can meet no limit."""
        check_steerable(validation, cls.remedy_name)

    def _trial(self, validation: Validation) -> Trial:
        """The one that meets this model's limit, or comes nearest."""
        raise NotImplementedError

    def _keep(
        self, validation: Validation, training: Training, trial: Trial | None
    ) -> list[Feature]:
        """Set `learner_` and its like, and return `_with_inputs` of the features."""
        raise NotImplementedError

    def _finish(
        self, validation: Validation, training: Training, trial: Trial | None
    ) -> list[Feature]:
        self.learner_: Learner
        self.multipliers_: Array = np.zeros(0) if trial is None else trial.adjustment.multipliers
        self.shift_ = 0.0 if trial is None else trial.adjustment.shift
        self.unfairness_ = self.supported_limit_ = self.gap_ = np.nan
        self.ratio_ = self.supported_ratio_ = self.selection_rate_ = np.nan
        limit, judged = self._limit(), None if trial is None else trial.judged
        if trial is not None:
            self._report(validation, training, trial)
        self.features_ = self._keep(validation, training, trial)
        training.notes.extend(OutcomeFits.of(validation).notes)
        if trial is not None:
            self.selection_rate_ = recut(
                self, validation, trial.scores, trial.judged, training.notes
            )
            if abs(self.selection_rate_ - trial.judged.selected) > OFF:
                judged = replace(
                    trial.judged, objection="the final model's tied scores allow no such cut"
                )
        self.limit_met_ = not limit or (judged is not None and judged.meets(limit))
        if not self.limit_met_:
            training.notes.append(
                unmet := warning(f"the {limit} is not met: {_why_not(judged, limit)}.")
            )
            warn(unmet.sentence, LimitWarning)
        return self.features_

    def _report(self, validation: Validation, training: Training, trial: Trial) -> None:
        judged, limit = trial.judged, self._limit()
        if validation.share is not None and judged.threshold != self._rule().threshold:
            self.own_threshold_ = judged.threshold
        training.notes.extend(validation.share_notes(judged.selected))
        if not limit or not validation.attributes:
            return
        self.unfairness_, self.supported_limit_ = judged.unfairness, judged.supported
        if validation.unfairness.has_ratios:
            self.ratio_ = judged.contrasts.ratio
            self.supported_ratio_ = np.nan if limit.ratio is None else judged.supported_ratio
        rule = replace(validation.rule, threshold=judged.threshold)
        measured, outputs = training.take(validation.measured), rule.scores(trial.scores)
        self._report_gaps(measured, outputs, validation.unfairness.attributes, rule)

    def _with_inputs(self, coded: list[Feature], all_coded: bool = False) -> list[Feature]:
        """The features that are `coded`, then any that only the user's model takes, such as text.

        Unless `all_coded`, those that the user's model does not take are left out.
        """
        others = {}
        if isinstance(self.learner_, UserEstimator):
            others = {each.feature.name: each.feature for each in self.learner_.inputs}
            coded = [x for x in coded if others.pop(x.name, None) or all_coded]
        self.n_coded_ = len(coded)
        return [*coded, *others.values()]

    @property
    def _coded_features(self) -> list[Feature]:
        return self.features_[: self.n_coded_]

    def _predict_table(self, table: Table, columns: Columns) -> Array:
        if isinstance(self.learner_, UserEstimator):
            return self.learner_.predict(table)
        return self.learner_.predict(columns, self.n_jobs)

    def disclosures(self) -> list[str]:
        found = super().disclosures()
        if isinstance(self.learner_, UserEstimator):
            found.append(
                f"The file holds a {type(self.learner_.estimator).__name__}, which may name rare "
                "values or hold training rows."
            )
        return found


def _why_not(judged: Judged | None, limit: Limit) -> str:
    if judged is None or not judged.contrasts.pairs.size:
        return "no groups are large enough to steer by, so no remedy acts"
    if limit.gap is not None and (limit.ratio is None or judged.supported > limit.gap):
        return judged.objection or f"the nearest model found supports {judged.supported:.3g}"
    ratio = rounded_down(judged.supported_ratio)
    return judged.objection or f"the nearest model found supports a ratio of {ratio:g}"


@parameters
class LimitedClassifier(Classifier, Limited):
    """The same for two classes, at an operating point.

    Parameters
    ----------
    criterion : str
        "demographic_parity", "equal_opportunity", "predictive_equality", "equalized_odds" or
        "s_correlation".

    Attributes
    ----------
    ratio_ : float
        The lowest ratio of two groups' rates, out of fold.
    supported_ratio_ : float
        Given `min_ratio`: the largest one that the model meets.
    selection_rate_ : float
        The share selected, out of fold.
    """

    criterion: LinearCriterionName = "demographic_parity"  # type: ignore[assignment]
    favorable: Any = None
    selection_rate: SelectionRate = None
    min_ratio: float | None = None
    reference: Any = None

    def _operating_point(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("favorable", "selection_rate", "reference")}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.limit is None and self.min_ratio is None
        return tags
