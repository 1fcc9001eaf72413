"""Columns that should not be features as they stand: identifiers, misread numbers and leaks."""

import re
from collections.abc import Collection, Hashable, Sequence

import numpy as np
import pandas as pd

from fairdial.errors import InputError, listing, quoted
from fairdial.notes import warning
from fairdial.stats.arrays import Array, divide, run_starts, sum_by
from fairdial.stats.columns import Columns, Target
from fairdial.stats.groups import MISSING
from fairdial.stats.people import crossed, n_people
from fairdial.tables.encoder import Feature
from fairdial.tables.values import FEW_VALUES

FEWEST_SCREENED = 30
"""Fewer rows say too little about what a column is."""
_ID_WORDS = {"id", "index", "key", "no", "nr", "num", "number", "row", "unnamed"}
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_LEAK_ROWS = 1500


def find_identifiers(
    features: list[Feature], columns: Columns, declared: Collection[Hashable], counters: bool
) -> list[Hashable]:
    """The columns with a new value in most rows. Numbers held as text are refused on the way.

    The `declared` columns are taken as they are. With `counters`, a column that just numbers the
    rows is an identifier whatever its name.
    """
    found = []
    for feature, array in zip(features, columns.arrays, strict=True):
        if feature.name not in declared:
            _refuse_numbers_as_text(feature, array)
            if _is_identifier(feature, array, counters):
                found.append(feature.name)
    return found


def name_words(name: Hashable) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(name))]


def named_as_identifier(name: Hashable) -> bool:
    return not _ID_WORDS.isdisjoint(name_words(name))


def holds_addresses(feature: Feature) -> bool:
    """Whether most of a category's levels are e-mail addresses."""
    some = [x for x in feature.levels[:: len(feature.levels) // 10 + 1] if x != MISSING]
    return 2 * sum(bool(_ADDRESS.fullmatch(str(level))) for level in some) > len(some)


def _is_identifier(feature: Feature, array: Array, counters: bool) -> bool:
    if holds_addresses(feature):
        return True
    if len(array) < FEWEST_SCREENED or feature.kind == "date":
        return False
    if feature.kind == "category":
        half = len(array) / 2
        return len(feature.levels) > half and bool((np.bincount(array) == 1).sum() > half)
    named = named_as_identifier(feature.name)
    if not (named or counters) or (array[:FEWEST_SCREENED] % 1 > 0).any():
        return False
    if not named and np.ptp(array) != len(array) - 1:
        return False
    known = array[~np.isnan(array)]
    whole = len(known) >= FEWEST_SCREENED and (known % 1 == 0).all()
    return bool(whole and run_starts(np.sort(known)).all())


def _refuse_numbers_as_text(feature: Feature, codes: Array) -> None:
    levels = feature.levels
    if len(levels) <= FEW_VALUES or not any(map(_is_number, levels[:: len(levels) // 10])):
        return
    if not all(isinstance(level, str | int | float) for level in levels):
        return
    numbers = pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").to_numpy(float)
    text = np.isnan(numbers)
    strays = [x for x, is_text in zip(levels, text, strict=True) if is_text and x != MISSING]
    fractions = [
        x for x, v in zip(levels, numbers, strict=True) if isinstance(x, str) and v % 1 > 0
    ]
    if text[codes].mean() <= 0.1 and (strays or fractions):
        raise InputError(
            f"{quoted(feature.name)} looks numeric, but holds text such as "
            f"{quoted((strays or fractions)[0])}. Make that missing (missing= when reading a file) "
            "or, if the numbers are codes, name the column in categorical=."
        )


def _is_number(level: object) -> bool:
    return re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", str(level).strip()) is not None


def find_leaks(features: Sequence[Feature], columns: Columns, target: Target) -> list[Hashable]:
    """The features that all but equal the outcome."""
    if columns.n_rows < 100:
        return []
    rows = np.arange(0, columns.n_rows, -(-columns.n_rows // _LEAK_ROWS))
    if target.n_classes == 2:
        # Each class is sampled apart, so that a rare one is not missed.
        each = [np.flatnonzero(target.values == k) for k in (0, 1)]
        rows = np.concatenate([own[:: 2 * len(own) // _LEAK_ROWS + 1] for own in each])
    sample = target.take(rows)
    actual = sample.matrix() - sample.matrix().mean(axis=0)
    people = n_people(sample.person, len(rows))
    least, n_ranges = 0.8 if target.n_classes else 0.95, int(np.clip(people // 4, 16, 64))
    return [
        feature.name
        for feature, (array, n_levels) in zip(features, columns, strict=True)
        if _explained(
            array[rows] + 1 if n_levels else _ranges(array[rows], n_ranges), actual, sample.person
        )
        >= least
    ]


def leak_notes(leaks: Sequence[Hashable]) -> list[str]:
    note = warning(
        f"{listing(leaks)} all but equals the outcome. If it is not known when decisions "
        "are made, leave it out: with it, every figure is too good."
    )
    return [note] if leaks else []


def refuse_leaks(leaks: Sequence[Hashable]) -> None:
    if leaks:
        raise InputError(
            f"{listing(leaks)} all but equals the outcome, so a model would learn little else. "
            "Drop it from the table (drop= when reading a file) or, if it is known when decisions "
            "are made, name it with the others in features=."
        )


def _ranges(values: Array, most: int) -> Array:
    """Ranges of about equal size."""
    return np.searchsorted(np.sort(values)[:: len(values) // most + 1], values, side="right")


def _explained(codes: Array, centred: Array, person: Array | None) -> float:
    """The share of the variance that the mean of the other people with the same code explains."""
    own = None if person is None else crossed(person, codes)
    others = np.maximum(sum_by(codes, 0)[codes] - (1 if own is None else sum_by(own, 0)[own]), 1)
    left = 0.0
    for y in centred.T:
        sums = sum_by(codes, 0, y)[codes] - (y if own is None else sum_by(own, 0, y)[own])
        left += ((y - sums / others) ** 2).sum()
    return float(1 - divide(left, (centred**2).sum()))
