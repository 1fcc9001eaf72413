"""From a table and an audit's arguments to validated rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.blanks import (
    lacking_notes,
    missing_notes,
    refuse_labels_written_once,
    unjudged_groups,
)
from fairdial.auditing.options import Options
from fairdial.auditing.reading import Column, read_views
from fairdial.auditing.rows import Rows
from fairdial.auditing.selecting import favour, misplaced_threshold
from fairdial.auditing.subtotals import totalling_rows
from fairdial.errors import InputError, plural, quoted
from fairdial.fairness.views import Kept
from fairdial.stats.arrays import Array
from fairdial.stats.groups import Grouping
from fairdial.stats.weights import Weights
from fairdial.tables import groups as gr
from fairdial.tables.table import Table
from fairdial.tables.values import as_weights, as_written

MAX_GROUP_CLASSES = 10_000
"""Groups times classes."""


@dataclass(frozen=True)
class Prepared:
    rows: Rows
    settings: dict[str, Any]
    notes: list[str]
    kept: Kept
    """Which of the table's rows those are."""


def column_arguments(options: Options) -> dict[str, Any]:
    """The arguments that stand for columns, the scores of several classes as a list."""
    arguments = ("sensitive", "given", "outcome", "prediction", "score", "weight", "count")
    columns = {argument: getattr(options, argument) for argument in (*arguments, "selected")}
    if isinstance(options.score, Mapping):
        columns["score"] = list(options.score.values())
    return columns


def prepare(
    table: Table, options: Options, totals: Weights | None = None, ends: Array | None = None
) -> Prepared:
    """Look up, code and check every column, and leave out the rows that cannot be audited.

    `totals` are the weights of a table that an engine has aggregated, and `ends` the least and
    the greatest scores of its buckets.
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
    count, weight = (None, None) if totals else (look_up("count"), look_up("weight"))
    weights = totals or Weights.of(
        None if count is None else as_weights(count, whole=True),
        None if weight is None else as_weights(as_written(weight)),
    )
    for series in sensitive if totals is None else ():
        refuse_labels_written_once(series, options.count is not None)
    remarks: list[str] = []
    if options.count is not None and weights.count is not None:
        if (summing := totalling_rows([*sensitive, *given], weights.count, remarks)).any():
            weights = weights.without(summing)
    # A row that stands for nobody must not even contribute a label.
    absent = None if weights.weight is None or weights.weight.all() else weights.weight == 0

    def present(series: pd.Series) -> pd.Series:
        return as_written(series if absent is None else series.mask(absent))

    def column(argument: str) -> Column | None:
        series = look_up(argument)
        return None if series is None else Column(present(series), weights.weight, remarks)

    score: Column | dict[Any, Column] | None
    if isinstance(options.score, Mapping):
        score = {k: Column(present(table.column(v, "score"))) for k, v in options.score.items()}
        names["score"] = {label: found.name for label, found in score.items()}
    else:
        score = column("score")
    reading = read_views(column("outcome"), column("prediction"), score, options)
    favour(reading, options)
    if reading.task != "regression" and options.tolerance > 1:
        raise InputError(
            f"tolerance={options.tolerance:g} is beyond any gap in rates. For 5 points, give 0.05."
        )
    notes = [*table.notes, *remarks, *reading.notes]

    groupings = gr.as_groupings(
        [present(s) for s in sensitive],
        bins=options.bins,
        unknown=options.unknown,
        weight=weights.weight,
    )
    notes += gr.grouping_notes(groupings, options.unknown) + [
        f"{quoted(g.name)} is numeric: it is continuous for correlations, and cut into "
        f"{plural(g.n_known, 'range')} for rates. Choose them with bins=; if its numbers are "
        "codes, make the column categorical."
        for g in groupings
        if g.values is not None
    ]
    strata = gr.as_strata(list(map(present, given)), weights.weight, notes) if given else None

    views = [replace(view, weights=weights) for view in reading.views]
    whole = reading.whole and replace(reading.whole, weights=weights)
    rows, unusable = Rows(reading.task, groupings, views, weights, whole, strata), reading.unusable
    unjudged = unjudged_groups(rows, unusable, notes)
    kept: Kept = slice(None)
    if unusable is not None and unusable.any():
        left_out = unusable if absent is None else unusable & ~absent
        notes += missing_notes(rows, left_out, "Left out {} with no decision or score.")
        kept = np.flatnonzero(~unusable)
        rows = rows.take(kept)
    notes += lacking_notes(rows)
    groupings = list(map(_without_empty_unknown, rows.groupings))
    most = min(gr.MAX_GROUPS, MAX_GROUP_CLASSES // len(views))
    for grouping in groupings:
        if grouping.n_known > most:
            raise InputError(
                f"{quoted(grouping.name)} has {grouping.n_known:,} groups, and with {len(views)} "
                f"classes the limit is {most:,}. Merge some, or audit one class with positive=."
            )
    if len(groupings) > 1 and (intersection := intersect_or_note(groupings, notes, most)):
        groupings.append(intersection)

    unknown = list(dict.fromkeys(label for g in groupings for label in g.unknown))
    settings = {**vars(options), **names, "task": reading.task, "unknown": unknown}
    settings |= reading.settings | ({"unjudged": unjudged} if unjudged else {})
    if rows.views[0].flipped and rows.views[0].score is not None:
        settings["selects_negative_scores"] = True
    if misplaced := misplaced_threshold(rows.views[0], settings, options.threshold is None, ends):
        notes.append(misplaced)
        settings["misplaced_threshold"] = True
    return Prepared(replace(rows, groupings=groupings), settings, notes, kept)


def intersect_or_note(
    parts: Sequence[Grouping], notes: list[str], most: int = gr.MAX_GROUPS
) -> Grouping | None:
    if (intersection := gr.intersect(parts, most)) is None:
        name = quoted(gr.joined([part.name for part in parts]))
        notes.append(f"The intersection {name} has over {most:,} groups and was skipped.")
    return intersection


def _without_empty_unknown(grouping: Grouping) -> Grouping:
    if grouping.size > grouping.n_known and grouping.codes.max() < grouping.n_known:
        return replace(grouping, labels=grouping.labels[: grouping.n_known])
    return grouping
