"""What an audit's statistics read: rows with counts, from a table or from a GROUP BY."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairdial.stats.arrays import Array
from fairdial.stats.estimates import Moments
from fairdial.stats.metrics import BRIER, MEANS, Task
from fairdial.stats.ranks import Ranked, rank
from fairdial.stats.weights import Weights
from fairdial.tables.groups import Grouping


@dataclass(frozen=True)
class View:
    """The model's output against the outcome: for one class against the rest, or for a number."""

    outcome: Array | None = None
    """Booleans; in regression, numbers."""
    decision: Array | None = None
    """Booleans."""
    score: Array | None = None
    """Higher means positive. In regression, the prediction."""
    probabilities: bool = False
    label: Any = None
    """The class, in a multiclass audit."""
    weights: Weights = field(default_factory=Weights)
    aggregated: Mapping[str, tuple[Array, Array]] = field(default_factory=dict)
    """For rows that stand for unlike people: by metric, the mean and variance in each row."""

    def take(self, rows: Array, weights: Weights) -> "View":
        arrays = {name: getattr(self, name) for name in ("outcome", "decision", "score")}
        return replace(
            self,
            **{name: array[rows] for name, array in arrays.items() if array is not None},
            weights=weights,
            aggregated={name: (a[rows], b[rows]) for name, (a, b) in self.aggregated.items()},
        )

    @cached_property
    def ranked(self) -> Ranked:
        assert self.score is not None
        return rank(self.score, self.weights)

    def cells(self, codes: Array, size: int) -> Array:
        """Shape (3, size, 4): each group's tally of confusion cells."""
        keys = codes * 4
        keys += self._cell
        return self.weights.tally(keys, 4 * size).reshape(3, size, 4)

    @cached_property
    def _cell(self) -> Array:
        outcome, decision = (
            np.uint8(0) if flags is None else flags.view(np.uint8)
            for flags in (self.outcome, self.decision)
        )
        return np.asarray(outcome * 2 + decision)

    def moments(self, metric: str, codes: Array, size: int) -> Moments:
        """The sums behind a mean: one of `MEANS`, `brier` or `selection_rate`."""
        spread = None
        if metric in self.aggregated:
            values, spread = self.aggregated[metric]
        elif metric == "selection_rate":
            values = np.asarray(self.decision, float)
        else:
            values = (BRIER if metric == "brier" else MEANS[metric]).of(self.score, self.outcome)
        return Moments.of(values, codes, size, self.weights, spread)


@dataclass(frozen=True)
class Rows:
    """Validated rows, none with a missing outcome, decision or score."""

    task: Task
    groupings: list[Grouping]
    """Each attribute, then their intersection."""
    views: list[View]
    """One, or one for each class."""
    weights: Weights
    wrong: Array | None = None
    """In a multiclass audit, whether the predicted class differs from the outcome."""
    strata: Array | None = None
    """Codes of the confounders' combinations."""

    @property
    def n_rows(self) -> int:
        return len(self.groupings[0].codes)
