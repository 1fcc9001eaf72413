"""The group that the others are compared with."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from fairdial.errors import InputError, quoted, suggestion
from fairdial.stats.arrays import Array
from fairdial.stats.groups import Grouping, joined
from fairdial.tables.labels import find_label, same_label
from fairdial.tables.table import find_name

REST = "rest"


def named_references(attributes: list[Grouping], reference: Any) -> dict[Any, Any]:
    """By attribute, the label that the user chose, or `REST`; an intersection's follows."""
    known = {g.name: g.labels[: g.n_known] for g in attributes}
    if isinstance(reference, Mapping):
        wanted = {find_name(name, list(known), "reference"): v for name, v in reference.items()}
    elif reference is None:
        return {}
    else:
        wanted = {
            name: reference
            for name, labels in known.items()
            if reference == REST or any(same_label(reference, labels))
        }
        if not wanted:
            raise InputError(
                f"reference={quoted(reference)} is not a group. "
                + suggestion(reference, [*(x for labels in known.values() for x in labels), REST])
            )
    chosen = {
        name: label if label == REST else find_label(label, known[name], "reference", name)
        for name, label in wanted.items()
    }
    names = [name for name in known if name in chosen]
    intersections: list[Sequence[Any]] = list(combinations(names, 2))
    if len(names) == len(known) > 2:
        intersections.append(names)
    for crossed in intersections:
        parts = [chosen[name] for name in crossed]
        chosen[joined(crossed)] = REST if REST in parts else joined(parts)
    return chosen


def reference_of(grouping: Grouping, named: dict[Any, Any], weight: Array) -> int | None:
    """The reference's code: the named group, or else the largest. None stands for the rest."""
    label, known = named.get(grouping.name), grouping.labels[: grouping.n_known]
    if label in known:
        return known.index(label)
    if label == REST or not known:
        return None
    # Rounding keeps equally large groups equal when the weights are rescaled.
    return int(np.argmax(np.round(weight[: grouping.n_known] / weight.max(), 12)))
