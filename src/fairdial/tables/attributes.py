"""The columns that `sensitive` names, whether they hold groups or probabilities."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from fairdial.errors import InputError, quoted
from fairdial.tables.probabilities import GroupProbabilities
from fairdial.tables.table import Table, as_list, is_name

_MOST_ATTRIBUTES = 100
"""A longer list holds one attribute's values, and is not searched."""


@dataclass(frozen=True)
class Attributes:
    series: list[pd.Series]
    """Every column, those of probabilities too."""
    probabilities: Sequence[GroupProbabilities] = ()
    """With the names of those `series`."""

    @classmethod
    def of(
        cls, table: Table, sensitive: Any, look_up: Callable[[Any], Hashable] | None = None
    ) -> Attributes:
        """`look_up` finds a column's name, where values cannot be given."""
        if not (items := _with_probabilities(sensitive)):
            if look_up is None:
                return cls(table.columns(sensitive, "sensitive"))
            items = list(dict.fromkeys(map(look_up, as_list(sensitive))))

        def column(value: Any) -> pd.Series:
            return table.column(value if look_up is None else look_up(value), "sensitive")

        series, probabilities = [], []
        for item in items:
            if not isinstance(item, GroupProbabilities):
                series.append(column(item))
                continue
            own = {label: column(value) for label, value in item.columns.items()}
            for label, value in item.columns.items():
                if not is_name(value) and own[label].name not in table.names:
                    own[label] = own[label].rename(f"{item.name}: {label}")
            series += own.values()
            probabilities.append(replace(item, columns={k: x.name for k, x in own.items()}))
        found = cls(series, probabilities)
        for names in (found.columns, found.names):
            if twice := [name for name in names if names.count(name) > 1]:
                raise InputError(f"sensitive={quoted(twice[0])} is given twice. Give it once.")
        return found

    @property
    def columns(self) -> list[Hashable]:
        return [series.name for series in self.series]

    @property
    def plain(self) -> list[pd.Series]:
        """Those that hold the groups themselves."""
        taken = {name for each in self.probabilities for name in each.columns.values()}
        return [series for series in self.series if series.name not in taken]

    @property
    def argument(self) -> list[Any]:
        """As `sensitive=` takes them, by name."""
        first = {next(iter(each.columns.values())): each for each in self.probabilities}
        plain = {series.name for series in self.plain}
        return [first.get(name, name) for name in self.columns if name in plain or name in first]

    @property
    def names(self) -> list[Hashable]:
        """Each attribute's."""
        return [x.name if isinstance(x, GroupProbabilities) else x for x in self.argument]

    def as_values(self) -> list[Any]:
        """As `sensitive=` takes them without a table."""
        found = dict(zip(self.columns, self.series, strict=True))
        return [
            replace(x, columns={label: found[name] for label, name in x.columns.items()})
            if isinstance(x, GroupProbabilities)
            else found[x]
            for x in self.argument
        ]

    def map(self, change: Callable[[pd.Series], pd.Series]) -> Attributes:
        return replace(self, series=[change(series) for series in self.series])

    def declared(self, categorical: Sequence[Hashable]) -> Attributes:
        """With the columns that hold codes made categorical."""
        coded = {series.name for series in self.plain} & set(categorical)
        return self.map(lambda x: x.astype("category") if x.name in coded else x)


def _with_probabilities(sensitive: Any) -> list[Any]:
    """The attributes as a list if any is given as probabilities, and otherwise none."""
    if isinstance(sensitive, GroupProbabilities):
        return [sensitive]
    few = isinstance(sensitive, list | tuple) and len(sensitive) <= _MOST_ATTRIBUTES
    return (
        list(sensitive) if few and any(isinstance(x, GroupProbabilities) for x in sensitive) else []
    )


def has_probabilities(sensitive: Any) -> bool:
    return bool(_with_probabilities(sensitive))


def sensitive_columns(sensitive: Any) -> Any:
    """The argument with each `GroupProbabilities` replaced by its columns."""
    return [
        column
        for item in _with_probabilities(sensitive)
        for column in (item.columns.values() if isinstance(item, GroupProbabilities) else [item])
    ] or sensitive
