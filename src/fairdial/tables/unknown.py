"""Labels of a sensitive attribute that say only that the group is not known."""

import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import pandas as pd

from fairdial.errors import listing, quoted
from fairdial.tables.labels import label_key
from fairdial.tables.table import as_list

_TELL = "(say|state|answer|respond|disclose|(self )?identify|report|specify)"
_USUAL = re.compile(
    r"unknown( ?(/|or) ?(declined|refused|not \w+))?|unspecified|undisclosed|unreported|unstated"
    rf"|missing|blank|null|nan|#n/a|\?|no (answer|response)|did not {_TELL}"
    "|((race|sex|ethnicity|information) )?not "
    "(known|stated|provided|reported|recorded|specified|disclosed|available|given)"
    f"|(patient )?(declined?|refused)( to {_TELL})?|(i )?(do not|don['\u2019]t) know"
    f"|(i )?(prefer|choose|chose) not to {_TELL}|(i )?(do not|don['\u2019]t) (wish|want) to {_TELL}"
)
"""Other, None and NA may be groups."""


def unknown_among(labels: Iterable[Any], unknown: Any) -> list[Any]:
    """The labels that are listed in `unknown` or, if that is None, are usual ways of saying so."""
    if unknown is not None:
        keys = {label_key(label) for label in as_list(unknown)}
        return [label for label in labels if label_key(label) in keys]
    return [
        label
        for label in labels
        if isinstance(label, str) and _USUAL.fullmatch(label_key(re.sub(r"[-_.()]", " ", label)))
    ]


def without_unknown(series: pd.Series, unknown: Any) -> tuple[pd.Series, list[Any]]:
    """The column with those labels blank, and the ones that it held."""
    if series.dtype.kind != "O" if unknown is None else not as_list(unknown):
        return series, []
    try:
        found = unknown_among(series.dropna().unique().tolist(), unknown)
    except TypeError:  # lists and dicts cannot be hashed
        found = []
    return (series.mask(series.isin(found)).infer_objects() if found else series), found


def unknown_notes(found: Mapping[Hashable, Iterable[Any]], unknown: Any) -> list[str]:
    """`found` has the unknown labels of each attribute."""
    if unknown is None:
        return [
            f"In {quoted(name)}, the group is taken as not known for {listing(labels)}. "
            "To choose such labels yourself, or none, give unknown=."
            for name, labels in found.items()
            if labels
        ]
    keys = {"", *(label_key(label) for labels in found.values() for label in labels)}
    absent = [label for label in as_list(unknown) if label_key(label) not in keys]
    return [f"Listed as unknown, but in no row: {listing(absent)}."] if absent else []
