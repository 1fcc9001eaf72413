"""Deweighted ridge regression."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from fairdial.learners.linear.families import Likelihood, Point
from fairdial.learners.linear.priors import plain_likelihood
from fairdial.learners.linear.ridge import deweighted_ridge
from fairdial.remedies.common.base import Classifier, Regressor, parameters
from fairdial.remedies.common.deweighted import DEWEIGHTS, Deweighted, DeweightedMethod
from fairdial.remedies.common.linear import SAVED, Linear, LinearFit, LinearMethod
from fairdial.remedies.common.training import Training
from fairdial.results.tradeoff import MethodLabel
from fairdial.stats.arrays import Array


@dataclass(frozen=True)
class _Fit(LinearFit):
    names: Sequence[Hashable] = ()
    """Those of its columns."""


@parameters
class _Ridge(Linear, Deweighted):
    def _fit_weighted(self, training: Training, weights: Array, previous: _Fit | None) -> _Fit:
        self._check_size(training.features, training.target)
        names = [feature.name for feature in training.features]
        if previous is not None and previous.names == names:
            likelihood = previous.likelihood
        else:
            likelihood = plain_likelihood(training.columns, training.target)
        start = None if previous is None else _carried_over(previous, likelihood, names)
        point = deweighted_ridge(likelihood, weights, self.alpha, start)
        return _Fit(likelihood, point.coefficients, names=names)


def _carried_over(previous: _Fit, likelihood: Likelihood, names: list[Hashable]) -> Point:
    """The previous coefficients of the columns that both fits have, as a start."""
    old = dict(zip(previous.names, previous.likelihood.design.terms, strict=True))
    start = np.zeros_like(likelihood.null.coefficients)
    start[:, 0] = previous.coefficients[:, 0]
    for name, terms in zip(names, likelihood.design.terms, strict=True):
        if name in old:
            start[:, terms] = previous.coefficients[:, old[name]]
    return likelihood.at(start)


@parameters
class DeweightedRidgeClassifier(Classifier, _Ridge):
    """Logistic or softmax regression in which a proxy of weight w keeps about w of its effect.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("repaid")
    >>> model = fd.DeweightedRidgeClassifier(sensitive="race", deweight={"income": 0})
    >>> "income" in model.fit(X, y).coefficients_.index
    False
    """


@parameters
class DeweightedRidgeRegressor(Regressor, _Ridge):
    """Least squares in which a proxy of weight w keeps about w of its effect.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("debt_ratio")
    >>> model = fd.DeweightedRidgeRegressor(sensitive="race", deweight=0.3, proxies="age")
    >>> model.fit(X, y).predict(X.drop(columns="race")).shape
    (1000,)
    """


class _Method(LinearMethod, DeweightedMethod):
    probes, explore = DeweightedMethod.probes, DeweightedMethod.explore


METHOD = _Method(
    "ridge",
    MethodLabel("deweighted ridge", "deweight", does=DEWEIGHTS),
    DeweightedRidgeClassifier,
    DeweightedRidgeRegressor,
    saved=SAVED,
)
