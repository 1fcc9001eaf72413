"""The design matrix of a linear model, without ever spelling out a category's indicators."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property

import numpy as np

from fairdial.learners.linear.arrowhead import Arrowhead
from fairdial.learners.linear.factorization import null_space
from fairdial.learners.linear.model import LinearModel
from fairdial.runtime.compiling import kernel
from fairdial.runtime.threads import blocks, map_threads, single_blas
from fairdial.stats.arrays import Array, sum_by
from fairdial.stats.columns import Columns
from fairdial.stats.scaling import standardising

_U = np.uint64
_BLOCK_CELLS = 200_000
_FEWEST_ELIMINATED = 100


def eliminated(n_levels: Sequence[int], first: int = 0) -> int | None:
    """The category, from the column `first` on, whose levels are kept out of dense matrices."""
    largest = max(range(first, len(n_levels)), key=n_levels.__getitem__, default=None)
    return None if largest is None or n_levels[largest] < _FEWEST_ELIMINATED else largest


def dense_width(n_levels: Sequence[int], first: int = 0) -> int:
    """The number of coded columns, without the levels that are eliminated."""
    last = eliminated(n_levels, first)
    return sum(max(levels, 1) for j, levels in enumerate(n_levels) if j != last)


def suitable_threads(columns: Columns) -> AbstractContextManager[None]:
    """The setting for fits on these columns: only large factorisations gain from BLAS's threads."""
    return single_blas(dense_width(columns.n_levels) < 2000)


class Design:
    """The terms are the intercept, standardised numbers, is-missing flags, and every level.

    Every term but the intercept is centred, and freed of any terms given to `residualise`. Those
    must belong to the first `n_base` columns. A row of a rare level has none of its column's
    indicators; `_codes` shows that as 0, which is no level's term.
    """

    def __init__(self, columns: Columns, weight: Array | None, n_base: int = 0) -> None:
        n = columns.n_rows
        self.weight = np.ones(n) if weight is None else weight
        self.total = float(self.weight.sum())
        self.n_levels = columns.n_levels
        self.centres, self.factors = np.zeros(len(columns)), np.zeros(len(columns))
        widths = [0 if levels else 1 + int(np.isnan(array.sum())) for array, levels in columns]
        self._dense = np.empty((1 + sum(widths), n))
        self._dense[0] = 1
        self._codes = np.empty((np.count_nonzero(columns.n_levels), n), np.uint32)
        self.terms: list[Array] = [np.zeros(0, int)] * len(columns)
        """For each column, the positions of its terms."""
        self.size = self.n_dense = len(self._dense)
        dense, coded = 1, 0
        last = eliminated(columns.n_levels, n_base)
        for j in sorted(range(len(columns)), key=lambda j: j == last):
            array, n_levels = columns.arrays[j], columns.n_levels[j]
            if n_levels:
                self._codes[coded] = np.where(array < 0, 0, array + self.size)
                self.terms[j] = self.size + np.arange(n_levels)
                coded, self.size = coded + 1, self.size + n_levels
                continue
            self.centres[j], self.factors[j] = standardising(array, weight)
            np.subtract(array, self.centres[j], out=self._dense[dense])
            self._dense[dense] *= self.factors[j]
            if widths[j] == 2:
                self._dense[dense + 1] = missing = np.isnan(array)
                self._dense[dense, missing] = 0
            self.terms[j] = dense + np.arange(widths[j])
            dense += widths[j]
        self._border = self.size - (0 if last is None else columns.n_levels[last])
        self._owners = np.full(self.size, -1)
        for j, terms in enumerate(self.terms):
            self._owners[terms] = j
        self._raw_gram = raw = self.raw_products(self.weight)
        self.means = raw[:, 0] / self.total
        squares = np.append(raw.diagonal()[: self._border], raw[self._border :, -1])
        self.scale = np.where(squares > 0, squares, self.total)
        """Each term's sum of squares before centring."""
        self.residualise(np.zeros(0, int))

    def residualise(self, on: Array) -> None:
        """Replace the other terms by their residuals from the intercept and the terms `on`."""
        self._base = base = np.append(0, on)
        unit = 1 / np.sqrt(self.scale[base])[:, None]
        with_base = self._raw_gram[:, base].T * unit
        self._shift = unit * np.linalg.lstsq(with_base[:, base] * unit.T, with_base, rcond=1e-11)[0]
        self._shift[:, base] = 0
        self.__dict__.pop("gram", None)

    @cached_property
    def gram(self) -> Arrowhead:
        """XᵀWX under the rows' own weights."""
        return self.shifted(self._raw_gram[:, None, :, None])

    @cached_property
    def zeros(self) -> Arrowhead:
        """A matrix of the same shape."""
        levels = self.size - self._border
        return Arrowhead.of(np.zeros((self.size, self._border)), np.zeros((levels, 1, 1)))

    def raw_products(self, weight: Array) -> Array:
        """XᵀWX of the raw terms: the border's columns, then one for the diagonal of the rest."""
        products = np.zeros((self.size, self._border + 1))
        d = len(self._dense)
        border = self._border

        def work(rows: slice) -> Array:
            part = self._dense[:, rows] * np.sqrt(weight[rows])
            return part @ part.T

        parts = blocks(len(weight), max(_BLOCK_CELLS // d, 2048))
        products[:d, :d] = sum(map_threads(work, parts, -1 if len(weight) * d * d > 2e7 else 1))
        if len(self._codes):
            _add_level_products(self._dense, self._codes, np.array(weight), products)
            products[:border, d:border] += np.tril(products[d:border, :border], d - 1).T
        return products

    def shifted(self, raw: Array) -> Arrowhead:
        """The matrix of the real terms, from `raw_products` of shape (terms, outputs) × 2."""
        n_outputs, shift, base = raw.shape[1], self._shift, self._base
        columns = np.array(raw[:, :, :-1], order="C").reshape(self.size * n_outputs, -1)
        if n_outputs > 1:
            shift = np.kron(shift, np.eye(n_outputs))
            base = (base[:, None] * n_outputs + np.arange(n_outputs)).ravel()
        border = columns.shape[1]
        before = columns[:, base]
        columns -= before @ shift[:, :border]
        columns -= shift.T @ columns[base]
        left = np.concatenate([before[border:].T, shift[:, border:]])
        right = np.concatenate([shift[:, border:], columns[border:, base].T])
        return Arrowhead(columns, raw[self._border :, :, -1], left, -right)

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

    def sums_by(self, groups: Array, n_groups: int, weight: Array) -> Array:
        """Each group's weighted sum of each term: shape (groups, terms)."""
        sums, groups = np.zeros((n_groups, self.size)), groups.astype(np.intp)
        for term, values in enumerate(self._dense):
            sums[:, term] = sum_by(groups, n_groups, values * weight)
        for levels in self._codes:
            present = weight * (levels > 0)
            sums += sum_by(groups * self.size + levels, sums.size, present).reshape(sums.shape)
        return sums - sums[:, self._base] @ self._shift

    def spread_penalty(self, strengths: Array) -> Arrowhead:
        """The matrix of Σ_j strengths[j]·Σ_i η_ij², where η_j is column j's contribution."""
        if not strengths.any():
            return self.zeros
        owners = self._owners
        same = (owners[:, None] == owners[: self._border]) * np.append(strengths, 0)[owners, None]
        return replace(self.gram * strengths[owners[-1]], columns=self.gram.columns * same)

    def ordinary_penalty(self, alphas: Array) -> Arrowhead:
        """Ridge on standardised columns, which is on the variance of each one's contribution."""
        return self.spread_penalty(alphas / self.total)

    def redundancy(self, penalty: Arrowhead, terms: Array | None = None) -> Arrowhead:
        """A projection on the directions of `terms` that change neither the fit nor the penalty.

        A solver that never moves along them finds the shortest of the equal fits. Unlike a small
        ridge that changes no fitted value, and unlike dropping a term it does not depend on the
        order of the columns or levels.
        """
        wanted = np.zeros(self.size, bool)
        wanted[slice(1, None) if terms is None else terms] = True
        empty = wanted & (self.gram.diagonal() == 0)
        wanted &= ~empty
        squares = self.scale + penalty.diagonal()
        scaled = (self.gram + penalty).scaled(wanted / np.sqrt(squares)).plus_diagonal(~wanted)
        null = null_space(scaled) * np.sqrt(squares) * wanted
        return self.zeros.plus_outer(null, null).plus_diagonal(squares * empty)

    def fitted(self, coefficients: Array) -> LinearModel:
        """The model that predicts as these coefficients do."""
        return self.model(self.raw(coefficients))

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
def _add_level_products(dense: Array, codes: Array, weight: Array, products: Array) -> None:
    """The levels' rows of the lower triangle. A diagonal past the border has the last column."""
    last, weighed = np.uint32(products.shape[1] - 1), np.empty(len(dense))
    for i in range(_U(len(weight))):
        for j in range(_U(len(dense))):
            weighed[j] = weight[i] * dense[j, i]
        for a in range(_U(len(codes))):
            level = codes[a, i]
            if level > 0:
                for j in range(_U(len(dense))):
                    products[level, j] += weighed[j]
                for b in range(_U(a + 1)):
                    products[level, min(codes[b, i], last)] += weight[i] * (codes[b, i] > 0)


@kernel
def _add_level_effects(codes: Array, coefficients: Array, total: Array) -> None:
    for k in range(len(total)):
        for a in range(len(codes)):
            for i in range(codes.shape[1]):
                total[k, i] += coefficients[k, codes[a, i]] * (codes[a, i] > 0)


@kernel
def _add_level_sums(codes: Array, values: Array, sums: Array) -> None:
    """Row by row, as sums into one common level would have to wait for each other."""
    for k in range(_U(len(values))):
        for i in range(_U(codes.shape[1])):
            for a in range(_U(len(codes))):
                sums[k, codes[a, i]] += values[k, i] * (codes[a, i] > 0)
