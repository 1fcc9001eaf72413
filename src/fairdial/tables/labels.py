"""Labels: a column as codes, and the matching of labels that are spelt differently."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fairdial.errors import InputError, listing, quoted, suggestion
from fairdial.fairness.metrics import Task
from fairdial.stats.arrays import Array
from fairdial.stats.groups import MISSING
from fairdial.tables.values import as_numbers, is_continuous, kind_of

MAX_CLASSES = 100

_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_TRUTH_WORDS = {key: value for key, value in _TRUTH.items() if key.isalpha()}
_TRUTH_MARKS = _TRUTH | {"y": True, "n": False, "t": True, "f": False, "1.0": True, "0.0": False}


@dataclass(frozen=True)
class Labels:
    """A column as positions in `levels`."""

    codes: Array
    """Shape (rows,); −1 where missing."""
    levels: list[Any]
    """Those that occur, as plain Python values, sorted (a categorical keeps its own order)."""


def plain(value: Any) -> Any:
    """A label as a Python value. A gap turns an integer column into floats; this turns it back."""
    if isinstance(value, np.generic):
        value = value.item()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def label_key(value: Any) -> str:
    """What is left of a label without its type, case and spacing."""
    return " ".join(str(plain(value)).split()).casefold()


def as_labels(series: pd.Series) -> Labels:
    """Code a column. Blank text counts as missing."""
    try:
        codes, found = pd.factorize(series)
    except TypeError:  # lists and dicts cannot be hashed, but their text can
        codes, found = pd.factorize(series.map(str, na_action="ignore"))
    levels = [plain(level) for level in found.tolist()]
    keys = found.codes.tolist() if isinstance(series.dtype, pd.CategoricalDtype) else levels
    order = [
        position
        for position, level in enumerate(levels)
        if not isinstance(level, str) or level.strip() not in ("", MISSING)
    ]
    try:
        order.sort(key=keys.__getitem__)
    except TypeError:
        order.sort(key=lambda position: str(keys[position]))
    recoded = np.full(len(levels) + 1, -1)
    recoded[order] = np.arange(len(order))
    return Labels(recoded.take(codes), [levels[position] for position in order])


def positions(values: Sequence[Any], levels: Sequence[Any]) -> list[int]:
    """Each value's position among the levels, or −1. An exact match goes before a loose one.

    Loosely, yes is also true, and no false. So are 1 and 0, Y and N, and T and F, if the levels
    are nothing but such.
    """
    exact = {level: position for position, level in enumerate(levels)}
    found = [exact.get(value, -1) for value in values]
    if -1 not in found:
        return found
    keys = [label_key(level) for level in levels]
    truths = _TRUTH_MARKS if set(keys) <= {*_TRUTH_MARKS, MISSING} else _TRUTH_WORDS
    loose: dict[str | bool, int] = {}
    for position, key in enumerate(keys):
        for form in {key, truths.get(key, key)}:
            loose[form] = -1 if form in loose else position

    def loosely(key: str) -> int:
        return loose.get(key, loose.get(truths.get(key, key), -1))

    return [
        position if position >= 0 else loosely(label_key(value))
        for value, position in zip(values, found, strict=True)
    ]


def truth(label: Any) -> bool | None:
    """True for 1, true and yes; False for 0, false and no; otherwise None."""
    return _TRUTH.get(label_key(label))


def all_truths(levels: Sequence[Any]) -> bool:
    """Whether every level is one of 0/1, false/true and no/yes."""
    return all(truth(level) is not None for level in levels)


def same_label(label: Any, levels: Sequence[Any]) -> list[bool]:
    """Which levels `label` means: `"1"` means 1, and among truth values so does `"Yes"`."""
    if all_truths([label, *levels]):
        return [truth(level) == truth(label) for level in levels]
    (position,) = positions([label], levels)
    if position < 0 and isinstance(label, str) and all(isinstance(x, Real) for x in levels):
        (position,) = positions([pd.to_numeric(label, errors="coerce")], levels)
    return [other == position for other in range(len(levels))]


def find_label(label: Any, levels: Sequence[Any], argument: str, column: Any) -> Any:
    """The column's own spelling of a label that the user named."""
    matches = same_label(label, levels)
    if any(matches):
        return levels[matches.index(True)]
    raise InputError(
        f"{argument}={quoted(label)} does not occur in {quoted(column)}. "
        + suggestion(label, levels)
    )


def positive_label(
    levels: Sequence[Any], positive: Any, column: Any, argument: str = "positive"
) -> Any:
    """The positive label: as named, or else inferred for 0/1, false/true and no/yes alone."""
    wanted = True if positive is None else positive
    if all_truths([wanted, *levels]) and not any(same_label(wanted, levels)):
        return _opposite(levels[0])
    if positive is None and not all_truths(levels):
        raise InputError(
            f"{quoted(column)} has the labels {listing(levels)}. "
            "Say which one is positive with positive=."
        )
    return find_label(wanted, levels, argument, column)


def _opposite(label: Any) -> Any:
    if not isinstance(label, str):
        return type(label)(not label)
    return "No" if truth(label) else "Yes"


def check_class_count(levels: Sequence[Any], column: Any) -> None:
    """Refuse an outcome with more classes than the limit."""
    if len(levels) > MAX_CLASSES:
        raise InputError(
            f"{quoted(column)} has {len(levels):,} classes, and the limit is {MAX_CLASSES}. "
            "Merge the rare ones, or check that this is the right column."
        )


def outcome_task(series: pd.Series) -> Task:
    """What predicting a column is: two labels are binary, more numbers a regression."""
    if kind_of(series) == "category":
        return "binary" if len(as_labels(series).levels) <= 2 else "multiclass"
    if is_continuous(series) or series.nunique() > 2 or (as_numbers(series) % 1 > 0).any():
        return "regression"
    return "binary"
