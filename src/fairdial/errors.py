"""The exceptions, and the wording that their messages share.

A message names an argument as `name=`; the command line shows that as `--name`.
"""

import contextlib
import difflib
import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, SupportsFloat


class FairdialError(Exception):
    """Base of every error that fairdial raises on purpose."""


class InputError(FairdialError, ValueError):
    """The data or an argument cannot be used. The message names the cause and the fix."""


class ModelFileError(InputError):
    """A model file is damaged, too new, or holds types that were not trusted."""


@contextmanager
def as_input_error(message: Callable[[Exception], str]) -> Iterator[None]:
    """Around a user's model: libraries raise errors of their own, which all come to the same."""
    try:
        yield
    except MemoryError, Warning:
        raise
    except Exception as error:
        raise InputError(message(error)) from error


def quoted(value: Any) -> str:
    """A user's value as a message shows it: text in quotes, with control characters escaped."""
    if isinstance(value, str):
        return json.dumps(value if len(value) <= 80 else value[:77] + "...", ensure_ascii=False)
    return str(value)


def listing(values: Iterable[Any], most: int = 12) -> str:
    """Quoted values between commas, cut off after `most`."""
    values = list(values)
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, and point to the caller's line however deep this is."""
    ours = os.path.dirname(__file__) + os.sep
    warnings.warn(message, category, skip_file_prefixes=(ours, contextlib.__file__))


def plural(count: SupportsFloat, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{float(count):,.0f} {noun}{'' if count == 1 else 's'}"


def suggestion(value: Any, choices: Iterable[Any]) -> str:
    """The nearest choice as a question, or all the choices if none is near."""
    by_text = {str(choice).casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(value).casefold(), by_text, n=1)
    if nearest:
        return f"Did you mean {quoted(by_text[nearest[0]])}?"
    return f"Choose from {listing(by_text.values(), 30)}."


def check_choice(
    argument: str, value: Any, choices: Iterable[str], aliases: Mapping[str, str] | None = None
) -> str:
    """The choice that `value` spells, with hyphens and underscores alike."""
    choices = list(choices)
    spellings = {choice.replace("-", "_"): choice for choice in choices}
    spellings |= {alias: name for alias, name in (aliases or {}).items() if name in choices}
    if isinstance(value, str) and value.replace("-", "_") in spellings:
        return spellings[value.replace("-", "_")]
    raise InputError(f"{argument}={quoted(value)} is not known. {suggestion(value, choices)}")


def check_number(
    argument: str, value: Any, low: float = float("-inf"), high: float = float("inf")
) -> float:
    """`value` as a finite float within [low, high]."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if low <= number <= high and abs(number) != float("inf"):
            return number
    bounds = f" of at least {low:g}" if low > float("-inf") else ""
    bounds = f" from {low:g} to {high:g}" if high < float("inf") else bounds
    raise InputError(f"{argument}={quoted(value)} cannot be used. Give a number{bounds}.")


def check_whole(argument: str, value: Any, low: int) -> int:
    """`value` as an integer of at least `low`."""
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= low:
        return int(value)
    raise InputError(
        f"{argument}={quoted(value)} cannot be used. Give a whole number of at least {low}."
    )
