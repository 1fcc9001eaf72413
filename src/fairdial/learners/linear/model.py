"""A fitted linear model, on the columns' own scales."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns

Family = Literal["gaussian", "binomial", "multinomial", "poisson"]


def inverse_link(family: Family, predictor: Array) -> Array:
    """The means, for a predictor of shape (rows, outputs)."""
    if family == "gaussian":
        return predictor
    if family == "multinomial":
        return special.softmax(predictor, axis=1)
    return special.expit(predictor) if family == "binomial" else np.exp(np.minimum(predictor, 700))


@dataclass(frozen=True)
class LinearModel:
    """An intercept plus one contribution for each column, which is 0 at the column's mean."""

    intercept: Array
    """Shape (outputs,)."""
    centres: Array
    """Shape (columns,)."""
    effects: list[Array]
    """For a category, (levels + 1, outputs), ending in the 0 of an unseen level. For a number,
    (2, outputs): the slope, and the effect of being missing."""

    def predictor(self, columns: Columns) -> Array:
        """Shape (rows, outputs). Column by column, so that equal rows get equal floats."""
        total = np.repeat(self.intercept[:, None], columns.n_rows, axis=1)
        for (array, n_levels), centre, effect in zip(
            columns, self.centres, self.effects, strict=True
        ):
            if n_levels:
                total += effect.T.take(array, axis=1)
            else:
                part = effect[0][:, None] * (array - centre)
                np.copyto(part, effect[1][:, None], where=np.isnan(array))
                total += part
        return total.T
