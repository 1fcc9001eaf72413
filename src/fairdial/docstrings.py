"""Completes numpydoc docstrings, so that text which several share is written once."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable
from typing import Any

Entries = dict[str, tuple[str, str]]
"""By name: the type, and the indented description."""


class _Shared:
    """The entries that mean the same wherever they appear.

    Parameters
    ----------
    data : DataFrame
        A pandas, polars or Arrow table.
    sensitive : column or list of columns
        The sensitive attribute, or several. A column is a name in `data`, or the values themselves.
        An attribute may also be `GroupProbabilities`.
    outcome : column
        What really happened.
    task : {"binary", "multiclass", "regression"}
        By default, inferred from the outcome.
    positive : label
        The positive one of two classes. Inferred only for 0/1, false/true and no/yes.
    score : column
        A number to be cut at `threshold`.
    prediction : column
        The decision or, in regression, the predicted number.
    threshold : float
        A score at or above it is a positive decision. By default, 0.5 for scores within [0, 1].
    direction : {"higher", "lower"}
        "lower" if a score at or below the threshold is the positive decision.
    count : column
        A frequency, as if the row were repeated.
    bins : int, list of float, or dict of those by attribute
        How a continuous attribute is cut for rates: a number of quantile ranges (by default, 4), or
        their edges.
    tolerance : float
        A larger gap is a disparity. In regression it is in standard deviations.
    features : name or list of names
        By default, all the other columns, except identifiers and free text.
    categorical : name or list of names
        Numeric columns that hold codes.
    person : name
        The column that tells which rows belong to one person, household or clinic. They stay
        together in every fold and bag, and standard errors allow for them. Never a feature.
    weight : name
        The column of sampling weights, whose scale does not matter. Never a feature.
    unknown : label or list of labels
        Labels of the sensitive attributes that mean "group not known". By default, the usual
        ones, such as "Unknown" and "Prefer not to say"; `[]` for none.
    given : column or list of columns
        Confounders, for conditional parity.
    favorable : label, list of labels, "high" or "low"
        The decision that people want; "high" or "low" is for scores. *Selected* then means
        favoured, everywhere.
    selection_rate : float, "free" or None
        The share of people to select. None keeps the share that the model without a remedy selects
        at `threshold`, and "free" lets it move.
    min_ratio : float
        Each group's share selected must be at least this part of the reference's, such as 0.8.
    reference : label, or dict of labels by attribute
        The group that `min_ratio` compares with. By default, whichever has the highest rate.
    confidence : float
        The level of every interval.
    cv : int
        The number of cross-validation folds.
    random_state : int, RandomState or None
        The seed of every random choice.
    n_jobs : int or None
        The number of threads; -1 for all. The result is the same for any number.
    X : DataFrame or array of shape (rows, columns)
        A raw table, which may hold text, categories, dates and missing values. Columns are matched
        by name.
    y : array of shape (rows,)
        The outcome. Rows without one are left out.
    sample_weight : array of shape (rows,)
        Each row's weight.

    Attributes
    ----------
    settings : dict
        The arguments as they were understood, defaults filled in.
    notes : list of str
        What was assumed, merged or left out. Warnings come first.
    gap_ : float
        The largest gap between groups that remains on the training rows: in the share selected, or
        in the mean prediction.
    """


def _sections(docstring: str | None) -> dict[str, str]:
    """Each section's text by its heading; the opening has the heading ""."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(docstring or ""), flags=re.M)
    return dict(zip(["", *parts[1::2]], (text.strip() for text in parts[::2]), strict=True))


def _entries(docstring: str | None, heading: str) -> Entries:
    text = _sections(docstring).get(heading, "")
    found = re.findall(r"^(\w+)(?: : (.*?)(?:, default=.*)?)?$((?:\n +.*)*)", text, re.M)
    return {name: (kind, description) for name, kind, description in found}


_SHARED_ENTRIES = {
    heading: _entries(_Shared.__doc__, heading) for heading in ("Parameters", "Attributes")
}


def documented[T: Callable[..., Any]](target: T) -> T:
    """Give every parameter its entry and default, in the signature's order.

    An entry comes from the target's own docstring, from a base class's, or from the shared ones.
    A class also inherits its bases' attributes, and may list a shared one by its bare name.
    """
    owners = [x for x in getattr(target, "__mro__", ()) if x.__module__.startswith("fairdial.")]
    found: dict[str, Entries] = {heading: {} for heading in _SHARED_ENTRIES}
    for owner in [*reversed(owners), target]:
        for heading, entries in found.items():
            for name, entry in _entries(owner.__doc__, heading).items():
                entries[name] = entry if entry[0] else _SHARED_ENTRIES[heading][name]
    known, parameters = _SHARED_ENTRIES["Parameters"] | found["Parameters"], {}
    signature = inspect.signature(target, annotation_format=Format.STRING)
    for name, parameter in signature.parameters.items():
        if name in known:
            kind, description = known[name]
            if parameter.default is not parameter.empty:
                kind += f", default={parameter.default!r}".replace("'", '"')
            parameters[name] = kind, description
    sections = _sections(target.__doc__)
    texts = {"": sections[""]} | dict.fromkeys(found, "") | sections
    for heading, entries in (found | {"Parameters": parameters}).items():
        texts[heading] = "\n".join(f"{name} : {x[0]}{x[1]}" for name, x in entries.items())
    target.__doc__ = "\n\n".join(
        f"{heading}\n{'-' * len(heading)}\n{text}".lstrip()
        for heading, text in texts.items()
        if text
    )
    return target
