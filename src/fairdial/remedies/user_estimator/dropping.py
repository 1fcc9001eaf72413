"""An estimator's settings for a table with fewer columns."""

import ast
import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from fairdial.errors import InputError, quoted
from fairdial.remedies.user_estimator import needs
from fairdial.remedies.user_estimator.model import Input
from fairdial.remedies.user_estimator.positions import LISTING, ONE_EACH, given_columns, is_place

_LISTS = (list, tuple, set, range, np.ndarray)


def forget_columns(estimator: Any, inputs: Sequence[Input], drop: Sequence[Hashable]) -> None:
    """Change the settings that name or count its `inputs`, so that they mean the same without."""
    columns, steps = _Columns(inputs, drop), list(needs.steps(estimator))
    about_columns = [x for x, value in needs.settings(estimator) if _is_about_columns(x, value)]
    for step in steps:
        if needs.is_from(step, "sklearn", "ColumnTransformer"):
            step.transformers = [(*x[:2], columns.listed(x[2])) for x in step.transformers]
            break
        if step is not steps[-1] and needs.codes_text(step):
            break
        for name, value in step.get_params(deep=False).items():
            if _is_about_columns(name, value):
                step.set_params(**{name: columns.setting(name, value)})
                about_columns.remove(name)
    if about_columns:  # in a grid, in a wrapper, or after a step that makes columns of its own
        raise _unchangeable(about_columns[0])


def _is_about_columns(name: str, value: Any) -> bool:
    listed = isinstance(value, (*_LISTS, Mapping)) or (
        isinstance(value, str) and not value.replace("_", "").isalpha()
    )
    return name in ONE_EACH | LISTING and listed


def _unchangeable(name: str) -> InputError:
    return InputError(
        f"The estimator's setting {quoted(name)} counts columns in a way that cannot be followed "
        "when one is dropped. Leave the column out of the table, and set it for the rest."
    )


class _Columns:
    def __init__(self, inputs: Sequence[Input], drop: Sequence[Hashable]) -> None:
        self._kept = [name not in drop for name, _ in given_columns(inputs)]
        self._gone = {each.label for each in inputs if each.feature.name in drop}

    def setting(self, name: str, value: Any) -> Any:
        if isinstance(value, str):  # as in "(0, 1, -1)" or "[[0, 1], [2]]"
            try:
                text = json.dumps(self.setting(name, list(ast.literal_eval(value))))
            except ValueError, SyntaxError, TypeError:
                raise _unchangeable(name) from None
            # LightGBM's lists have no brackets around them all.
            enclosed = value[0] == "(" or value.startswith("[" if name in ONE_EACH else "[[")
            inside = text[1:-1].replace(" ", "")
            return value[0] + inside + value[-1] if enclosed else inside
        if isinstance(value, Mapping):
            return {new: x for key, x in value.items() for new in self.listed([key])}
        return self._one_each(value) if name in ONE_EACH else self.listed(value)

    def _one_each(self, values: Any) -> Any:
        kept = [x for x, kept in zip(values, self._kept, strict=False) if kept]
        return tuple(kept) if isinstance(values, tuple) else kept

    def listed(self, value: Any) -> Any:
        """Names, positions or flags of columns, or lists of those."""
        if callable(value):
            return value
        if not isinstance(value, _LISTS):
            if isinstance(value, slice) or not (found := self.listed([value])):
                raise _unchangeable("transformers")
            return found[0]
        if len(value) and all(isinstance(item, bool | np.bool_) for item in value):
            return self._one_each(value)
        found = []
        for item in value:
            if isinstance(item, _LISTS):
                found += filter(None, [self.listed(item)])
            elif is_place(item):
                if self._kept[item]:
                    found.append(sum(self._kept[:item]))
            elif item not in self._gone:
                found.append(item)
        return found
