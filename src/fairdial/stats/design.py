"""The design matrix of a linear model, without ever spelling out a category's indicators."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns
from fairdial.stats.compiling import kernel
from fairdial.stats.scaling import standardising
from fairdial.stats.threads import single_blas

_BLOCK = 8192


def suitable_threads(columns: Columns) -> AbstractContextManager[None]:
    """The setting for fits on these columns: only wide ones gain from BLAS's threads."""
    return single_blas(columns.width < 300)


@dataclass(frozen=True)
class LinearModel:
    """An intercept plus one contribution for each column, which is 0 at the column's mean."""

    intercept: Array
    """Shape (outputs,)."""
    centres: Array
    """Shape (columns,)."""
    effects: list[Array]
    """For a category, (levels + 1, outputs), ending in the 0 of an unseen level. For a number,
    (2, outputs): the slope, and the effect of being missing."""

    def predictor(self, columns: Columns) -> Array:
        """Shape (rows, outputs). Column by column, so that equal rows get equal floats."""
        total = np.repeat(self.intercept[:, None], columns.n_rows, axis=1)
        for (array, n_levels), centre, effect in zip(
            columns, self.centres, self.effects, strict=True
        ):
            if n_levels:
                total += effect.T.take(array, axis=1)
            else:
                part = effect[0][:, None] * (array - centre)
                np.copyto(part, effect[1][:, None], where=np.isnan(array))
                total += part
        return total.T


class Design:
    """The terms are the intercept, standardised numbers, is-missing flags, and every level.

    Every term but the intercept is centred or, after `residualise`, freed of other terms.
    """

    def __init__(self, columns: Columns, weight: Array | None) -> None:
        n = columns.n_rows
        self.weight = np.ones(n) if weight is None else weight
        self.total = float(self.weight.sum())
        self.n_levels = columns.n_levels
        self.centres, self.factors = np.zeros(len(columns)), np.zeros(len(columns))
        widths = [0 if levels else 1 + int(np.isnan(array.sum())) for array, levels in columns]
        self._dense = np.empty((1 + sum(widths), n))
        self._dense[0] = 1
        self._codes = np.empty((np.count_nonzero(columns.n_levels), n), np.uint32)
        self.terms: list[Array] = []
        """For each column, the positions of its terms."""
        dense, coded, self.size = 1, 0, len(self._dense)
        for j, (array, n_levels) in enumerate(columns):
            if n_levels:
                self._codes[coded] = array + self.size
                self.terms.append(self.size + np.arange(n_levels))
                coded, self.size = coded + 1, self.size + n_levels
                continue
            self.centres[j], self.factors[j] = standardising(array, weight)
            np.subtract(array, self.centres[j], out=self._dense[dense])
            self._dense[dense] *= self.factors[j]
            if widths[j] == 2:
                self._dense[dense + 1] = missing = np.isnan(array)
                self._dense[dense, missing] = 0
            self.terms.append(dense + np.arange(widths[j]))
            dense += widths[j]
        self._raw_gram = self._raw_products(self.weight)
        self.means = self._raw_gram[0] / self.total
        self.scale = np.where(np.diag(self._raw_gram) > 0, np.diag(self._raw_gram), self.total)
        """Each term's sum of squares before centring."""
        self.residualise(np.zeros(0, int))

    def residualise(self, on: Array) -> None:
        """Replace the other terms by their residuals from the intercept and the terms `on`."""
        self._base = base = np.append(0, on)
        unit = 1 / np.sqrt(self.scale[base])[:, None]
        inner = self._raw_gram[np.ix_(base, base)] * unit * unit.T
        self._shift = unit * np.linalg.lstsq(inner, self._raw_gram[base] * unit, rcond=1e-11)[0]
        self._shift[:, base] = 0
        self.__dict__.pop("gram", None)

    @cached_property
    def gram(self) -> Array:
        """XᵀWX under the rows' own weights."""
        return self._shifted(self._raw_gram.copy())

    def products(self, weight: Array) -> Array:
        """XᵀWX."""
        return self._shifted(self._raw_products(weight))

    def _raw_products(self, weight: Array) -> Array:
        gram, d = np.zeros((self.size, self.size)), len(self._dense)
        root = np.sqrt(weight)
        for start in range(0, len(weight), _BLOCK):
            part = self._dense[:, start : start + _BLOCK] * root[start : start + _BLOCK]
            gram[:d, :d] += part @ part.T
        if len(self._codes):
            _add_level_products(self._dense, self._codes, np.array(weight), gram)
            gram[:, d:] += np.tril(gram[d:], d - 1).T
        return gram

    def _shifted(self, gram: Array) -> Array:
        gram -= gram[:, self._base] @ self._shift
        gram -= self._shift.T @ gram[self._base]
        return gram

    def raw(self, coefficients: Array) -> Array:
        """The same fit, (outputs, terms), on terms that are neither centred nor residuals."""
        raw = coefficients.copy()
        raw[:, self._base] -= coefficients @ self._shift.T
        return raw

    def times(self, coefficients: Array) -> Array:
        """The linear predictor, of shape (outputs, rows)."""
        raw = self.raw(coefficients)
        total = raw[:, : len(self._dense)] @ self._dense
        if len(self._codes):
            _add_level_effects(self._codes, raw, total)
        return total

    def correlate(self, values: Array) -> Array:
        """Xᵀv for each row v of `values`: shape (outputs, terms)."""
        sums = np.zeros((len(values), self.size))
        sums[:, : len(self._dense)] = values @ self._dense.T
        if len(self._codes):
            _add_level_sums(self._codes, np.ascontiguousarray(values), sums)
        return sums - sums[:, self._base] @ self._shift

    def spread_penalty(self, strengths: Array) -> Array:
        """The matrix of Σ_j strengths[j]·Σ_i η_ij², where η_j is column j's contribution."""
        penalty = np.zeros((self.size, self.size))
        for terms, strength in zip(self.terms, strengths, strict=True):
            if strength:
                block = slice(terms[0], terms[-1] + 1)
                penalty[block, block] = strength * self.gram[block, block]
        return penalty

    def ordinary_penalty(self, alphas: Array) -> Array:
        """Ridge on standardised columns, which is on the variance of each one's contribution."""
        return self.spread_penalty(alphas / self.total)

    def redundancy(self, penalty: Array, terms: Array | None = None) -> Array:
        """A projection on the directions of `terms` that change neither the fit nor the penalty.

        A solver that never moves along them finds the shortest of the equal fits. Unlike a small
        ridge that changes no fitted value, and unlike dropping a term it does not depend on the
        order of the columns or levels.
        """
        pins = np.zeros_like(penalty)
        terms = np.arange(1, self.size) if terms is None else terms
        if not len(terms):
            return pins
        block, root = np.ix_(terms, terms), np.sqrt(self.scale[terms] + np.diag(penalty)[terms])
        scaled = (self.gram[block] + penalty[block]) / root / root[:, None]
        factor, pivots, rank, _ = linalg.lapack.dpstrf(scaled, tol=1e-10)
        rank = rank if scaled.diagonal().max() > 1e-10 else 0
        if rank < len(terms):
            null = np.empty((len(terms), len(terms) - rank))
            null[pivots[:rank] - 1] = -linalg.solve_triangular(
                factor[:rank, :rank], factor[:rank, rank:]
            )
            null[pivots[rank:] - 1] = np.eye(len(terms) - rank)
            null = np.linalg.qr(null)[0] * root[:, None]
            pins[block] = null @ null.T
        return pins

    def model(self, raw: Array) -> LinearModel:
        """Raw coefficients on the columns' own scales."""
        intercept, effects = raw[:, 0].copy(), []
        for terms, n_levels, factor in zip(self.terms, self.n_levels, self.factors, strict=True):
            own = raw[:, terms].T
            effect = np.zeros((max(n_levels, 1) + 1, len(raw)))
            if n_levels:
                mean = self.means[terms] @ own
                effect[:-1] = (own - mean) * (self.means[terms] > 0)[:, None]
                intercept += mean
            elif len(terms) == 2 and self.means[terms[1]] > 1 - 1e-12:
                intercept += own[1]
            else:
                effect[: len(terms)] = own
                effect[0] *= factor
            effects.append(effect)
        return LinearModel(intercept, self.centres, effects)


@kernel
def _add_level_products(dense: Array, codes: Array, weight: Array, gram: Array) -> None:
    """The levels' rows of the lower triangle."""
    for a in range(len(codes)):
        for i in range(len(weight)):
            level, w = codes[a, i], weight[i]
            for j in range(len(dense)):
                gram[level, j] += w * dense[j, i]
            for b in range(a + 1):
                gram[level, codes[b, i]] += w


@kernel
def _add_level_effects(codes: Array, coefficients: Array, total: Array) -> None:
    for k in range(len(total)):
        for a in range(len(codes)):
            for i in range(codes.shape[1]):
                total[k, i] += coefficients[k, codes[a, i]]


@kernel
def _add_level_sums(codes: Array, values: Array, sums: Array) -> None:
    for k in range(len(values)):
        for a in range(len(codes)):
            for i in range(codes.shape[1]):
                sums[k, codes[a, i]] += values[k, i]
