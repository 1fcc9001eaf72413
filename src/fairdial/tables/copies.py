"""Columns that are a sensitive attribute under another name or code, give or take some typos."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd

from fairdial.errors import quoted
from fairdial.stats.arrays import Array, sample_rows
from fairdial.stats.columns import Columns
from fairdial.stats.groups import Grouping
from fairdial.stats.probabilities import ProbableGrouping
from fairdial.tables.encoder import Feature
from fairdial.tables.screening import FEWEST_SCREENED
from fairdial.tables.values import FEW_VALUES

_GLANCED_ROWS, _CHECKED_ROWS = 200, 50_000
_TYPOS = 0.03
"""The share of rows in which a copy may differ."""
_OF_GUESSING = 0.2
"""And at most this share of the rows that guessing the commonest value gets wrong."""
_RANGES = 100
_ROUNDED, _OFTEN = 0.015, 0.03


def find_copies(
    features: Sequence[Feature], columns: Columns, groupings: Sequence[Grouping]
) -> dict[Hashable, Hashable]:
    """For each column that is a copy, its attribute.

    A copy may be coarser, as one group's indicator or an age band is, or a little finer.
    """
    copies: dict[Hashable, Hashable] = {}
    if columns.n_rows < FEWEST_SCREENED or not features:
        return copies
    for grouping in groupings:
        if isinstance(grouping, ProbableGrouping):
            copies |= dict.fromkeys(
                _other_probabilities(features, columns, grouping), grouping.name
            )
        known = np.flatnonzero(grouping.codes < grouping.n_known)
        attribute = grouping.codes if grouping.values is None else grouping.values
        rows = known[sample_rows(len(known), _GLANCED_ROWS)]
        glimpse = np.array(
            [feature.known(x[rows]) for feature, x in zip(features, columns.arrays, strict=True)]
        )
        for j in np.flatnonzero(_in_step(glimpse, attribute[rows], grouping.codes[rows])).tolist():
            rows = known[sample_rows(len(known), _CHECKED_ROWS)]
            values = features[j].known(columns.arrays[j][rows])
            filled = ~np.isnan(values)
            pair = values[filled], attribute[rows[filled]]
            if _is_copy(*pair, not features[j].levels, grouping.values is not None):
                copies.setdefault(features[j].name, grouping.name)
    return copies


def _other_probabilities(
    features: Sequence[Feature], columns: Columns, grouping: ProbableGrouping
) -> Iterator[Hashable]:
    """Columns of probabilities that were not named: each is a good part of some group's."""
    rows = sample_rows(columns.n_rows, _CHECKED_ROWS)
    named = grouping.probabilities[rows, : grouping.n_known]
    for feature, (array, n_levels) in zip(features, columns, strict=True):
        filled = np.flatnonzero(~np.isnan(array[rows]) & named.any(axis=1))
        if not n_levels and len(filled) >= FEWEST_SCREENED:
            own, groups = array[rows[filled], None], named[filled]
            within = (own >= 0).all() & (own <= groups + _ROUNDED).all(axis=0)
            # Unrelated numbers of this size would often be above the group's probability.
            if (within & ((own[::-1] > groups + _ROUNDED).mean(axis=0) > _OFTEN)).any():
                yield feature.name


def copy_notes(copies: dict[Hashable, Hashable], consequence: str) -> list[str]:
    return [
        f"{quoted(name)} is {quoted(attribute)} under another name or code, {consequence}."
        for name, attribute in copies.items()
    ]


def _in_step(glimpse: Array, attribute: Array, groups: Array) -> Array:
    """Which columns are worth a full check: sorting by one of the two makes runs of the other."""

    def changes(values: Array) -> Array:
        return np.count_nonzero(np.abs(np.diff(values)) > 0, axis=-1)

    by_attribute = glimpse[:, np.argsort(attribute, kind="stable")]
    by_column = np.take_along_axis(groups + 0 * glimpse, np.argsort(glimpse, kind="stable"), axis=1)
    scrambled = changes(groups) * (~np.isnan(glimpse)).mean(axis=1)
    return (changes(by_attribute) <= 0.6 * changes(glimpse) + 2) | (
        changes(by_column) <= 0.6 * scrambled
    )


def _is_copy(values: Array, attribute: Array, numeric: bool, continuous: bool) -> bool:
    """On shuffled rows where both are known."""
    if len(values) < FEWEST_SCREENED:
        return False
    codes, cells = pd.factorize(values)[0], pd.factorize(attribute)[0]
    if continuous and cells.max() >= min(_RANGES, len(cells) // 5):
        edges = np.sort(attribute)[:: max(len(cells) // _RANGES, 5)]
        cells = np.searchsorted(edges, attribute)
    # Each typo may be a level of its own.
    sizes = np.sort(np.bincount(codes))[::-1]
    few = sizes[: max(FEW_VALUES, 2 * cells.max() + 2)].sum() >= 0.9 * len(codes)
    if few and (_determines(cells, codes) or _determines(codes, cells)):
        return True
    if few and not continuous and _same_but_for_one(codes, cells):
        return True
    if not numeric:
        return False
    if continuous:
        signs = np.sign(np.diff(values)) * np.sign(np.diff(attribute))
        agreeing = int((signs > 0).sum()), int((signs < 0).sum())
        return sum(agreeing) >= len(signs) / 2 and min(agreeing) <= _TYPOS / 1.5 * sum(agreeing)
    # The groups may be ranges of this number. Any overlap makes it a proxy, however strong.
    spans = pd.Series(values).groupby(cells).agg(["min", "max"]).sort_values("min").to_numpy()
    beyond_chance = len(cells) - np.bincount(cells).max() >= 10
    return bool(beyond_chance and (spans[1:, 0] > spans[:-1, 1]).all())


def _same_but_for_one(first: Array, second: Array) -> bool:
    """Whether each tells the other, apart from one small level such as "Declined"."""
    for given, told in ((first, second), (second, first)):
        sizes = np.bincount(given)
        doubtful = np.argmax(sizes - _commonest(given, told))
        pair = given[given != doubtful], told[given != doubtful]
        if 4 * sizes[doubtful] <= len(given) and _determines(*pair) and _determines(*pair[::-1]):
            return True
    return False


def _commonest(given: Array, told: Array) -> Array:
    """For each `given`, how many rows have the `told` that is commonest there."""
    size = told.max() + 1
    pairs, counts = np.unique(given * size + told, return_counts=True)
    commonest = np.zeros(given.max() + 1, int)
    np.maximum.at(commonest, pairs // size, counts)
    return commonest


def _determines(given: Array, told: Array) -> bool:
    """Whether nearly every row has the `told` that is commonest at its `given`."""
    commonest = _commonest(given, told)
    # A value's first row is right whatever it holds.
    tested = len(told) - np.count_nonzero(commonest)
    wrong, guessing = len(told) - commonest.sum(), 1 - np.bincount(told).max() / len(told)
    return bool(guessing * tested >= 10 and wrong <= min(_TYPOS, _OF_GUESSING * guessing) * tested)
