"""Numbers as people write them: 1,234.5, 1.234,5, 45%, $1,200, (300)."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairdial.errors import quoted
from fairdial.files.cells.text import Cells, matches
from fairdial.stats.arrays import Array

MARKS = (".", ",")
_SPACES = " \u00a0\u202f\u2009"
_APOSTROPHES = "'\u2019"
_CURRENCIES = "$€£¥₹"


def _pattern(mark: str) -> str:
    other = "," if mark == "." else "."
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}{_SPACES}{_APOSTROPHES}]\d{{3}})+"
    digits = rf"(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)"
    money, gap = f"[{_CURRENCIES}]", f"[{_SPACES}]?"
    unsigned = rf"(?:{digits}(?:e[-+]?\d+|{gap}%|{gap}{money})?|{money}{gap}{digits})"
    return rf"[-+−]?{unsigned}|\({unsigned}\)|{money}{gap}[-−]{digits}|[-+]?inf(?:inity)?"


_PATTERNS = {mark: _pattern(mark) for mark in MARKS}
_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|[-+]?inf(?:inity)?"


def readable(texts: pa.Array) -> dict[str, Array]:
    """For each decimal mark, the texts that are numbers with it."""
    return {mark: matches(texts, pattern) for mark, pattern in _PATTERNS.items()}


def shown_marks(fits: dict[str, Array]) -> list[str]:
    """The decimal marks that some number needs, the most needed first."""
    either = fits["."] & fits[","]
    needs = {mark: np.count_nonzero(fits[mark] & ~either) for mark in MARKS}
    return sorted((mark for mark in MARKS if needs[mark]), key=lambda mark: -needs[mark])


def shows_point(text: str) -> bool:
    """Whether this is a plain number whose point cannot be a thousands separator."""
    return re.fullmatch(r"-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))", text) is not None


def are_codes(texts: pa.Array) -> bool:
    """Whether digits would be damaged as numbers: by a leading zero, or by their length."""
    return bool(matches(texts, r"0\d+|\d{19,}").any() and matches(texts, r"\d+").all())


def parse(cells: Cells, mark: str) -> tuple[Array, bool]:
    """The values of texts that are all `readable`, and whether all were written plainly."""
    texts = cells.texts
    if matches(texts, r"-?\d{1,18}").all():
        return _cast(texts, pa.int64()), True
    if mark == "." and matches(texts, _PLAIN).all():
        return _cast(texts, pa.float64()), True
    _require_one_unit(cells)
    texts = pc.replace_substring_regex(texts, r"[(−]", "-")
    texts = pc.replace_substring_regex(texts, rf"[^-+%0-9a-zA-Z{mark}]", "")
    # An exponent gives the float nearest to 0.07 for 7%; dividing by 100 may miss it.
    texts = pc.replace_substring(pc.replace_substring(texts, mark, "."), "%", "e-2")
    whole = matches(texts, r"-?\d{1,18}").all()
    return _cast(texts, pa.int64() if whole else pa.float64()), False


def _cast(texts: pa.Array, kind: Any) -> Array:
    return texts.cast(kind).to_numpy()


def _require_one_unit(cells: Cells) -> None:
    zero = matches(cells.texts, r"[^1-9]*")
    percent = matches(cells.texts, r".*%.*")
    if percent.any() and not (percent | zero).all():
        odd = ~percent & ~zero if cells.mostly(percent) else percent
        cells.refuse(odd, "mixes percentages with other numbers. Write them all in one way")
    amounts = [m for sign in _CURRENCIES if (m := matches(cells.texts, f".*[{sign}].*")).any()]
    if len(amounts) > 1:
        other = quoted(cells.first(amounts[0]))
        cells.refuse(amounts[1], f"is in another currency than {other}. Convert them to one")
