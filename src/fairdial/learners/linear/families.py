"""The four likelihoods, each with its canonical link."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fairdial.learners.linear.arrowhead import Arrowhead
from fairdial.learners.linear.design import Design
from fairdial.learners.linear.model import Family
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target

_COSTLY, _MOST_DRIFT = 100, 0.25
"""From so many numeric terms on, a Hessian costs more than the extra steps that an old one takes.
It serves until some row's variance has changed by this share."""


def family_of(target: Target) -> Family:
    if target.n_classes:
        return "binomial" if target.n_classes == 2 else "multinomial"
    return "gaussian"


@dataclass(frozen=True)
class Point:
    """Coefficients of shape (outputs, terms), with what was worked out there."""

    coefficients: Array
    deviance: float
    residuals: Array | None
    """Shape (outputs, rows): mean minus outcome. The Gaussian needs nothing of that size."""

    @property
    def vector(self) -> Array:
        """The coefficients in the order of `Arrowhead`."""
        return self.coefficients.T.ravel()


class Likelihood:
    """The deviance of a design's coefficients, and the derivatives of half of it."""

    def __init__(
        self, design: Design, family: Family, target: Target, prior: Arrowhead | None = None
    ) -> None:
        self.design, self.family, self.target = design, family, target
        self.prior = design.zeros if prior is None else prior
        """A penalty, for one output, that every fit is to add to its own."""
        self._actual, self.mean = np.ascontiguousarray(target.matrix().T), target.mean()
        self._saturated = 0.0
        self._kept: tuple[Arrowhead, Array] | None = None
        if family == "gaussian":
            centred = self._actual - self.mean
            self._moment = design.correlate(centred * design.weight)
            self._squares = self._sum(centred[0] ** 2)
        elif family == "binomial":
            self._towards_wrong = 1 - 2 * self._actual
        elif family == "poisson":
            self._saturated = self._sum(special.xlogy(target.values, target.values) - target.values)
        start = np.zeros((len(self.mean), design.size))
        link = {"gaussian": np.asarray, "binomial": special.logit}.get(family, np.log)
        start[:, 0] = link(self.mean if family == "gaussian" else np.clip(self.mean, 1e-12, None))
        if family == "multinomial":
            start[:, 0] -= start[:, 0].mean()
        self.null = self.at(np.clip(start, -30, 30) if family == "binomial" else start)
        """The fit of the intercept alone."""

    def _sum(self, values: Array) -> float:
        return float(np.einsum("i,i", values, self.design.weight))

    @property
    def curvature(self) -> Array:
        """Shape (outputs, outputs): one row's curvature at the null fit."""
        if self.family in ("gaussian", "poisson"):
            return np.diag(self.mean) if self.family == "poisson" else np.ones((1, 1))
        return np.diag(self.mean) - np.outer(self.mean, self.mean)

    def _from_mean(self, coefficients: Array) -> Array:
        moved = coefficients[0].copy()
        moved[0] -= self.mean[0]
        return moved

    def at(self, coefficients: Array) -> Point:
        if self.family == "gaussian":
            b = self._from_mean(coefficients)
            deviance = self._squares + b @ (self.design.gram @ b - 2 * self._moment[0])
            return Point(coefficients, max(float(deviance), 0.0), None)
        # Small residuals are worked out directly: 1 − p loses digits that separated data needs.
        eta = self.design.times(coefficients)
        if self.family == "binomial":
            eta *= self._towards_wrong
            small = np.exp(-np.abs(eta))
            residuals = np.where(eta > 0, 1, small) / (1 + small) * self._towards_wrong
            loss = (np.log1p(small) + np.maximum(eta, 0))[0]
        elif self.family == "poisson":
            means = np.exp(np.minimum(eta, 500))
            residuals, loss = means - self._actual, (means - self._actual * eta)[0]
        else:
            eta -= eta.max(axis=0)
            odds = np.exp(eta)
            total = odds.sum(axis=0)
            wrong = odds / total * (1 - self._actual)
            residuals = wrong - self._actual * wrong.sum(axis=0)
            loss = np.log(total) - (self._actual * eta).sum(axis=0)
        return Point(coefficients, 2 * (self._sum(loss) + self._saturated), residuals)

    def gradient(self, point: Point) -> Array:
        if point.residuals is None:
            return self.design.gram @ self._from_mean(point.coefficients) - self._moment[0]
        return self.design.correlate(point.residuals * self.design.weight).T.ravel()

    def hessian(self, point: Point) -> tuple[Arrowhead, float]:
        """With the share by which it may be off: a costly one is kept while it is still near."""
        if point.residuals is None or point is self.null:
            return self.design.gram.across(self.curvature), 0.0
        shares = np.maximum(point.residuals + self._actual, 0)
        if self.family == "binomial":
            shares *= 1 - shares
        if self.design.n_dense < _COSTLY:
            return self._hessian_of(shares), 0.0
        if self._kept is not None:
            drift = float((np.abs(shares - self._kept[1]) / (self._kept[1] + 1e-300)).max())
            if drift <= _MOST_DRIFT:
                return self._kept[0], drift
        self._kept = self._hessian_of(shares), shares
        return self._kept[0], 0.0

    def _hessian_of(self, means: Array) -> Arrowhead:
        """From the classes' means or, with one output, each row's variance."""
        design = self.design
        if self.family != "multinomial":
            return design.shifted(design.raw_products(design.weight * means[0])[:, None, :, None])
        raw = np.zeros((design.size, len(means), design.gram.border + 1, len(means)))
        for k in range(len(means)):
            for j in range(k):
                block = design.raw_products(design.weight * means[k] * means[j])
                raw[:, k, :, j] = raw[:, j, :, k] = -block
                raw[:, k, :, k] += block
                raw[:, j, :, j] += block
        return design.shifted(raw)
