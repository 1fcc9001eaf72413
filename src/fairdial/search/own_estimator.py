"""What the search has to check, and to say, about the user's estimators."""

from collections.abc import Mapping
from typing import Any

from fairdial.errors import InputError, listing, quoted
from fairdial.notes import warning
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.outcome_fits import AdoptedFits, OutcomeFits
from fairdial.remedies.user_estimator.prefit import is_fitted


def read_challengers(challengers: Any) -> dict[str, Any]:
    named = isinstance(challengers, Mapping) and all(
        hasattr(x, "fit") and not isinstance(x, type) for x in challengers.values()
    )
    if challengers is not None and not named:
        raise InputError(
            'challengers= takes estimators by name, as in {"linear": LogisticRegression()}.'
        )
    return {str(name): estimator for name, estimator in (challengers or {}).items()}


def fitted_notes(
    validation: Validation, challengers: Mapping[str, Any], allow_sensitive: bool
) -> list[str]:
    """On the estimators that came fitted."""
    estimators = {"estimator=": validation.estimator}
    estimators |= {f"the challenger {quoted(name)}": x for name, x in challengers.items()}
    notes: list[str] = []
    for who, estimator in estimators.items():
        fits = OutcomeFits.of(validation.for_estimator(estimator))
        if isinstance(fits, AdoptedFits):
            _refuse_copies(who, fits, allow_sensitive)
            frozen = f"As {who} is frozen, its figures hold only if it never saw these rows."
            notes += [*fits.notes, frozen]
        elif is_fitted(estimator):
            notes.append(
                warning(
                    f"{who} came fitted, but the search uses a copy with its settings, fitted on "
                    "these rows and features. To keep the fit, wrap it in FrozenEstimator."
                )
            )
    return notes


def _refuse_copies(who: str, fits: AdoptedFits, allow_sensitive: bool) -> None:
    """No column can be kept from a frozen estimator."""
    copies = [x.feature.name for x in fits.adopted.inputs if x.feature.name in fits.training.copies]
    if copies and not allow_sensitive:
        raise InputError(
            f"A sensitive attribute under another name, {listing(copies)}, is among the columns "
            f"that {who} was fitted on. Fit it again without, or say allow_sensitive=True."
        )
