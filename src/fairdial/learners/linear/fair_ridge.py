"""Fair ridge (Scutari, Panero and Proissl 2022): shrink S's coefficients until a bound is met."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import optimize

from fairdial.learners.linear.design import Design
from fairdial.learners.linear.families import Likelihood, Point
from fairdial.learners.linear.model import Family, inverse_link
from fairdial.learners.linear.priors import prior
from fairdial.learners.linear.ridge import deweighted_ridge
from fairdial.learners.linear.separation import separating_effects
from fairdial.learners.linear.solver import Problem
from fairdial.stats.arrays import Array, sum_by
from fairdial.stats.columns import Columns, Target
from fairdial.stats.ranks import balance

Definition = Literal["parity", "opportunity", "individual"]
_LEAST_KEPT = 1e-9
_RESTRAINT = 0.005
"""A level that separates the outcome can take any coefficient at no cost to its own rows. Its
residual differs by group in all the other rows, so a huge one would bring back the effect of S
that λ removes. This ridge, which grows with λ, keeps such a level near 1% or 99%."""


@dataclass(frozen=True)
class FairFit:
    coefficients: Array
    """a on S, and b on the residuals U."""
    penalty: float
    """λ; infinite where a = 0."""
    unfairness: float


class FairRidge:
    """One table's fits along the dial. Its first columns are S, one for each of `references`."""

    def __init__(
        self,
        columns: Columns,
        references: list[int],
        target: Target,
        family: Family,
        definition: Definition = "parity",
        alpha: float = 0.0,
    ) -> None:
        self._sensitive = columns.select(range(len(references)))
        self._definition, self.references = definition, references
        self.design = design = Design(columns, target.weight, len(references))
        own = [
            np.delete(terms, reference) if n_levels else terms
            for terms, n_levels, reference in zip(
                design.terms, design.n_levels, references, strict=False
            )
        ]
        self._s = np.concatenate(own)
        self._u = np.concatenate([np.zeros(0, int), *design.terms[len(references) :]])
        design.residualise(self._s)
        self.likelihood = Likelihood(
            design, family, target, prior(design, columns, target, family, len(references))
        )
        strengths = np.where(np.arange(len(columns)) < len(references), 0, alpha)
        outputs = np.eye(target.n_outputs)
        ordinary = design.ordinary_penalty(strengths) + self.likelihood.prior
        self._fixed, self._pins = ordinary.across(outputs), design.redundancy(ordinary, self._u)
        self._restraint, self._restrained_pins = None, self._pins
        if family != "gaussian":
            others = range(len(references), len(columns))
            effects = separating_effects(design, columns, target, others, per_person=False)
            if effects is not None:
                self._restraint = effects.across(_RESTRAINT * outputs)
                self._restrained_pins = design.redundancy(ordinary + effects * _RESTRAINT, self._u)
        variance = np.zeros(design.size)
        variance[self._s] = (
            design.gram.diagonal()[self._s] / design.total - design.means[self._s] ** 2
        )
        # A constant term of S has nothing to fit.
        self._s = self._s[variance[self._s] > 1e-13]
        self._variance = np.repeat(variance, len(outputs))
        self._unit = design.total * float(self.likelihood.curvature.diagonal().mean())
        self._fits: dict[float, FairFit] = {}

    def fit(self, bound: float) -> FairFit:
        """The least shrunk fit whose unfairness is within the bound."""
        if bound == 0 or not len(self._s):
            return self._at(0.0)
        if self._at(1.0).unfairness <= bound:
            return self._at(1.0)
        stepped = self._definition == "opportunity" and self.likelihood.target.n_classes > 0
        least = _LEAST_KEPT if self._definition == "opportunity" else 0.0
        if least and self._at(least).unfairness > bound:
            return self._at(0.0)
        squared = self._definition != "parity" or self.likelihood.family == "gaussian"
        straighten: Callable[[float], float] = np.sqrt if squared else float

        def excess(kept: float) -> float:
            # Aiming just under the bound lets the search stop on its feasible side.
            reached = max(self._at(kept).unfairness, 0) if kept else 0.0
            if bound * (1 - 2e-8) <= reached <= bound:
                return 0.0
            return straighten(reached) - straighten(bound * (1 - 1e-8))

        root = optimize.brentq(
            excess, least, 1, xtol=1e-15, rtol=1e-6 if stepped else 1e-10, disp=False
        )
        feasible = [kept for kept, fit in self._fits.items() if fit.unfairness <= bound]
        return self._at(min(feasible, key=lambda kept: abs(kept - root), default=0.0))

    def _at(self, kept: float) -> FairFit:
        """The fit at λ = n·h·(1/kept − 1), where S keeps about the share `kept` of its effect."""
        if kept not in self._fits:
            free, penalty, start = np.append(0, self._u), 0.0, self._guess(kept)
            if kept:
                free, penalty = np.append(free, self._s), self._unit * (1 / kept - 1)
            # The floor settles collinear attributes.
            matrix = self._fixed.plus_diagonal(max(penalty, 1e-12 * self._unit) * self._variance)
            if self._restraint is not None:
                matrix += self._restraint * (1 - kept)
            pins = self._pins if kept == 1 else self._restrained_pins
            point = Problem(self.likelihood, matrix, pins, free).solve(start)
            if not kept:
                self._fits[kept] = FairFit(point.coefficients, np.inf, 0.0)
            else:
                unfairness = self._measure(point, kept == 1)
                self._fits[kept] = FairFit(point.coefficients, penalty, unfairness)
        return self._fits[kept]

    def _guess(self, kept: float) -> Point | None:
        """A warm start: the nearest fit, with S's effect rescaled about its mean."""
        nearest = min((k for k in self._fits if k), key=lambda k: abs(k - kept), default=None)
        if nearest is None:
            return None
        guess = self._fits[nearest].coefficients.copy()
        change = guess[:, self._s] * (min(kept / nearest, 2) - 1)
        guess[:, self._s] += change
        guess[:, 0] -= change @ self.design.means[self._s]
        return self.likelihood.at(guess)

    def raw_intercept(self, coefficients: Array) -> Array:
        """The intercept at the reference levels, and at 0 of a numeric attribute."""
        design, intercept = self.design, coefficients[:, 0].copy()
        for j in range(len(self.references)):
            intercept -= coefficients[:, design.terms[j][0]] * design.centres[j] * design.factors[j]
        return intercept

    def _measure(self, point: Point, unpenalised: bool) -> float:
        if self._definition == "opportunity":
            return self.opportunity(point.coefficients)
        if self._definition == "parity":
            return self._parity(point)
        spread = self._pair_spread(point)
        if unpenalised:
            self._full_spread = spread
        return _share(spread, self._full_spread)

    def _parity(self, point: Point) -> float:
        design, reduced = self.design, point.coefficients.copy()
        if self.likelihood.family == "gaussian":
            a, b = np.zeros((2, design.size))
            a[self._s], b[self._u] = reduced[0, self._s], reduced[0, self._u]
            from_s = design.gram.square(a) - design.total * float(a @ design.means) ** 2
            return _share(from_s, from_s + design.gram.square(b))
        reduced[:, 0], reduced[:, self._s] = self.raw_intercept(reduced), 0
        without_s = self.likelihood.at(reduced).deviance
        reduced[:, self._u] = 0
        return _share(
            without_s - point.deviance, self.likelihood.at(reduced).deviance - point.deviance
        )

    def opportunity(self, coefficients: Array) -> float:
        """What S explains of the fitted values, over what S and Y explain."""
        family, target = self.likelihood.family, self.likelihood.target
        means = inverse_link(family, self.design.times(coefficients).T)
        fitted = Target(means[:, 0], 0, target.weight)
        if target.n_classes:
            predicted = means.argmax(axis=1) if target.n_outputs > 1 else means[:, 0] >= 0.5
            classes, codes = np.unique(predicted, return_inverse=True)
            if len(classes) == 1:
                return 0.0
            fitted = Target(codes, len(classes), target.weight)
            family = "binomial" if len(classes) == 2 else "multinomial"
        explained = []
        for design in self._explainers:
            likelihood = Likelihood(design, family, fitted)
            best = deweighted_ridge(likelihood, np.ones(len(design.terms)))
            explained.append(likelihood.null.deviance - best.deviance)
        return _share(*explained)

    @cached_property
    def _explainers(self) -> tuple[Design, Design]:
        s, target = self._sensitive, self.likelihood.target
        with_y = Columns([*s.arrays, target.values], [*s.n_levels, target.n_classes], s.n_rows)
        return Design(s, target.weight), Design(with_y, target.weight)

    @cached_property
    def _outcomes(self) -> tuple[Array, Array]:
        return np.unique(self.likelihood.target.values, return_inverse=True)

    def _pair_spread(self, point: Point) -> float:
        """Half of Σ_ij d(y_i, y_j)·(v_i − v_j)² for v = S·a, by sums over the distinct y."""
        design, (outcomes, codes) = self.design, self._outcomes
        only_s = np.zeros_like(point.coefficients)
        only_s[:, self._s] = point.coefficients[:, self._s]
        only_s[:, 0] = -only_s[:, self._s] @ design.means[self._s]
        mass, outcomes = sum_by(codes, 0, design.weight), outcomes - outcomes[0]

        def distance_to(sums: Array) -> Array:
            if self.likelihood.target.n_classes:
                return sums.sum() - sums
            return outcomes * balance(sums) - balance(sums * outcomes)

        total = 0.0
        for v in design.times(only_s):
            first, second = (sum_by(codes, 0, design.weight * power) for power in (v, v * v))
            total += (second * distance_to(mass) - first * distance_to(first)).sum()
        return total


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else 0.0
