"""A model that is fitted already, matched to the table's columns by name."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from fairdial.errors import InputError, listing, quoted
from fairdial.notes import warning
from fairdial.remedies.common.base import Remedy
from fairdial.remedies.common.training import Training
from fairdial.remedies.user_estimator import needs
from fairdial.remedies.user_estimator.fitting import no_probabilities
from fairdial.remedies.user_estimator.inputs import category_form, raw_input
from fairdial.remedies.user_estimator.model import Input, UserEstimator
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target
from fairdial.tables.copies import copy_notes
from fairdial.tables.encoder import Feature
from fairdial.tables.labels import all_truths, plain, same_label, truth
from fairdial.tables.table import Table
from fairdial.tables.values import kind_of


def is_frozen(estimator: Any) -> bool:
    return needs.is_from(estimator, "sklearn", "FrozenEstimator")


def is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError, TypeError:
        return False
    return True


def fitted_names(estimator: Any) -> list[Hashable] | None:
    """The columns that a model was fitted on; None if they had no names."""
    if isinstance(estimator, Remedy):
        named = estimator.columns_ is not None
        return [feature.name for feature in estimator.features_] if named else None
    if needs.is_from(estimator, "statsmodels"):
        return _statsmodels_names(estimator.model)
    names = estimator.feature_name() if needs.is_from(estimator, "lightgbm", "Booster") else None
    for attribute in ("feature_names_in_", "feature_names_", "feature_names"):
        names = getattr(estimator, attribute, None) if names is None else names
    # LightGBM and CatBoost make up names for an array's columns.
    if names is None or all(x in (f"Column_{k}", str(k)) for k, x in enumerate(names)):
        return None
    return [str(name) for name in names]


def _statsmodels_names(model: Any) -> list[Hashable] | None:
    if formula := getattr(model, "formula", None):
        terms = str(formula).partition("~")[2]
        return [
            x
            for x in model.data.frame
            if re.search(rf"(?<![\w.]){re.escape(str(x))}(?![\w.(])", terms)
        ]
    if not isinstance(model.data.orig_exog, pd.DataFrame | pd.Series):
        return None
    return [x for k, x in enumerate(model.exog_names) if k != model.data.const_idx]


def unfrozen(estimator: Any) -> Any:
    while is_frozen(estimator):
        estimator = estimator.estimator
    return estimator


def adopt(estimator: Any, training: Training, notes: list[str]) -> UserEstimator:
    """`adopt_columns`, for a remedy: it must do without the sensitive attributes."""
    estimator = unfrozen(estimator)
    adopted = adopt_columns(estimator, training.table, training.offered, training.classes, notes)
    names = [each.feature.name for each in adopted.inputs]
    if used := [name for name in names if name in training.sensitive]:
        raise InputError(
            f"estimator={type(estimator).__name__} was fitted on {listing(used)}, and is given no "
            "sensitive attribute. Fit it again without."
        )
    copies = {name: attribute for name, attribute in training.copies.items() if name in names}
    notes += map(warning, copy_notes(copies, "and the fitted estimator uses it"))
    return adopted


def adopt_columns(
    estimator: Any, table: Table, offered: list[Hashable], classes: list[Any], notes: list[str]
) -> UserEstimator:
    """It gets the raw columns that it was fitted on or, if those had no names, the `offered`."""
    kind = type(estimator).__name__
    if not hasattr(estimator, "predict"):
        raise InputError(f"estimator={kind} cannot predict. Give a fitted model.")
    if isinstance(estimator, BaseEstimator) and not is_fitted(estimator):
        raise InputError(f"estimator={kind} is not fitted. Fit it, or leave prefit= out.")
    labels = fitted_names(estimator)
    names = offered
    if labels is not None and (table.named or isinstance(estimator, Remedy)):
        names = [table.find(label, "the estimator's feature") for label in labels]
    elif labels is not None and len(labels) != len(names):
        raise InputError(f"estimator={kind} needs {listing(labels)}. Give X with those names.")
    elif labels is None and table.named:
        unnamed = f"estimator={kind} was fitted on columns without names"
        if not hasattr(estimator, "get_params"):
            raise InputError(
                f"{unnamed}. Give X as an array in the same order, or fit it on a frame."
            )
        notes.append(warning(f"{unnamed}, so it gets these by position: {listing(names, 50)}."))

    columns = [table.column(name, "feature") for name in names]
    known = _known_categories(estimator, columns)
    inputs = [
        Input(Feature(series.name, "category", known[k]), category_form(series), label)
        if k in known
        else raw_input(series, label)
        for k, (series, label) in enumerate(zip(columns, labels or names, strict=True))
    ]
    by_name = labels is not None or bool(known) or isinstance(estimator, Remedy)
    positions = class_positions(estimator, classes)
    return UserEstimator(estimator, inputs, by_name, len(classes), positions, _constant(estimator))


def refuse_reversed(adopted: UserEstimator, scores: Array, target: Target) -> None:
    """Refuse scores that fall as the outcome rises, beyond chance."""
    if target.n_classes > 2 or not np.ptp(scores) or not np.ptp(target.values):
        return
    correlation = np.corrcoef(scores[:, 0], target.values)[0, 1]
    if correlation < min(-0.1, -4 / np.sqrt(len(scores))):
        raise InputError(
            f"estimator={type(adopted.estimator).__name__} runs backwards: its score has a "
            f"correlation of {correlation:.2f} with the outcome. Give the outcome coded as it was "
            "when the model was fitted."
        )


def _constant(estimator: Any) -> tuple[int, str] | None:
    if not needs.is_from(estimator, "statsmodels") or fitted_names(estimator) is None:
        return None
    model, place = estimator.model, estimator.model.data.const_idx
    if place is None or getattr(model, "formula", None):
        return None
    return int(place), model.exog_names[place]


def class_positions(estimator: Any, classes: list[Any]) -> list[int]:
    if not classes:
        return []
    if not hasattr(estimator, "predict_proba"):
        # A bare booster's or a statsmodels fit's prediction is the probability of a 1.
        if hasattr(estimator, "get_params"):
            raise no_probabilities(estimator)
        if (label := _modelled_label(estimator)) and any(found := same_label(label, classes)):
            return [found.index(True)]
        if len(classes) > 2 or not all_truths(classes):
            raise InputError(
                f"estimator={type(estimator).__name__} does not say which of {listing(classes)} "
                "its probability is of. Give the outcome as the 0 and 1 that it was fitted on."
            )
        return [[truth(label) for label in classes].index(True)]
    own = [plain(label) for label in estimator.classes_]
    matches = [same_label(label, classes) for label in own]
    if not all(map(any, matches)):
        raise InputError(
            f"estimator= predicts {listing(own)}, but the outcome has {listing(classes)}. "
            "Use the same labels in both."
        )
    return [found.index(True) for found in matches]


def _modelled_label(estimator: Any) -> str | None:
    """Of an outcome of two labels, a statsmodels formula models the first: `y[No]`."""
    names = estimator.model.endog_names if needs.is_from(estimator, "statsmodels") else None
    found = re.search(r"\[(.*)\]$", names[0]) if isinstance(names, list) else None
    return found[1] if found else None


def _known_categories(estimator: Any, columns: list[pd.Series]) -> dict[int, tuple[Any, ...]]:
    """By position, the categories that LightGBM or XGBoost was fitted on, in their order."""
    estimator = needs.fitted_inner(estimator)
    if needs.is_from(estimator, "lightgbm"):
        booster = getattr(estimator, "booster_", estimator)
        lists = booster.pandas_categorical or []
        told = [booster.params.get(f"categorical_{word}") for word in ("column", "feature")]
        places = {k for listed in told if isinstance(listed, list) for k in listed}
        if len(places) != len(lists):  # it counts ordered categoricals as numbers
            places = {
                k for k, s in enumerate(columns) if kind_of(s) == "category" and s.dtype != bool
            }
        return (
            dict(zip(sorted(places), map(tuple, lists), strict=True))
            if len(places) == len(lists)
            else {}
        )
    if not needs.is_from(estimator, "xgboost"):
        return {}
    booster = estimator.get_booster() if hasattr(estimator, "get_booster") else estimator
    stored: list[Any] = []
    if hasattr(booster, "get_categories") and "c" in (booster.feature_types or ()):
        stored = booster.get_categories(export_to_arrow=True).to_arrow() or []
    known = {k: tuple(x.to_pylist()) for k, (_, x) in enumerate(stored) if x is not None}
    for k, (kind, series) in enumerate(zip(booster.feature_types or (), columns, strict=False)):
        if kind == "c" and k not in known and kind_of(series) == "category":
            if not isinstance(series.dtype, pd.CategoricalDtype):
                raise InputError(
                    f"This XGBoost model knows the levels of {quoted(series.name)} only by their "
                    "codes. Give the column as the pandas categorical that it was fitted on."
                )
    return known
