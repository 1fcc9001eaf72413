"""The reverse of `packing`. Only the records that the caller knows are rebuilt."""

import datetime
import decimal
import io
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

TEXTUAL: dict[str, tuple[type, Callable[[str], Any]]] = {
    "float": (float, float),
    "timestamp": (datetime.datetime, pd.Timestamp),
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
    "duration": (datetime.timedelta, pd.Timedelta),
    "decimal": (decimal.Decimal, decimal.Decimal),
}


def unpack(packed: Any, members: Mapping[str, bytes], build: Callable[[str, Any], Any]) -> Any:
    """`build` makes a record from its name and fields, or a "foreign" model from its bytes."""

    def read(item: Any) -> Any:
        if not isinstance(item, dict):
            return list(map(read, item)) if isinstance(item, list) else item
        ((kind, content),) = item.items()
        if kind in TEXTUAL:
            return TEXTUAL[kind][1](content)
        if kind in _CONTAINERS:
            return _CONTAINERS[kind](read(content))
        if kind == "array":
            return np.load(io.BytesIO(members[content]), allow_pickle=False)
        if kind == "foreign" and content.endswith(".skops"):
            return build(kind, members[content])
        return build(kind, {name: read(x) for name, x in fields_of(content).items()})

    return read(packed)


def fields_of(content: Any) -> dict[str, Any]:
    """An estimator's record is a pair: its arguments, and its fitted attributes."""
    return content[0] | content[1] if isinstance(content, list) else content


def _random_state(state: tuple[Any, ...]) -> np.random.RandomState:
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


_CONTAINERS: dict[str, Callable[[Any], Any]] = {
    "table": lambda x: pd.DataFrame(
        x[0], pd.Index(x[1], object, name=x[2]), pd.Index(x[3], object)
    ),
    "interval": lambda x: pd.Interval(*x),
    "random": _random_state,
    "dict": lambda x: dict(zip(*x, strict=True)),
    "tuple": tuple,
    "objects": lambda x: np.fromiter(x, object, len(x)),
}
