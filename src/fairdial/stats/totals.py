"""Sums by group together with their covariance, for rows that are not independent draws."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairdial.stats.arrays import Array, divide

SUM, WEIGHT = np.array([0.0, 1.0]), np.array([1.0, 0.0])
"""Of the two totals behind a mean."""


@dataclass(frozen=True)
class Totals:
    """A few sums for each group, such as those of the confusion cells.

    Each is a sum of independent people's contributions. Every rate and mean is a ratio of such
    sums, so by the delta method its variance is a quadratic form of the contributions' products.
    """

    sums: Array
    """Shape (groups, k)."""
    products: Array
    """Shape (groups, k, groups, k): the products of a person's contributions, summed."""

    @classmethod
    def by_person(
        cls, person: Array, place: Array, contribution: Array, shape: tuple[int, int]
    ) -> Totals:
        """From single contributions, each with its person and its `place`, group·k + sum."""
        from scipy import sparse

        size = int(person.max(initial=0)) + 1, shape[0] * shape[1]
        table = sparse.csr_array((contribution, (person, place)), size)
        return cls(table.sum(axis=0).reshape(shape), (table.T @ table).toarray().reshape(shape * 2))

    def covariance(self, slopes: Array) -> Array:
        """Shape (groups, groups): of figures with these slopes (groups, k) in their own sums."""
        return np.einsum("gc,gch->gh", slopes, np.einsum("gchd,hd->gch", self.products, slopes))

    def ratio(self, above: Array, below: Array) -> tuple[Array, Array]:
        """Each group's ratio of two combinations of its sums, and their covariance."""
        denominator = (self.sums * below).sum(axis=1)
        value = divide((self.sums * above).sum(axis=1), denominator)
        return value, self.covariance(divide(above - value[:, None] * below, denominator[:, None]))

    def people(self, among: Array) -> Array:
        """For each group, Kish's effective number of people behind this combination of sums."""
        squares = np.einsum("gcgd,c,d->g", self.products, among, among)
        return np.nan_to_num(divide((self.sums @ among) ** 2, squares))

    def regroup(self, combine: Callable[[Array], Array]) -> Totals:
        """Those of other groups, which `combine` adds up along axis 1."""
        half = combine(self.products.transpose(1, 0, 2, 3))
        both = combine(half.transpose(3, 2, 0, 1))
        return Totals(combine(self.sums.T).T, both.transpose(3, 2, 1, 0))

    def recombine(self, matrix: Array) -> Totals:
        """Other sums of the same groups: `matrix`, of shape (k, new), says what each is made of."""
        products = np.einsum("gchd,ca,db->gahb", self.products, matrix, matrix, optimize=True)
        return Totals(self.sums @ matrix, products)


def correlation_of(covariance: Array) -> Array | None:
    """None if the figures are independent."""
    errors = np.sqrt(np.maximum(covariance.diagonal(), 0))
    found = np.clip(np.nan_to_num(divide(covariance, np.outer(errors, errors))), -1, 1)
    np.fill_diagonal(found, 0)
    return found + np.eye(len(found)) if found.any() else None
