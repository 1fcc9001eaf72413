"""Deweighted ridge regression."""

from fairdial.remedies.base import Classifier, Regressor, parameters
from fairdial.remedies.deweighted import Deweighted
from fairdial.remedies.linear import Linear
from fairdial.remedies.training import Training
from fairdial.stats.arrays import Array
from fairdial.stats.priors import plain_likelihood
from fairdial.stats.ridge import deweighted_ridge


@parameters
class _Ridge(Linear, Deweighted):
    def _fit_weighted(self, training: Training, weights: Array) -> None:
        target = training.target
        self._check_size(training.features, target)
        likelihood = plain_likelihood(training.columns, target)
        self._keep_plain(likelihood, deweighted_ridge(likelihood, weights, self.alpha), training)


@parameters
class DeweightedRidgeClassifier(Classifier, _Ridge):
    """Logistic or softmax regression in which a proxy of weight w keeps about w of its effect.

    Parameters
    ----------
    sensitive, deweight, proxies, categorical, person, unknown, threshold, positive
        As in `DeweightedForestClassifier`.
    alpha
        Ordinary ridge on all the standardised columns, added to the deviance.

    Attributes
    ----------
    coefficients_
        A table by term, on the columns' own scales: the log odds of the second class, or a column
        for each of several classes.
    """


@parameters
class DeweightedRidgeRegressor(Regressor, _Ridge):
    """`DeweightedRidgeClassifier` for a numeric outcome, by least squares."""
