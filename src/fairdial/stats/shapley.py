"""Each column's Shapley value in the walk from one group of rows to another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairdial.runtime.threads import blocks
from fairdial.stats.arrays import Array, divide, sum_by
from fairdial.stats.intervals import Bounded, t_quantile

Quantity = Callable[[list[Array]], Array]
"""What is explained, for made-up people. Each column comes from the rows that are given for it."""
OUTCOME, UNEXPLAINED = "(outcome)", "(unexplained)"
"""The names of shares that are no feature's."""
_FEWEST_PAIRS, _MOST_PAIRS = 1500, 12_000
_MOST_ROUNDS = 200
_BATCH_CELLS = 4_000_000
_ROUNDING = 1e-11


@dataclass(frozen=True)
class Walk:
    """The columns are swapped one at a time, in a random order, from a start row to an end row."""

    quantity: Quantity
    values: Array
    """The quantity of each real row."""
    codes: Sequence[Array]
    """By column, a number for each row that is the same only where the value is."""
    weight: Array | None = None
    person: Array | None = None
    actual: Array | None = None
    """If `quantity` only stands in for these: a last share then holds what it leaves."""
    unnamed: Sequence[int] = ()
    """The columns whose shares count as left, too."""
    steps: int = 160_000
    """About how many pairs times columns are walked."""

    def shares(
        self, group: Array, reference: Array, rng: np.random.Generator, confidence: float
    ) -> Bounded:
        """Each column's part of the group's mean less the reference's, which they sum to.

        Both are rows. The last figure is that whole difference.
        """
        wanted = int(np.clip(self.steps // len(self.codes), _FEWEST_PAIRS, _MOST_PAIRS))
        end, start, mass = self._pairs(group, reference, wanted, rng)
        batches = blocks(len(end), max(_BATCH_CELLS // len(self.codes) ** 2, 1))
        changes = np.vstack([self._changes(start[part], end[part], rng) for part in batches])
        changes = np.delete(changes, list(self.unnamed), axis=1)
        actual = self.values if self.actual is None else self.actual
        total = actual[end] - actual[start]
        left = [] if self.actual is None else [total - changes.sum(axis=1)]
        changes = np.column_stack([changes, *left, total])
        found = mass @ changes
        centred = changes - found
        # Of many rows only some are walked, but all give the difference itself. What that adds to
        # the sample's goes to each column as the column goes with the difference.
        means = [np.average(actual[x], weights=self._weights(x)) for x in (group, reference)]
        slopes = divide((mass * centred[:, -1]) @ centred, mass @ centred[:, -1] ** 2)
        found += np.nan_to_num(slopes) * (means[0] - means[1] - found[-1])
        half = self._half_width(centred * mass[:, None], end, start, mass, confidence)
        return found, found - half, found + half

    def _weights(self, rows: Array) -> Array:
        return np.ones(len(rows)) if self.weight is None else self.weight[rows]

    def _pairs(
        self, group: Array, reference: Array, wanted: int, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """End rows, start rows, and weights that sum to 1.

        Both sides are shuffled and laid along [0, 1] by weight, and the rows that overlap pair up.
        A small table does so several times, to average over more orders.
        """
        taken = [min(len(rows), wanted) for rows in (group, reference)]
        found = []
        for _ in range(n_rounds := int(np.clip(wanted // sum(taken), 1, _MOST_ROUNDS))):
            sides = [
                rng.choice(x, n, replace=False)
                for x, n in zip((group, reference), taken, strict=True)
            ]
            ends = [np.cumsum(weight := self._weights(x)) / weight.sum() for x in sides]
            cuts = np.unique(np.round(np.concatenate([[0], *ends]), 13))
            middles = (cuts[1:] + cuts[:-1]) / 2
            end, start = (
                x[np.searchsorted(e[:-1], middles)] for x, e in zip(sides, ends, strict=True)
            )
            found.append((end, start, np.diff(cuts) / n_rounds))
        end, start, mass = map(np.concatenate, zip(*found, strict=True))
        return end, start, mass

    def _changes(self, start: Array, end: Array, rng: np.random.Generator) -> Array:
        """Shape (pairs, columns). A column in which a pair agrees costs no prediction."""
        differs = np.column_stack([codes[start] != codes[end] for codes in self.codes])
        order = np.argsort(rng.random(differs.shape) + ~differs, axis=1)
        turn, n_steps = np.argsort(order, axis=1), differs.sum(axis=1)
        # The values after 0, 1, ... steps: first the start's, and from the last step on the end's.
        steps = np.arange(len(self.codes) + 1)
        path = np.where(steps < n_steps[:, None], self.values[start, None], self.values[end, None])
        pair, step = np.nonzero((steps > 0) & (steps < n_steps[:, None]))
        if len(pair):
            from_end, from_start = end[pair], start[pair]
            rows = [np.where(own[pair] < step, from_end, from_start) for own in turn.T]
            path[pair, step] = self.quantity(rows)
        changes = np.take_along_axis(np.diff(path, axis=1), turn, axis=1)
        # Equal rows may differ in their last digits from one place in a batch to another.
        return np.where(np.abs(changes) > _ROUNDING * np.abs(path).max(), changes, 0)

    def _half_width(
        self, parts: Array, end: Array, start: Array, mass: Array, confidence: float
    ) -> Array:
        """From variances summed by person at either end, which counts each pair of them twice."""
        people = np.append(end, start)
        people = pd.factorize(people if self.person is None else self.person[people])[0]
        (at_end, at_start), size = people.reshape(2, -1), int(people.max()) + 1
        both = pd.factorize(at_end * size + at_start)[0]
        fewest = min(1 / (sum_by(side, size, mass) ** 2).sum() for side in (at_end, at_start))
        variances = []
        for own in parts.T:
            ends, starts = sum_by(at_end, size, own), sum_by(at_start, size, own)
            twice = (sum_by(both, 0, own) ** 2).sum()
            variances.append(max(((ends + starts) ** 2).sum() - twice, twice))
        error = np.sqrt(np.array(variances) * divide(fewest, fewest - 1))
        return np.where(np.equal(variances, 0), 0, t_quantile(confidence, fewest - 1) * error)
