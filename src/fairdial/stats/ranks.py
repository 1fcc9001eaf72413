"""One sort of a column, in the forms that tau, AUC and the curves all read."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairdial.stats.arrays import Array, order_by_code, run_starts, sum_by
from fairdial.stats.weights import Weights


@dataclass(frozen=True)
class Ranked:
    """A column without NaN, by its distinct values."""

    values: Array
    """Shape (distinct,), increasing."""
    order: Array
    """Shape (rows,): the rows in order of value."""
    steps: Array
    """Shape (rows,): for each row of `order`, its position in `values`."""
    weights: Weights
    mass: Array
    """Shape (distinct,): the weight at each value."""

    def by_row(self, per_value: Array) -> Array:
        """Give each row its value's entry."""
        spread = np.empty(len(self.order), per_value.dtype)
        spread[self.order] = per_value if len(per_value) == len(spread) else per_value[self.steps]
        return spread

    def total(self, per_row: Array | None) -> Array:
        """The sum over the rows of each value."""
        return sum_by(
            self.steps, len(self.values), None if per_row is None else per_row[self.order]
        )


def rank(values: Array, weights: Weights) -> Ranked:
    order = np.argsort(values)
    ordered = values.take(order)
    starts = run_starts(ordered)
    weight = None if weights.weight is None else weights.weight[order]
    if starts.all():
        mass = np.ones(len(order)) if weight is None else weight
        return Ranked(ordered, order, np.arange(len(order)), weights, mass)
    first = np.flatnonzero(starts)
    lengths = np.diff(first, append=len(order))
    mass = lengths.astype(float) if weight is None else np.add.reduceat(weight, first)
    return Ranked(ordered[first], order, np.repeat(np.arange(len(first)), lengths), weights, mass)


def balance(mass: Array) -> Array:
    """For each value, the mass below it minus the mass above: 2·midrank − n − 1 for counts."""
    result = np.cumsum(mass)
    total = result[-1]
    result *= 2
    result -= mass
    result -= total
    return result


@dataclass(frozen=True)
class Cells:
    """The pairs of group and value that occur, sorted by group and then by value."""

    step: Array
    """Shape (cells,): positions in `Ranked.values`."""
    lengths: Array
    """Shape (groups,): the number of cells in each group."""
    total: Callable[[Array | None], Array]
    """Sums something that each row has (default: 1) into the cells."""

    def of_rows(self, ranked: Ranked, codes: Array) -> Array:
        """Each row's cell."""
        distinct = len(ranked.values)
        keys = self.spread(np.arange(len(self.lengths))) * distinct + self.step
        by_value = codes.take(ranked.order) * np.int64(distinct) + ranked.steps
        found = np.empty(len(codes), np.intp)
        found[ranked.order] = np.searchsorted(keys, by_value)
        return found

    def group_sum(self, per_cell: Array) -> Array:
        sums = np.zeros(len(self.lengths))
        occupied = self.lengths > 0
        sums[occupied] = np.add.reduceat(per_cell, (self.lengths.cumsum() - self.lengths)[occupied])
        return sums

    def spread(self, per_group: Array) -> Array:
        """Give each cell its group's entry."""
        return np.repeat(per_group, self.lengths)

    def running(self, per_cell: Array) -> Array:
        """The cumulative sum within each group."""
        cumulative = np.cumsum(per_cell)
        starts = self.lengths.cumsum() - self.lengths
        cumulative -= self.spread(np.where(starts > 0, cumulative[starts - 1], 0))
        return cumulative


def cells(ranked: Ranked, codes: Array, size: int) -> Cells:
    """Cross a ranked column with group codes, in time and memory linear in the rows."""
    distinct, n = len(ranked.values), len(codes)
    groups = codes.astype(np.min_scalar_type(size)).take(ranked.order)
    if size * distinct <= n // 2:
        keys = groups * np.int64(distinct) + ranked.steps
        counts = sum_by(keys, size * distinct)
        occupied = np.flatnonzero(counts)

        def counted(per_row: Array | None) -> Array:
            if per_row is None:
                return counts[occupied]
            return sum_by(keys, size * distinct, per_row[ranked.order])[occupied]

        return Cells(occupied % distinct, np.bincount(occupied // distinct, None, size), counted)

    by_group = order_by_code(groups, size)
    lengths = np.bincount(groups, None, size)
    step = by_group if distinct == n else ranked.steps.take(by_group)
    first = None
    if distinct < n:
        starts = run_starts(step)
        edges = lengths.cumsum()
        starts[edges[edges < n]] = True
        first = np.flatnonzero(starts)
        step, lengths = step[first], np.diff(np.searchsorted(first, edges), prepend=0)

    def gathered(per_row: Array | None) -> Array:
        if per_row is None:
            return np.ones(n) if first is None else np.diff(first, append=n).astype(float)
        values = per_row.take(ranked.order).take(by_group).astype(float, copy=False)
        return values if first is None else np.add.reduceat(values, first)

    return Cells(step, lengths, gathered)
