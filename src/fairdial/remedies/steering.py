"""Which groups are large enough to steer by, and which criteria suit a task."""

from collections.abc import Sequence

import numpy as np

from fairdial.errors import InputError, check_choice, check_whole, listing, quoted
from fairdial.results.base import WARNING
from fairdial.stats.columns import Target
from fairdial.stats.gauge import S_CORRELATION, STEERING_CRITERIA, Attribute
from fairdial.stats.metrics import CRITERIA
from fairdial.tables.groups import Grouping


def check_criterion(criterion: str, target: Target) -> str:
    criterion = check_choice("criterion", criterion, STEERING_CRITERIA)
    if not target.n_classes and criterion != S_CORRELATION and not CRITERIA[criterion].mean:
        raise InputError(
            f"criterion={quoted(criterion)} needs an outcome of classes. For a number, use "
            "s_correlation, demographic_parity, conditional_parity or error_parity."
        )
    return criterion


def steering_attributes(
    groupings: Sequence[Grouping], criterion: str, min_group_size: int
) -> tuple[list[Attribute], list[str]]:
    """The attributes that can be steered by, and notes on the groups and attributes that cannot."""
    least = max(check_whole("min_group_size", min_group_size, 0), 1)
    attributes, notes = [], []
    for grouping in groupings:
        counts = np.bincount(grouping.codes, minlength=grouping.size)[: grouping.n_known]
        steering, name = np.flatnonzero(counts >= least), quoted(grouping.name)
        whole = criterion == S_CORRELATION and grouping.values is not None
        if whole and counts.sum() >= least:
            steering = np.flatnonzero(counts)
        if len(steering) < 2:
            notes.append(
                f"{WARNING}nothing steers by {name}: it has fewer than two groups of {least:,} "
                "rows. Lower min_group_size=, or give more rows."
            )
            continue
        attributes.append(
            Attribute(grouping.name, grouping.labels, grouping.codes, steering, grouping.values)
        )
        if len(steering) < grouping.n_known:
            small = listing((grouping.labels[g] for g in np.flatnonzero(counts < least)), 40)
            notes.append(f"By {name}, groups under {least:,} rows do not steer: {small}.")
    return attributes, notes


def check_given(criterion: str, given: object) -> None:
    if (criterion == "conditional_parity") != (given is not None):
        raise InputError(
            'given= and criterion="conditional_parity" go together. Give both, or neither.'
        )
