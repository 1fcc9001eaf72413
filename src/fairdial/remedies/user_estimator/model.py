"""The user's fitted estimator, and the form in which it takes each column."""

from collections.abc import Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from fairdial.errors import InputError, as_input_error, listing, plural
from fairdial.runtime.process import keeping_warning_filters
from fairdial.stats.arrays import Array
from fairdial.stats.columns import complement, require_finite
from fairdial.tables.encoder import Feature
from fairdial.tables.labels import as_labels, positions
from fairdial.tables.table import Table

Form = Literal["raw", "number", "indicators", "categorical", "ordered", "text"]
UNSEEN = "(unseen)"


@dataclass(frozen=True)
class Input:
    """One of the table's columns. Its coding is fixed, so a row is coded alike in any batch."""

    feature: Feature
    form: Form
    label: Hashable
    """What the estimator calls it."""
    fill: float | None = None
    """What stands in for a missing number, if the estimator cannot take one."""

    @property
    def labels(self) -> list[Hashable]:
        """Of the columns that the estimator gets for it."""
        if self.form != "indicators":
            return [self.label]
        return [f"{self.label}={k}" for k in range(len(self.feature.levels))]

    def values(self, series: pd.Series) -> Any:
        if self.form == "raw":
            return self._respelt(series)
        coded, levels = self.feature.encode(series), self.feature.levels
        if self.form == "number":
            return coded if self.fill is None else np.where(np.isnan(coded), self.fill, coded)
        if self.form == "indicators":
            return coded[:, None] == np.arange(len(levels))
        if self.form == "text":
            return np.array([*map(str, levels), UNSEEN], object)[coded]
        categories = pd.Index(list(levels), tupleize_cols=False)
        return pd.Categorical.from_codes(coded, categories, ordered=self.form == "ordered")

    def _respelt(self, series: pd.Series) -> Any:
        """The column as it is, but with each known level as training spelt it."""
        if not (known := self.feature.levels):
            return series.array
        labels = as_labels(series)
        found = positions(labels.levels, known)
        spelt = [x if k < 0 else known[k] for x, k in zip(labels.levels, found, strict=True)]
        if spelt == labels.levels:
            return series.array
        return pd.Series([*spelt, np.nan], dtype=object).take(labels.codes).infer_objects().array


@dataclass(frozen=True)
class UserEstimator:
    estimator: Any
    inputs: list[Input]
    by_name: bool
    """Whether it takes a frame, and not an array."""
    n_classes: int
    classes: list[int]
    """For each probability that it gives, the position of that class among ours."""
    constant: tuple[int, str] | None = None
    """The place and name of a column of ones, which a statsmodels fit may have."""

    def table(self, table: Table, rows: Array | None) -> Any:
        """These rows (default: all), as the estimator takes them."""
        columns = self.columns(table, rows)
        if not self.by_name and all(x.form in ("number", "indicators") for x in self.inputs):
            return np.column_stack(list(columns.values())).astype(float, copy=False)
        return self.as_taken(pd.DataFrame(columns, copy=False))

    def columns(self, table: Table, rows: Array | None) -> dict[Hashable, Any]:
        columns: dict[Hashable, Any] = {}
        for each in self.inputs:
            series = table.column(each.feature.name, "feature")
            values = each.values(series if rows is None else series.iloc[rows])
            if self.by_name and each.form == "indicators":
                columns |= dict(zip(each.labels, values.T, strict=True))
            else:
                columns[each.label] = values
        return columns

    def as_taken(self, frame: pd.DataFrame) -> Any:
        """A frame of its `columns`, with any constant; or their array."""
        if self.constant is not None:
            frame = frame.copy(deep=False)
            frame.insert(*self.constant, 1.0)
        return frame if self.by_name else frame.to_numpy()

    @keeping_warning_filters
    def predict(self, table: Table, rows: Array | None = None) -> Array:
        """Shape (rows, outputs)."""
        inputs, estimator = self.table(table, rows), self.estimator
        with blamed(estimator):
            if self.n_classes and hasattr(estimator, "predict_proba"):
                found = np.asarray(estimator.predict_proba(inputs), float)
            else:
                predict = getattr(estimator, "inplace_predict", None) or estimator.predict
                found = np.asarray(predict(inputs), float).reshape(len(inputs), -1)
        if found.shape[1] != max(len(self.classes), 1):
            raise InputError(
                f"estimator={type(estimator).__name__} gives {found.shape[1]} numbers for each "
                "row, which does not fit the outcome."
            )
        if (undefined := np.isnan(found).any(axis=1)).any():
            blank = pd.DataFrame(inputs)[undefined].isna().any()
            if self.by_name and blank.any():
                raise InputError(
                    f"estimator={type(estimator).__name__} gives no score for "
                    f"{plural(undefined.sum(), 'row')} with blanks, in "
                    f"{listing(blank.index[blank])}. Fill them as for its training, or leave the "
                    "rows out."
                )
        if not self.n_classes:
            return require_finite(found)
        if require_finite(found).min() < 0 or found.max() > 1 + 1e-6:
            raise InputError(
                f"estimator={type(estimator).__name__} gives scores from {found.min():.3g} to "
                f"{found.max():.3g}, which are not probabilities."
            )
        shares = np.zeros((len(found), self.n_classes))
        shares[:, self.classes] = found
        if self.n_classes > 2:
            return shares
        # Its own last column is the one that a threshold is about.
        return shares[:, 1:] if self.classes[-1] == 1 else complement(shares[:, :1])


def blamed(estimator: Any, more: str = "") -> AbstractContextManager[None]:
    return as_input_error(
        lambda error: (
            f"estimator={type(estimator).__name__} failed on the features, which it is "
            f"given without the sensitive attributes{more}: {error}"
        )
    )
