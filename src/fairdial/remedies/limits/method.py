"""What the remedies that meet a limit share in the search."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from fairdial.errors import InputError
from fairdial.fairness.limits import Limit
from fairdial.remedies.common.base import Remedy
from fairdial.remedies.common.candidate import Candidate, Judged, Settings
from fairdial.remedies.common.method import Method
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.fits import Trial, plain_trial
from fairdial.remedies.limits.outcome_fits import OutcomeFits
from fairdial.stats.arrays import Array, rounded, rounded_down, rounded_up

NO_LIMIT: Settings = {"limit": None}
_CLEAR = 2
"""A setting within so many standard errors of the user's limit could beat it only by chance."""


def settings_for(limit: Limit) -> Settings:
    return {"limit": limit.gap} | ({} if limit.ratio is None else {"min_ratio": limit.ratio})


def supported_limit(judged: Judged) -> Limit:
    """The tightest that it meets, in three digits and of the kind that was asked for."""
    if judged.limit.by_ratio:
        ratio = max(rounded_down(judged.supported_ratio), 0.001)
        return Limit(None, ratio, judged.limit.confidence)
    reach = judged.limit.supported_gap(judged.contrasts)
    return Limit(rounded_up(reach) if np.isfinite(reach) else 0.0, None, judged.limit.confidence)


def limit_grid(plain: Judged, size: int) -> list[Limit]:
    """From the plain model's limit down to what noise allows, but none near the user's own."""
    limit, contrasts = plain.limit, plain.contrasts
    if not np.isfinite(top := limit.supported_gap(contrasts)):
        return []
    error = contrasts.error.max()
    if limit.by_ratio:
        error /= max(contrasts.figures[contrasts.reference].max(), error)
        top = 1 - limit.supported_ratio(contrasts)
    own = limit.gap if limit.ratio is None or limit.gap is not None else 1 - limit.ratio
    rooms = dict.fromkeys(map(rounded, np.linspace(top, limit.z * error, size + 1)[1:]))
    kept = [x for x in rooms if own is None or not own - _CLEAR * error < x < own + error]
    if limit.by_ratio:
        return [Limit(None, round(1 - x, 6), limit.confidence) for x in kept if x < 1]
    return [Limit(x, None, limit.confidence) for x in kept]


class LimitMethod(Method):
    """Its estimators are `Limited`, and its candidates carry their `Trial`."""

    shares_fits = True
    fixed: ClassVar[Mapping[str, Any]] = {}
    """The settings other than the limit."""

    def obstacle(self, validation: Validation, asked_for: bool) -> str | None:
        kind: Any = self.estimator_class(bool(validation.training.classes))
        try:
            kind.check_suits(validation)
        except InputError as error:
            return str(error).rstrip(".")
        return None

    def plain_settings(self, validation: Validation) -> Settings | None:
        """The user's estimator as it is has a method of its own."""
        return NO_LIMIT if validation.estimator is None else None

    def scores(self, validation: Validation, grid: list[Settings]) -> list[Array]:
        """Only settings without a limit are measured one by one."""
        return [OutcomeFits.of(self.variant(validation, each)).scores for each in grid]

    def tried(self, validation: Validation, limit: Limit, trial: Trial) -> Candidate:
        return self.candidate(
            validation, settings_for(limit) | dict(self.fixed), trial.scores, trial=trial
        )

    def estimator(self, validation: Validation, settings: Settings) -> Remedy:
        standard = validation.standard
        shared = {
            "estimator": validation.estimator,
            "criterion": validation.criterion.name,
            "confidence": standard.limit.confidence,
            "min_group_size": int(validation.min_group_size),
            "cv": validation.cv,
        }
        if validation.training.classes:
            kept = validation.share is not None and 0 < validation.share < 1
            shared |= {
                "favorable": standard.favorable,
                "selection_rate": validation.share if kept else standard.selection_rate,
                "reference": standard.reference if "min_ratio" in settings else None,
            }
        return super().estimator(validation, shared | settings)

    def fit(self, validation: Validation, candidate: Candidate) -> Remedy:
        own = self.variant(validation, candidate.settings)
        model = self.unfitted(own, candidate)
        if model._limit() and not candidate.meets(model._limit()) and not candidate.objection:
            # A setting beyond what these rows support gave the nearest model; say what that meets.
            unset = dict.fromkeys(settings_for(model._limit()))
            model.set_params(**unset | settings_for(supported_limit(candidate)))
        return model._fit_from(own, candidate.trial or plain_trial(own))
