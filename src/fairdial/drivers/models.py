"""Whatever is given as the model, as one thing that predicts for made-up people."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fairdial.errors import InputError, as_input_error, listing, plural
from fairdial.model_files.saving import load_model
from fairdial.remedies.common.base import Remedy
from fairdial.remedies.user_estimator.prefit import adopt_columns, fitted_names, is_fitted, unfrozen
from fairdial.stats.arrays import Array
from fairdial.stats.columns import class_shares
from fairdial.tables.labels import plain
from fairdial.tables.table import Table, as_series
from fairdial.tables.values import kind_of

_CHECKED_ROWS = 1000


class Model(ABC):
    features: list[Hashable]
    """The table's columns that it is given."""
    classes: list[Any]
    """None are known of a function, or of a model of numbers."""
    description: str
    _frame: pd.DataFrame
    """A column for each of the features, as the model takes it."""

    @property
    def codes(self) -> list[Array]:
        """As `Walk` takes them."""
        return [_codes(column) for _, column in self._frame.items()]

    def outputs(self, rows: list[Array] | None, label: Any = None) -> pd.Series:
        """Its own predictions or, for a `label`, that class's probability.

        Each column comes from its own `rows`; without those, the people are the table's.
        """
        frame = self._frame
        if rows is not None:
            pairs = zip(frame.items(), rows, strict=True)
            frame = pd.DataFrame({name: _taken(x, own) for (name, x), own in pairs}, copy=False)
        found = as_series(self._predict(frame, label), "model")
        if len(found) != len(frame):
            raise InputError(
                f"The model gives {plural(len(found), 'value')} for {plural(len(frame), 'row')}. "
                "It has to give one for each."
            )
        return found.set_axis(frame.index).rename("the model's output")

    def _blamed(self) -> AbstractContextManager[None]:
        return as_input_error(
            lambda error: (
                f"The model failed on the columns {listing(self.features, 30)}: "
                f"{error!r}. If it takes others, name them with features=."
            )
        )

    @abstractmethod
    def _predict(self, frame: pd.DataFrame, label: Any) -> Any: ...


def _taken(column: pd.Series, rows: Array) -> Any:
    """A frame is quicker to build from arrays, but would guess a type for plain objects."""
    if column.dtype == object:
        return pd.Series(column.to_numpy().take(rows), dtype=object, copy=False)
    values = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    return values.take(rows)


def _codes(column: pd.Series) -> Array:
    try:
        return pd.factorize(column)[0]
    except TypeError:  # lists and dicts cannot be hashed
        return np.arange(len(column))


def _as_frame(table: Table, names: list[Hashable]) -> pd.DataFrame:
    columns = {name: table.column(name, "features").reset_index(drop=True) for name in names}
    return pd.DataFrame(columns, copy=False)


class _Own(Model):
    """One of fairdial's."""

    def __init__(self, model: Remedy, table: Table) -> None:
        names = [feature.name for feature in model.features_]
        self._model, self.features = model, table.find_all(names, "the model's feature")
        self._frame = _as_frame(table, self.features).set_axis(names, axis=1)
        self.classes = list(map(plain, getattr(model, "classes_", ())))

    def _predict(self, frame: pd.DataFrame, label: Any) -> Any:
        model: Any = self._model
        outputs = model._scores(table := Table(frame), model._encode(table))
        if not self.classes:
            return outputs[:, 0]
        shares = class_shares(outputs)
        return model._decide(shares) if label is None else shares[:, self.classes.index(label)]


class _Fitted(Model):
    """Another library's."""

    def __init__(self, model: Any, table: Table, offered: list[Hashable], notes: list[str]) -> None:
        self._adopted = adopted = adopt_columns(model, table, offered, [], notes)
        self.features = [each.feature.name for each in adopted.inputs]
        self._frame = pd.DataFrame(adopted.columns(table, None), copy=False)
        self.classes = list(map(plain, getattr(model, "classes_", ())))

    def _predict(self, frame: pd.DataFrame, label: Any) -> Any:
        estimator, inputs = self._adopted.estimator, self._adopted.as_taken(frame)
        if label is not None and not hasattr(estimator, "predict_proba"):
            raise InputError(
                f"This {type(estimator).__name__} gives no probabilities. Explain its decisions, "
                "or give a function that gives its scores."
            )
        with self._blamed():
            if label is not None:
                return estimator.predict_proba(inputs)[:, self.classes.index(label)]
            return (getattr(estimator, "inplace_predict", None) or estimator.predict)(inputs)


class _Function(Model):
    def __init__(
        self, function: Callable[[Any], Any], table: Table, names: list[Hashable], like: Any
    ) -> None:
        self._function, self.features, self.classes = function, names, []
        self._frame, self._like = _as_frame(table, names), like
        self._check_row_by_row()

    def _check_row_by_row(self) -> None:
        """It will be asked about other people, in other company."""
        rows = np.random.default_rng(0).permutation(len(self._frame))[:_CHECKED_ROWS]
        whole = self.outputs([rows] * len(self.features))
        half = np.arange(len(rows))[::-2]
        first, again = whole.iloc[half], self.outputs([rows[half]] * len(self.features))
        if kind_of(first) == kind_of(again) == "number":
            a, b = (x.to_numpy(float, na_value=np.nan) for x in (first, again))
            same = np.isclose(a, b, 1e-4, 1e-6 * np.fmax.reduce(np.abs(a)), equal_nan=True)
        else:
            same = first.astype(str).array == again.astype(str).array
        if not np.all(same):
            raise InputError(
                "The function's output for a row changes with the other rows, their order, or by "
                "chance. It has to score each row by itself, and keep their order. Or give its "
                "outputs as score= or prediction=, without a model."
            )

    def _predict(self, frame: pd.DataFrame, label: Any) -> Any:
        rows: Any = frame.copy()
        if isinstance(self._like, np.ndarray):
            rows = frame.to_numpy()
        elif type(self._like).__module__.startswith("polars"):
            import polars as pl

            rows = pl.from_pandas(frame)
        with self._blamed():
            found = self._function(rows)
        if isinstance(found, pd.Series | pd.DataFrame) and found.index.sort_values().equals(
            frame.index
        ):
            found = found.sort_index()
        # Two columns are the probabilities of two classes.
        two = getattr(found, "shape", ())[1:] == (2,)
        return np.asarray(found)[:, 1] if two else found


def opened(model: Any, trusted: Any) -> Any:
    """The model, or the one in a file."""
    if isinstance(model, str | os.PathLike):
        return load_model(model, trusted=trusted)
    return unfrozen(model)


def own_columns(model: Any) -> list[Hashable] | None:
    """The columns that it needs, if it knows their names."""
    if isinstance(model, BaseEstimator) and not is_fitted(model):
        raise InputError(f"This {type(model).__name__} is not fitted. Fit it first.")
    return fitted_names(model) if hasattr(model, "predict") else None


def as_model(
    model: Any, table: Table, offered: list[Hashable], data: Any, notes: list[str]
) -> Model:
    """A model that does not know its columns by name is given those `offered`."""
    if isinstance(model, Remedy) and (model.columns_ is not None or not table.named):
        found: Model = _Own(model, table)
    elif hasattr(model, "predict"):
        found = _Fitted(model, table, offered, notes)
    elif callable(model):
        found = _Function(model, table, offered, data)
    else:
        raise InputError(
            f"model= is a {type(model).__name__}. Give a fitted estimator, a function, a model "
            "file's path, or None with score= or prediction=; and then the table."
        )
    found.description = getattr(model, "__name__", type(model).__name__).replace(
        "<lambda>", "the function"
    )
    return found
