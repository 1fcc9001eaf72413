"""Values that too few people have. A model neither learns from them nor names them."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from fairdial.errors import listing, quoted
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target
from fairdial.stats.people import FEWEST_PEOPLE, count_people
from fairdial.stats.scaling import standardising
from fairdial.tables.encoder import Feature
from fairdial.tables.spelling import spelling_key

_PROBED = 100
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')


def forget_rare(
    features: list[Feature], columns: Columns, target: Target
) -> tuple[list[Feature], Columns, list[str]]:
    """The columns as if no row had shown a rare value, so that a new row's counts as unseen.

    A rare level gets the code of an unseen one. In a number, what is rare may be a blank, a filled
    cell, or any value but one. A category with only rare levels is left out.
    """
    kept, arrays, changed, emptied = [], [], [], []
    for feature, array in zip(features, columns.arrays, strict=True):
        own, values = feature, array
        if feature.levels:
            common = count_people(array, len(feature.levels), target) >= FEWEST_PEOPLE
            if not common.any():
                emptied.append(feature.name)
                continue
            if not common.all():
                own = replace(
                    feature, levels=tuple(feature.levels[k] for k in np.flatnonzero(common))
                )
                values = np.where(common, np.cumsum(common) - 1, -1).astype(np.int32)[array]
        else:
            values = _without_rare_numbers(array, target)
        if values is not array:
            changed.append(feature.name)
        kept.append(own)
        arrays.append(values)
    few = f"fewer than {FEWEST_PEOPLE} people"
    notes = []
    if changed:
        notes.append(f"Values and blanks that {few} have count as unseen, in {listing(changed)}.")
    if emptied:
        notes.append(f"Left out, as {few} have any one value: {listing(emptied)}.")
    return kept, Columns(arrays, [len(own.levels) for own in kept], columns.n_rows), notes


def _without_rare_numbers(values: Array, target: Target) -> Array:
    """The same array if nothing in it is rare."""

    def is_rare(flagged: Array) -> bool:
        """Whether some people, but few, stand out from many."""
        others, own = count_people(flagged.astype(np.intp), 2, target)
        return bool(0 < own < FEWEST_PEOPLE <= others / 4)

    if np.isnan(values.sum()):
        blank = np.isnan(values)
        if is_rare(~blank):
            return np.full(len(values), np.nan)
        if is_rare(blank):
            values = np.where(blank, standardising(values, target.weight)[0], values)
    probes = np.sort(values[:: len(values) // _PROBED + 1])
    probes = probes[~np.isnan(probes)]
    if len(probes) and probes[len(probes) // 4] == probes[len(probes) * 3 // 4]:
        usual = probes[len(probes) // 2]
        if is_rare(unusual := np.abs(values - usual) > 0):
            values = np.where(unusual, usual, values)
    return values


def without_rare_labels(
    notes: list[str], names: Sequence[Hashable], features: list[Feature], groups: list[Hashable]
) -> list[str]:
    """A reader's notes, fit to be saved: of a text column they quote only the levels in use.

    `groups` are the sensitive attributes, whose labels may be shown.
    """
    if not notes:
        return []
    by_name = {quoted(feature.name): feature for feature in features}
    hidden = {quoted(name) for name in names if name not in groups}

    def shown(note: str) -> str:
        subject = next(iter(_QUOTED.findall(note)), None)
        feature = by_name.get(subject or "")
        if subject not in hidden or (feature is not None and not feature.levels):
            return note
        levels = {spelling_key(level) for level in feature.levels} if feature else set()
        return _QUOTED.sub(
            lambda text: (
                text[0] if text[0] == subject or spelling_key(text[0][1:-1]) in levels else "…"
            ),
            note,
        )

    return [shown(note) for note in notes]
