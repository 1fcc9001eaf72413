"""The one feature encoder: raw columns to floats and category codes."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairdial.errors import InputError, quoted
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns
from fairdial.stats.groups import MISSING
from fairdial.tables.labels import as_labels, positions
from fairdial.tables.table import Table
from fairdial.tables.values import Kind, as_numbers, kind_of


@dataclass(frozen=True)
class TrainingProfile:
    """What a feature was like in training. `shift` works it out, and compares new rows with it."""

    filled: float
    """The share of rows that had a value."""
    flags: bool = False
    """Whether it held only 0 and 1."""
    size: float | None = None
    """The median size of a number that is not 0."""
    bounds: tuple[float, float] | None = None
    """Sizes outside these are on another scale. For dates, they hold all of training's."""
    span: tuple[float, float] | None = None
    """Nearly all of a number's values lay between these."""


@dataclass(frozen=True)
class Feature:
    """How one column is coded."""

    name: Hashable
    kind: Kind
    levels: tuple[Any, ...] = ()
    """A category's labels. Missing is the last of them if the training rows had any."""
    profile: TrainingProfile | None = None

    def known(self, coded: Array) -> Array:
        """A coded column as floats, with NaN for missing in a category too."""
        if self.levels and self.levels[-1] == MISSING:
            return np.where(coded == len(self.levels) - 1, np.nan, coded)
        return coded.astype(float, copy=False)

    def encode(self, series: pd.Series) -> Array:
        """Floats with NaN for missing, or codes with −1 for a level not seen in training."""
        if self.kind == "category":
            labels = as_labels(series)
            gaps = [MISSING] if labels.codes.min(initial=0) < 0 else []
            codes = positions([*labels.levels, *gaps], self.levels)
            return np.array(codes, np.int32).take(labels.codes)
        kind = kind_of(series)
        if kind == "category" and self.profile is not None and self.profile.flags:
            labels = as_labels(series)
            if -1 not in (flags := positions(labels.levels, [0, 1])):
                return np.array([*flags, np.nan]).take(labels.codes)
        if (kind == "date") != (self.kind == "date") and series.notna().any():
            raise InputError(
                f"{quoted(self.name)} held {self.kind}s when the model was fitted, but now holds "
                f"{quoted(series.dropna().iloc[0])}. Convert the column to {self.kind}s."
            )
        return as_numbers(series)


def learn_feature(series: pd.Series, categorical: bool = False) -> tuple[Feature, Array]:
    """A column's coding, and the column coded."""
    kind = "category" if categorical else kind_of(series)
    if kind != "category":
        return Feature(series.name, kind), as_numbers(series)
    labels = as_labels(series)
    codes, levels = labels.codes.astype(np.int32), labels.levels
    if codes.min() < 0:
        codes[codes < 0] = len(levels)
        levels = [*levels, MISSING]
    return Feature(series.name, kind, tuple(levels)), codes


def learn_features(
    table: Table,
    names: Sequence[Hashable],
    categorical: Collection[Hashable] = (),
    rows: Array | None = None,
) -> tuple[list[Feature], Columns]:
    """The coding of the named columns, learnt from `rows` (default: all), and those rows coded."""
    features, arrays = [], []
    for name in names:
        series = table.column(name, "features")
        feature, array = learn_feature(
            series if rows is None else series.iloc[rows], name in categorical
        )
        features.append(feature)
        arrays.append(array)
    n_rows = (table.n_rows or 0) if rows is None else len(rows)
    return features, Columns(arrays, [len(feature.levels) for feature in features], n_rows)


def encode(table: Table, features: Sequence[Feature]) -> Columns:
    """New rows in a known coding. Columns are matched by name."""
    ready = table.floats([feature.name for feature in features if feature.kind == "number"])
    arrays = [
        ready[f.name] if f.name in ready else f.encode(table.column(f.name, "feature"))
        for f in features
    ]
    return Columns(arrays, [len(feature.levels) for feature in features], table.n_rows or 0)
