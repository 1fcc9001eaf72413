"""Fitting a copy of the user's estimator."""

import inspect
import re
from annotationlib import Format
from collections.abc import Hashable, Mapping, Sequence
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
from fairdial.remedies.user_estimator.dropping import forget_columns
from fairdial.remedies.user_estimator.inputs import learn_inputs
from fairdial.remedies.user_estimator.model import Input, UserEstimator, blamed
from fairdial.remedies.user_estimator.positions import check_positions
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target


class Fitter:
    """Fits copies of an estimator on some training rows, without the columns in `drop`.

    With `reverse`, the first of two classes is the one that it is given as 1.
    """

    def __init__(
        self,
        estimator: Any,
        training: Training,
        rows: Array,
        drop: Sequence[Hashable] = (),
        reverse: bool = False,
    ) -> None:
        if not hasattr(estimator, "get_params"):
            raise InputError(
                f"estimator={type(estimator).__name__} is not a scikit-learn estimator. Give one "
                "or, to adjust a model that is fitted already, say prefit=True."
            )
        if training.classes and not hasattr(estimator, "predict_proba"):
            raise no_probabilities(estimator)
        if not set(training.candidates) - set(drop):
            raise InputError("No feature is left for estimator=. Give more than S and identifiers.")
        self._estimator, self._training, self._rows = _copy(estimator, training), training, rows
        inputs, self._by_name = learn_inputs(self._estimator, training, training.table_rows(rows))
        check_positions(self._estimator, training.offered, inputs, len(training.table.names))
        if drop:
            forget_columns(self._estimator, inputs, drop)
        self._inputs = [each for each in inputs if each.feature.name not in drop]
        self._labelled = bool(training.classes) and _names_labels(self._estimator, training.classes)
        self.reverses = reverse and not self._labelled

    def fit(self, target: Target) -> UserEstimator:
        """`target` has all the training rows."""
        training, target = self._training, target.take(self._rows)
        estimator, outcome, seen = _copy(self._estimator, training), target.values, np.zeros(0, int)
        if training.classes:
            seen, outcome = np.unique(
                1 - outcome if self.reverses else outcome, return_inverse=True
            )
            seen = 1 - seen if self.reverses else seen
            if self._labelled:
                outcome = np.array(training.classes)[target.values]
        inputs, rows = self._inputs, training.table_rows(self._rows)
        wrapped = UserEstimator(estimator, inputs, self._by_name, target.n_classes, seen.tolist())
        options = _fit_options(estimator, inputs, target.weight)
        given = {each.feature.name for each in inputs}
        left_out = [name for name in training.offered if name not in given]
        also = f" and {listing(left_out)}" if left_out else ""
        with blamed(estimator, also), config_context(enable_metadata_routing=False):
            estimator.fit(wrapped.table(training.table, rows), outcome, **options)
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
        copy.set_params(sensitive=None, person=None, weight=None)
        copy.set_params(categorical=copy.categorical or declared)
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


def _last_step(estimator: Any) -> tuple[str, Any]:
    """The part that `fit`'s arguments are for, and the prefix that addresses it."""
    prefix, last = "", estimator
    while any(needs.is_from(last, "sklearn", kind) for kind in ("Pipeline", "BaseSearchCV")):
        if hasattr(last, "steps"):
            prefix, last = f"{prefix}{last.steps[-1][0]}__", last.steps[-1][1]
        else:
            last = last.estimator
    return prefix, last


def takes_weights(estimator: Any) -> bool:
    last = _last_step(estimator)[1]
    return hasattr(last, "fit") and (
        has_fit_parameter(last, "sample_weight") or _takes_any_option(last)
    )


def _fit_options(estimator: Any, inputs: list[Input], weight: Array | None) -> dict[str, Any]:
    """The arguments of `fit`."""
    prefix, last = _last_step(estimator)
    options: dict[str, Any] = {}
    if weight is not None:
        if not takes_weights(estimator):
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
    signature = inspect.signature(estimator.fit, annotation_format=Format.STRING)
    return any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
