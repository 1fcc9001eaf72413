"""A table's rows, with each column in the role that the search gives it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.proxies.hunt import feature_names
from fairdial.errors import InputError, plural, quoted
from fairdial.stats.arrays import Array
from fairdial.stats.groups import Grouping
from fairdial.tables.attributes import Attributes
from fairdial.tables.encoder import learn_features
from fairdial.tables.groups import as_groupings
from fairdial.tables.people import People
from fairdial.tables.selection import select_features
from fairdial.tables.table import Table
from fairdial.tables.targets import as_target
from fairdial.tables.values import as_weights


@dataclass(frozen=True)
class Roles:
    """The search's arguments that name columns."""

    sensitive: Any
    outcome: Any
    features: Any
    categorical: Any
    given: Any
    person: Any
    weight: Any
    unknown: Any
    bins: Any = None


@dataclass(frozen=True)
class Part:
    """Some of the rows."""

    frame: pd.DataFrame
    """The features, the sensitive attributes and the columns of people and of weights."""
    outcome: pd.Series
    groupings: list[Grouping]
    given: list[pd.Series]
    person: Array | None
    weight: Array | None

    def take(self, chosen: Array, people: People) -> Part:
        """The flagged rows. `people` are those of all the rows."""
        rows = np.flatnonzero(chosen)

        def take(column: Any) -> Any:
            return (column if chosen.all() else column.take(rows)).reset_index(drop=True)

        return Part(
            take(self.frame),
            take(self.outcome),
            [grouping.take(rows) for grouping in self.groupings],
            list(map(take, self.given)),
            people.take(chosen).codes,
            None if self.weight is None else self.weight[rows],
        )


def read_part(
    table: Table,
    roles: Roles,
    declared: list[Hashable],
    classes: bool,
    notes: list[str],
    blanks: bool = False,
) -> tuple[Part, People]:
    """The rows that have a weight above 0 and, unless `blanks` are kept, an outcome."""
    y = table.column(roles.outcome, "outcome")
    attributes = Attributes.of(table, roles.sensitive).declared(declared)
    taken = attributes.columns
    if y.name in taken:
        raise InputError(
            f"outcome={quoted(y.name)} is also a sensitive attribute. Name two columns."
        )
    taken.append(y.name)
    others = {}
    for argument in ("person", "weight"):
        if getattr(roles, argument) is not None:
            series = others[argument] = table.column(getattr(roles, argument), argument)
            if series.name in taken:
                raise InputError(
                    f"{argument}={quoted(series.name)} has another role too. Name two columns."
                )
            taken.append(series.name)
    target, _, missing = as_target(y, classes)
    weight = as_weights(others["weight"]) if "weight" in others else None
    counts = np.full(len(y), True) if weight is None else weight > 0
    if missing[counts].all():
        raise InputError(f"{quoted(y.name)} is missing in every row that counts.")
    if missing.any():
        blank = f"{plural(missing.sum(), 'row')} with no {quoted(y.name)}"
        notes.append(
            f"The {blank} count where no outcome is needed." if blanks else f"Left out {blank}."
        )
    rows = np.flatnonzero(counts if blanks else counts & ~missing)
    every = len(rows) == len(y)

    def take(series: pd.Series) -> pd.Series:
        return (series if every else series.take(rows)).reset_index(drop=True)

    used = feature_names(table, roles.features, taken)
    groupings = [
        x.take(rows) for x in as_groupings(attributes, bins=roles.bins, unknown=roles.unknown)
    ]
    people = select_features(
        *learn_features(table, used, declared, None if every else rows),
        declared=declared,
        groupings=groupings,
        outcome=np.nan_to_num(target.values[rows]),
        person=take(others["person"]) if "person" in others else None,
        counters=roles.features is None,
    ).people
    columns = [
        *(table.column(name, "features") for name in used),
        *attributes.series,
        *others.values(),
    ]
    frame = pd.DataFrame({series.name: take(series) for series in columns}, copy=False)
    given = [] if roles.given is None else list(map(take, table.columns(roles.given, "given")))
    weight = None if weight is None else weight[rows]
    return Part(frame, take(y), groupings, given, people.codes, weight), people
