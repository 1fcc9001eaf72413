"""From `fit`'s arguments to checked, coded training rows."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from fairdial.errors import InputError, listing, plural, quoted
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target
from fairdial.tables.encoder import Feature, learn_features
from fairdial.tables.screening import leak_notes, screen
from fairdial.tables.table import Table, as_list, matching_names
from fairdial.tables.targets import as_target
from fairdial.tables.values import as_weights, kind_of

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
    categorical: list[Hashable]
    features: list[Feature]
    """Without S and identifiers."""
    columns: Columns
    notes: list[str]

    def sensitive_series(self) -> list[pd.Series]:
        """S, in the training rows. Declared codes are made categorical."""
        if not self.sensitive:
            raise InputError("sensitive= is needed. Name the column of X that holds the groups.")
        found = [self.table.column(name, "sensitive") for name in self.sensitive]
        found = [s.astype("category") if s.name in self.categorical else s for s in found]
        return found if self.rows is None else [series.iloc[self.rows] for series in found]

    def table_rows(self, rows: Array) -> Array:
        """Where these training rows are in the table."""
        return rows if self.rows is None else self.rows[rows]

    def take(self, rows: Array) -> "Training":
        """With these rows alone."""
        columns, target = self.columns.take(rows), self.target.take(rows)
        return replace(self, rows=self.table_rows(rows), columns=columns, target=target)

    def select(self, kept: Array) -> "Training":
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
    classes: bool,
    counters: bool = False,
) -> Training:
    """`counters` is as in `screen`."""
    table = open_features(X)
    if y is None or isinstance(y, str):
        raise InputError(
            f"fit requires y to be passed, but the target y is {y!r}. Give its values."
        )
    if len(getattr(y, "shape", ())) == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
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

    attributes = find_columns(table, sensitive, "sensitive")
    declared = find_columns(table, categorical, "categorical")
    names = [name for name in table.names if name not in attributes]
    features, columns, screened = screen(
        *learn_features(table, names, declared, rows), declared, counters
    )
    notes += [*table.notes, *screened, *leak_notes(features, columns, target)]
    return Training(
        table, rows, outcome.name, target, labels, attributes, declared, features, columns, notes
    )
