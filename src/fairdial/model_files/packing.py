"""A fitted model as JSON and plain arrays."""

import dataclasses
import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairdial.errors import InputError
from fairdial.model_files import foreign
from fairdial.model_files.schema import records
from fairdial.model_files.unpacking import TEXTUAL
from fairdial.remedies.common.base import Remedy


class Packer:
    """Gives JSON for a value: a scalar, a list, or {kind: content}. Arrays go into `members`."""

    def __init__(self) -> None:
        self.members: dict[str, bytes] = {}
        self._records = {record.kind: (name, record) for name, record in records().items()}

    def pack(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        finite = isinstance(value, float) and math.isfinite(value)
        if value is None or finite or isinstance(value, str | int):
            return value
        for kind, (cls, _) in TEXTUAL.items():
            if isinstance(value, cls):
                return {kind: str(value)}
        if type(value) in self._records:
            return self._record(value)
        if isinstance(value, np.ndarray) and value.dtype != object:
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            return {"array": self._member(buffer.getvalue(), "npy")}
        if isinstance(value, pd.DataFrame):
            parts = [value.to_numpy(), value.index, value.index.name, value.columns]
            return {"table": self.pack(parts)}
        if isinstance(value, pd.Interval):
            return {"interval": self.pack([value.left, value.right, value.closed])}
        if isinstance(value, np.random.RandomState):
            return {"random": self.pack(value.get_state())}
        if isinstance(value, Mapping):
            return {"dict": self.pack([list(value), list(value.values())])}
        if isinstance(value, tuple | np.ndarray):
            return {"tuple" if isinstance(value, tuple) else "objects": self.pack(list(value))}
        if isinstance(value, list | set | range | pd.Index | pd.Series):
            return [self.pack(item) for item in value]
        if not (hasattr(value, "fit") or hasattr(value, "predict")):
            raise InputError(
                f"A {type(value).__name__} cannot be saved in a model. Use text or numbers in its "
                "place."
            )
        return {"foreign": self._member(foreign.dumps(value), "skops")}

    def _record(self, value: Any) -> dict[str, Any]:
        name, record = self._records[type(value)]
        parts = [[field.name for field in dataclasses.fields(value)]]
        if isinstance(value, Remedy):
            parts = [sorted(parts[0]), [x for x in vars(value) if x[-1] == "_" and x[0] != "_"]]
        packed = [{record.stored_name(x): self.pack(getattr(value, x)) for x in p} for p in parts]
        return {name: packed if isinstance(value, Remedy) else packed[0]}

    def _member(self, content: bytes, suffix: str) -> str:
        self.members[name := f"{len(self.members)}.{suffix}"] = content
        return name
