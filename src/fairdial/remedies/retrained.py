"""The user's own estimator, fitted on reweighed rows until it meets a limit."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from fairdial.errors import InputError, listing
from fairdial.fairness.limits import Limit
from fairdial.fairness.losses import loss_name, standard_error
from fairdial.notes import warning
from fairdial.remedies.common.base import Regressor, parameters
from fairdial.remedies.common.candidate import Candidate
from fairdial.remedies.common.training import Training, find_columns
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.fits import AdjustmentFits, Trial, plain_trial
from fairdial.remedies.limits.limited import SAVED, Limited, LimitedClassifier
from fairdial.remedies.limits.method import LimitMethod, limit_grid, supported_limit
from fairdial.remedies.limits.outcome_fits import OutcomeFits
from fairdial.remedies.limits.retraining import RetrainingFits
from fairdial.remedies.user_estimator import needs, serving
from fairdial.remedies.user_estimator.fitting import takes_weights
from fairdial.remedies.user_estimator.model import UserEstimator
from fairdial.remedies.user_estimator.prefit import is_frozen
from fairdial.results.tradeoff import MethodLabel
from fairdial.tables.encoder import Feature

_CLEARLY, _MUCH = 3, 0.02
"""Retraining loses clearly more by so many paired standard errors, and this share of the loss."""
_OBJECTIVES = ("loss", "objective", "criterion", "loss_function")


@parameters
class _Retrained(Limited):
    """Your own estimator, fitted on reweighed rows until it meets a limit.

    Parameters
    ----------
    drop : name or list of names
        Columns that `estimator` does without. Its settings that count columns follow.

    Attributes
    ----------
    estimator_ : estimator or None
        Your estimator, fitted; if it cannot take the raw columns, as the last step of a
        scikit-learn pipeline. It needs neither fairdial nor S. None with the default learner.
    """

    cv: int = 3
    drop: Any = None

    remedy_name = "retraining"

    @classmethod
    def check_suits(cls, validation: Validation) -> None:
        super().check_suits(validation)
        if (estimator := validation.estimator) is None:
            return
        last, classes = list(needs.steps(estimator))[-1], validation.training.classes
        if is_frozen(estimator):
            problem = "is frozen, and so cannot be fitted again"
        elif classes and not takes_weights(estimator):
            problem = "takes no sample_weight, which retraining works by"
        elif not classes and _needs_positive_target(last):
            problem = "takes no outcome below 0, which retraining may give it"
        else:
            return
        other = "AdjustedClassifier" if classes else "AdjustedRegressor"
        raise InputError(
            f"estimator={type(last).__name__} {problem}. Use another, or adjust this one with "
            f'{other} (the method "adjusted").'
        )

    def _estimator_options(self, training: Training) -> dict[str, Any]:
        drop = find_columns(training.table, self.drop, "drop")
        if drop and (self.estimator is None or is_frozen(self.estimator)):
            raise InputError("drop= is for an estimator= to fit. Leave those columns out of X.")
        if strangers := [name for name in drop if name not in training.offered]:
            raise InputError(f"drop={listing(strangers)} is not a feature. Take it out.")
        return {"drop": drop}

    def _trial(self, validation: Validation) -> Trial:
        if not (limit := self._limit()) or not validation.attributes:
            return plain_trial(validation)
        return RetrainingFits.of(validation).trials(limit)[0]

    def _keep(
        self, validation: Validation, training: Training, trial: Trial | None
    ) -> list[Feature]:
        if trial is not None and trial.adjustment:
            self.learner_ = RetrainingFits.of(validation).learner(trial.adjustment)
            training.notes.extend(_beside_adjustment(validation, trial, self._limit()))
        else:
            self.learner_ = OutcomeFits.of(validation).plain_learner
        self.serving_ = None
        if isinstance(learner := self.learner_, UserEstimator):
            self.serving_ = serving.find_form(learner, training)
            if self.serving_ is None:
                problem = "no plain pipeline codes these columns as the model does"
                training.notes.append(warning(f"{problem}, so estimator_ is None."))
        return self._with_inputs(training.features)

    @property
    def estimator_(self) -> Any:
        check_is_fitted(self)
        learner = self.learner_
        if not isinstance(learner, UserEstimator) or self.serving_ is None:
            return None
        return serving.in_form(learner, self.serving_)


def _needs_positive_target(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).target_tags.positive_only:
        return True
    named = (str(x).lower() for name, x in needs.settings(estimator) if name in _OBJECTIVES)
    return any(
        word in text for text in named for word in ("poisson", "gamma", "tweedie", "logerror")
    )


def _beside_adjustment(validation: Validation, trial: Trial, limit: Limit) -> list[str]:
    """A note, if adjusting the same model would do clearly better."""
    rival = AdjustmentFits.of(validation).trial(limit)
    way = 'Adjustment (the method "adjusted")'
    if not rival.judged.meets(limit):
        return []
    if not trial.judged.meets(limit):
        return [f"{way} meets this limit, which retraining does not."]
    classes = validation.training.classes
    for loss in ("error_rate", "auc") if classes else ("mse",):
        own, other = (validation.losses(x.scores, loss) for x in (trial, rival))
        target = validation.unfairness.target
        ours, theirs = (np.average(x, weights=target.weight) for x in (own, other))
        if ours - theirs > max(_CLEARLY * standard_error(own - other, target), _MUCH * theirs):
            name = loss_name(loss, validation.cost_cut)
            return [
                f"{way} meets this limit at a clearly lower {name}: {theirs:.3g} against "
                f"{ours:.3g}. But it acts on an estimate of the group."
            ]
    return []


@parameters
class RetrainedClassifier(LimitedClassifier, _Retrained):
    """Fit your own estimator on reweighed rows until it meets a limit. Two classes only.

    The result is your estimator with your settings and constraints, fitted with 1 for `positive`.
    A decision is positive where its probability is at least `threshold_`. The limit holds at that
    cut and not at others, the scores are no longer calibrated, and S is used in training.

    Examples
    --------
    >>> import fairdial as fd
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = fd.datasets.make_loans(3000)[["race", "income", "debt_ratio", "repaid"]]
    >>> y = X.pop("repaid")
    >>> model = fd.RetrainedClassifier(
    ...     LogisticRegression(), sensitive="race", favorable="Yes", selection_rate=0.7,
    ...     min_ratio=0.8, random_state=0,
    ... )
    >>> model.fit(X, y).limit_met_, model.estimator_
    (True, LogisticRegression())
    """

    cv: int = 3


@parameters
class RetrainedRegressor(Regressor, _Retrained):
    """Fit your own estimator to shifted outcomes until it meets a limit.

    The result is your estimator with your settings and constraints. S is used in training only.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("debt_ratio")
    >>> model = fd.RetrainedRegressor(sensitive="race", limit=0.1, random_state=0)
    >>> model.fit(X, y).limit_met_
    True
    """


class _Method(LimitMethod):
    keeps_estimator = True

    def explore(self, validation: Validation, proxies: list[Hashable]) -> list[Candidate]:
        """Each trial on the way to the user's limit or, with none, one for each of a few."""
        fits, limit = RetrainingFits.of(validation), validation.limit
        if limit:
            best, *others = fits.trials(limit)
            found = [(limit, best)]
        else:
            solver, found = fits.solver, []
            solutions = (solver.meet(each) for each in limit_grid(fits.plain.judged, 3))
            others = [trial for each in solutions if (trial := fits.at(each.adjustment))]
        found += [(supported_limit(trial.judged), trial) for trial in others]
        return [self.tried(validation, *each) for each in found if each[1].adjustment]

    def remarks(self, candidate: Candidate, classes: bool) -> list[str]:
        text = "The chosen model was trained with the sensitive attribute, and does not need it."
        if classes:
            text += (
                " Its scores are no longer calibrated probabilities, and its figures hold at its "
                "own threshold only."
            )
        return [] if candidate.plain else [text]


METHOD = _Method(
    "retrained",
    MethodLabel(
        "retrained model",
        "limit",
        "gradient boosting",
        "not retrained",
        tuned=True,
        does="is trained again with each person's group known, which gives more weight to the "
        "people whose decisions narrow the gap",
    ),
    RetrainedClassifier,
    RetrainedRegressor,
    saved=f"{SAVED} serving_",
)
