"""The beam search for a conjunction of conditions under which values are highest."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from fairdial.stats.arrays import Array, sum_by

N_RANGES = 20
"""Of a number. Its bin after those is for blanks."""
_BEAM = 20
_CONDITION_PRICE = 1.25
"""In z."""
_PRIOR_ROWS = 10
"""Levels are put in order by their means, shrunk as if they had so many more average rows."""
_FIRST, _LAST = (np.append(ends, N_RANGES) for ends in np.triu_indices(N_RANGES))
"""Every run of ranges, and the blanks alone."""


class Choice(NamedTuple):
    """Some of a column's bins."""

    column: int
    bins: tuple[int, ...]


class Found(NamedTuple):
    score: float
    choices: tuple[Choice, ...]


@dataclass(frozen=True)
class Bins:
    codes: Sequence[Array]
    """By column, each row's bin."""
    n_levels: Sequence[int]
    """0 for a number. A category's bin after its levels is never chosen."""

    def sizes(self) -> list[int]:
        return [(n or N_RANGES) + 1 for n in self.n_levels]

    def take(self, rows: Array) -> Bins:
        return Bins([codes[rows] for codes in self.codes], self.n_levels)

    def flags(self, choice: Choice) -> Array:
        chosen = np.zeros((self.n_levels[choice.column] or N_RANGES) + 1, bool)
        chosen[list(choice.bins)] = True
        return chosen.take(self.codes[choice.column])


class Beam:
    """Conjunctions are ranked by the z of their rows' mean against all the others'."""

    def __init__(
        self, bins: Bins, values: Array, weight: Array, squares: Array, fewest: float
    ) -> None:
        """`squares` take the place of the squared weights, and `fewest` is in rows."""
        self._bins, self._fewest, self._n = bins, fewest, len(values)
        centred = values - np.average(values, weights=weight)
        self._variance, self._total = np.average(centred**2, weights=weight), weight.sum()
        self._sums = [np.ones(self._n), weight * centred]
        if np.ptp(weight) or np.ptp(squares) or squares[0] != weight[0]:
            self._sums += [weight, squares]
        self._starts = np.cumsum([0, *bins.sizes()])
        places = np.column_stack(
            [x + np.int32(k) for x, k in zip(bins.codes, self._starts, strict=False)]
        )
        parts = (
            np.ones(places.size, np.float32),
            places.ravel(),
            np.arange(0, places.size + 1, places.shape[1], dtype=np.int32),
        )
        self._indicators = sparse.csc_array(parts, (self._starts[-1], self._n))
        self._flags: dict[Choice, Array] = {}

    def best(self, depth: int) -> Found | None:
        if not self._variance > 0:
            return None
        beam, tried = [Found(0.0, ())], []
        for _ in range(depth):
            grown = {found.choices: found for found in self._grown(beam)}
            strongest = sorted(grown.values(), reverse=True)[:_BEAM]
            beam = list({found.choices: found for found in map(self._refitted, strongest)}.values())
            tried += beam
            if not beam:
                break
        return max(tried, default=None)

    def members(self, choices: Sequence[Choice]) -> Array:
        found = np.ones(self._n, bool)
        for choice in choices:
            if choice not in self._flags:
                self._flags[choice] = self._bins.flags(choice)
            found &= self._flags[choice]
        return found

    def _grown(self, beam: list[Found]) -> list[Found]:
        """Each conjunction with the best condition on each other column; the most promising."""
        members = np.column_stack([self.members(found.choices) for found in beam])
        each = np.hstack([members * own.astype(np.float32)[:, None] for own in self._sums])
        sums = (self._indicators @ each).T.reshape(len(self._sums), len(beam), -1).astype(float)
        scans = [
            self._scan(sums[:, :, start:stop], column)
            for column, (start, stop) in enumerate(pairwise(self._starts))
        ]
        scores = np.array([z for z, _ in scans]) - [self._price(found.choices) for found in beam]
        for k, found in enumerate(beam):
            scores[[choice.column for choice in found.choices], k] = -np.inf
        order = np.argsort(-scores, axis=None, kind="stable")[: 3 * _BEAM]
        grown = []
        for column, k in zip(*np.unravel_index(order, scores.shape), strict=True):
            if np.isfinite(scores[column, k]):
                choice = Choice(int(column), tuple(np.flatnonzero(scans[column][1][k]).tolist()))
                grown.append(
                    Found(float(scores[column, k]), tuple(sorted((*beam[k].choices, choice))))
                )
        return grown

    def _refitted(self, found: Found) -> Found:
        """With each condition chosen again, given the others."""
        for position in range(len(found.choices)) if len(found.choices) > 1 else ():
            column = found.choices[position].column
            others = found.choices[:position] + found.choices[position + 1 :]
            rows = np.flatnonzero(self.members(others))
            size = self._starts[column + 1] - self._starts[column]
            codes = self._bins.codes[column][rows]
            sums = np.array([[sum_by(codes, size, own[rows])] for own in self._sums])
            z, chosen = self._scan(sums, column)
            if (score := float(z[0]) - self._price(others)) > found.score + 1e-4:
                choice = Choice(column, tuple(np.flatnonzero(chosen[0]).tolist()))
                found = Found(score, tuple(sorted((*others, choice))))
        return found

    def _price(self, others: Sequence[Choice]) -> float:
        """That of a new condition's companions."""
        excess = (float(_excess(self._bins.n_levels[x.column], len(x.bins))) for x in others)
        return _CONDITION_PRICE * len(others) + sum(excess)

    def _scan(self, sums: Array, column: int) -> tuple[Array, Array]:
        """For sums of shape (kinds, parents, bins): each parent's best priced z, and its bins."""
        parents, places = np.arange(sums.shape[1]), np.arange(sums.shape[2])
        if not (n_levels := self._bins.n_levels[column]):
            running = np.cumsum(sums, axis=2)
            z = self._z(running[:, :, _LAST] - running[:, :, _FIRST] + sums[:, :, _FIRST])
            # Of equal runs, which differ by empty bins, the first is open below: take the last.
            z += 1e-9 * (_LAST - _FIRST)
            best = z.argmax(axis=1)
            chosen = (places >= _FIRST[best, None]) & (places <= _LAST[best, None])
            return z[parents, best] - _CONDITION_PRICE, chosen
        mass = sums[2 if len(sums) > 2 else 0]
        means = sums[1] / (mass + _PRIOR_ROWS * self._total / self._n)
        means = np.where((sums[0] > 0) & (places < n_levels), means, -np.inf)
        order = np.argsort(-means, axis=1, kind="stable")
        z = self._z(np.take_along_axis(sums, order[None], axis=2).cumsum(axis=2))
        z = np.where(np.isfinite(means[parents[:, None], order]), z, -np.inf)
        z -= _excess(n_levels, np.minimum(places + 1, n_levels))
        best = z.argmax(axis=1)
        return z[parents, best] - _CONDITION_PRICE, np.argsort(order, axis=1) <= best[:, None]

    def _z(self, sums: Array) -> Array:
        count, excess = sums[:2]
        weight, squares = sums[2:] if len(sums) > 2 else (count, count)
        allowed = (count >= self._fewest) & (count <= self._n - self._fewest)
        spread = np.maximum(self._variance * squares * (1 - weight / self._total), 1e-300)
        return np.where(allowed, excess / np.sqrt(spread), -np.inf)


def _excess(n_levels: int, n_chosen: Array | int) -> Array:
    """What choosing among many sets of levels gains in z by chance, beyond choosing a range."""
    if n_levels < 10:
        return np.zeros(np.shape(n_chosen))
    ways = -np.log(n_levels + 1) - special.betaln(n_levels - n_chosen + 1, n_chosen + 1)
    return np.maximum(np.sqrt(np.maximum(ways, 0)) - np.sqrt(np.log(len(_FIRST))), 0)
