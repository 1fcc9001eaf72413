"""Groups that are known only as each row's probabilities of being in them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairdial.runtime.threads import blocks
from fairdial.stats.arrays import Array, run_starts
from fairdial.stats.estimates import Moments
from fairdial.stats.groups import Grouping
from fairdial.stats.totals import Totals
from fairdial.stats.weights import Weights, effective_size

FEWEST_EFFECTIVE = 30
_BLOCK = 8192
_SINGULAR = 1e-10


def too_vague(size: Array, expected: Array) -> Array:
    """Where the effective `size` is small, and the probabilities are to blame."""
    return (size < FEWEST_EFFECTIVE) & (size < expected / 2)


@dataclass(frozen=True)
class ProbableGrouping(Grouping):
    """With P the probabilities and W the weights, the groups' means of d are (PᵀWP)⁻¹PᵀWd.

    That is a plain weighted mean under the memberships P(PᵀWP)⁻¹·diag(PᵀW1), which have either
    sign and stand in for the 0/1 indicators. `codes` are the likeliest groups: fit for dealing
    folds, and for no figure.
    """

    probabilities: Array = field(default_factory=lambda: np.zeros((0, 0)))
    """Shape (rows, groups). Each row sums to 1."""
    counted: Array | None = None
    """For the weighted estimate, whose memberships are P itself: flags the groups that have one."""

    estimated = True

    def take(self, rows: Array | slice) -> ProbableGrouping:
        if isinstance(rows, slice):
            return self
        return replace(self, codes=self.codes[rows], probabilities=self.probabilities[rows])

    def only(self, groups: Array) -> Grouping:
        kept = np.ascontiguousarray(self.probabilities[:, groups])
        return replace(super().only(groups), probabilities=kept)  # type: ignore[call-arg]

    def weighted(self, weights: Weights) -> ProbableGrouping:
        """The same groups, with Σp·d/Σp for their means."""
        return replace(self, counted=~self.vague(weights))

    def vague(self, weights: Weights) -> Array:
        tally = self.tally(weights)
        return too_vague(effective_size(tally), tally[0])

    def sizes(self, weights: Weights | None = None) -> Array:
        return effective_size(self.tally(weights or Weights()))

    def expected(self, weight: Array | None) -> Array:
        ones = np.ones(len(self.codes)) if weight is None else weight
        return ones @ self.probabilities

    def members(self, group: int, weight: Array | None) -> Array:
        return self._memberships(weight)[:, group]

    def sum(self, values: Array | None = None, weight: Array | None = None) -> Array:
        each = np.ones(len(self.codes)) if weight is None else weight
        return (each if values is None else each * values) @ self._memberships(weight)

    @cached_property
    def _known(self) -> dict[int, tuple[Any, Array]]:
        """By the identity of the weights, which are kept so that it stays theirs."""
        return {}

    def _memberships(self, weight: Array | None) -> Array:
        """Shape (rows, groups)."""
        if id(weight) not in self._known:
            if self.counted is None:
                found = self.probabilities @ self._mixing(weight)
            else:
                found = self.probabilities * self.counted
            self._known[id(weight)] = weight, found
        return self._known[id(weight)][1]

    def _mixing(self, weight: Array | None) -> Array:
        """(PᵀWP)⁻¹·diag(PᵀW1), with zeros for the groups that the rows cannot tell apart."""
        p = self.probabilities
        gram = p.T @ (p if weight is None else p * weight[:, None])
        unit = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
        scaled = gram / np.outer(unit, unit)
        inverse = np.linalg.pinv(scaled, _SINGULAR, hermitian=True)
        told = np.abs((inverse @ scaled).diagonal() - 1) < 1e-4
        return inverse / np.outer(unit, unit) * gram.sum(axis=0) * told

    def tally(self, weights: Weights, cell: Array | None = None, n_cells: int = 1) -> Array:
        """The count is the expected one."""
        z = self._memberships(weights.weight)
        pairs = (self.probabilities, weights.count), (z, weights.weight), (z * z, weights.squares)
        return np.stack([_by_cell(*pair, cell, n_cells) for pair in pairs])

    def moments(
        self, values: Array, weights: Weights, spread: Array | None, strata: Array | None = None
    ) -> Moments:
        n_cells = 1 if strata is None else int(strata.max()) + 1
        z, centred = self._memberships(weights.weight), values - (centre := float(values.mean()))
        first = centred if weights.weight is None else centred * weights.weight
        own = [_by_cell(z, each, strata, n_cells) for each in (first, first * centred)]
        return Moments(np.vstack([self.tally(weights, strata, n_cells), own]), centre)

    def cell_totals(self, weights: Weights, cell: Array, n_cells: int) -> Totals:
        return self._totals(weights, cell == np.arange(n_cells)[:, None])

    def value_totals(self, weights: Weights, values: Array) -> Totals:
        return self._totals(weights, np.stack([np.ones(len(values)), values]))

    def _totals(self, weights: Weights, columns: Array) -> Totals:
        """Those of `columns`, of shape (k, rows). The products give the sandwich variance.

        A row contributes membership·(x − pᵀβ) + p·β to a group whose mean of x is β.
        """
        z, p, weight = self._memberships(weights.weight), self.probabilities, weights.weight
        sums = np.zeros((self.size, len(columns)))
        for part in blocks(len(z), _BLOCK):
            sums += z[part].T @ (columns[:, part] * (1.0 if weight is None else weight[part])).T
        means = np.zeros_like(sums)
        if self.counted is None:
            mass = self.expected(weight)
            means = sums / np.where(mass > 0, mass, 1)[:, None]
        products = np.zeros((sums.size, sums.size))
        for rows, starts, factor in _independent_blocks(weights, len(z)):
            own_z, own_p = (np.ascontiguousarray(x[rows].T) * factor for x in (z, p))
            parts = own_z[:, None] * (columns[:, rows] - means.T @ p[rows].T)
            if self.counted is None:
                parts += own_p[:, None] * means[:, :, None]
            parts = parts.reshape(sums.size, -1)
            parts = parts if starts is None else np.add.reduceat(parts, starts, axis=1)
            products += parts @ parts.T
        return Totals(sums, products.reshape(sums.shape * 2))


def from_probabilities(groups: Grouping, probabilities: Array) -> Grouping:
    """These groups for rows with these probabilities: ordinary ones, if all are 0 or 1."""
    own = {x.name: getattr(groups, x.name) for x in fields(Grouping)}
    own["codes"] = probabilities.argmax(axis=1)
    if np.count_nonzero(probabilities) == len(probabilities):
        return Grouping(**own)
    return ProbableGrouping(**own, probabilities=probabilities)


def probabilities_of(grouping: Grouping) -> Array:
    """Shape (rows, groups)."""
    if isinstance(grouping, ProbableGrouping):
        return grouping.probabilities
    return np.eye(grouping.size)[grouping.codes]


def _by_cell(matrix: Array, factor: Array | None, cell: Array | None, n_cells: int) -> Array:
    """The sums of a matrix's rows, each times its factor: (columns,), or (columns, cells)."""
    from scipy import sparse

    n = len(matrix)
    factor = np.ones(n) if factor is None else factor
    if cell is None:
        return factor @ matrix
    parts = factor, cell.astype(np.int32), np.arange(n + 1, dtype=np.int32)
    return (sparse.csc_array(parts, (n_cells, n)) @ matrix).T


def _independent_blocks(
    weights: Weights, n_rows: int
) -> Iterator[tuple[Array | slice, Array | None, Array | float]]:
    """Rows that fit in the cache, where each person starts among them, and the rows' factors."""
    if weights.person is None:
        for part in blocks(n_rows, _BLOCK):
            yield part, None, 1.0 if weights.squares is None else np.sqrt(weights.squares[part])
        return
    order = np.argsort(weights.person, kind="stable")
    edges = np.append(np.flatnonzero(run_starts(weights.person[order])), n_rows)
    for part in blocks(len(edges) - 1, max(_BLOCK * len(edges) // max(n_rows, 1), 1)):
        rows = order[edges[part.start] : edges[part.stop]]
        factor = 1.0 if weights.weight is None else weights.weight[rows]
        yield rows, edges[part] - edges[part.start], factor
