"""The remedies, in the order in which the search tries them."""

from typing import Literal

from fairdial.remedies import (
    adjusted,
    bounded_correlation,
    fair_ridge,
    forest,
    neighbors,
    own_models,
    retrained,
    ridge,
)
from fairdial.remedies.common.method import Method

MethodName = Literal[
    "adjusted",
    "retrained",
    "group-thresholds",
    "dropped",
    "forest",
    "neighbors",
    "ridge",
    "fair-ridge",
    "bounded-correlation",
]
METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        adjusted.METHOD,
        retrained.METHOD,
        adjusted.GROUP_THRESHOLDS,
        own_models.DROPPED,
        forest.METHOD,
        neighbors.METHOD,
        ridge.METHOD,
        fair_ridge.METHOD,
        bounded_correlation.METHOD,
    )
}


def estimator_methods() -> dict[str, Method]:
    """Those with estimators of their own."""
    return {name: method for name, method in METHODS.items() if method.has_own_class}
