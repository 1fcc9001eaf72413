"""The gap that a remedy leaves on its training rows, and the people whom it does not speak for."""

from collections.abc import Sequence

import numpy as np

from fairdial.errors import plural, quoted
from fairdial.remedies.common.training import Training
from fairdial.stats.arrays import Array, divide
from fairdial.stats.groups import Grouping
from fairdial.stats.people import FEWEST_PEOPLE
from fairdial.stats.weights import Weights

_FEWEST_ROWS = 30
"""The gap of a smaller group is mostly chance."""


def remaining_gaps(
    training: Training, values: Array, names: list[str], steering: Sequence[Grouping] | None
) -> tuple[float, list[str]]:
    """The largest gap in the groups' means of `values` (rows, names), and notes on each attribute.

    The groups compared are those that were `steering`, if any did, or else those of 30 rows.
    """
    target, largest, notes = training.target, np.nan, []
    where = "On the training rows" + ("" if steering is None else ", out of fold")
    chosen = {attribute.name: attribute.steering for attribute in steering or ()}
    for grouping in training.groupings:
        rows = grouping.sizes(Weights.of(target.weight if target.counted else None, None))
        groups = chosen.get(grouping.name, np.flatnonzero(rows[: grouping.n_known] >= _FEWEST_ROWS))
        if len(groups) < 2:
            continue
        mass = grouping.sum(None, target.weight)
        sums = np.array([grouping.sum(1.0 * x, target.weight) for x in values.T])
        means = divide(sums, mass)[:, groups]
        k = int(np.argmax(np.ptp(means, axis=1)))
        order, gap = np.argsort(means[k], kind="stable"), float(np.ptp(means[k]))
        high, low = (
            f"{_shown(means[k, g], training)} for {quoted(grouping.labels[groups[g]])}"
            for g in order[[-1, 0]]
        )
        notes.append(
            f"{where}, a gap of {f'{gap:.3f}' if training.classes else _shown(gap, training)} by "
            f"{quoted(grouping.name)} remains in {names[k]}: {high}, and {low}."
        )
        largest = np.fmax(largest, gap)
        covered = _shown(sums[k, groups].sum() / mass[groups].sum(), training)
        for who, codes in _others(grouping, groups).items():
            if rows[codes].sum() >= (_FEWEST_ROWS if grouping.estimated else FEWEST_PEOPLE):
                count = grouping.expected(target.weight if target.counted else None)[codes].sum()
                rate = _shown(sums[k, codes].sum() / mass[codes].sum(), training)
                covering = "The limit covers" if grouping.name in chosen else "That gap is among"
                notes.append(
                    f"{covering} the named groups of {quoted(grouping.name)}. For the "
                    f"{plural(count, 'row')} {who}, {names[k]} is {rate}, against {covered}."
                )
    return float(largest), notes


def _others(grouping: Grouping, groups: Array) -> dict[str, Array]:
    return {
        "with no group": np.arange(grouping.n_known, grouping.size),
        "of groups too small to count": np.setdiff1d(np.arange(grouping.n_known), groups),
    }


def _shown(value: float, training: Training) -> str:
    if training.classes:
        return f"{value:.1%}"
    unit = float(np.std(training.target.values[:1000])) or 1.0
    return f"{value:z,.{max(3 - int(np.floor(np.log10(unit))), 0)}f}"
