"""Linear models whose correlation with S is bounded."""

from typing import Any

import numpy as np

from fairdial.errors import InputError, check_number
from fairdial.remedies.attributes import sensitive_columns
from fairdial.remedies.base import Classifier, Regressor, parameters
from fairdial.remedies.linear import Linear
from fairdial.remedies.training import Training
from fairdial.stats.bounded import BoundedCorrelation
from fairdial.stats.priors import plain_likelihood
from fairdial.tables.encoder import Feature


@parameters
class _BoundedCorrelation(Linear):
    unfairness: float = 0.05

    def _fit(self, training: Training) -> list[Feature]:
        bound, target = check_number("unfairness", self.unfairness, 0, 1), training.target
        if target.n_classes > 2:
            raise InputError(
                "Only binary classification is supported by bounded correlation, and the outcome "
                f"has {target.n_classes} classes. Use a deweighted model or fair ridge."
            )
        self._check_size(training.features, target)
        sensitive = sensitive_columns(training.limited_groupings())
        likelihood = plain_likelihood(training.columns, target)
        dial = BoundedCorrelation(likelihood, sensitive, self.alpha)
        point = dial.fit(bound)
        if not np.any(point.coefficients[:, 1:]):
            training.notes.append(
                f"No fit but a constant was found within unfairness={bound:g}. Raise the bound."
            )
            if training.classes:
                # Exactly one half is a positive decision, and scikit-learn takes it for negative.
                point = likelihood.at(
                    point.coefficients + 1e-15 * (np.arange(likelihood.design.size) == 0)
                )
        self._keep_plain(likelihood, point, training)
        self.unfairness_ = dial.correlation(point)
        self._report_gaps(training, self._predict(training.columns))
        return training.features


@parameters
class BoundedCorrelationClassifier(Classifier, _BoundedCorrelation):
    """Logistic regression whose probabilities are nearly uncorrelated with S. Two classes only.

    S is needed to fit, and not at prediction.

    Parameters
    ----------
    sensitive
        Columns of X. Each group's indicator is bounded, or the column itself if continuous.
    unfairness
        The largest Pearson correlation of the predictions allowed, in size, on the training rows.
    alpha, categorical, person, unknown, threshold, positive
        As in `DeweightedRidgeClassifier`.

    Attributes
    ----------
    unfairness_
        The largest correlation reached.
    gap_
        As in `FairRidgeClassifier`.
    coefficients_
        As in `DeweightedRidgeClassifier`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True  # by design, where S is what predicts
        return tags


@parameters
class BoundedCorrelationRegressor(Regressor, _BoundedCorrelation):
    """`BoundedCorrelationClassifier` for a numeric outcome, by least squares."""
