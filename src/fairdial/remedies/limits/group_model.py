"""The estimate of a sensitive attribute that an adjusted model acts on."""

from dataclasses import dataclass

import numpy as np

from fairdial.learners.trees.boosting import Boosted
from fairdial.stats.arrays import Array, divide
from fairdial.stats.columns import Columns, class_shares


@dataclass(frozen=True)
class GroupModel:
    """The estimate of one attribute, and the terms that are made of it.

    P(g, y | x)/P(g, y) − P(y | x)/P(y) is P(y | x)/P(y) · (P(g | x, y)/P(g | y) − 1), so one model
    of the group, with the outcome as a last column, serves every y.
    """

    model: Boosted
    outcomes: list[int | None]
    shares: Array
    """Shape (outcomes, steering groups): P(g), or P(g | y)."""
    outcome_shares: Array

    def terms(self, columns: Columns, scores: Array) -> Array:
        """Shape (rows, outcomes · steering groups)."""
        blocks = []
        for outcome, shares, overall in zip(
            self.outcomes, self.shares, self.outcome_shares, strict=True
        ):
            inputs = (
                columns
                if outcome is None
                else with_outcome(columns, np.full(columns.n_rows, outcome))
            )
            member = class_shares(self.model.predict(inputs))[:, : len(shares)]
            block = np.nan_to_num(divide(member, shares) - 1)
            blocks.append(
                block if outcome is None else block * (scores if outcome else 1 - scores) / overall
            )
        return np.hstack(blocks)


def with_outcome(columns: Columns, outcome: Array) -> Columns:
    return Columns([*columns.arrays, outcome.astype(float)], [*columns.n_levels, 0], columns.n_rows)
