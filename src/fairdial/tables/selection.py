"""Which of a table's columns are features, and who its people are."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

import pandas as pd

from fairdial.errors import listing
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns
from fairdial.stats.groups import Grouping
from fairdial.tables.copies import find_copies
from fairdial.tables.encoder import Feature
from fairdial.tables.people import People, find_people
from fairdial.tables.screening import find_identifiers


@dataclass(frozen=True)
class Selection:
    features: list[Feature]
    columns: Columns
    """Without identifiers."""
    copies: dict[Hashable, Hashable]
    """The features that are a sensitive attribute over again, each with its attribute."""
    people: People
    notes: list[str]


def select_features(
    features: list[Feature],
    columns: Columns,
    *,
    declared: Collection[Hashable],
    groupings: Sequence[Grouping],
    outcome: Array | pd.Series | None,
    person: pd.Series | People | None,
    counters: bool,
) -> Selection:
    """`declared` and `counters` are as in `find_identifiers`.

    `person` is the user's column, or people who were found among more rows than these.
    """
    unique = find_identifiers(features, columns, declared, counters)
    copies = find_copies(features, columns, groupings)
    if not isinstance(person, People):
        person = find_people(
            person, features, columns, groupings, outcome, declared, unique, copies
        )
    dropped = list(dict.fromkeys([*unique, *person.identifiers]))
    notes = list(person.notes)
    if dropped:
        notes.append(f"Left out as identifiers or free text: {listing(dropped)}.")
    kept = [j for j, feature in enumerate(features) if feature.name not in dropped]
    copies = {name: attribute for name, attribute in copies.items() if name not in dropped}
    return Selection([features[j] for j in kept], columns.select(kept), copies, person, notes)
