"""Whether new rows look like those that a model was fitted on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairdial.errors import plural, quoted
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns
from fairdial.stats.people import FEWEST_PEOPLE
from fairdial.tables.encoder import Feature, Usual
from fairdial.tables.labels import as_labels
from fairdial.tables.table import Table

FEWEST_ROWS = 100
"""Fewer rows may be unusual by chance, or on purpose."""
_SAMPLED = 2000
_FACTOR, _TAIL = 8, 0.025
"""Another scale is this many times the usual size, or as small a part, and in the outer tails."""
_NEARLY_ALWAYS = 0.95
_MONTH = 30


def with_usual(feature: Feature, coded: Array) -> Feature:
    """The feature with what is usual in its training rows, rounded so that it is nobody's own."""
    values = feature.known(coded[:: len(coded) // _SAMPLED + 1])
    known = values[~np.isnan(values)]
    usual = Usual(filled=len(known) >= _NEARLY_ALWAYS * len(values))
    if feature.kind == "date" and len(known):
        first, last = known.min() // _MONTH, known.max() // _MONTH + 1
        usual = replace(usual, bounds=(float(first * _MONTH), float(last * _MONTH)))
    elif feature.kind == "number":
        usual = replace(usual, flags=bool(len(known) and ((known == 0) | (known == 1)).all()))
        sizes = np.sort(np.abs(known[known != 0]))
        if len(sizes) >= FEWEST_PEOPLE:
            low, middle, high = (sizes[int(q * len(sizes))] for q in (_TAIL, 0.5, 1 - _TAIL))
            bounds = _rounded(min(low, middle / _FACTOR)), _rounded(max(high, middle * _FACTOR))
            usual = replace(usual, size=_rounded(middle), bounds=bounds)
    return replace(feature, usual=usual)


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


class Shift:
    """Tallies, over any number of batches, of how each feature differs from training."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features, self.n_rows = features, 0
        self._filled = np.zeros(len(features), bool)
        self._unseen = np.zeros(len(features), int)
        self._sizes = np.zeros((len(features), 3))
        """The values below the usual bounds, those above them, and all that are not 0."""

    def add(self, table: Table, columns: Columns) -> None:
        """`columns` is the table, coded."""
        self.n_rows += columns.n_rows
        step = columns.n_rows // _SAMPLED + 1
        for j, (feature, array) in enumerate(zip(self._features, columns.arrays, strict=True)):
            if feature.levels:
                self._unseen[j] += np.count_nonzero(array < 0)
                self._filled[j] = self._filled[j] or bool(
                    np.ptp(array) or as_labels(table.column(feature.name, "feature")).levels
                )
                continue
            self._filled[j] = self._filled[j] or not (np.isnan(array[0]) and np.isnan(array).all())
            if feature.usual is not None and feature.usual.bounds is not None:
                low, high = feature.usual.bounds
                values = array[::step]
                values = values[np.abs(values) > 0]
                values = values if feature.kind == "date" else np.abs(values)
                counts = (
                    np.count_nonzero(values < low),
                    np.count_nonzero(values > high),
                    len(values),
                )
                self._sizes[j] += step * np.array(counts)

    def findings(self) -> list[tuple[str, bool]]:
        """A sentence for each difference, and whether it is grave enough to stop for."""
        found = []
        for j, feature in enumerate(self._features):
            name, usual = quoted(feature.name), feature.usual
            below, above, sized = self._sizes[j]
            if usual is not None and usual.filled and not self._filled[j]:
                text = f"{name} is blank in every row, and the training rows nearly always had it."
                found.append((text, self.n_rows >= FEWEST_ROWS))
            elif self._unseen[j]:
                rows = plural(self._unseen[j], "row")
                text = f"{name} has a value that the model never saw in {rows}, or saw too rarely."
                found.append((text, False))
            elif usual is not None and 2 * max(below, above) > sized:
                if feature.kind == "date":
                    side = "later" if above > below else "earlier"
                    found.append((f"Most dates in {name} are {side} than any in training.", False))
                    continue
                text = (
                    f"{name} is on another scale: most of its numbers are far "
                    f"{'larger' if above > below else 'smaller'} than in training, where a typical "
                    f"one was {usual.size:,.10g}. Check its units, percent signs and decimal mark."
                )
                found.append((text, self.n_rows >= FEWEST_ROWS and sized >= FEWEST_PEOPLE))
        return found

    @property
    def faults(self) -> list[str]:
        return [text for text, grave in self.findings() if grave]
