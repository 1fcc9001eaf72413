"""A saved model, only to predict. A linear one then takes half the time to start."""

import os
from dataclasses import dataclass
from typing import Any

from fairdial.model_files.archive import opened_archive
from fairdial.model_files.records import LINEAR_PARTS, Record
from fairdial.model_files.unpacking import fields_of, unpack
from fairdial.remedies.common.fitted import FittedClassifier, FittedFairRidge, FittedLinear

_FIELDS = (
    "features_ family_ linear_ classes_ threshold own_threshold_ positive n_sensitive_ unknown"
)


@dataclass
class _LinearClassifier(FittedClassifier, FittedLinear):
    pass


@dataclass
class _LinearRegressor(FittedLinear):
    pass


@dataclass
class _FairRidgeClassifier(FittedClassifier, FittedFairRidge):
    pass


@dataclass
class _FairRidgeRegressor(FittedFairRidge):
    pass


_PREDICTORS = {
    "DeweightedRidgeClassifier": _LinearClassifier,
    "DeweightedRidgeRegressor": _LinearRegressor,
    "BoundedCorrelationClassifier": _LinearClassifier,
    "BoundedCorrelationRegressor": _LinearRegressor,
    "FairRidgeClassifier": _FairRidgeClassifier,
    "FairRidgeRegressor": _FairRidgeRegressor,
}


def load_predictor(path: str | os.PathLike[str], trusted: list[str]) -> Any:
    """As `load_model`; but of a linear model, only the half that predicts."""
    with opened_archive(path) as archive:
        ((name, content),) = archive.model.items()
        if name not in _PREDICTORS:
            from fairdial.model_files.saving import rebuilt

            return rebuilt(archive, trusted)
        known = LINEAR_PARTS | {name: Record(_PREDICTORS[name], _FIELDS)}
        fields = {key: x for key, x in fields_of(content).items() if key in known[name].attributes}
        return unpack({name: fields}, archive.members, lambda kind, x: known[kind].build(x))
