"""A fitted model as JSON and plain arrays, and back. Only the types named here can be rebuilt.

The names of these types, of their fields and of the estimators' attributes are the file format.
"""

import dataclasses
import datetime
import decimal
import io
import json
import math
import zipfile
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairdial.errors import InputError, ModelFileError
from fairdial.remedies.integrity import check_part
from fairdial.remedies.methods import METHODS
from fairdial.remedies.wrapping.model import Input, Wrapped
from fairdial.stats.binning import Binning
from fairdial.stats.boosting import Boosted
from fairdial.stats.forest import Forest
from fairdial.stats.linear_model import LinearModel
from fairdial.stats.membership import Membership
from fairdial.stats.neighbors import Neighbors
from fairdial.tables.encoder import Feature, Usual

_PARTS: dict[str, Any] = {
    part.__name__: part
    for part in (
        *(Binning, Boosted, Forest, LinearModel, Membership, Neighbors),
        *(Feature, Usual, Input, Wrapped),
    )
}
_ESTIMATORS = {kind.__name__: kind for pair in METHODS.values() for kind in pair}
_TEXTUAL: dict[str, tuple[type, Callable[[str], Any]]] = {
    "float": (float, float),
    "timestamp": (datetime.datetime, pd.Timestamp),
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
    "duration": (datetime.timedelta, pd.Timedelta),
    "decimal": (decimal.Decimal, decimal.Decimal),
}


def pack(value: Any, members: dict[str, bytes]) -> Any:
    """JSON for a value: a scalar, a list, or {kind: content}. Arrays go into `members`."""

    def each(items: Any) -> list[Any]:
        return [pack(item, members) for item in items]

    def named(items: Mapping[str, Any]) -> dict[str, Any]:
        return dict(zip(items, each(items.values()), strict=True))

    def member(content: bytes, suffix: str) -> str:
        members[name := f"{len(members)}.{suffix}"] = content
        return name

    value = value.item() if isinstance(value, np.generic) else value
    if (
        value is None
        or isinstance(value, str | int)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    for kind, (cls, _) in _TEXTUAL.items():
        if isinstance(value, cls):
            return {kind: str(value)}
    name = type(value).__name__
    if _PARTS.get(name) is type(value):
        return {name: named({f.name: getattr(value, f.name) for f in dataclasses.fields(value)})}
    if _ESTIMATORS.get(name) is type(value):
        fitted = {key: item for key, item in vars(value).items() if _is_fitted_name(key)}
        return {name: [named(value.get_params(deep=False)), named(fitted)]}
    if isinstance(value, np.ndarray) and value.dtype != object:
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        return {"array": member(buffer.getvalue(), "npy")}
    if isinstance(value, pd.DataFrame):
        return {"table": each([value.to_numpy(), value.index, value.index.name, value.columns])}
    if isinstance(value, pd.Interval):
        return {"interval": each([value.left, value.right, value.closed])}
    if isinstance(value, np.random.RandomState):
        return {"random": pack(value.get_state(), members)}
    if isinstance(value, Mapping):
        return {"dict": [each(value), each(value.values())]}
    if isinstance(value, tuple | np.ndarray):
        return {"tuple" if isinstance(value, tuple) else "objects": each(value)}
    if isinstance(value, list | set | range | pd.Index | pd.Series):
        return each(value)
    if not (hasattr(value, "fit") or hasattr(value, "predict")):
        raise InputError(f"A {name} cannot be saved in a model. Use text or numbers in its place.")
    return {"foreign": member(_with_skops(value), "skops")}


def _with_skops(estimator: Any) -> bytes:
    """skops writes some things that it cannot read, so what it wrote is opened once."""
    import skops.io

    name = type(estimator).__name__
    if type(estimator).__module__.startswith("statsmodels."):
        raise InputError(
            "A statsmodels fit cannot be saved without running code on opening. To save the "
            "adjusted model, fit the same regression with scikit-learn."
        )
    try:
        content = skops.io.dumps(estimator)
        doubted = skops.io.get_untrusted_types(data=content)
        if nameless := [kind for kind in doubted if "<" in kind]:
            raise ValueError(f"it holds {nameless[0]}. Put that function in a module, under a name")
        skops.io.loads(content, trusted=doubted)
    except Exception as error:
        raise InputError(
            f"This {name} could not be opened again, so it is not saved: {error}."
        ) from error
    return content


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def check_trust(members: Mapping[str, bytes], trusted: Collection[str]) -> None:
    """Refuse foreign models unless their own type, and all that skops doubts, are trusted."""
    needed = set()
    for name, content in members.items():
        if name.endswith(".skops"):
            import skops.io

            schema = json.loads(zipfile.ZipFile(io.BytesIO(content)).read("schema.json"))
            needed |= {f"{schema['__module__']}.{schema['__class__']}"}
            needed |= set(skops.io.get_untrusted_types(data=content))
    if needed - set(trusted):
        raise ModelFileError(
            "This file wraps a model from another library. If you trust where it came from, "
            f"name these types in trusted=: {json.dumps(sorted(needed), ensure_ascii=False)[1:-1]}."
        )


def unpack(packed: Any, members: Mapping[str, bytes], trusted: Collection[str]) -> Any:
    """The reverse of `pack`, after `check_trust`."""

    def inner(item: Any) -> Any:
        return unpack(item, members, trusted)

    def named(items: dict[str, Any]) -> dict[str, Any]:
        return {key: inner(item) for key, item in items.items()}

    if not isinstance(packed, dict):
        return [inner(item) for item in packed] if isinstance(packed, list) else packed
    ((kind, content),) = packed.items()
    if kind in _TEXTUAL:
        return _TEXTUAL[kind][1](content)
    if kind in _PARTS:
        part = _PARTS[kind](**named(content))
        check_part(part)
        return part
    if kind in _ESTIMATORS:
        estimator = _ESTIMATORS[kind](**named(content[0]))
        vars(estimator).update({k: v for k, v in named(content[1]).items() if _is_fitted_name(k)})
        return estimator
    if kind == "array":
        return np.load(io.BytesIO(members[content]), allow_pickle=False)
    if kind == "foreign" and content.endswith(".skops"):
        import skops.io

        try:
            return skops.io.loads(members[content], trusted=list(trusted))
        except AttributeError as error:  # a function or class of the program that saved it
            raise ImportError(error) from error
    return _CONTAINERS[kind](inner(content))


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
