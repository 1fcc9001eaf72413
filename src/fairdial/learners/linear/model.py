"""A fitted linear model, on the columns' own scales."""

from dataclasses import dataclass

import numpy as np

from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns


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
