"""Rates at every threshold, with their variances summed by person."""

import numpy as np

from fairdial.stats.arrays import Array, divide, run_starts, sum_by
from fairdial.stats.design import person_share
from fairdial.stats.estimates import Estimate
from fairdial.stats.groups import Grouping
from fairdial.stats.people import crossed
from fairdial.stats.weights import Weights


class PersonCurves:
    """Each row has a kind, and a `step`: it is positive at that threshold and those before.

    With T a person's weight of each kind that is positive, and A their whole weight of each kind,
    a variance needs the products TT, TA and AA, summed over people. As the threshold falls, each
    row adds to those once.
    """

    def __init__(
        self, grouping: Grouping, weights: Weights, step: Array, kind: Array, shape: tuple[int, int]
    ) -> None:
        """`shape` is the number of thresholds, and of kinds."""
        assert weights.person is not None
        (n_steps, n_kinds), unit = shape, crossed(weights.person, grouping.codes)
        order = np.argsort(unit * n_steps - step)
        weight = np.ones(len(order)) if weights.weight is None else weights.weight[order]
        unit, kind = unit[order], kind[order]
        keys = (grouping.codes[order] * n_steps + step[order]) * n_kinds + kind
        starts = np.flatnonzero(run_starts(unit))
        added = np.zeros((2, grouping.size * n_steps * n_kinds, n_kinds))
        for other in np.flatnonzero(np.bincount(kind)):
            own = weight * (kind == other)
            before = np.cumsum(own) - own
            before -= before[starts][unit]
            for k, partner in enumerate((before + own / 2, np.add.reduceat(own, starts)[unit])):
                added[k, :, other] = sum_by(keys, added.shape[1], weight * partner)
        added = added.reshape(2, grouping.size, n_steps, n_kinds, n_kinds)
        half, mixed = added[:, :, ::-1].cumsum(axis=2)[:, :, ::-1]
        whole = np.broadcast_to(mixed[:, :1], mixed.shape)
        products = np.block([[half + half.swapaxes(2, 3), mixed], [mixed.swapaxes(2, 3), whole]])
        self._products = products.reshape(-1, 2 * n_kinds, 2 * n_kinds)

    def allowing(
        self, plain: Estimate, hits: Array, among: Array, weight: Array, confidence: float
    ) -> Estimate:
        """A rate of the cells (kinds, decisions) in `hits` and `among`, of this `weight`."""
        above, below = (np.append(x[:, 1] - x[:, 0], x[:, 0]) for x in (hits, among))
        slopes = above - np.nan_to_num(plain.value)[:, None] * below
        summed = divide(np.einsum("ia,iab,ib->i", slopes, self._products, slopes), weight**2)
        people = np.nan_to_num(divide(weight**2, self._products @ below @ below))
        share = person_share(plain.variance, summed, people, plain.size, confidence)
        return plain.scaled(share, confidence)
