"""The columns that describe people, without those that only repeat an outcome or an output."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairdial.auditing.prepare import Prepared
from fairdial.errors import InputError, listing
from fairdial.fairness.views import View
from fairdial.stats.arrays import Array, sample_rows
from fairdial.stats.columns import Columns, Target
from fairdial.stats.groups import Grouping
from fairdial.stats.weights import Weights
from fairdial.tables.copies import find_copies
from fairdial.tables.encoder import Feature, learn_features
from fairdial.tables.people import People
from fairdial.tables.screening import find_leaks
from fairdial.tables.selection import select_features
from fairdial.tables.table import Table

_SCREENED_ROWS = 20_000


def table_rows(table: Table, prepared: Prepared, rows: Array) -> Array:
    """Where these prepared rows are in the table."""
    return np.arange(table.n_rows or 0)[prepared.kept][rows]


def roles(table: Table, columns: dict[str, Any]) -> list[Hashable]:
    """The table's columns that these arguments are. Values worked out from one keep its name."""
    given = [table.column(x, role) for role, x in columns.items() if x is not None]
    return [
        x.name
        for x in given
        if x.name in table.names and x.array.equals(table.column(x.name, "features").array)
    ]


def describing(
    table: Table,
    names: Sequence[Hashable],
    declared: Sequence[Hashable],
    prepared: Prepared,
    by_default: bool,
    notes: list[str],
) -> tuple[list[Feature], Columns, Weights]:
    """The named columns of the prepared rows, coded; `by_default`, without identifiers.

    The rows' weights have the people that these columns show, unless the user named them.
    """
    rows = table_rows(table, prepared, np.arange(prepared.rows.n_rows))
    weights = prepared.rows.weights
    features, columns = learn_features(
        table, names, declared, None if len(rows) == table.n_rows else rows
    )
    named = prepared.settings["person"] is not None
    found = select_features(
        features,
        columns,
        declared=declared,
        groupings=[],
        outcome=prepared.rows.views[0].outcome,
        person=People(weights.person) if named else None,
        counters=True,
    )
    notes += found.people.notes
    kept = {feature.name for feature in found.features} if by_default else names
    unusable = [feature.name for feature in features if feature.name not in kept]
    features, columns = without(features, columns, unusable, "identifiers or free text", notes)
    return features, columns, replace(weights, person=found.people.codes)


def without(
    features: list[Feature],
    columns: Columns,
    names: Sequence[Hashable],
    what: str,
    notes: list[str],
) -> tuple[list[Feature], Columns]:
    if names:
        notes.append(f"Left out as {what}: {listing(names)}. To keep one, name it in features=.")
    kept = [j for j, feature in enumerate(features) if feature.name not in names]
    if not kept:
        raise InputError(
            "No column is left to describe people by. Give a table with more than the outcome, the "
            "model's outputs and identifiers, or name the columns in features=."
        )
    return [features[j] for j in kept], columns.select(kept)


def echoes(features: list[Feature], columns: Columns, view: View, loosely: bool) -> list[Hashable]:
    """The features that repeat the view's outcome, decision or score, for rows like `columns`.

    Unless `loosely`, a column that may be the cause of the output is none, however close.
    """
    sample, found = sample_rows(columns.n_rows, _SCREENED_ROWS), set()
    for name in ("outcome", "decision", "score"):
        if (values := getattr(view, name)) is None:
            continue
        rows = sample[~view.lacking[name][sample]] if name in view.lacking else sample
        own, values = columns.take(rows), values[rows]
        if not len(rows) or np.ptp(1.0 * values) == 0:
            continue
        classes = values.dtype == bool
        if loosely or name == "outcome":
            found |= {*find_leaks(features, own, Target(1 * values, 2 * classes))}
        codes = (
            1 * values
            if classes
            else np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
        )
        like = Grouping(name, codes, [None] * 4, 4, None if classes else values)
        few = [j for j, x in enumerate(own.arrays) if not classes or len(np.unique(x[:500])) <= 3]
        found |= {*find_copies([features[j] for j in few], own.select(few), [like])}
    return [feature.name for feature in features if feature.name in found]
