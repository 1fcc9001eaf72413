"""Whether new rows look like those that a model was fitted on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairdial.errors import plural, quoted
from fairdial.stats.arrays import Array, rounded
from fairdial.stats.columns import Columns
from fairdial.stats.groups import MISSING
from fairdial.stats.people import FEWEST_PEOPLE
from fairdial.tables.encoder import Feature, TrainingProfile
from fairdial.tables.labels import as_labels
from fairdial.tables.table import Table

FEWEST_ROWS = 100
"""Fewer rows may be unusual by chance, or on purpose."""
_SAMPLED = 2000
_FACTOR, _TAIL = 8, 0.025
"""Another scale is this many times the usual size, or as small a part, and in the outer tails."""
_NEARLY_ALWAYS = 0.95
_FEWEST_TELLING = 20
_MONTH = 30

NEW, DOUBTFUL, GRAVE = range(3)
"""What time brings anyway; what may be a mistake; and what is one, nearly always."""


@dataclass(frozen=True)
class Finding:
    text: str
    level: int


def with_profile(feature: Feature, coded: Array) -> Feature:
    """The feature with what is usual in its training rows, rounded so that it is nobody's own."""
    values = feature.known(coded[:: len(coded) // _SAMPLED + 1])
    known = values[~np.isnan(values)]
    usual = TrainingProfile(filled=math.floor(100 * len(known) / len(values)) / 100)
    if feature.kind == "date" and len(known):
        first, last = known.min() // _MONTH, known.max() // _MONTH + 1
        usual = replace(usual, bounds=(float(first * _MONTH), float(last * _MONTH)))
    elif feature.kind == "number":
        usual = replace(usual, flags=bool(len(known) and ((known == 0) | (known == 1)).all()))
        sizes = np.sort(np.abs(known[known != 0]))
        if len(sizes) >= FEWEST_PEOPLE:
            low, middle, high = (sizes[int(q * len(sizes))] for q in (_TAIL, 0.5, 1 - _TAIL))
            bounds = rounded(min(low, middle / _FACTOR)), rounded(max(high, middle * _FACTOR))
            usual = replace(usual, size=rounded(middle), bounds=bounds, span=_span(known))
    return replace(feature, profile=usual)


def _span(values: Array) -> tuple[float, float] | None:
    """The central values, out to round numbers."""
    low, high = np.sort(values)[[int(q * len(values)) for q in (_TAIL, 1 - _TAIL)]].tolist()
    if len(values) < FEWEST_ROWS or low == high:
        return None
    digits = 1 - math.floor(math.log10(high - low))
    return round(low - 10.0**-digits, digits), round(high + 10.0**-digits, digits)


class Shift:
    """Tallies, over any number of batches, of how each feature differs from training."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features, self.n_rows = features, 0
        self._blank, self._unseen = np.zeros((2, len(features)), int)
        self._sizes = np.zeros((len(features), 3))
        """The sizes below the usual bounds, those above them, and all that are not 0."""
        self._values = np.zeros((len(features), 3))
        """The same for the values and the usual span."""

    def add(self, table: Table, columns: Columns) -> None:
        """`columns` is the table, coded."""
        self.n_rows += columns.n_rows
        step = columns.n_rows // _SAMPLED + 1
        for j, (feature, array) in enumerate(zip(self._features, columns.arrays, strict=True)):
            if feature.levels:
                self._unseen[j] += (unseen := np.count_nonzero(array < 0))
                if feature.levels[-1] == MISSING:
                    self._blank[j] += np.count_nonzero(array == len(feature.levels) - 1)
                elif unseen:
                    labels = as_labels(table.column(feature.name, "feature"))
                    self._blank[j] += np.count_nonzero(labels.codes < 0)
                continue
            self._blank[j] += np.count_nonzero(np.isnan(array))
            if (usual := feature.profile) is not None and usual.bounds is not None:
                values = array[::step]
                values = values[~np.isnan(values)]
                sizes = values if feature.kind == "date" else np.abs(values[values != 0])
                self._sizes[j] += step * _outside(sizes, usual.bounds)
                if usual.span is not None:
                    self._values[j] += step * _outside(values, usual.span)

    def findings(self) -> list[Finding]:
        """At most one for each feature."""
        found = (
            self._blanks(j, x) or self._levels(j, x) or self._scale(j, x) or self._place(j, x)
            for j, x in enumerate(self._features)
        )
        return [finding for finding in found if finding]

    def _blanks(self, j: int, feature: Feature) -> Finding | None:
        if feature.profile is None or not self.n_rows:
            return None
        filled, blank = feature.profile.filled, self._blank[j] / self.n_rows
        gone = min(filled, blank) >= _NEARLY_ALWAYS
        if not gone and (
            self.n_rows < _FEWEST_TELLING or 2 * (1 - blank) >= filled or filled < 0.5
        ):
            return None
        rows = "every row" if blank == 1 < self.n_rows else plural(self._blank[j], "row")
        return Finding(
            f"{quoted(feature.name)} is blank in {rows}, and {filled:.0%} of training's had it.",
            GRAVE if gone and self.n_rows >= FEWEST_ROWS else DOUBTFUL,
        )

    def _levels(self, j: int, feature: Feature) -> Finding | None:
        if not self._unseen[j]:
            return None
        return Finding(
            f"{quoted(feature.name)} has a value that the model never saw in "
            f"{plural(self._unseen[j], 'row')}, or saw too rarely.",
            NEW,
        )

    def _scale(self, j: int, feature: Feature) -> Finding | None:
        name, (below, above, sized) = quoted(feature.name), self._sizes[j]
        if feature.profile is None or 2 * max(below, above) <= sized:
            return None
        if feature.kind == "date":
            side = "later" if above > below else "earlier"
            return Finding(f"Most dates in {name} are {side} than any in training.", NEW)
        return Finding(
            f"{name} is on another scale: most of its numbers are far "
            f"{'larger' if above > below else 'smaller'} than in training, where a typical one was "
            f"{feature.profile.size:,.10g}. Check its units, percent signs and decimal mark.",
            GRAVE if self.n_rows >= FEWEST_ROWS and sized >= FEWEST_PEOPLE else DOUBTFUL,
        )

    def _place(self, j: int, feature: Feature) -> Finding | None:
        below, above, known = self._values[j]
        span = feature.profile and feature.profile.span
        if not span or known < _FEWEST_TELLING or 3 * max(below, above) <= known:
            return None
        return Finding(
            f"{max(below, above) / known:.0%} of the numbers in {quoted(feature.name)} are "
            f"{'above' if above > below else 'below'} the range that held nearly all of "
            f"training's, {span[0]:,.10g} to {span[1]:,.10g}. Check its units and codes.",
            DOUBTFUL,
        )

    @property
    def faults(self) -> list[str]:
        return [finding.text for finding in self.findings() if finding.level == GRAVE]


def _outside(values: Array, ends: tuple[float, float]) -> Array:
    below, above = np.count_nonzero(values < ends[0]), np.count_nonzero(values > ends[1])
    return np.array([below, above, len(values)])
