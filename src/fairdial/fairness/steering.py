"""Which groups are large enough to steer by: those that a limit covers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairdial.errors import check_whole, listing, quoted
from fairdial.fairness.criteria import Criterion
from fairdial.notes import Note, note, warning
from fairdial.stats.groups import Grouping


def steering_attributes(
    groupings: Sequence[Grouping], criterion: Criterion, min_group_size: int
) -> tuple[list[Grouping], list[Note]]:
    """The attributes that can be steered by, and notes on the groups and attributes that cannot."""
    least = max(check_whole("min_group_size", min_group_size, 0), 1)
    attributes, notes = [], []
    for grouping in groupings:
        counts = grouping.sizes()[: grouping.n_known]
        steering, name = np.flatnonzero(counts >= least), quoted(grouping.name)
        if criterion.of_ranks and grouping.values is not None and counts.sum() >= least:
            steering = np.flatnonzero(counts)
        if len(steering) < 2:
            why = f"it has fewer than two groups of {least:,} rows"
            way_out = "Lower min_group_size=, or give more rows."
            notes.append(warning(f"nothing steers by {name}: {why}. {way_out}"))
            continue
        attributes.append(replace(grouping, steering=steering))
        if len(steering) < grouping.n_known:
            small = listing((grouping.labels[g] for g in np.flatnonzero(counts < least)), 40)
            notes.append(note(f"By {name}, groups under {least:,} rows do not steer: {small}."))
    return attributes, notes
