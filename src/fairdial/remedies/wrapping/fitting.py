"""Fitting a copy of the user's estimator."""

import inspect
import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from fairdial.errors import InputError, listing
from fairdial.remedies.base import Remedy
from fairdial.remedies.deweighted import Deweighted
from fairdial.remedies.training import Training
from fairdial.remedies.wrapping import needs
from fairdial.remedies.wrapping.model import Form, Input, Wrapped, blamed
from fairdial.remedies.wrapping.positions import check_positions
from fairdial.results.base import MISSING
from fairdial.stats.arrays import Array
from fairdial.stats.scaling import standardising
from fairdial.tables.encoder import Feature, Usual, learn_feature
from fairdial.tables.labels import plain
from fairdial.tables.shift import with_usual

_MOST_LEVELS = 100
"""So many of a category's levels get an indicator or, in a raw column, have their spelling kept."""


def fit_wrapped(estimator: Any, training: Training, rows: Array) -> Wrapped:
    """Fit a copy on these training rows."""
    if not hasattr(estimator, "get_params"):
        raise InputError(
            f"estimator={type(estimator).__name__} is not a scikit-learn estimator. Give one or, "
            "to adjust a model that is fitted already, say prefit=True."
        )
    if training.classes and not hasattr(estimator, "predict_proba"):
        raise no_probabilities(estimator)
    if not training.candidates:
        raise InputError("No feature is left for estimator=. Give more than S and identifiers.")
    estimator, table_rows = _copy(estimator, training), training.table_rows(rows)
    inputs, by_name = _inputs(estimator, training, table_rows)
    counted = [x for x in training.table.names if x not in (*training.sensitive, training.person)]
    check_positions(estimator, counted, inputs, len(training.table.names))

    target, seen = training.target.take(rows), np.zeros(0, int)
    outcome = target.values
    if training.classes:
        seen, outcome = np.unique(outcome, return_inverse=True)
        if _names_labels(estimator, training.classes):
            outcome = np.array(training.classes)[target.values]
    wrapped = Wrapped(estimator, inputs, by_name, target.n_classes, seen.tolist())
    options = _fit_options(estimator, inputs, target.weight)
    left_out = [name for name in counted if name not in training.candidates]
    also = f" and {listing(left_out)}" if left_out else ""
    with blamed(estimator, also), config_context(enable_metadata_routing=False):
        estimator.fit(wrapped.table(training.table, table_rows), outcome, **options)
    return wrapped


def no_probabilities(estimator: Any) -> InputError:
    return InputError(
        f"estimator={type(estimator).__name__} gives no probabilities. Use a classifier with "
        "predict_proba, or wrap this one in CalibratedClassifierCV."
    )


def _copy(estimator: Any, training: Training) -> Any:
    if needs.is_from(estimator, "catboost"):  # it copies its lists, which `clone` refuses
        return type(estimator)(**estimator.get_params())
    copy = clone(estimator)
    if isinstance(copy, Deweighted):
        declared = [name for name in training.categorical if name in training.candidates]
        copy.set_params(sensitive=None, person=None, categorical=copy.categorical or declared)
    return copy


def _names_labels(estimator: Any, classes: list[Any]) -> bool:
    """Whether a setting speaks of the outcome's labels. Otherwise it gets 0, 1, ..., as all can."""
    if any(isinstance(step, Remedy) for step in needs.steps(estimator)):
        return True
    for key, value in estimator.get_params().items():
        name = key.rpartition("__")[2]
        if name in ("constant", "pos_label", "class_names") and value is not None:
            return True
        if name.startswith("class_weight") and isinstance(value, Mapping):
            return all(label in classes for label in value)
        if name in ("scoring", "param_grid", "param_distributions"):
            if re.search(r"pos_label|class_weights?': .*\{", repr(value)):
                return True
    return False


def _fit_options(estimator: Any, inputs: list[Input], weight: Array | None) -> dict[str, Any]:
    """The arguments of `fit`, addressed to the last step where it is a pipeline."""
    prefix, last = "", estimator
    while needs.is_from(last, "sklearn", "Pipeline") or needs.is_from(
        last, "sklearn", "BaseSearchCV"
    ):
        if hasattr(last, "steps"):
            prefix, last = f"{prefix}{last.steps[-1][0]}__", last.steps[-1][1]
        else:
            last = last.estimator
    options: dict[str, Any] = {}
    if weight is not None:
        if not has_fit_parameter(last, "sample_weight") and not _takes_any_option(last):
            raise InputError(
                f"estimator={type(last).__name__} takes no sample_weight. Use one that does, or "
                "leave the weights out."
            )
        options["sample_weight"] = weight
    texts = [each.label for each in inputs if each.form == "text"]
    if texts and not list(needs.steps(last))[-1].get_params().get("cat_features"):
        options["cat_features"] = texts
    return {prefix + name: value for name, value in options.items()}


def _takes_any_option(estimator: Any) -> bool:
    parameters = inspect.signature(estimator.fit).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _inputs(estimator: Any, training: Training, rows: Array) -> tuple[list[Input], bool]:
    """How each column is given, as learnt from these rows of the table, and whether by name."""
    columns = [training.table.column(x, "feature").iloc[rows] for x in training.candidates]
    last = list(needs.steps(estimator))[-1]
    declared = [*training.categorical, *_own_categories(last, training.candidates)]
    coded = [learn_feature(series, series.name in declared) for series in columns]
    takes = needs.takes(estimator, lambda: pd.DataFrame({s.name: s.array[:20] for s in columns}))
    gaps = needs.takes_gaps(estimator)
    if takes == "numbers" and needs.pipelines_in(estimator):
        # Its later steps may go by the columns' names, which plain numbers can keep.
        numeric = all(s.dtype.kind in "biuf" and s.name not in declared for s in columns)
        if numeric and (gaps or all(series.notna().all() for series in columns)):
            takes = "raw"
    if takes == "raw":
        return [raw_input(series) for series in columns], training.table.named or isinstance(
            last, Remedy
        )
    if takes == "numbers":
        return [_as_numbers(*pair, gaps) for pair in coded], False
    labels = _safe_labels(training.candidates)
    found = [
        _as_category(last, *pair, label, declared)
        for pair, label in zip(coded, labels, strict=True)
    ]
    return found, True


def _own_categories(estimator: Any, names: list[Hashable]) -> list[Hashable]:
    """The columns that CatBoost has been told are categories."""
    told = (
        estimator.get_params().get("cat_features") if needs.is_from(estimator, "catboost") else None
    )
    return [
        x for k, x in enumerate(names) if told is not None and (x in list(told) or k in list(told))
    ]


def raw_input(series: pd.Series, label: Hashable | None = None) -> Input:
    """A column as it is. A pandas categorical keeps its categories, whatever a batch holds."""
    label = series.name if label is None else label
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = tuple(map(plain, series.cat.categories.tolist()))
        form: Form = "ordered" if series.cat.ordered else "categorical"
        return Input(Feature(series.name, "category", levels), form, label)
    feature, codes = learn_feature(series)
    if feature.levels:
        repeated = np.bincount(codes)[codes] > 1
        levels = _commonest(feature, codes[repeated], _MOST_LEVELS)
        feature = replace(feature, levels=tuple(x for x in levels if x != MISSING))
    return Input(feature, "raw", label)


def _as_numbers(feature: Feature, coded: Array, gaps: bool) -> Input:
    if feature.levels:
        levels = _commonest(feature, coded, _MOST_LEVELS)
        return Input(replace(feature, levels=levels), "indicators", feature.name)
    return Input(
        with_usual(feature, coded),
        "number",
        feature.name,
        None if gaps else standardising(coded, None)[0],
    )


def _as_category(
    estimator: Any, feature: Feature, coded: Array, label: str, declared: list[Hashable]
) -> Input:
    levels = [level for level in feature.levels if level != MISSING]
    if not feature.levels:
        return Input(with_usual(feature, coded), "number", label)
    if not levels or (feature.name not in declared and all(isinstance(x, bool) for x in levels)):
        return Input(
            Feature(feature.name, "number", usual=Usual(filled=False, flags=True)), "number", label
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
