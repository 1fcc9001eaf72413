"""Records of older formats, brought up to date as they are read."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from fairdial.model_files.records import Record
from fairdial.remedies.user_estimator.model import Input, UserEstimator
from fairdial.remedies.user_estimator.prefit import class_positions
from fairdial.stats.groups import MISSING
from fairdial.tables.encoder import Feature


def build(name: str, fields: dict[str, Any], version: int, known: Mapping[str, Record]) -> Any:
    """The object for a record of a file of this format `version`."""
    if version == 1:
        # Its "Foreign" needs the features of the estimator that holds it. Its other records only
        # lack fields, which take their defaults.
        if name == "Foreign":
            return _Foreign(fields)
        if isinstance(learner := fields.get("learner_"), _Foreign):
            fields = fields | {"learner_": _user_estimator(fields["features_"], **learner.fields)}
    if version <= 2 and "multipliers_" in fields:
        # Its adjusted score is η − m under every criterion, and its ratios were not measured.
        unmeasured = dict.fromkeys(("ratio_", "supported_ratio_", "selection_rate_"), math.nan)
        fields = fields | unmeasured | {"cuts_": None, "shift_": 0.0}
    return known[name].build(fields)


@dataclass
class _Foreign:
    fields: dict[str, Any]


def _user_estimator(
    features: list[Feature],
    estimator: Any,
    classes: list[Any],
    names: list[Hashable] | None,
    categories: list[Hashable],
    coding: list[Any],
) -> UserEstimator:
    """Without `names`, `coding` held each category's indicators and each number's filling."""
    inputs, by_name = [], False
    if names is None:
        for feature, own in zip(features, coding, strict=False):
            if feature.levels:
                shown = replace(feature, levels=tuple(feature.levels[k] for k in own))
                inputs.append(Input(shown, "indicators", feature.name))
            else:
                fill = None if math.isnan(own) else float(own)
                inputs.append(Input(feature, "number", feature.name, fill))
    else:
        by_name = hasattr(estimator, "feature_names_in_") or all(isinstance(x, str) for x in names)
        for name in names:
            feature = next(feature for feature in features if feature.name == name)
            known = replace(feature, levels=tuple(x for x in feature.levels if x != MISSING))
            inputs.append(
                Input(known, "categorical" if name in categories and known.levels else "raw", name)
            )
    return UserEstimator(
        estimator, inputs, by_name, len(classes), class_positions(estimator, classes)
    )
