"""Which rows belong to one person: as named, by a repeated identifier, or as exact twins."""

import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fairdial.errors import InputError, plural, quoted
from fairdial.notes import warning
from fairdial.stats.arrays import Array, sample_rows
from fairdial.stats.columns import Columns
from fairdial.stats.groups import Grouping
from fairdial.stats.people import FEWEST_PEOPLE
from fairdial.tables.encoder import Feature
from fairdial.tables.labels import as_labels
from fairdial.tables.screening import (
    FEWEST_SCREENED,
    holds_addresses,
    name_words,
    named_as_identifier,
)
from fairdial.tables.table import name_key
from fairdial.tables.twins import find_twins
from fairdial.tables.values import FEW_VALUES

_NUMBER = "(id|no|nr|num|number|key|code|name|ref|address)"
_PERSONAL_NAME = re.compile(
    "(person|customer|cust|client|patient|applicant|candidate|employee|user|participant|respondent"
    f"|borrower|email|phone){_NUMBER}?|(member|subject|student|household|account){_NUMBER}"
    "|id|pid|uid|uuid|ssn|mrn|seqn|fullname"
)
_PLACES = (
    "zip",
    "postcode",
    "postal",
    "tract",
    "block",
    "county",
    "city",
    "town",
    "district",
    "neighbo",
)
_MOST_ROWS = 100
"""A column with more rows a value, on average, is no identifier unless its name says so."""
_MOST_DISTINCT = 0.95
"""An identifier with more values a row is not repeated: a few names recur by chance."""


@dataclass(frozen=True)
class People:
    codes: Array | None = None
    """Each row's person; None if every row is another person."""
    identifiers: list[Hashable] = field(default_factory=list)
    """Columns that only name people, and so are no features."""
    notes: list[str] = field(default_factory=list)

    def take(self, rows: Array) -> People:
        return self if self.codes is None else replace(self, codes=self.codes[rows])


def find_people(
    named: pd.Series | None,
    features: Sequence[Feature],
    columns: Columns,
    groupings: Sequence[Grouping],
    outcome: Array | pd.Series | None,
    declared: Collection[Hashable],
    unique: Collection[Hashable],
    copies: Collection[Hashable],
) -> People:
    """`named` is the user's column of people, if any.

    The `declared` columns are no identifiers, the `unique` ones are known to be, and the `copies`
    of an attribute only if their name says so.
    """
    suspects = {
        feature.name: found
        for j, feature in enumerate(features)
        if feature.name not in declared
        and (feature.name not in copies or _PERSONAL_NAME.fullmatch(name_key(feature.name)))
        and (found := _as_people(j, feature, columns, groupings))
    }
    identifiers = [name for name, (_, only_names) in suspects.items() if only_names]
    notes: list[str] = []
    if named is not None:
        return People(named_people(named, notes), identifiers, notes)
    sizes = {name: codes.max() + 1 for name, (codes, _) in suspects.items()}
    if repeated := [name for name in suspects if sizes[name] <= _MOST_DISTINCT * columns.n_rows]:
        name = min(repeated, key=lambda x: (x not in identifiers, sizes[x]))
        otherwise = (
            "If it is a feature, name it in categorical=."
            if name in identifiers
            else "Until then it stays a feature, as it may be a measurement."
        )
        notes.append(
            warning(
                f"{quoted(name)} looks like a repeated identifier, so rows that share it were "
                f"taken as one person's. Name the column of people with person=. {otherwise}"
            )
        )
        return People(suspects[name][0], identifiers, notes)
    arrays = [
        array
        for feature, array in zip(features, columns.arrays, strict=True)
        if feature.name not in (*unique, *identifiers, *copies)
    ]
    twins = find_twins([*arrays, *(grouping.codes for grouping in groupings)], outcome)
    if twins is not None:
        notes.append(
            f"More rows have an exact twin than chance explains, so the rows were taken as those "
            f"of {twins.max() + 1:,} people. If a column tells who is who, give it as person=."
        )
    return People(twins, identifiers, notes)


def named_people(series: pd.Series, notes: list[str], count: Array | None = None) -> Array | None:
    """Each row's person, as `repeated_people` gives them."""
    codes = pd.factorize(series)[0] if series.dtype.kind in "iuf" else as_labels(series).codes
    if blank := int((codes < 0).sum()):
        notes.append(f"Each of {plural(blank, 'row')} with no {quoted(series.name)} is one person.")
    if blank or series.dtype.kind not in "iuf":
        codes = _numbered(np.where(codes < 0, np.nan, codes))
    if codes.max() + 1 < min(FEWEST_PEOPLE, len(codes)):
        raise InputError(
            f"person={quoted(series.name)} has only {plural(codes.max() + 1, 'value')}. Name the "
            "column that tells people apart, or leave it out."
        )
    return repeated_people(codes, count)


def repeated_people(codes: Array, count: Array | None) -> Array | None:
    """Codes from 0 up, or None if everyone has one row, which no `count` repeats."""
    repeated = codes.max() + 1 < len(codes) or (count is not None and count.max() > 1)
    return codes if repeated else None


def _numbered(values: Array) -> Array:
    """Codes in order of appearance, and a new one for each missing value."""
    codes, found = pd.factorize(values)
    codes[codes < 0] = len(found) + np.arange(np.count_nonzero(codes < 0))
    return codes


def _as_people(
    position: int, feature: Feature, columns: Columns, groupings: Sequence[Grouping]
) -> tuple[Array, bool] | None:
    """If a column tells people apart: each row's person, and whether it says nothing more."""
    values, key, n = columns.arrays[position], name_key(feature.name), columns.n_rows
    if n < FEWEST_SCREENED or feature.kind == "date":
        return None
    if key.startswith(_PLACES) or any(
        word.startswith(_PLACES) for word in name_words(feature.name)
    ):
        return None
    personal, labelled = bool(_PERSONAL_NAME.fullmatch(key)), True
    if feature.kind == "category":
        if len(feature.levels) <= FEW_VALUES:
            return None
        personal |= holds_addresses(feature)
        values = feature.known(values)
    elif (values[:FEWEST_SCREENED] % 1 > 0).any():
        return None
    else:
        labelled = personal or named_as_identifier(feature.name)

    attributes = [grouping.codes for grouping in groupings]
    others = [array for j, array in enumerate(columns.arrays) if labelled and j != position]
    if not personal:
        if not (attributes or others):
            return None
        if not np.fmax.reduce(values) - np.fmin.reduce(values) >= max(FEW_VALUES, n / _MOST_ROWS):
            return None
        # So many rows hold about 200 pairs from the same person, which settles most columns.
        rows = sample_rows(n, int(20 * np.sqrt(n)))
        if not _is_personal(values, attributes, others, rows, sure=False):
            return None
    codes = _numbered(values)
    distinct = len(pd.unique(values[~np.isnan(values)]))
    if distinct <= FEW_VALUES:
        return None
    if not personal and (
        n > _MOST_ROWS * distinct
        or not _is_personal(values, attributes, others, sample_rows(n, n), sure=True)
    ):
        return None
    return codes, labelled or np.nanmax(values) - np.nanmin(values) == distinct - 1


def _is_personal(
    values: Array, attributes: list[Array], others: list[Array], rows: Array, sure: bool
) -> bool:
    """Whether rows of equal value agree in an attribute, or in most of three or more `others`.

    The `rows` are shuffled. Unless it has to be `sure`, what they cannot rule out is true.
    """
    rows = rows[~np.isnan(values[rows])]
    order = rows[np.argsort(values[rows])]
    paired = np.flatnonzero(values[order[1:]] == values[order[:-1]])
    first, second = order[paired], order[paired + 1]
    strangers = rows[sample_rows(len(rows), len(first))]

    def agrees(array: Array) -> bool | None:
        by_chance = _differences(array[first], array[strangers])
        if by_chance < 10:
            return None if sure else True
        return _differences(array[first], array[second]) <= by_chance * (0.05 if sure else 0.3)

    if any(map(agrees, attributes)):
        return True
    verdicts = [verdict for verdict in map(agrees, others) if verdict is not None]
    return len(verdicts) >= 3 and 2 * sum(verdicts) > len(verdicts)


def _differences(first: Array, second: Array) -> int:
    return int(((first != second) & ~(np.isnan(first) & np.isnan(second))).sum())
