"""Numbers and users' labels as text."""

import math
import re
import statistics
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

UNDEFINED = "n/a"
LONGEST_LABEL = 150

Format = Callable[[float], str]

# Control characters, those that reorder text, and those that XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def visible(text: Any) -> str:
    """Text with each unprintable character spelt out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def name(label: Any, most: int = LONGEST_LABEL) -> str:
    """A user's label. A long one loses its middle, since labels often differ only at the end."""
    text = visible(label)
    if len(text) <= most:
        return text
    tail = (most - 3) // 2
    return f"{text[: most - 3 - tail]}...{text[-tail:]}"


def series(parts: Iterable[str], last: str = "and", most: int = 8) -> str:
    """`a, b and c`, cut off after `most`."""
    parts = list(parts)
    if len(parts) > most:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    return f"{', '.join(parts[:-1])} {last} {parts[-1]}" if len(parts) > 1 else "".join(parts)


def setting(value: Any) -> str:
    """An argument's value, unrounded."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name(k)}: {setting(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return ", ".join(map(setting, value))
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return name(" ".join(str(value).split()), 400)


def threshold(value: float) -> str:
    """As it is, unless it has more digits than anyone reads."""
    short = float(f"{value:.7g}")
    return setting(value) if short == value else f"about {setting(short)}"


def fixed(value: float, decimals: int, sign: str = "") -> str:
    if math.isnan(value):
        return UNDEFINED
    text = f"{value:{sign}z,.{decimals}f}"
    return text if text.strip("+0.") else text.lstrip("+")


def whole(value: float) -> str:
    return fixed(value, 0)


def decimal(value: float) -> str:
    return fixed(value, 3)


def signed(value: float) -> str:
    return fixed(value, 3, "+")


def _decimals(size: float, digits: int) -> int:
    """The decimals that give a number of this size so many significant digits."""
    return digits - 1 - math.floor(math.log10(size)) if 0 < size < math.inf else 0


def percent(value: float, decimals: int = 1) -> str:
    """A share, with more decimals near 0 and 1 so that only 0 and 1 look like them."""
    if math.isnan(value):
        return UNDEFINED
    low, high = (round(100 * abs(edge), 9) for edge in (value, 1 - value))
    return fixed(100 * value, max(decimals, _decimals(low, 2), _decimals(high, 1))) + "%"


def rough_percent(value: float) -> str:
    """A share for which a hair above 0 is as good as 0."""
    return UNDEFINED if math.isnan(value) else f"{fixed(100 * value, 1)}%"


def points(value: float, sign: str = "") -> str:
    """A difference of shares, in percentage points."""
    size = 100 * abs(value)
    return fixed(100 * value, max(1, _decimals(size, 1) if size > 1e-4 else 0), sign)


def amount(value: float, sign: str = "", like: float = 0.0) -> str:
    """A quantity to the unit, or to four significant digits of itself or of `like`."""
    size = abs(like or value)
    if 0 < size < math.inf and not 1e-4 <= size < 1e12:
        return f"{value:{sign}.3e}"
    return fixed(value, max(0, _decimals(size, 4)), sign)


def amounts(values: Iterable[float]) -> Format:
    """One format for a column of quantities, so that their digits line up."""
    sizes = [abs(value) for value in values if math.isfinite(value)]
    return partial(amount, like=statistics.median(sizes) if sizes else 0.0)


def ratio(value: float, line: float = 0.8) -> str:
    """A ratio. One just under `line` is not rounded up to it."""
    decimals = 3
    while value < line - 1e-12 and round(value, decimals) >= line:
        decimals += 1
    return fixed(value, decimals)


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else decimal(value)


def interval(low: float, high: float, form: Format) -> str:
    return "" if math.isnan(low) or math.isnan(high) else f"{form(low)} to {form(high)}"
