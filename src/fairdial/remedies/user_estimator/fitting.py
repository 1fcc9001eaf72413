"""Fitting a copy of the user's estimator."""

import inspect
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from fairdial.errors import InputError, listing
from fairdial.remedies.common.base import Remedy
from fairdial.remedies.common.deweighted import Deweighted
from fairdial.remedies.common.training import Training
from fairdial.remedies.user_estimator import needs
from fairdial.remedies.user_estimator.inputs import learn_inputs
from fairdial.remedies.user_estimator.model import Input, UserEstimator, blamed
from fairdial.remedies.user_estimator.positions import check_positions
from fairdial.stats.arrays import Array


def fit_user_estimator(estimator: Any, training: Training, rows: Array) -> UserEstimator:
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
    inputs, by_name = learn_inputs(estimator, training, table_rows)
    counted = [x for x in training.table.names if x not in (*training.sensitive, training.person)]
    check_positions(estimator, counted, inputs, len(training.table.names))

    target, seen = training.target.take(rows), np.zeros(0, int)
    outcome = target.values
    if training.classes:
        seen, outcome = np.unique(outcome, return_inverse=True)
        if _names_labels(estimator, training.classes):
            outcome = np.array(training.classes)[target.values]
    wrapped = UserEstimator(estimator, inputs, by_name, target.n_classes, seen.tolist())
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
    while any(needs.is_from(last, "sklearn", kind) for kind in ("Pipeline", "BaseSearchCV")):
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
