"""Rows of a table of counts that only add up others."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairdial.errors import quoted
from fairdial.stats.arrays import Array
from fairdial.tables.labels import as_labels, label_key
from fairdial.tables.values import kind_of

_EVERYONE = re.compile(r"(grand |sub-?)?totals?\b.*|all( (?!other).*)?|overall\b.*|sum|everyone")


def totalling_rows(columns: Sequence[pd.Series], count: Array, notes: list[str]) -> Array:
    """The rows of a label such as Total, if it has as many people as the others together; and of
    one such as "Black Total", if it has as many as "Black"."""
    found = np.zeros(len(count), bool)
    for series in (series for series in columns if kind_of(series) == "category"):
        labels = as_labels(series)
        keys = [label_key(label) for label in labels.levels]
        named = [
            (k, keys.index(key[:-6]))
            for k, key in enumerate(keys)
            if key.endswith(" total") and key[:-6] in keys
        ]
        general = [k for k, key in enumerate(keys) if _EVERYONE.fullmatch(key) and len(keys) > 2]
        for code, part in [*named, *((k, None) for k in general)]:
            own = labels.codes == code
            summed = ~np.isin(labels.codes, general) if part is None else labels.codes == part
            if 0 < count[own & ~found].sum() == count[summed & ~found].sum():
                found |= own
                notes.append(
                    f"Left out the rows with {quoted(labels.levels[code])} in "
                    f"{quoted(series.name)}, which add up others."
                )
    return found
