"""What an estimator says that it can take. Nothing is fitted to find out."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import pandas as pd
from sklearn.utils import get_tags

from fairdial.remedies.common.base import Remedy

Takes = Literal["raw", "categories", "numbers"]

_PASSING_ON = (
    *("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV"),
    *("CalibratedClassifierCV", "FixedThresholdClassifier", "TunedThresholdClassifierCV"),
    "TransformedTargetRegressor",
)
"""scikit-learn's wrappers that hand the table on as it is."""
_FITTED_COPIES = ("best_estimator_", "estimator_", "regressor_", "estimator")


def is_from(estimator: Any, library: str, name: str | None = None) -> bool:
    """Whether it is of a class of that library, which need not be installed to ask."""
    return any(
        kind.__module__.partition(".")[0] == library and name in (None, kind.__name__)
        for kind in type(estimator).__mro__
    )


def is_all_sklearn(estimator: Any) -> bool:
    """Whether it and all its parts are scikit-learn's own, and run no function of others."""
    parts = [estimator, *(x for x in estimator.get_params().values() if hasattr(x, "fit"))]
    return all(
        type(part).__module__.startswith("sklearn.") and getattr(part, "func", None) is None
        for part in parts
    )


def inner(estimator: Any) -> Any:
    """The estimator inside any wrappers that only hand the table on."""
    while any(is_from(estimator, "sklearn", name) for name in _PASSING_ON):
        held = getattr(estimator, "estimator", None)
        if (held := getattr(estimator, "regressor", None) if held is None else held) is None:
            break
        estimator = held
    return estimator


def fitted_inner(estimator: Any) -> Any:
    """The fitted copy that such wrappers hold; of several, the first."""
    while any(is_from(estimator, "sklearn", name) for name in (*_PASSING_ON, "FrozenEstimator")):
        holder = vars(estimator).get("calibrated_classifiers_", [estimator])[0]
        held = (vars(holder).get(name) for name in _FITTED_COPIES)
        if (copy := next((x for x in held if x is not None), None)) is None:
            break
        estimator = copy
    return estimator


def settings(estimator: Any) -> Iterator[tuple[str, Any]]:
    """Each parameter of it and its parts by its own name, and each value that a search lists."""
    for key, value in estimator.get_params().items() if hasattr(estimator, "get_params") else ():
        if (name := key.rpartition("__")[2]) not in ("param_grid", "param_distributions"):
            yield name, value
            continue
        for grid in value if isinstance(value, list) else [value]:
            for tried, values in grid.items():
                for each in values if isinstance(values, list | tuple) else ():
                    yield tried.rpartition("__")[2], each


def steps(estimator: Any) -> Iterator[Any]:
    """The parts that rows pass through in turn; a bare estimator is its own one step."""
    estimator = inner(estimator)
    if not is_from(estimator, "sklearn", "Pipeline"):
        yield estimator
        return
    for _, step in estimator.steps:
        if step is not None and not isinstance(step, str):
            yield from steps(step)


def pipelines_in(estimator: Any) -> list[Any]:
    """It, if it is a pipeline, or else those that it holds, as a vote or a stack may."""
    if is_from(inner(estimator), "sklearn", "Pipeline"):
        return [estimator]
    held = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return [part for part in held if is_from(part, "sklearn", "Pipeline")]


def _tag(estimator: Any, name: str) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and getattr(get_tags(estimator).input_tags, name)


def declares_categories(estimator: Any) -> bool:
    """Whether it takes pandas categoricals."""
    if is_from(estimator, "lightgbm") or is_from(estimator, "catboost"):
        return True
    if is_from(estimator, "sklearn", "BaseHistGradientBoosting"):
        return estimator.categorical_features is not None
    if is_from(estimator, "sklearn", "CategoricalNB"):  # its categories are numeric codes
        return False
    return bool(getattr(estimator, "enable_categorical", False) or _tag(estimator, "categorical"))


def takes(estimator: Any, head: Callable[[], pd.DataFrame]) -> Takes:
    """`head` gives the first raw rows, for a step that is a plain function."""
    pipelines = pipelines_in(estimator)
    found = {_first_to_tell(list(steps(each)), head) for each in pipelines or [estimator]}
    return "raw" if "raw" in found else "categories" if found == {"categories"} else "numbers"


def _first_to_tell(parts: list[Any], head: Callable[[], pd.DataFrame]) -> Takes:
    rows = None
    for step in parts[:-1]:
        if is_from(step, "sklearn", "FunctionTransformer"):
            try:
                rows = head() if rows is None else rows
                rows = rows if step.func is None else step.func(rows, **step.kw_args or {})
            except Exception:
                return "numbers"
            if all(kind.kind in "biuf" for kind in pd.DataFrame(rows).infer_objects().dtypes):
                return "raw"
        elif is_from(step, "sklearn", "FeatureUnion"):
            found = [
                _first_to_tell([*steps(part), None], head) for _, part in step.transformer_list
            ]
            return "raw" if "raw" in found else "numbers"
        elif not _hands_text_on(step):
            return "raw" if codes_text(step) else "numbers"
    if isinstance(parts[-1], Remedy):
        return "raw"
    return "categories" if declares_categories(parts[-1]) else "numbers"


def _hands_text_on(step: Any) -> bool:
    filling = getattr(step, "strategy", None) in ("most_frequent", "constant")
    return hasattr(step, "fit_resample") or (filling and is_from(step, "sklearn", "SimpleImputer"))


def codes_text(step: Any) -> bool:
    """Whether a transformer takes raw columns. Any that is not scikit-learn's own is taken to."""
    return (
        not type(step).__module__.startswith("sklearn.")
        or is_from(step, "sklearn", "ColumnTransformer")
        or is_from(step, "sklearn", "FrozenEstimator")
        or _tag(step, "string")
        or _tag(step, "categorical")
    )


def takes_gaps(estimator: Any) -> bool:
    """Whether missing numbers reach an imputer, or the end, through steps that allow them."""
    for step in steps(estimator):
        if step.__class__.__name__.endswith("Imputer"):
            return True
        if not (_tag(step, "allow_nan") or is_from(step, "sklearn", "FunctionTransformer")):
            return False
    return True
