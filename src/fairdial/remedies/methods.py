"""The remedies, in the order in which the search tries them."""

from typing import Literal

from fairdial.remedies import adjusted, bounded_correlation, fair_ridge, forest, neighbors, ridge
from fairdial.remedies.common.method import Method

MethodName = Literal[
    "forest", "neighbors", "ridge", "fair-ridge", "bounded-correlation", "adjusted"
]
METHODS: dict[str, Method] = {
    module.METHOD.name: module.METHOD
    for module in (forest, neighbors, ridge, fair_ridge, bounded_correlation, adjusted)
}
