"""Columns as the bins that conditions are made of, and back."""

from dataclasses import dataclass

import numpy as np

from fairdial.auditing.subgroups.beam import N_RANGES, Bins, Choice
from fairdial.fairness.decisions import short_between
from fairdial.runtime.threads import jobs_for, map_threads
from fairdial.stats.arrays import Array, run_starts, sum_by
from fairdial.stats.columns import Columns
from fairdial.stats.groups import MISSING
from fairdial.stats.people import FEWEST_PEOPLE, people_by_code
from fairdial.tables.conditions import Condition
from fairdial.tables.encoder import Feature

_MOST_LEVELS = 250
_EVEN = N_RANGES - 4
_QUANTILES = np.array([0.25, 0.5, *range(1, _EVEN), _EVEN - 0.5, _EVEN - 0.25]) / _EVEN
"""Even steps, and finer ones in the tails, where a model has seen few people."""


@dataclass(frozen=True)
class Binning:
    features: list[Feature]
    cuts: list[Array]
    """By column: where each of a number's ranges but the first begins; or a category's codes of
    the levels that enough people have."""

    @classmethod
    def of(cls, features: list[Feature], columns: Columns, person: Array | None) -> Binning:
        cuts = [
            _common(array, n_levels, person) if n_levels else _edges(array)
            for array, n_levels in columns
        ]
        return cls(features, cuts)

    def apply(self, columns: Columns) -> Bins:
        def binned(column: int) -> Array:
            array, cuts = columns.arrays[column], self.cuts[column]
            if n_levels := columns.n_levels[column]:
                places = np.full(n_levels, max(len(cuts), 1), np.uint8)
                places[cuts] = np.arange(len(cuts))
                return places.take(array)
            found = np.zeros(len(array), np.uint8)
            for edge in cuts:
                found += array >= edge
            return np.where(np.isnan(array), np.uint8(N_RANGES), found)

        sizes = [
            max(len(x), 1) if n else 0 for x, n in zip(self.cuts, columns.n_levels, strict=True)
        ]
        return Bins(list(map_threads(binned, range(len(columns)), jobs_for(columns.n_rows))), sizes)

    def condition(self, choice: Choice) -> Condition:
        feature, cuts, bins = self.features[choice.column], self.cuts[choice.column], choice.bins
        if feature.levels:
            levels = [feature.levels[code] for code in cuts[list(bins)]]
            named = tuple(level for level in levels if level != MISSING)
            return Condition(feature.name, feature.kind, levels=named, missing=MISSING in levels)
        if bins[0] == N_RANGES:
            return Condition(feature.name, feature.kind, missing=True)
        edges = [-np.inf, *cuts.tolist(), *[np.inf] * (N_RANGES - len(cuts))]
        return Condition(feature.name, feature.kind, span=(edges[bins[0]], edges[bins[-1] + 1]))


def _common(codes: Array, n_levels: int, person: Array | None) -> Array:
    """A description must not name a level that is all but one person's."""
    people = sum_by(codes, n_levels) if person is None else people_by_code(person, codes, n_levels)
    largest = np.argsort(-people, kind="stable")[:_MOST_LEVELS]
    return np.sort(largest[people[largest] >= FEWEST_PEOPLE])


def _edges(values: Array) -> Array:
    """Near the quantiles, with few digits. A heap of equal values ends a range."""
    known = np.sort(values[~np.isnan(values)])
    starts = np.flatnonzero(run_starts(known))[1:]
    if len(starts) >= N_RANGES:
        # Each heap counts for one range at most, which leaves the others to the rest of the values.
        sizes = np.diff(starts, prepend=0)
        mass = np.cumsum(np.minimum(sizes, len(known) / _EVEN))
        last = min(len(known) - starts[-1], len(known) / _EVEN)
        wanted = (mass[-1] + last) * _QUANTILES
        starts = np.unique(starts[np.minimum(np.searchsorted(mass, wanted), len(starts) - 1)])
    whole = not (known[:: len(known) // 1000 + 1] % 1).any()
    pairs = zip(known[starts - 1].tolist(), known[starts].tolist(), strict=True)
    return np.array(
        [high if whole and high - low <= 2 else _between(low, high) for low, high in pairs]
    )


def _between(low: float, high: float) -> float:
    return max(short_between(low, high), float(np.nextafter(low, np.inf)))
