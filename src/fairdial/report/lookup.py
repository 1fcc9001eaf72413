"""Finding figures in a result's tidy tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fairdial.errors import InputError, quoted, suggestion


def where(table: pd.DataFrame, **keys: Any) -> pd.DataFrame:
    """The rows with these values. A key that the table lacks is passed over."""
    for key, value in keys.items():
        if key in table:
            table = table[table[key].isna() if value is None else table[key].isin([value])]
    return table


def stacked(tables: Mapping[Any, pd.DataFrame], column: str) -> pd.DataFrame:
    """Each table in turn, with its label in a first `column`."""
    filled = [table for table in tables.values() if len(table)] or [*tables.values()][:1]
    whole = pd.concat(filled, ignore_index=True)
    labels = [label for label, table in tables.items() for _ in range(len(table))]
    whole.insert(0, column, pd.Series(labels, dtype=object))
    return whole


def distinct(table: pd.DataFrame, column: str) -> list[Any]:
    return list(table[column].drop_duplicates())


def choose(argument: str, value: Any, choices: Sequence[Any]) -> Any:
    """`value` among the choices, or the first choice if it is None."""
    if not choices:
        raise InputError(f"{argument}= does not apply to this result. Leave it out.")
    if value is not None and value not in choices:
        raise InputError(f"{argument}={quoted(value)} is not known. {suggestion(value, choices)}")
    return choices[0 if value is None else choices.index(value)]
