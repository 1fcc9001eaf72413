"""The model that is adjusted: the default learner, or the user's own estimator."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import get_tags

from fairdial.errors import InputError, listing
from fairdial.remedies.base import Remedy
from fairdial.remedies.deweighted import Deweighted
from fairdial.remedies.training import Training
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns
from fairdial.stats.scaling import standardising
from fairdial.tables.labels import same_label
from fairdial.tables.table import Table

_MOST_INDICATORS = 100


@dataclass(frozen=True)
class Foreign:
    """The user's fitted estimator, and the form in which it takes its rows."""

    estimator: Any
    classes: list[Any]
    names: list[Hashable] | None
    """The raw columns that it takes, or None if it takes a coded matrix."""
    categories: list[Hashable]
    """Those of them that it knows as pandas categoricals."""
    coding: list[Array]
    """For a matrix: a category's levels that get an indicator, or what stands in for missing."""

    def predict(self, table: Table, columns: Columns, rows: Array | None = None) -> Array:
        """Shape (rows, outputs), for these `rows` of the table, which `columns` holds coded."""
        with _blamed(self.estimator):
            inputs = self.inputs(table, columns, rows)
            if not self.classes:
                return np.asarray(self.estimator.predict(inputs), float).reshape(-1, 1)
            known = np.asarray(self.estimator.predict_proba(inputs), float)
        shares = np.zeros((len(known), len(self.classes)))
        for label, column in zip(self.estimator.classes_, known.T, strict=True):
            matches = same_label(label, self.classes)
            if not any(matches):
                raise InputError(
                    f"estimator= predicts {listing(self.estimator.classes_.tolist())}, but the "
                    f"outcome has {listing(self.classes)}. Use the same labels in both."
                )
            shares[:, matches.index(True)] = column
        return shares if len(self.classes) > 2 else shares[:, 1:]

    def inputs(self, table: Table, columns: Columns, rows: Array | None) -> Any:
        if self.names is None:
            parts = [
                array[:, None] == coding if n_levels else np.where(np.isnan(array), coding, array)
                for (array, n_levels), coding in zip(columns, self.coding, strict=True)
            ]
            return np.column_stack(parts).astype(float, copy=False)
        frame = pd.DataFrame({x: table.column(x, "feature").array for x in self.names}, copy=False)
        frame = frame.astype(dict.fromkeys(self.categories, "category"))
        frame = frame if rows is None else frame.iloc[rows]
        by_name = hasattr(self.estimator, "feature_names_in_") or all(
            isinstance(x, str) for x in frame
        )
        return frame if by_name else frame.to_numpy()


@contextmanager
def _blamed(estimator: Any) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"estimator={type(estimator).__name__} failed on the features, which it is given "
            f"without the sensitive attributes: {error}"
        ) from error


def _raw(estimator: Any, training: Training, names: list[Hashable]) -> Foreign:
    if training.classes and not hasattr(estimator, "predict_proba"):
        raise InputError(
            f"estimator={type(estimator).__name__} gives no probabilities. Use a classifier with "
            "predict_proba, or wrap this one in CalibratedClassifierCV."
        )
    table = training.table
    categories = [
        x for x in names if isinstance(table.column(x, "feature").dtype, pd.CategoricalDtype)
    ]
    return Foreign(estimator, training.classes, names, categories, [])


def adopt(estimator: Any, training: Training) -> Foreign:
    """An estimator that is fitted already gets the raw columns that it was fitted on."""
    table = training.table
    names = [name for name in table.names if name not in training.sensitive]
    if table.named and hasattr(estimator, "feature_names_in_"):
        wanted = [x for x in estimator.feature_names_in_ if x not in training.sensitive]
        # LightGBM makes up names for an array's columns.
        if not all(name.startswith("Column_") for name in wanted):
            names = table.find_all(wanted, "the estimator's feature")
    return _raw(estimator, training, names)


def fit_foreign(estimator: Any, training: Training, rows: Array) -> Foreign:
    """Fit a copy on these training rows.

    A pipeline or a remedy gets the raw table if it can take it. Anything else gets numbers: an
    indicator for each of a category's commonest levels, and the mean where it cannot take NaN.
    """
    if not hasattr(estimator, "get_params"):
        raise InputError(f"estimator={estimator!r} is not a scikit-learn estimator. Give one.")
    if isinstance(estimator, Deweighted):
        declared = [name for name in training.categorical if name not in training.sensitive]
        estimator = clone(estimator).set_params(
            sensitive=None, categorical=estimator.categorical or declared
        )
    columns, target = training.columns.take(rows), training.target.take(rows)
    outcome = np.array(training.classes)[target.values] if training.classes else target.values
    weights = {} if target.weight is None else {"sample_weight": target.weight}
    raw = _raw(clone(estimator), training, [feature.name for feature in training.features])

    def fitted(foreign: Foreign) -> Foreign:
        with _blamed(estimator):
            inputs = foreign.inputs(training.table, columns, training.table_rows(rows))
            foreign.estimator.fit(inputs, outcome, **weights)
        return foreign

    takes_gaps = hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.allow_nan
    coding = [
        _commonest(array)
        if n_levels
        else np.array(np.nan if takes_gaps else standardising(array, None)[0])
        for array, n_levels in columns
    ]
    coded = Foreign(clone(estimator), training.classes, None, [], coding)
    if isinstance(estimator, Remedy):
        return fitted(raw)
    if not any(key.endswith("steps") for key in estimator.get_params()):
        return fitted(coded)
    try:
        return fitted(raw)
    except InputError as refusal:
        # Only trying tells whether a pipeline codes text itself.
        try:
            return fitted(coded)
        except InputError:
            raise refusal from refusal.__cause__


def _commonest(codes: Array) -> Array:
    levels, first, counts = np.unique(codes, return_index=True, return_counts=True)
    return levels[np.lexsort([first, -counts])][:_MOST_INDICATORS]
