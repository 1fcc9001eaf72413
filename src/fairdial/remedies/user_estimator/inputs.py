"""The form in which an estimator is given each column, as learnt from its training rows."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.remedies.common.base import Remedy
from fairdial.remedies.common.training import Training
from fairdial.remedies.user_estimator import needs
from fairdial.remedies.user_estimator.model import Form, Input
from fairdial.stats.arrays import Array
from fairdial.stats.groups import MISSING
from fairdial.stats.scaling import standardising
from fairdial.tables.encoder import Feature, TrainingProfile, learn_feature
from fairdial.tables.labels import plain
from fairdial.tables.shift import with_profile
from fairdial.tables.table import as_list

_MOST_LEVELS = 100
"""So many of a category's levels get an indicator or, in a raw column, have their spelling kept."""


def learn_inputs(estimator: Any, training: Training, rows: Array) -> tuple[list[Input], bool]:
    """How each column is given, as learnt from these rows of the table, and whether by name."""
    columns = [training.table.column(x, "feature").iloc[rows] for x in training.candidates]
    last = list(needs.steps(estimator))[-1]
    declared = [*training.categorical, *_own_categories(last, training.candidates)]
    takes = needs.takes(estimator, lambda: pd.DataFrame({s.name: s.array[:20] for s in columns}))
    gaps = needs.takes_gaps(estimator)
    if takes == "numbers" and needs.pipelines_in(estimator):
        # Its later steps may go by the columns' names, which plain numbers can keep.
        numeric = all(s.dtype.kind in "biuf" and s.name not in declared for s in columns)
        if numeric and (gaps or all(series.notna().all() for series in columns)):
            takes = "raw"
    if takes == "raw":
        by_name = training.table.named or isinstance(last, Remedy)
        return [raw_input(series) for series in columns], by_name
    coded = [learn_feature(series, series.name in declared) for series in columns]
    labels = _safe_labels(training.candidates)
    if takes == "numbers":
        found = [_as_numbers(*x, label, gaps) for x, label in zip(coded, labels, strict=True)]
        # XGBoost's constraints may go by name, and scikit-learn checks names at prediction.
        plain_numbers = training.table.named and all(each.form == "number" for each in found)
        named = plain_numbers and needs.is_all_sklearn(estimator)
        return found, named or needs.is_from(needs.inner(estimator), "xgboost")
    found = [
        _as_category(last, *pair, label, declared)
        for pair, label in zip(coded, labels, strict=True)
    ]
    return found, True


def _own_categories(estimator: Any, names: list[Hashable]) -> list[Hashable]:
    """The columns that CatBoost has been told are categories."""
    if not needs.is_from(estimator, "catboost"):
        return []
    told = as_list(estimator.get_params().get("cat_features"))
    return [name for k, name in enumerate(names) if name in told or k in told]


def category_form(series: pd.Series) -> Form:
    return "ordered" if getattr(series.dtype, "ordered", False) else "categorical"


def raw_input(series: pd.Series, label: Hashable | None = None) -> Input:
    """A column as it is. A pandas categorical keeps its categories, whatever a batch holds."""
    label = series.name if label is None else label
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = tuple(map(plain, series.cat.categories.tolist()))
        return Input(Feature(series.name, "category", levels), category_form(series), label)
    feature, codes = learn_feature(series)
    if feature.levels:
        repeated = np.bincount(codes)[codes] > 1
        levels = _commonest(feature, codes[repeated], _MOST_LEVELS)
        feature = replace(feature, levels=tuple(x for x in levels if x != MISSING))
    return Input(feature, "raw", label)


def _as_numbers(feature: Feature, coded: Array, label: str, gaps: bool) -> Input:
    if feature.levels:
        levels = _commonest(feature, coded, _MOST_LEVELS)
        return Input(replace(feature, levels=levels), "indicators", label)
    fill = None if gaps else standardising(coded, None)[0]
    return Input(with_profile(feature, coded), "number", label, fill)


def _as_category(
    estimator: Any, feature: Feature, coded: Array, label: str, declared: list[Hashable]
) -> Input:
    levels = [level for level in feature.levels if level != MISSING]
    if not feature.levels:
        return Input(with_profile(feature, coded), "number", label)
    if not levels or (feature.name not in declared and all(isinstance(x, bool) for x in levels)):
        return Input(
            Feature(feature.name, "number", profile=TrainingProfile(filled=0.0, flags=True)),
            "number",
            label,
        )
    if needs.is_from(estimator, "catboost"):  # it takes no missing category
        return Input(feature, "text", label)
    if needs.is_from(estimator, "sklearn", "BaseHistGradientBoosting"):
        kept = set(_commonest(feature, coded, estimator.max_bins - 1))
        levels = [level for level in levels if level in kept]
    if {type(level) for level in levels} not in ({str}, {int}):  # XGBoost takes no others
        levels = list(dict.fromkeys(map(str, levels)))
    return Input(replace(feature, levels=tuple(levels)), "categorical", label)


def _commonest(feature: Feature, codes: Array, most: int) -> tuple[Any, ...]:
    found, first, counts = np.unique(codes, return_index=True, return_counts=True)
    return tuple(feature.levels[k] for k in found[np.lexsort([first, -counts])][:most])


def _safe_labels(names: list[Hashable]) -> list[str]:
    """The names, without the characters that LightGBM and XGBoost refuse."""
    labels = [re.sub(r'[\[\]{}<,:"]', "_", str(name)) for name in names]
    distinct = len({"_".join(label.split()) for label in labels}) == len(labels)
    return labels if distinct else [f"{label}_{k}" for k, label in enumerate(labels)]
