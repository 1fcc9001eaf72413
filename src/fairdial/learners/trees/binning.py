"""Columns as the bytes that trees split on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairdial.learners.trees.growing import MISSING_BIN
from fairdial.learners.trees.walking import bin_numbers
from fairdial.runtime.threads import jobs_for, map_threads
from fairdial.stats.arrays import Array, run_starts
from fairdial.stats.columns import Columns


@dataclass(frozen=True)
class Binning:
    """Numbers are cut once. Categories keep their codes, as each tree orders the levels anew."""

    n_levels: Array
    """Shape (columns,), as in `Columns`."""
    edges: Array
    """Shape (numeric columns, 255): increasing, and padded with infinity."""

    @classmethod
    def of(cls, columns: Columns, n_jobs: int | None = 1) -> Binning:
        numbers = [array for array, n_levels in columns if not n_levels]
        edges = list(map_threads(cut_points, numbers, jobs_for(columns.n_rows, n_jobs)))
        return cls(np.array(columns.n_levels, np.int64), np.reshape(edges, (-1, MISSING_BIN)))

    @property
    def order(self) -> Array:
        """The columns in the order of their bins: categories first."""
        return np.argsort(self.n_levels == 0, kind="stable")

    @property
    def slots(self) -> Array:
        """The slots that each category has among all levels; its first is for unseen levels."""
        return self.n_levels[self.n_levels > 0] + 1

    def apply(self, columns: Columns, n_jobs: int | None = 1, spare: int = 0) -> Binned:
        """The bins get `spare` more rows."""
        slots, order = self.slots, self.order
        bins = np.zeros((max(len(columns), 1), columns.n_rows + spare), np.uint8)
        codes = np.empty((len(slots), columns.n_rows), np.uint32)
        firsts = np.cumsum(slots) - slots + 1

        def fill(position: int) -> None:
            array = columns.arrays[order[position]]
            if position < len(slots):
                codes[position] = array + int(firsts[position])
            else:
                # One compiled version serves all arrays if all are read-only.
                values = np.ascontiguousarray(array, float).view()
                values.flags.writeable = False
                bin_numbers(values, edges[position - len(slots)], bins[position])

        edges = np.array(self.edges)
        list(map_threads(fill, range(len(columns)), jobs_for(columns.n_rows, n_jobs)))
        return Binned(self, columns, bins, codes)


@dataclass(frozen=True)
class Binned:
    """Columns, binned once for any number of trees, folds and targets."""

    binning: Binning
    columns: Columns
    bins: Array
    """Shape (columns, rows), with the categories' left blank. Without columns there is one of
    zeros, for the rule of a tree that has no split to read."""
    codes: Array
    """Shape (categories, rows): each level's slot."""

    @cached_property
    def levels_by_age(self) -> Array:
        """Each category's levels in order of first appearance, which their names do not change."""
        slots = self.binning.slots
        first_row = np.full(slots.sum(), self.columns.n_rows)
        for column in self.codes:
            np.minimum.at(first_row, column, np.arange(len(column)))
        return np.lexsort([first_row, np.repeat(np.arange(len(slots)), slots)])

    def mixed(self, rows: list[Array]) -> Binned:
        """To predict for made-up rows, each column of which comes from its own `rows`."""
        n_rows = len(rows[0])
        bins = np.empty((len(self.bins), n_rows), np.uint8)
        codes = np.empty((len(self.codes), n_rows), np.uint32)
        for position, column in enumerate(self.binning.order):
            source, target = (self.codes, codes) if position < len(codes) else (self.bins, bins)
            source[position].take(rows[column], out=target[position], mode="clip")
        return Binned(self.binning, Columns([], [], n_rows), bins, codes)

    def with_flag(self, flags: Array) -> Binned:
        """With a last column of 0 and 1."""
        binning, edges = self.binning, cut_points(np.array([0.0, 1.0]))
        binning = Binning(np.append(binning.n_levels, 0), np.vstack([binning.edges, edges]))
        bins = np.vstack([self.bins[: len(self.columns)], flags.astype(np.uint8)])
        return Binned(binning, self.columns.with_number(flags), bins, self.codes)


def cut_points(values: Array) -> Array:
    """Edges between all the distinct values or, if they are too many, between quantiles."""
    ordered = np.sort(values)
    ordered = ordered[: np.searchsorted(ordered, np.inf)]
    first = np.flatnonzero(run_starts(ordered))
    distinct, above = ordered[first], np.arange(1, len(first))
    if len(distinct) > MISSING_BIN:
        # A heap of equal values needs one bin, however large it is.
        counts = np.minimum(np.diff(first, append=len(ordered)), len(ordered) / MISSING_BIN)
        cumulative = np.cumsum(counts)
        wanted = np.arange(1, MISSING_BIN) * cumulative[-1] / MISSING_BIN
        above = np.unique(np.searchsorted(cumulative, wanted, side="right").clip(1))
    edges = np.full(MISSING_BIN, np.inf)
    edges[: len(above)] = distinct[above - 1] / 2 + distinct[above] / 2
    return edges
