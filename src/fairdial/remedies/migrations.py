"""Older formats of model files, rewritten as today's before anything is built from them."""

import math
from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

from fairdial.remedies.packing import pack, unpack
from fairdial.remedies.wrapping.model import Input, Wrapped
from fairdial.remedies.wrapping.prefit import class_positions
from fairdial.results.base import MISSING
from fairdial.tables.encoder import Feature


def from_format_1(packed: Any, members: dict[str, bytes], trusted: Collection[str]) -> Any:
    """Format 1 had a `Foreign` where format 2 has a `Wrapped`. Its other parts only lack fields."""
    if isinstance(packed, list):
        return [from_format_1(item, members, trusted) for item in packed]
    if not isinstance(packed, dict):
        return packed
    packed = {key: from_format_1(item, members, trusted) for key, item in packed.items()}
    learner = packed.get("learner_")
    if isinstance(learner, dict) and "Foreign" in learner:
        old = {key: unpack(item, members, trusted) for key, item in learner["Foreign"].items()}
        wrapped = _wrapped(unpack(packed["features_"], members, trusted), **old)
        packed["learner_"] = pack(replace(wrapped, estimator=None), members)
        packed["learner_"]["Wrapped"]["estimator"] = learner["Foreign"]["estimator"]
    return packed


def _wrapped(
    features: list[Feature],
    estimator: Any,
    classes: list[Any],
    names: list[Hashable] | None,
    categories: list[Hashable],
    coding: list[Any],
) -> Wrapped:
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
    return Wrapped(estimator, inputs, by_name, len(classes), class_positions(estimator, classes))
