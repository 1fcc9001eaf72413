"""The area under the ROC curve of each group, with DeLong's variance."""

import numpy as np

from fairdial.stats.arrays import Array, divide
from fairdial.stats.design import by_person
from fairdial.stats.estimates import Estimate
from fairdial.stats.groups import Grouping
from fairdial.stats.ranks import Ranked, cells
from fairdial.stats.totals import SUM, WEIGHT
from fairdial.stats.weights import effective_size


class _Placements:
    """For a positive, the share of negatives below it; for a negative, of positives above."""

    def __init__(self, ranked: Ranked, outcome: Array, codes: Array, size: int) -> None:
        self._rows = ranked, outcome, codes
        self.tally = ranked.weights.tally(codes * 2 + outcome, 2 * size).reshape(3, size, 2)
        self.cells = crossed = cells(ranked, codes, size)
        self.mass = mass = self.by_outcome(ranked.weights.weight)
        below = [
            (crossed.running(mass[y]) - mass[y] / 2)
            * crossed.spread(divide(1, self.tally[1, :, y]))
            for y in (0, 1)
        ]
        self.by_cell = 1 - below[1], below[0]
        self.auc = np.clip(divide(crossed.group_sum(mass[1] * below[0]), self.tally[1, :, 1]), 0, 1)

    def by_outcome(self, per_row: Array | None) -> tuple[Array, Array]:
        outcome = self._rows[1]
        positive = self.cells.total(outcome if per_row is None else per_row * outcome)
        return self.cells.total(per_row) - positive, positive

    def influence(self) -> Array:
        """For each row, a value whose mean in the row's group varies as the AUC does."""
        ranked, outcome, codes = self._rows
        cell = self.cells.of_rows(ranked, codes)
        placement = np.where(outcome, self.by_cell[1][cell], self.by_cell[0][cell])
        shares = divide(self.tally[1], self.tally[1].sum(axis=1, keepdims=True))
        return np.nan_to_num(divide(placement - self.auc[codes], shares[codes, 1 * outcome]))


def auc_influence(ranked: Ranked, outcome: Array, codes: Array, size: int) -> Array:
    return _Placements(ranked, outcome, codes, size).influence()


def group_auc(
    ranked: Ranked, outcome: Array, codes: Array, size: int, confidence: float
) -> Estimate:
    """Ties count as half. The interval is Wilson's at the size that gives DeLong's variance."""
    weights, placed = ranked.weights, _Placements(ranked, outcome, codes, size)
    tally, crossed, auc = placed.tally, placed.cells, placed.auc
    squares = placed.by_outcome(weights.squares) if weights.sampled else placed.mass
    sizes = effective_size(tally)
    variance = np.zeros(size)
    for y in (0, 1):
        scatter = crossed.group_sum(squares[y] * (placed.by_cell[y] - crossed.spread(auc)) ** 2)
        variance += divide(scatter * sizes[:, y], tally[1, :, y] ** 2 * (sizes[:, y] - 1))
    # Where the rows show no variance, fall back on its bound: that of a rate in the smaller class.
    fewest = sizes.min(axis=1)
    usable = variance > 1e-24
    matching = np.where(usable, divide(auc * (1 - auc), variance), fewest)
    variance = np.where(usable, variance, divide(0.25, fewest + 4))
    variance = np.where(np.isnan(auc), np.nan, variance)
    found = Estimate.bare("auc", auc, variance, tally[0].sum(axis=1), matching)
    if weights.person is None:
        return found.with_interval(confidence)
    totals = Grouping(None, codes, [None] * size, size).value_totals(weights, placed.influence())
    assert totals is not None
    covariance, rows = totals.ratio(SUM, WEIGHT)[1], effective_size(tally.sum(axis=2))
    return by_person(found, covariance, totals.people(WEIGHT), rows, confidence)
