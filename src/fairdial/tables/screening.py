"""Columns that should not be features as they stand: identifiers, misread numbers and leaks."""

import re
from collections.abc import Collection, Hashable, Sequence

import numpy as np
import pandas as pd

from fairdial.errors import InputError, listing, quoted
from fairdial.results.base import MISSING, WARNING
from fairdial.stats.arrays import Array, divide, run_starts, sum_by
from fairdial.stats.columns import Columns, Target
from fairdial.tables.encoder import Feature
from fairdial.tables.values import FEW_VALUES

_ID_WORDS = {"id", "index", "key", "no", "nr", "num", "number", "row", "unnamed"}
_LEAK_ROWS = 1500


def screen(
    features: list[Feature],
    columns: Columns,
    declared: Collection[Hashable],
    counters: bool = False,
) -> tuple[list[Feature], Columns, list[str]]:
    """Leave out identifiers and free text, with a note, and refuse numbers held as text.

    The `declared` columns are taken as they are. With `counters`, a column that just numbers the
    rows is an identifier whatever its name.
    """
    kept, dropped = [], []
    for j, (feature, array) in enumerate(zip(features, columns.arrays, strict=True)):
        if feature.name not in declared:
            _refuse_numbers_as_text(feature, array)
            if _is_identifier(feature, array, counters):
                dropped.append(feature.name)
                continue
        kept.append(j)
    note = (
        f"Left out as identifiers or free text, with a new value in most rows: {listing(dropped)}."
    )
    return [features[j] for j in kept], columns.select(kept), [note] if dropped else []


def _is_identifier(feature: Feature, array: Array, counters: bool) -> bool:
    n = len(array)
    if n < 30:
        return False
    if feature.kind == "category":
        return len(feature.levels) > n / 2 and bool((np.bincount(array) == 1).sum() > n / 2)
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(feature.name))
    named = any(word.lower() in _ID_WORDS for word in words)
    if feature.kind == "date" or not (named or counters) or (array[:30] % 1 != 0).any():
        return False
    if not named and np.ptp(array) != n - 1:
        return False
    return bool((array % 1 == 0).all() and run_starts(np.sort(array)).all())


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
            f"{quoted((strays or fractions)[0])}. Make it numbers, or name it in categorical=."
        )


def _is_number(level: object) -> bool:
    return re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", str(level).strip()) is not None


def leak_notes(features: Sequence[Feature], columns: Columns, target: Target) -> list[str]:
    """A prominent note if a feature all but equals the outcome."""
    if columns.n_rows < 100:
        return []
    rows = np.arange(0, columns.n_rows, -(-columns.n_rows // _LEAK_ROWS))
    if target.n_classes == 2:
        # Each class is sampled apart, so that a rare one is not missed.
        each = [np.flatnonzero(target.values == k) for k in (0, 1)]
        rows = np.concatenate([own[:: 2 * len(own) // _LEAK_ROWS + 1] for own in each])
    actual = target.take(rows).matrix()
    actual -= actual.mean(axis=0)
    least = 0.8 if target.n_classes else 0.95
    leaks = [
        feature.name
        for feature, (array, n_levels) in zip(features, columns, strict=True)
        if _explained(array[rows] if n_levels else _ranges(array[rows]), actual) >= least
    ]
    if not leaks:
        return []
    return [
        f"{WARNING}{listing(leaks)} all but equals the outcome. If it is not known when decisions "
        "are made, leave it out: with it, every figure is too good."
    ]


def _ranges(values: Array) -> Array:
    """Up to 64 ranges of about equal size."""
    return np.searchsorted(np.sort(values)[:: len(values) // 64 + 1], values, side="right")


def _explained(codes: Array, centred: Array) -> float:
    """The share of the variance between the codes' means, adjusted for their number."""
    counts = np.bincount(codes)
    between = sum((sum_by(codes, 0, y) ** 2 / np.maximum(counts, 1)).sum() for y in centred.T)
    freedom = len(codes) - np.count_nonzero(counts)
    if freedom < 30:
        return 0.0
    return float(1 - (1 - divide(between, (centred**2).sum())) * (len(codes) - 1) / freedom)
