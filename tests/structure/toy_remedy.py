"""A whole remedy in one module: a linear model, shrunk towards the mean outcome."""

import numpy as np

from fairdial.learners.linear.model import inverse_link
from fairdial.learners.linear.priors import plain_likelihood
from fairdial.learners.linear.ridge import deweighted_ridge
from fairdial.remedies.common.base import Classifier, Regressor, Remedy, parameters
from fairdial.remedies.common.linear import LinearFit
from fairdial.remedies.common.method import Method
from fairdial.results.tradeoff import MethodLabel


@parameters
class _Shrunk(Remedy):
    limit: float = 1.0

    def _path(self, inputs, dials):
        likelihood = plain_likelihood(inputs.columns, inputs.target)
        best = deweighted_ridge(likelihood, np.ones(len(inputs.columns))).coefficients
        for kept in dials:
            yield LinearFit(likelihood, kept * best + (1 - kept) * likelihood.null.coefficients)

    def _fit(self, training):
        (fit,) = self._path(training, [self.limit])
        self.family_, self.shrunk_ = fit.likelihood.family, fit.model
        return training.features

    def _predict(self, columns):
        return inverse_link(self.family_, self.shrunk_.predictor(columns))


@parameters
class ShrunkClassifier(Classifier, _Shrunk):
    pass


@parameters
class ShrunkRegressor(Regressor, _Shrunk):
    pass


class _Method(Method):
    def explore(self, validation, proxies):
        return self.measure(validation, [{"limit": kept} for kept in (1, 0.6, 0.3)])

    def plain_settings(self, validation):
        return {"limit": 1}


METHOD = _Method(
    "shrunk",
    MethodLabel("shrunk model", "limit"),
    ShrunkClassifier,
    ShrunkRegressor,
    saved="family_ model=shrunk_",
)
