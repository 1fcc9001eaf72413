"""A model's outputs against the outcomes, in the form that every metric reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairdial.fairness.metrics import ALL_MEANS
from fairdial.stats.arrays import Array
from fairdial.stats.estimates import Moments
from fairdial.stats.groups import Grouping
from fairdial.stats.ranks import Ranked, rank
from fairdial.stats.totals import Totals
from fairdial.stats.weights import Weights

Kept = Array | slice
"""The positions of some rows, or `slice(None)` for all."""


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
    favoured: Array | None = None
    """Who counts as selected, if that is not who has a positive decision."""
    flipped: bool = False
    """Whether a threshold selects those on its negative side."""
    lacking: Mapping[str, Array] = field(default_factory=dict)
    """The rows without an "outcome", a "decision" or a "score". Their values mean nothing."""
    regression: bool = False

    def take(self, rows: Array, weights: Weights) -> View:
        names = ("outcome", "decision", "score", "favoured")
        arrays = {name: getattr(self, name) for name in names}
        return replace(
            self,
            **{name: array[rows] for name, array in arrays.items() if array is not None},
            weights=weights,
            aggregated={name: (a[rows], b[rows]) for name, (a, b) in self.aggregated.items()},
            lacking={name: own for name, x in self.lacking.items() if (own := x[rows]).any()},
        )

    def having(self, *needs: str) -> tuple[View, Kept]:
        """The view of the rows that have all that a figure needs, and which rows those are."""
        key = tuple(need for need in needs if need in self.lacking)
        if not key:
            return self, slice(None)
        if key not in self._parts:
            rows = np.flatnonzero(~np.logical_or.reduce([self.lacking[need] for need in key]))
            self._parts[key] = self.take(rows, self.weights.take(rows)), rows
        return self._parts[key]

    def for_mean(self, metric: str) -> tuple[View, Kept]:
        """`having` what this mean needs."""
        if ALL_MEANS[metric].needs_outcome:
            return self.having("outcome", "score")
        return self.having("score")

    @cached_property
    def _parts(self) -> dict[tuple[str, ...], tuple[View, Array]]:
        return {}

    @cached_property
    def selection(self) -> tuple[View, Kept]:
        """`having` a decision, which here says who was selected."""
        view, rows = self.having("decision")
        return view if view.favoured is None else replace(view, decision=view.favoured), rows

    @cached_property
    def censored(self) -> bool:
        """Whether outcomes are known after one decision only, as when only the hired are rated."""
        if self.decision is None or "outcome" not in self.lacking or self.label is not None:
            return False
        known = self.having("outcome", "decision")[0].decision
        every = self.having("decision")[0].decision
        return 0 < len(np.unique(np.asarray(known))) < len(np.unique(np.asarray(every)))

    @cached_property
    def ranked(self) -> Ranked:
        assert self.score is not None
        return rank(self.score, self.weights)

    def cells(self, grouping: Grouping) -> tuple[Array, Totals | None]:
        """Each group's tally of confusion cells, of shape (3, groups, 4), and their totals."""
        cell = np.broadcast_to(self.cell, len(grouping.codes))
        return grouping.tally(self.weights, cell, 4), grouping.cell_totals(self.weights, cell, 4)

    @cached_property
    def cell(self) -> Array:
        """Each row's confusion cell."""
        outcome, decision = (
            np.uint8(0) if flags is None else flags.view(np.uint8)
            for flags in (self.outcome, self.decision)
        )
        return np.asarray(outcome * 2 + decision)

    def values(self, metric: str) -> tuple[Array, Array | None]:
        """What a mean, or the `selection_rate`, is the mean of; and its variance in each row."""
        if metric in self.aggregated:
            return self.aggregated[metric]
        if metric == "selection_rate":
            return np.asarray(self.decision, float), None
        return ALL_MEANS[metric].of(self.score, self.outcome), None

    def moments(self, metric: str, grouping: Grouping) -> tuple[Moments, Totals | None]:
        """The sums behind a mean, and its totals."""
        values, spread = self.values(metric)
        moments = grouping.moments(values, self.weights, spread)
        if self.weights.person is None and not grouping.estimated:
            return moments, None
        return moments, grouping.value_totals(self.weights, values - moments.centre)
