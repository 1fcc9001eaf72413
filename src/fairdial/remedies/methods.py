"""The remedies by the names that the search and the command line use."""

from typing import Any

from fairdial.remedies.adjusted import AdjustedClassifier, AdjustedRegressor
from fairdial.remedies.bounded_correlation import (
    BoundedCorrelationClassifier,
    BoundedCorrelationRegressor,
)
from fairdial.remedies.fair_ridge import FairRidgeClassifier, FairRidgeRegressor
from fairdial.remedies.forest import DeweightedForestClassifier, DeweightedForestRegressor
from fairdial.remedies.neighbors import DeweightedNeighborsClassifier, DeweightedNeighborsRegressor
from fairdial.remedies.ridge import DeweightedRidgeClassifier, DeweightedRidgeRegressor

METHODS: dict[str, tuple[type[Any], type[Any]]] = {
    "forest": (DeweightedForestClassifier, DeweightedForestRegressor),
    "neighbors": (DeweightedNeighborsClassifier, DeweightedNeighborsRegressor),
    "ridge": (DeweightedRidgeClassifier, DeweightedRidgeRegressor),
    "fair-ridge": (FairRidgeClassifier, FairRidgeRegressor),
    "bounded-correlation": (BoundedCorrelationClassifier, BoundedCorrelationRegressor),
    "adjusted": (AdjustedClassifier, AdjustedRegressor),
}
