"""From `fit`'s arguments to checked, coded training rows."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from fairdial.errors import InputError, listing, plural, quoted, warn
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target
from fairdial.stats.groups import Grouping
from fairdial.stats.people import FEWEST_PEOPLE, count_people
from fairdial.tables.attributes import Attributes
from fairdial.tables.copies import copy_notes
from fairdial.tables.encoder import Feature, learn_features
from fairdial.tables.groups import as_groupings, check_group_count, grouping_notes
from fairdial.tables.people import People
from fairdial.tables.probabilities import GroupProbabilities
from fairdial.tables.rare import forget_rare, without_rare_labels
from fairdial.tables.screening import find_leaks, leak_notes
from fairdial.tables.selection import select_features
from fairdial.tables.shift import with_profile
from fairdial.tables.table import Table, as_list, matching_names
from fairdial.tables.targets import as_target
from fairdial.tables.twins import is_rich
from fairdial.tables.unknown import without_unknown
from fairdial.tables.values import as_weights, kind_of

_LARGEST = 1e100
"""Sums of squares of larger numbers may overflow."""
_MOST_SPREAD = 100_000
_KEEP_NAMES = (
    'In a pipeline, earlier steps must keep the names: call set_output(transform="pandas") on it, '
    "and give a ColumnTransformer verbose_feature_names_out=False."
)


@dataclass(frozen=True)
class Training:
    """Rows with an outcome and a weight above 0."""

    table: Table
    rows: Array | None
    """Their positions in the table; None for all."""
    outcome: Hashable
    target: Target
    classes: list[Any]
    sensitive: list[Hashable]
    """The columns of S, those of probabilities too."""
    attributes: list[Any]
    """As `sensitive=` takes them."""
    categorical: list[Hashable]
    person: Hashable | None
    weight: Hashable | None
    """The column of sampling weights."""
    unknown: Any
    groupings: list[Grouping]
    candidates: list[Hashable]
    """The columns that a model may use: not S or its copies, the person or identifiers."""
    features: list[Feature]
    columns: Columns
    """Those columns as our own models take them, without rare values."""
    copies: dict[Hashable, Hashable]
    """The columns that are an attribute over again, each with its attribute."""
    leaks: list[Hashable]
    notes: list[str]

    @property
    def offered(self) -> list[Hashable]:
        """The table's columns that have no other role."""
        return [x for x in self.table.names if x not in (*self.sensitive, self.person, self.weight)]

    def sensitive_series(self) -> list[pd.Series]:
        """S, in the training rows, for a remedy that needs it."""
        self.require_known_groups()
        found = _attributes(self.table, self.attributes, self.categorical, self.rows)
        return [without_unknown(series, self.unknown)[0] for series in found.series]

    @property
    def only_probabilities(self) -> str | None:
        """The obstacle to a remedy that needs each person's group, if there is one."""
        names = [x.name for x in self.attributes if isinstance(x, GroupProbabilities)]
        return (
            f"it needs each person's group, and {listing(names)} has only probabilities"
            if names
            else None
        )

    def require_known_groups(self) -> None:
        self.needed_groupings()
        if self.only_probabilities:
            raise InputError(
                f"This remedy cannot be used: {self.only_probabilities}. Use an adjusted or a "
                "retrained model, without use_sensitive=."
            )

    def needed_groupings(self) -> list[Grouping]:
        """S's groups, for a remedy that needs them."""
        if not self.sensitive:
            raise InputError("sensitive= is needed. Name the column of X that holds the groups.")
        return self.groupings

    def limited_groupings(self) -> list[Grouping]:
        """The same, for a remedy that can take only so many."""
        for grouping in self.needed_groupings():
            check_group_count(grouping.name, grouping.n_known)
        return self.groupings

    @property
    def has_rare_groups(self) -> bool:
        known = (grouping for grouping in self.groupings if not grouping.estimated)
        counts = (count_people(g.codes, g.size, self.target)[: g.n_known] for g in known)
        return any(((people > 0) & (people < FEWEST_PEOPLE)).any() for people in counts)

    def table_rows(self, rows: Array) -> Array:
        """Where these training rows are in the table."""
        return rows if self.rows is None else self.rows[rows]

    def take(self, rows: Array) -> Training:
        """With these rows alone."""
        return replace(
            self,
            rows=self.table_rows(rows),
            columns=self.columns.take(rows),
            target=self.target.take(rows),
            groupings=[grouping.take(rows) for grouping in self.groupings],
        )

    def spread(self) -> Training:
        """A table of counts with a row for each person or, if they are very many, for each few."""
        target = self.target
        if not target.counted or target.weight is None or target.person is not None:
            return self
        times = np.ceil(target.weight * min(_MOST_SPREAD / target.total, 1)).astype(np.intp)
        spread = self.take(np.repeat(np.arange(len(times)), times))
        weight = np.repeat(target.weight / times, times)
        own = replace(spread.target, weight=None if (weight == 1).all() else weight)
        return replace(spread, target=own)

    def with_own_notes(self) -> Training:
        """For a fit that adds to them, when other fits share these rows."""
        return replace(self, notes=list(self.notes))

    def select(self, kept: Array) -> Training:
        """With these features alone."""
        return replace(
            self, features=[self.features[j] for j in kept], columns=self.columns.select(kept)
        )


def open_features(X: Any) -> Table:
    if sparse.issparse(X):
        raise InputError("X is sparse, which is not supported. Give the raw table, or X.toarray().")
    table = Table(X, "X")
    if table.n_rows == 0:
        raise InputError("X has no rows. Check the file or the filter that made it.")
    if not table.names:
        raise InputError(
            f"X has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is required."
        )
    return table


def find_column(table: Table, name: Any, argument: str) -> Hashable:
    """A column of X by name or, failing that, by position."""
    if not isinstance(name, Hashable):
        raise InputError(
            f"{argument}= takes names of columns of X, not their values. Put them in X."
        )
    if isinstance(name, int | np.integer) and all(isinstance(x, str) for x in table.names):
        if 0 <= name < len(table.names):
            return table.names[name]
    if isinstance(name, str) and not matching_names(name, table.names):
        if not table.named or any(str(other).endswith(f"__{name}") for other in table.names):
            raise InputError(f"{argument}={quoted(name)} is not a column of X. {_KEEP_NAMES}")
    return table.find(name, argument)


def find_columns(table: Table, names: Any, argument: str) -> list[Hashable]:
    return list(dict.fromkeys(find_column(table, name, argument) for name in as_list(names)))


def read_training(
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    sensitive: Any,
    categorical: Any,
    person: Any,
    classes: bool,
    weight: Any = None,
    unknown: Any = None,
    counters: bool = False,
    people: People | None = None,
    rare_from: int = 0,
) -> Training:
    """`counters` is as in `find_identifiers`, and `people` spares the search for them.

    A table of under `rare_from` rows keeps its rare values.
    """
    table = open_features(X)
    named_attributes = _attributes(table, sensitive, [], None)
    attributes = named_attributes.columns
    if weight is not None:
        if sample_weight is not None:
            raise InputError("weight= and sample_weight= are both given. Give one.")
        if (weight := find_column(table, weight, "weight")) in attributes:
            raise InputError(f"weight={quoted(weight)} is also in sensitive=. Name two columns.")
        sample_weight = table.column(weight, "weight")
    outcome, target, labels, rows, notes = _read_outcome(table, y, sample_weight, classes)
    declared = find_columns(table, categorical, "categorical")
    named = None
    if person is not None:
        person = find_column(table, person, "person")
        if person in attributes:
            raise InputError(f"person={quoted(person)} is also in sensitive=. Name two columns.")
        named = table.column(person, "person").iloc[slice(None) if rows is None else rows]
    groupings = as_groupings(
        _attributes(table, sensitive, declared, rows), unknown=unknown, most=np.inf
    )
    notes += grouping_notes(groupings, unknown)
    names = [name for name in table.names if name not in (*attributes, person, weight)]
    found = select_features(
        *learn_features(table, names, declared, rows),
        declared=declared,
        groupings=groupings,
        outcome=target.values,
        person=people or named,
        counters=counters,
    )
    kept = [j for j, feature in enumerate(found.features) if feature.name not in found.copies]
    features, columns = [found.features[j] for j in kept], found.columns.select(kept)
    candidates = [feature.name for feature in features]
    for feature, array in zip(features, columns.arrays, strict=True):
        if not feature.levels:
            _refuse_huge(feature.name, array)
    _refuse_huge(outcome, target.values)

    # Whole weights count people only where equal rows are likely to be different people.
    whole = weight is None and target.weight is not None and not (target.weight % 1).any()
    counted = whole and not is_rich(columns.arrays, columns.n_rows)
    target = replace(target, person=found.people.codes, counted=counted)
    forgotten: list[str] = []
    if columns.n_rows >= rare_from:
        features, columns, forgotten = forget_rare(features, columns, target)
    features = [with_profile(*pair) for pair in zip(features, columns.arrays, strict=True)]
    leaks = find_leaks(features, columns, target)
    notes += without_rare_labels(table.notes, table.names, features, attributes)
    notes += [
        *found.notes,
        *copy_notes(found.copies, "so it is left out"),
        *forgotten,
        *leak_notes(leaks),
    ]
    return Training(
        table=table,
        rows=rows,
        outcome=outcome,
        target=target,
        classes=labels,
        sensitive=attributes,
        attributes=named_attributes.argument,
        categorical=declared,
        person=person,
        weight=weight,
        unknown=unknown,
        groupings=groupings,
        candidates=candidates,
        features=features,
        columns=columns,
        copies=found.copies,
        leaks=leaks,
        notes=notes,
    )


def _attributes(
    table: Table, sensitive: Any, declared: list[Hashable], rows: Array | None
) -> Attributes:
    """Declared codes are made categorical."""
    found = Attributes.of(table, sensitive, lambda name: find_column(table, name, "sensitive"))
    found = found.declared(declared)
    return found if rows is None else found.map(lambda series: series.iloc[rows])


def _refuse_huge(name: Hashable, values: Array) -> None:
    largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    if largest > _LARGEST:
        raise InputError(
            f"{quoted(name)} holds a number of size {largest:.3g}, which is too large to compute "
            "with. If it stands for a missing value, leave the cell empty."
        )


def _read_outcome(
    table: Table, y: Any, sample_weight: Any, classes: bool
) -> tuple[Hashable, Target, list[Any], Array | None, list[str]]:
    """Its name, the target and its classes, the rows in use (None for all), and notes."""
    if y is None or isinstance(y, str):
        raise InputError(
            f"fit requires y to be passed, but the target y is {y!r}. Give its values."
        )
    if len(getattr(y, "shape", ())) == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected."
        warn(message, DataConversionWarning)
    outcome = table.column(y, "y")
    weight = None
    if sample_weight is not None:
        if np.isscalar(sample_weight):
            sample_weight = np.full(len(outcome), sample_weight)
        weight = as_weights(table.column(sample_weight, "sample_weight"))
    if classes and kind_of(outcome) == "number":
        numbers = as_target(outcome, False)[0].values
        if (numbers % 1 > 0).any():
            raise InputError(
                f"Unknown label type: {quoted(outcome.name)} is continuous. Use a regressor for it."
            )

    target, labels, missing = as_target(outcome, classes)
    notes, rows = [], None
    if missing.all():
        raise InputError(f"{quoted(outcome.name)} is missing (NaN) in every row.")
    if missing.any():
        notes.append(f"Left out {plural(missing.sum(), 'row')} with no {quoted(outcome.name)}.")
    unused = missing if weight is None else missing | (weight == 0)
    if unused.any():
        rows = np.flatnonzero(~unused)
        target, labels, _ = as_target(outcome.iloc[rows], classes)
    if classes and len(labels) < 2:
        raise InputError(
            f"{quoted(outcome.name)} has one class only, {listing(labels)}. A classifier needs two."
        )
    if weight is not None:
        target = replace(target, weight=weight if rows is None else weight[rows])
    return outcome.name, target, labels, rows, notes
