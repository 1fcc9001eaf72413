"""Each group's mean within each of many cells, such as strata or ranges of the score."""

from dataclasses import replace

import numpy as np

from fairdial.stats.arrays import Array, divide, sum_by
from fairdial.stats.design import person_share
from fairdial.stats.estimates import Estimate
from fairdial.stats.groups import Grouping
from fairdial.stats.people import crossed
from fairdial.stats.probabilities import too_vague
from fairdial.stats.strata import cell_means
from fairdial.stats.weights import Weights


def means_within(
    values: tuple[Array, Array | None],
    weights: Weights,
    grouping: Grouping,
    cell: Array,
    binary: bool,
    confidence: float,
) -> Estimate:
    """Shape (groups, cells), from `View.values`. Estimated groups get no intervals."""
    moments = grouping.moments(values[0], weights, values[1], cell)
    found = cell_means(moments, binary)
    if grouping.estimated:
        vague = too_vague(found.size, found.n) | (moments.sums[1] <= 0)
        return replace(found, value=np.where(vague, np.nan, found.value))
    if weights.person is None:
        return found.with_interval(confidence)
    place = grouping.codes * found.value.shape[1] + cell
    unit = crossed(weights.person, place)
    weight = np.ones(len(cell)) if weights.weight is None else weights.weight

    def squared(per_row: Array) -> Array:
        products = per_row * sum_by(unit, 0, per_row)[unit]
        return sum_by(place, found.value.size, products).reshape(found.value.shape)

    mass, left = moments.sums[1], np.nan_to_num(values[0] - found.value.ravel()[place])
    summed, people = divide(squared(weight * left), mass**2), divide(mass**2, squared(weight))
    share = person_share(found.variance, summed, np.nan_to_num(people), found.size, confidence)
    return found.scaled(share, confidence)
