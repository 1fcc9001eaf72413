"""Linear models whose correlation with S is bounded."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from fairdial.errors import InputError, check_number
from fairdial.learners.linear.bounded_correlation import BoundedCorrelation
from fairdial.learners.linear.priors import plain_likelihood
from fairdial.remedies.common.base import Classifier, Regressor, parameters
from fairdial.remedies.common.linear import SAVED, Linear, LinearFit, LinearMethod
from fairdial.remedies.common.training import Training
from fairdial.remedies.common.validation import Validation
from fairdial.results.tradeoff import MethodLabel
from fairdial.stats.columns import Columns
from fairdial.stats.groups import Grouping
from fairdial.tables.encoder import Feature

_STEPS = 10
"""The bound is lowered in so many steps in all, as one big step would collapse to a constant."""


@parameters
class _BoundedCorrelation(Linear):
    """A linear model whose predictions' correlation with S is bounded.

    Parameters
    ----------
    sensitive : name or list of names
        Columns of X. Each group's indicator is bounded, or the column itself if continuous.
    unfairness : float
        The largest Pearson correlation of the predictions allowed, in size, on the training rows.

    Attributes
    ----------
    unfairness_ : float
        The largest correlation reached.
    gap_
    """

    unfairness: float = 0.05

    def _path(self, inputs: Training, dials: Sequence[float]) -> Iterator[LinearFit]:
        bounds, target = [check_number("unfairness", x, 0, 1) for x in dials], inputs.target
        if target.n_classes > 2:
            raise InputError(
                "Only binary classification is supported by bounded correlation, and the outcome "
                f"has {target.n_classes} classes. Use a deweighted model or fair ridge."
            )
        self._check_size(inputs.features, target)
        inputs.require_known_groups()
        sensitive = _sensitive_columns(inputs.limited_groupings())
        likelihood = plain_likelihood(inputs.columns, target)
        solver = BoundedCorrelation(likelihood, sensitive, self.alpha)
        for bound in bounds:
            point = solver.fit(bound, math.ceil(_STEPS / len(bounds)))
            coefficients = point.coefficients.copy()
            if inputs.classes and not coefficients[:, 1:].any():
                # Exactly one half is a positive decision, and scikit-learn takes it for negative.
                coefficients[:, 0] += 1e-15
            yield LinearFit(likelihood, coefficients, solver.correlation(point))

    def _fit(self, training: Training) -> list[Feature]:
        (fit,) = self._path(training, [self.unfairness])
        if not fit.coefficients[:, 1:].any():
            training.notes.append(
                f"No fit but a constant was found within unfairness={self.unfairness:g}. "
                "Raise the bound."
            )
        self._keep(fit, training)
        self.unfairness_ = fit.unfairness
        self._report_gaps(training, self._predict(training.columns))
        return training.features


def _sensitive_columns(groupings: list[Grouping]) -> Columns:
    """Each attribute as its groups or, if continuous, its numbers."""
    return Columns(
        [g.codes if g.values is None else g.values for g in groupings],
        [g.size if g.values is None else 0 for g in groupings],
        len(groupings[0].codes),
    )


@parameters
class BoundedCorrelationClassifier(Classifier, _BoundedCorrelation):
    """Logistic regression whose probabilities are nearly uncorrelated with S. Two classes only.

    S is needed to fit, and not at prediction.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("repaid")
    >>> model = fd.BoundedCorrelationClassifier(sensitive="race", unfairness=0.05)
    >>> round(model.fit(X, y).unfairness_, 3)
    0.05
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True  # by design, where S is what predicts
        return tags


@parameters
class BoundedCorrelationRegressor(Regressor, _BoundedCorrelation):
    """Least squares whose predictions are nearly uncorrelated with S.

    S is needed to fit, and not at prediction.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("debt_ratio")
    >>> model = fd.BoundedCorrelationRegressor(sensitive="race", unfairness=0.01)
    >>> model.fit(X, y).unfairness_ <= 0.01
    True
    """


class _Method(LinearMethod):
    def obstacle(self, validation: Validation, asked_for: bool) -> str | None:
        many = "it takes two classes at most" if len(validation.training.classes) > 2 else None
        unknown = validation.training.only_probabilities
        return unknown or super().obstacle(validation, asked_for) or many


METHOD = _Method(
    "bounded-correlation",
    MethodLabel(
        "bounded correlation",
        "unfairness",
        does="is a linear model, trained with the groups known so that its predictions go with "
        "them only so far",
    ),
    BoundedCorrelationClassifier,
    BoundedCorrelationRegressor,
    saved=f"{SAVED} unfairness_",
    shares=(0.8, 0.6, 0.45, 0.3, 0.15, 0.05),
)
