"""From a table and an audit's arguments to validated rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.options import Options
from fairdial.auditing.rows import Rows
from fairdial.auditing.views import Column, read_views
from fairdial.errors import InputError, listing, plural, quoted
from fairdial.stats.arrays import Array
from fairdial.stats.weights import Weights
from fairdial.tables import groups as gr
from fairdial.tables.labels import label_key
from fairdial.tables.table import Table, as_list
from fairdial.tables.values import as_weights


@dataclass(frozen=True)
class Prepared:
    rows: Rows
    settings: dict[str, Any]
    notes: list[str]
    kept: Array | slice
    """Which of the table's rows those are."""


def column_arguments(options: Options) -> dict[str, Any]:
    """The arguments that stand for columns, the scores of several classes as a list."""
    arguments = ("sensitive", "given", "outcome", "prediction", "score", "weight", "count")
    columns = {argument: getattr(options, argument) for argument in arguments}
    if isinstance(options.score, Mapping):
        columns["score"] = list(options.score.values())
    return columns


def prepare(table: Table, options: Options, totals: Weights | None = None) -> Prepared:
    """Look up, code and check every column, and leave out the rows that cannot be audited.

    `totals` are the weights of a table that an engine has aggregated.
    """
    names: dict[str, Any] = {}

    def look_up(argument: str) -> pd.Series | None:
        column = getattr(options, argument)
        series = None if column is None else table.column(column, argument)
        names[argument] = None if series is None else series.name
        return series

    sensitive = table.columns(options.sensitive, "sensitive")
    given = [] if options.given is None else table.columns(options.given, "given")
    names |= {"sensitive": [s.name for s in sensitive], "given": [s.name for s in given]}
    count, weight = look_up("count"), look_up("weight")
    weights = totals or Weights.of(
        None if count is None else as_weights(count, whole=True),
        None if weight is None else as_weights(weight),
    )
    # A row that stands for nobody must not even contribute a label.
    absent = None if weights.weight is None or weights.weight.all() else weights.weight == 0

    def present(series: pd.Series) -> pd.Series:
        return series if absent is None else series.mask(absent)

    def column(argument: str) -> Column | None:
        series = look_up(argument)
        return None if series is None else Column(present(series))

    score: Column | dict[Any, Column] | None
    if isinstance(options.score, Mapping):
        score = {k: Column(present(table.column(v, "score"))) for k, v in options.score.items()}
        names["score"] = {label: found.name for label, found in score.items()}
    else:
        score = column("score")
    reading = read_views(column("outcome"), column("prediction"), score, options)
    notes = [*table.notes, *reading.notes]

    unknown = as_list(options.unknown)
    groupings = gr.as_groupings(
        [present(s) for s in sensitive], bins=options.bins, unknown=unknown, weight=weights.weight
    )
    notes += _unknown_notes(sensitive, unknown) + [
        f"{quoted(g.name)} is numeric: it is continuous for correlations, and cut into "
        f"{plural(g.n_known, 'range')} for rates. Choose them with bins=; if its numbers are "
        "codes, make the column categorical."
        for g in groupings
        if g.values is not None
    ]
    strata = gr.as_strata(list(map(present, given)), weights.weight, notes) if given else None

    views = [replace(view, weights=weights) for view in reading.views]
    wrong = reading.wrong
    missing = np.logical_or.reduce(reading.missing)
    if missing.all():
        raise InputError("Every row lacks its outcome, decision or score. Check those columns.")
    kept: Array | slice = slice(None)
    if missing.any():
        notes += _missing_notes(
            groupings, missing if absent is None else missing & ~absent, weights
        )
        kept = np.flatnonzero(~missing)
        weights = weights.take(kept)
        views = [view.take(kept, weights) for view in views]
        groupings = [_without_empty_unknown(grouping.take(kept)) for grouping in groupings]
        wrong, strata = (None if array is None else array[kept] for array in (wrong, strata))
    if len(groupings) > 1:
        intersection = gr.intersect(groupings)
        if intersection is None:
            notes.append(f"The intersection has over {gr.MAX_GROUPS:,} groups and was skipped.")
        else:
            groupings.append(intersection)

    rows = Rows(reading.task, groupings, views, weights, wrong, strata)
    settings = {**vars(options), **names, "task": reading.task, "unknown": unknown}
    return Prepared(rows, settings | reading.settings, notes, kept)


def _without_empty_unknown(grouping: gr.Grouping) -> gr.Grouping:
    if grouping.codes.max() < grouping.n_known:
        return replace(grouping, labels=grouping.labels[: grouping.n_known])
    return grouping


def _unknown_notes(sensitive: list[pd.Series], unknown: list[Any]) -> list[str]:
    found = {label_key(v) for series in sensitive if unknown for v in series.dropna().unique()}
    absent = [label for label in unknown if label_key(label) not in found]
    return [f"Listed as unknown, but in no row: {listing(absent)}."] if absent else []


def _missing_notes(groupings: list[gr.Grouping], missing: Array, weights: Weights) -> list[str]:
    notes = []
    for grouping in groupings if missing.any() else []:
        counts = weights.take(missing).tally(grouping.codes[missing], grouping.size)[0]
        each = [
            f"{n:,.0f} of {quoted(g)}" for g, n in zip(grouping.labels, counts, strict=True) if n
        ]
        notes.append(
            f"Left out {plural(counts.sum(), 'row')} with a missing outcome, decision or score. "
            f"By {quoted(grouping.name)}: {', '.join(each)}."
        )
    return notes
