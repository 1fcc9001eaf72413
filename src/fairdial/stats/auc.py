"""The area under the ROC curve of each group, with DeLong's variance."""

import numpy as np

from fairdial.stats.arrays import Array, divide
from fairdial.stats.design import by_person
from fairdial.stats.estimates import Estimate
from fairdial.stats.groups import Grouping
from fairdial.stats.ranks import Ranked, cells
from fairdial.stats.weights import effective_size


def group_auc(
    ranked: Ranked, outcome: Array, codes: Array, size: int, confidence: float
) -> Estimate:
    """Ties count as half. The interval is Wilson's at the size that gives DeLong's variance."""
    weights = ranked.weights
    tally = weights.tally(codes * 2 + outcome, 2 * size).reshape(3, size, 2)
    crossed = cells(ranked, codes, size)

    def by_outcome(per_row: Array | None) -> tuple[Array, Array]:
        positive = crossed.total(outcome if per_row is None else per_row * outcome)
        return crossed.total(per_row) - positive, positive

    mass = by_outcome(weights.weight)
    squares = by_outcome(weights.squares) if weights.sampled else mass
    below = [
        (crossed.running(mass[y]) - mass[y] / 2) * crossed.spread(divide(1, tally[1, :, y]))
        for y in (0, 1)
    ]
    # A positive's placement is the share of negatives below it; a negative's, of positives above.
    placements = 1 - below[1], below[0]
    auc = np.clip(divide(crossed.group_sum(mass[1] * placements[1]), tally[1, :, 1]), 0, 1)
    sizes = effective_size(tally)
    variance = np.zeros(size)
    for y in (0, 1):
        scatter = crossed.group_sum(squares[y] * (placements[y] - crossed.spread(auc)) ** 2)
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
    cell = crossed.of_rows(ranked, codes)
    placement = np.where(outcome, placements[1][cell], placements[0][cell])
    influence = np.nan_to_num(divide(placement - auc[codes], tally[1][codes, 1 * outcome]))
    totals = Grouping(None, codes, [None] * size, size).value_totals(weights, influence)
    assert totals is not None
    covariance = totals.covariance(np.tile([0.0, 1.0], (size, 1)))
    people, rows = totals.people(np.array([1.0, 0.0])), effective_size(tally.sum(axis=2))
    return by_person(found, covariance, people, rows, confidence)
