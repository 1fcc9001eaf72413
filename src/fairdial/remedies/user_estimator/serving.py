"""The user's fitted estimator as one that takes the raw columns, and needs nothing of fairdial's.

Its steps are plain pandas calls, as scikit-learn's encoders give no pandas categoricals.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter, itemgetter, methodcaller
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fairdial.remedies.common.training import Training
from fairdial.remedies.user_estimator.model import UNSEEN, Input, UserEstimator
from fairdial.stats.arrays import Array
from fairdial.stats.groups import MISSING
from fairdial.tables.labels import label_key

Form = Literal["bare", "by name", "by position"]
"""The estimator itself, or a pipeline that finds its columns in this way."""
Step = Callable[[Any], Any]
_TRIAL_ROWS = 300


def find_form(learner: UserEstimator, training: Training) -> Form | None:
    """The simplest that predicts from the raw training rows just what the learner does."""
    table, rows = training.table, _trial_rows(learner, training)
    names = [each.feature.name for each in learner.inputs]
    raw = pd.DataFrame({x: table.column(x, "feature").iloc[rows].array for x in names})
    method = "predict_proba" if learner.n_classes else "predict"
    wanted = getattr(learner.estimator, method)(learner.table(table, rows))
    forms: list[Form] = ["bare", "by name" if table.named else "by position"]
    # Whatever the estimator raises, or warns of, it does not take these columns.
    for form in forms:
        with suppress(Exception), warnings.catch_warnings(action="error", category=UserWarning):
            found = getattr(in_form(learner, form), method)(raw if table.named else raw.to_numpy())
            if np.allclose(found, wanted, rtol=1e-9, atol=0):
                return form
    return None


def _trial_rows(learner: UserEstimator, training: Training) -> Array:
    """Rows of the table, among them one with each column's blank and each of its levels."""
    n_rows = training.columns.n_rows
    found = [np.arange(0, n_rows, max(n_rows // _TRIAL_ROWS, 1))]
    given = {each.feature.name for each in learner.inputs}
    for feature, array in zip(training.features, training.columns.arrays, strict=True):
        if feature.name in given:
            kinds = pd.Series(array if feature.levels else np.isnan(array), copy=False)
            found.append(np.flatnonzero(~kinds.duplicated())[:_TRIAL_ROWS])
    return training.table_rows(np.unique(np.concatenate(found)))


def in_form(learner: UserEstimator, form: Form) -> Any:
    if form == "bare":
        return learner.estimator
    inputs = learner.inputs
    names, labels = [each.feature.name for each in inputs], [str(each.label) for each in inputs]
    codings = {
        label: make_pipeline(
            *map(FunctionTransformer, [itemgetter(label), *_coding(each)])
        ).transform
        for label, each in zip(labels, inputs, strict=True)
    }
    steps: dict[str, Step] = {"frame": pd.DataFrame}
    if form == "by name":
        steps["select"] = itemgetter(names)
    steps["rename"] = methodcaller("set_axis", labels, axis=1)
    steps["code"] = methodcaller("assign", **codings)
    if spread := [each.label for each in inputs if each.form == "indicators"]:
        steps["spread"] = methodcaller("pipe", pd.get_dummies, prefix_sep="=", columns=spread)
        steps["order"] = itemgetter([label for each in inputs for label in each.labels])
    if not learner.by_name:
        steps["array"] = methodcaller("to_numpy", float)
    parts = [(name, FunctionTransformer(step)) for name, step in steps.items()]
    if form == "by name":
        parts[0][1].fit(pd.DataFrame(columns=names))  # for `feature_names_in_`
    return Pipeline([*parts, ("estimator", learner.estimator)])


def _coding(each: Input) -> list[Step]:
    """What `Input.values` does to a column."""
    levels = each.feature.levels
    if each.form == "number":
        days = [
            methodcaller("pipe", pd.to_datetime, utc=True),
            methodcaller("sub", pd.Timestamp(0, unit="s", tz="UTC")),
            methodcaller("div", pd.Timedelta(days=1)),
        ]
        filled = [] if each.fill is None else [methodcaller("fillna", each.fill)]
        return [
            *(days if each.feature.kind == "date" else []),
            methodcaller("astype", float),
            *filled,
        ]
    if each.form == "text":
        return [*_recoding(levels, list(map(str, levels))), methodcaller("fillna", UNSEEN)]
    values = list(range(len(levels))) if each.form == "indicators" else list(levels)
    kind = pd.CategoricalDtype(pd.Index(values, tupleize_cols=False), each.form == "ordered")
    return [*_recoding(levels, values), methodcaller("astype", kind)]


def _recoding(levels: tuple[Any, ...], values: list[Any]) -> list[Step]:
    """Each level to its value, whatever its type, case and spacing; any other to a blank."""
    on_text = [
        methodcaller("strip"),
        methodcaller("replace", r"\s+", " ", regex=True),
        methodcaller("replace", r"^(-?\d+)\.0$", r"\1", regex=True),
    ]
    keys = list(map(label_key, levels))
    if len(set(keys)) == len(keys):
        on_text.append(methodcaller("casefold"))
    else:
        keys = [" ".join(str(level).split()) for level in levels]
    mapping = dict(zip(keys, values, strict=True))
    if MISSING in mapping:
        mapping[""] = mapping[MISSING]
    return [
        methodcaller("astype", "string"),
        methodcaller("fillna", ""),
        *(step for call in on_text for step in (attrgetter("str"), call)),
        methodcaller("map", mapping),
    ]
