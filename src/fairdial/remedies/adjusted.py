"""Any model, adjusted to meet a limit: by an estimate of S, or by S itself."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from fairdial.errors import InputError
from fairdial.notes import warning
from fairdial.remedies.common.base import Regressor, parameters
from fairdial.remedies.common.candidate import Candidate
from fairdial.remedies.common.standard import SelectionRate
from fairdial.remedies.common.training import Training
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.adjustment import Adjustment
from fairdial.remedies.limits.fits import AdjustmentFits, Trial
from fairdial.remedies.limits.limited import SAVED, Limited, LimitedClassifier
from fairdial.remedies.limits.method import LimitMethod, limit_grid
from fairdial.remedies.limits.outcome_fits import OutcomeFits
from fairdial.remedies.user_estimator.model import UserEstimator
from fairdial.remedies.user_estimator.positions import is_monotone
from fairdial.results.tradeoff import MethodLabel
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns
from fairdial.tables.encoder import Feature, learn_feature
from fairdial.tables.table import Table


@parameters
class _Adjusted(Limited):
    """Any model, shifted just enough to meet a limit.

    Parameters
    ----------
    prefit : bool
        Keep `estimator` as it is. Then give `fit` rows that it has not seen.
    use_sensitive : bool
        Shift by the known group, and not by an estimate: in effect, a threshold for each group.
        Prediction then needs S, which some laws forbid.
    """

    prefit: bool = False
    use_sensitive: bool = False

    remedy_name = "adjustment"

    @property
    def needs_sensitive(self) -> bool:
        return self.use_sensitive

    def _estimator_options(self, training: Training) -> dict[str, Any]:
        if self.prefit and self.estimator is None:
            raise InputError("prefit= needs the fitted model. Give it as estimator=.")
        if self.use_sensitive:
            training.require_known_groups()
        return {"prefit": self.prefit, "positive_as_one": False}

    def _trial(self, validation: Validation) -> Trial:
        return AdjustmentFits.of(validation, self.use_sensitive).trial(self._limit())

    def _keep(
        self, validation: Validation, training: Training, trial: Trial | None
    ) -> list[Feature]:
        self.learner_ = OutcomeFits.of(validation).plain_learner
        self.cuts_, self.memberships_ = None if trial is None else trial.cuts, []
        if len(self.multipliers_):
            self.memberships_ = AdjustmentFits.of(validation, self.use_sensitive).final_group_models
        estimated = bool(self.memberships_) and not self.use_sensitive
        if (
            estimated
            and isinstance(self.learner_, UserEstimator)
            and is_monotone(self.learner_.estimator)
        ):
            training.notes.append(
                warning(
                    "the estimator's monotone constraints do not bind the adjustment, so the "
                    "adjusted score need not be monotone. Retraining keeps them."
                )
            )
        features = self._with_inputs(training.features, all_coded=estimated)
        if self.memberships_ and self.use_sensitive:
            names = [attribute.name for attribute in validation.attributes]
            features += [
                learn_feature(x)[0] for x in training.sensitive_series() if x.name in names
            ]
        return features

    def _predict_table(self, table: Table, columns: Columns) -> Array:
        outputs = super()._predict_table(table, columns)
        if not self.memberships_ and self.cuts_ is None:
            return outputs
        scores = self._rule().scores(outputs)
        terms = [model.terms(table, columns, scores, self.n_jobs) for model in self.memberships_]
        adjusted = Adjustment(self.multipliers_, self.shift_).scores(
            scores, np.hstack([scores[:, :0], *terms]), hasattr(self, "classes_"), self.cuts_
        )
        return self._rule().scores(adjusted)


@parameters
class AdjustedClassifier(LimitedClassifier, _Adjusted):
    """Shift any model's scores by an estimate of S, just enough to meet a limit. Two classes only.

    S is needed to fit, and not at prediction; but the model does act on an *estimate* of S. Its
    outputs are adjusted scores, and no longer calibrated probabilities.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("repaid")
    >>> model = fd.AdjustedClassifier(sensitive="race", limit=0.15, random_state=0)
    >>> model.fit(X, y).limit_met_
    True
    """

    selection_rate: SelectionRate = "free"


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


class _Method(LimitMethod):
    estimates_sensitive = True

    def explore(self, validation: Validation, proxies: list[Hashable]) -> list[Candidate]:
        """The user's limit, and up to ten others."""
        fits = AdjustmentFits.of(validation, known=not self.estimates_sensitive)
        grid = limit_grid(validation.judge(fits.scores), 10 if self.estimates_sensitive else 5)
        limits = [*filter(None, [validation.limit]), *grid]
        trials = ((limit, fits.trial(limit)) for limit in limits)
        return [self.tried(validation, *each) for each in trials if each[1].adjustment]

    def remarks(self, candidate: Candidate, classes: bool) -> list[str]:
        text = "The chosen model needs no sensitive attribute, but acts on an estimate of it."
        if not self.estimates_sensitive:
            text = "The chosen model shifts each group's scores by an amount of its own."
        if classes:
            text += " Its scores are no longer calibrated probabilities."
        return [] if candidate.plain else [text]


class _GroupThresholds(_Method):
    estimates_sensitive = has_own_class = False
    fixed: ClassVar = {"use_sensitive": True}

    def obstacle(self, validation: Validation, asked_for: bool) -> str | None:
        return validation.training.only_probabilities or super().obstacle(validation, asked_for)


METHOD = _Method(
    "adjusted",
    MethodLabel(
        "adjusted model",
        "limit",
        "gradient boosting",
        "not adjusted",
        tuned=True,
        does="is trained to guess each person's group, and moves their score up or down by that",
    ),
    AdjustedClassifier,
    AdjustedRegressor,
    saved=f"{SAVED} memberships_ cuts_",
)
GROUP_THRESHOLDS = _GroupThresholds(
    "group-thresholds",
    replace(
        METHOD.label, name="group thresholds", does="cuts the scores at another point in each group"
    ),
    AdjustedClassifier,
    AdjustedRegressor,
    METHOD.saved,
)
