"""How much of a large table has to be measured out of fold."""

import numpy as np

from fairdial.remedies.common.standard import Standard
from fairdial.stats.columns import Target
from fairdial.stats.groups import Grouping
from fairdial.stats.people import count_people, rows_per_person, weight_per_person

_ENOUGH_ROWS = 40_000
_LOW_RATE = 0.25
"""The rate at which a ratio is taken as a gap, to tell how many rows it needs."""
_ERRORS_IN_LIMIT = 8


def share_needed(target: Target, standard: Standard, attributes: list[Grouping]) -> float:
    """Of the rows: enough to compare losses, and for errors of an eighth of the limit."""
    if len(target.values) <= _ENOUGH_ROWS:
        return 1
    criterion, limit = standard.criterion, standard.limit
    deviation = 0.5 if target.n_classes or criterion.of_ranks else np.std(target.values)
    gaps = [] if limit.gap is None else [limit.gap]
    gaps += [] if limit.ratio is None else [(1 - limit.ratio) * _LOW_RATE]
    gap = min(gaps, default=deviation / 10)
    sizes = (_fewest(attribute, target, criterion.needs_outcome) for attribute in attributes)
    fewest = min(sizes, default=np.inf)
    if not gap * fewest > 0:
        return 1
    kept = 1 if target.weight is None else target.weight.mean() ** 2 / np.mean(target.weight**2)
    for_losses = _ENOUGH_ROWS * weight_per_person(target) / target.total
    for_limit = 2 * (_ERRORS_IN_LIMIT * deviation / gap) ** 2 / (fewest * kept)
    return min(max(for_losses, for_limit), 1)


def _fewest(attribute: Grouping, target: Target, by_outcome: bool) -> float:
    """The people behind the least precise figure of a steering group."""
    n_outcomes = target.n_classes if by_outcome else 1
    if attribute.estimated:
        rarest = min(target.mean()[0], 1 - target.mean()[0]) if by_outcome else 1
        return attribute.sizes()[attribute.steering].min() / rows_per_person(target) * rarest
    cells = attribute.codes * n_outcomes + target.values if by_outcome else attribute.codes
    people = count_people(cells, attribute.size * n_outcomes, target)
    return people.reshape(attribute.size, -1)[attribute.steering].min()
