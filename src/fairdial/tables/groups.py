"""Sensitive attributes and confounders as numbered groups."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from fairdial.errors import InputError, check_whole, listing, quoted
from fairdial.fairness.conditional.confounders import Confounders
from fairdial.notes import warning
from fairdial.stats.arrays import Array, quantiles
from fairdial.stats.groups import MISSING, Grouping, combine, joined
from fairdial.stats.probabilities import from_probabilities, probabilities_of
from fairdial.tables.attributes import Attributes
from fairdial.tables.labels import as_labels, label_key
from fairdial.tables.probabilities import probable_grouping
from fairdial.tables.spelling import merged
from fairdial.tables.table import find_name
from fairdial.tables.unknown import unknown_among, unknown_notes, without_unknown
from fairdial.tables.values import as_numbers, is_continuous, kind_of

MAX_GROUPS = 1000
DEFAULT_BINS = 4

Bins = int | Sequence[float]


def as_grouping(
    series: pd.Series,
    *,
    bins: Bins | None = None,
    weight: Array | None = None,
    most: float = MAX_GROUPS,
) -> Grouping:
    """One group for each label or, given `bins`, for each range of a numeric column."""
    values, edges, notes = None, None, list[str]()
    if bins is None:
        coded = merged(as_labels(series), weight, series.name, notes)
        codes, labels = coded.codes, coded.levels
    else:
        values = as_numbers(series)
        codes, labels, edges = _cut(values, bins, weight, dates=kind_of(series) == "date")
    check_group_count(series.name, len(labels), most)
    return replace(_with_unknown(series.name, codes, labels, values), notes=notes, edges=edges)


def check_group_count(name: Any, count: int, most: float = MAX_GROUPS) -> None:
    if count > most:
        raise InputError(
            f"{quoted(name)} has {count:,} groups, and the limit is {most:,}. "
            "Merge the small ones, or check that this is the right column."
        )


def as_groupings(
    attributes: Attributes,
    *,
    bins: Bins | Mapping[Any, Bins] | None = None,
    unknown: Any = None,
    weight: Array | None = None,
    most: float = MAX_GROUPS,
) -> list[Grouping]:
    """The groups of each sensitive attribute; a continuous one is cut into `bins`.

    `unknown` is as in `unknown_among`.
    """
    plain, found = attributes.plain, []
    if unknown is None:
        # Most columns hold no such label, and are then coded only once.
        found = _groupings(plain, bins, weight, most)
    if unknown is not None or any(unknown_among(grouping.labels, None) for grouping in found):
        blanked = [without_unknown(series, unknown) for series in plain]
        found = _groupings([series for series, _ in blanked], bins, weight, most)
        found = [replace(g, unknown=labels) for g, (_, labels) in zip(found, blanked, strict=True)]
    columns = dict(zip(attributes.columns, attributes.series, strict=True))
    found += [probable_grouping(each, columns, unknown) for each in attributes.probabilities]
    by_name = {grouping.name: grouping for grouping in found}
    return [by_name[name] for name in attributes.names]


def grouping_notes(groupings: Sequence[Grouping], unknown: Any) -> list[str]:
    """How the labels were read."""
    notes = [note for grouping in groupings for note in grouping.notes]
    for grouping in (x for x in groupings if x.values is not None and x.n_known):
        if np.nanmin(grouping.values) >= 0 and np.nanmax(grouping.values) <= 1:  # type: ignore[arg-type]
            notes.append(
                warning(
                    f"{quoted(grouping.name)} lies within [0, 1], and is cut into ranges. If it is "
                    "the probability of being in a group, that hides most of any gap: give it as "
                    "GroupProbabilities (--group-probability) instead."
                )
            )
    for grouping in groupings if unknown is None else ():
        if doubtful := [x for x in grouping.labels if label_key(x) in ("na", "n/a")]:
            notes.append(
                warning(
                    f"{listing(doubtful)} is a group of {quoted(grouping.name)} here. If it "
                    "means not known, name it in unknown= or, when reading a file, in missing=."
                )
            )
    return notes + unknown_notes({g.name: g.unknown for g in groupings}, unknown)


def _groupings(
    columns: Sequence[pd.Series],
    bins: Bins | Mapping[Any, Bins] | None,
    weight: Array | None,
    most: float,
) -> list[Grouping]:
    names = [series.name for series in columns]
    continuous = [series.name for series in columns if is_continuous(series)]
    cuts: dict[Any, Bins] = dict.fromkeys(continuous, DEFAULT_BINS)
    if isinstance(bins, Mapping):
        cuts |= {find_name(name, names, "bins"): cut for name, cut in bins.items()}
    elif bins is not None:
        numeric = continuous or [s.name for s in columns if kind_of(s) != "category"]
        if not numeric:
            raise InputError("bins= cuts numeric attributes, and there is none. Leave it out.")
        cuts = dict.fromkeys(numeric, bins)
    return [
        as_grouping(series, bins=cuts.get(series.name), weight=weight, most=most)
        for series in columns
    ]


def _with_unknown(name: Any, codes: Array, labels: list[Any], values: Array | None) -> Grouping:
    n_known = len(labels)
    if codes.min() < 0:
        codes, labels = np.where(codes < 0, n_known, codes), [*labels, MISSING]
    return Grouping(name, codes, labels, n_known, values)


def _cut(
    values: Array, bins: Bins, weight: Array | None, dates: bool
) -> tuple[Array, list[Any], Array]:
    """Bins that hold their lower edge, so that an edge of 40 gives "40 and over".

    Gives the codes, and the labels and inner edges of the bins that occur.
    """
    known = ~np.isnan(values)
    if not known.any():
        return np.full(len(values), -1), [], np.zeros(0)
    if np.ndim(bins) == 0:
        count = check_whole("bins", bins, 2)
        shares = np.arange(1, count) / count
        tops = quantiles(values[known], shares, None if weight is None else weight[known])
        # Each quantile closes its bin, so that a heap of equal low values is a bin of its own.
        edges = np.array([values.min(where=values > top, initial=np.inf) for top in tops])
        edges = np.where(np.isinf(edges), tops, edges)
    else:
        edges = as_numbers(pd.Series(list(bins), name="bins"))  # type: ignore[arg-type]
        if not len(edges) or np.isnan(edges).any():
            raise InputError("bins= has no usable edges. Give a count, or edges such as [25, 40].")
    edges = np.unique(edges)
    shown = _edge_labels(edges, dates)
    labels = [f"under {shown[0]}"]
    labels += [f"{shown[i]} to under {shown[i + 1]}" for i in range(len(shown) - 1)]
    labels += [f"{shown[-1]} and over"]
    codes = np.searchsorted(edges, values, side="right")
    used = np.bincount(codes[known], minlength=len(labels)) > 0
    codes = np.where(known, (np.cumsum(used) - 1)[codes], -1)
    occurring = np.flatnonzero(used)
    return codes, [labels[k] for k in occurring], edges[occurring[1:] - 1]


def _edge_labels(edges: Array, dates: bool) -> list[str]:
    if dates:
        return [
            str(pd.Timestamp(edge, unit="D").round("s")).removesuffix(" 00:00:00") for edge in edges
        ]
    for digits in (6, 17):
        shown = [f"{edge:.0f}" if edge.is_integer() else f"{edge:.{digits}g}" for edge in edges]
        if len(set(shown)) == len(shown):
            break
    return shown


def intersect(parts: Sequence[Grouping], most: int) -> Grouping | None:
    """The intersection, or None if it has too many groups. Unknown in any part is unknown."""
    if any(part.estimated for part in parts):
        return _intersect_estimated(parts, most)
    codes, members = combine(parts)
    known = (members < [part.n_known for part in parts]).all(axis=1)
    if known.sum() > most:
        return None
    labels = [
        joined([part.labels[code] for part, code in zip(parts, member, strict=True)])
        for member in members[known]
    ]
    codes = np.where(known, np.cumsum(known) - 1, -1)[codes]
    return _with_unknown(joined([part.name for part in parts]), codes, labels, None)


def _intersect_estimated(parts: Sequence[Grouping], most: int) -> Grouping | None:
    """Of one attribute known as probabilities with others that are known."""
    if math.prod(part.n_known for part in parts) > most:
        return None
    labels, columns, matrices = [], [], [probabilities_of(part) for part in parts]
    for member in product(*(range(part.n_known) for part in parts)):
        column = math.prod(x[:, code] for x, code in zip(matrices, member, strict=True))
        if np.any(column):
            labels.append(joined([x.labels[code] for x, code in zip(parts, member, strict=True)]))
            columns.append(column)
    n_known, unknown = len(labels), 1 - sum(columns, np.zeros(len(matrices[0])))
    if np.any(unknown > 1e-9):
        labels, columns = [*labels, MISSING], [*columns, np.where(unknown > 1e-9, unknown, 0)]
    empty = Grouping(joined([part.name for part in parts]), np.zeros(0, np.intp), labels, n_known)
    return from_probabilities(empty, np.column_stack(columns))


def as_confounders(
    given: Sequence[pd.Series], weight: Array | None, notes: list[str]
) -> Confounders:
    levels = []
    for series in given:
        bins = DEFAULT_BINS if is_continuous(series) else None
        levels.append(found := as_grouping(series, bins=bins, weight=weight, most=np.inf))
        notes += found.notes
        if found.expected(weight)[found.n_known :].any():
            notes.append(f"Rows with no {quoted(series.name)} form a stratum of their own.")
    return Confounders(levels)
