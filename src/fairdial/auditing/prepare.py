"""From a table and an audit's arguments to validated rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairdial.auditing.blanks import (
    lacking_notes,
    missing_notes,
    refuse_labels_written_once,
    refuse_lone_outcomes,
    unjudged_groups,
)
from fairdial.auditing.mistakes import refuse_two_roles, totals_notes
from fairdial.auditing.options import Options
from fairdial.auditing.reading import Column, read_views
from fairdial.auditing.rows import Rows
from fairdial.auditing.segments import as_segments, on_its_own, rows_of
from fairdial.auditing.selecting import favour, misplaced_threshold
from fairdial.auditing.subtotals import totalling_rows
from fairdial.errors import InputError, listing, plural, quoted
from fairdial.fairness.views import Kept
from fairdial.notes import warning
from fairdial.stats.arrays import Array
from fairdial.stats.groups import Grouping, joined
from fairdial.stats.weights import Weights
from fairdial.tables import groups as gr
from fairdial.tables.attributes import Attributes, sensitive_columns
from fairdial.tables.people import named_people
from fairdial.tables.probabilities import MAX_PROBABLE_GROUPS
from fairdial.tables.table import Table
from fairdial.tables.values import as_weights, as_written

MAX_GROUP_CLASSES = 10_000
"""Groups times classes."""
MAX_GROUPS_WITH_PERSON = 500
"""Each pair of them has a covariance."""


@dataclass(frozen=True)
class Prepared:
    rows: Rows
    settings: dict[str, Any]
    notes: list[str]
    kept: Kept
    """Which of the table's rows those are."""
    segments: dict[Any, Prepared] = field(default_factory=dict)


def column_arguments(options: Options) -> dict[str, Any]:
    """The arguments that stand for columns, several columns as a list."""
    arguments = ("given", "by", "person", "outcome", "prediction", "score", "weight", "count")
    columns = {"sensitive": sensitive_columns(options.sensitive)}
    columns |= {argument: getattr(options, argument) for argument in (*arguments, "selected")}
    if isinstance(options.score, Mapping):
        columns["score"] = list(options.score.values())
    return columns


def prepare(
    table: Table,
    options: Options,
    totals: Weights | None = None,
    ends: Array | None = None,
    intersections: bool = True,
) -> Prepared:
    """Look up, code and check every column, and leave out the rows that cannot be audited.

    `totals` are weights that are worked out already, as for a table that an engine has aggregated;
    `ends` are the least and the greatest scores of its buckets.
    """
    names: dict[str, Any] = {}

    def look_up(argument: str) -> pd.Series | None:
        column = getattr(options, argument)
        series = None if column is None else table.column(column, argument)
        names[argument] = None if series is None else series.name
        return series

    attributes = Attributes.of(table, options.sensitive)
    given, by = (
        [] if columns is None else table.columns(columns, argument)
        for argument, columns in (("given", options.given), ("by", options.by))
    )
    names |= {"sensitive": attributes.names, "given": [s.name for s in given]}
    names["by"] = [s.name for s in by] or None
    count, weight = (None, None) if totals else (look_up("count"), look_up("weight"))
    weights = totals or Weights.of(
        None if count is None else as_weights(count, whole=True),
        None if weight is None else as_weights(as_written(weight)),
    )
    for series in (*attributes.plain, *by) if totals is None else ():
        refuse_labels_written_once(series, options.count is not None)
    remarks: list[str] = []
    if options.count is not None and weights.count is not None:
        labelled = [*attributes.plain, *given, *by]
        if (summing := totalling_rows(labelled, weights.count, remarks)).any():
            weights = weights.without(summing)
    if (person := look_up("person")) is not None:
        weights = replace(weights, person=named_people(person, remarks, weights.count))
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
    refuse_two_roles(names, attributes.columns, table)
    favour(reading, options)
    if reading.task != "regression" and options.tolerance > 1:
        raise InputError(
            f"tolerance={options.tolerance:g} is beyond any gap in rates. For 5 points, give 0.05."
        )
    notes = [*table.notes, *remarks, *reading.notes]

    groupings = gr.as_groupings(
        attributes.map(present), bins=options.bins, unknown=options.unknown, weight=weights.weight
    )
    notes += gr.grouping_notes(groupings, options.unknown) + [
        f"{quoted(g.name)} is numeric: it is continuous for correlations, and cut into "
        f"{plural(g.n_known, 'range')} for rates. Choose them with bins=; if its numbers are "
        "codes, make the column categorical."
        for g in groupings
        if g.values is not None
    ]
    given = list(map(present, given))
    confounders = gr.as_confounders(given, weights.weight, notes) if given else None
    segments = (
        as_segments(list(map(present, by)), options.period, weights.weight, notes) if by else None
    )

    views = [replace(view, weights=weights) for view in reading.views]
    whole = reading.whole and replace(reading.whole, weights=weights)
    rows = Rows(reading.task, groupings, views, weights, whole, confounders)
    unknown = list(dict.fromkeys(label for g in groupings for label in g.unknown))
    settings = {**vars(options), **names, "task": reading.task, "unknown": unknown}
    settings |= reading.settings
    if confounders is not None and confounders.numeric:
        settings["numeric_given"] = [x.name for x in confounders.levels if x.values is not None]
    if attributes.probabilities:
        settings["probabilities"] = {x.name: dict(x.columns) for x in attributes.probabilities}
    if views[0].flipped and views[0].score is not None:
        settings["selects_negative_scores"] = True
    blanks = _Blanks(reading.unusable, absent)
    found = _usable(rows, blanks, settings, notes)
    found = _with_intersection(found) if intersections else found
    refuse_lone_outcomes(found.rows)
    found.notes.extend(totals_notes(found.rows))
    view = found.rows.views[0]
    if misplaced := misplaced_threshold(view, settings, options.threshold is None, ends):
        found.notes.append(misplaced)
        settings["misplaced_threshold"] = found.settings["misplaced_threshold"] = True
    if segments is not None:
        found.segments.update(_segments(rows, blanks, segments, settings, found.notes))
    return found


class _Blanks(NamedTuple):
    """Flags, where there are any such rows."""

    unusable: Array | None
    """With neither a decision nor a score."""
    absent: Array | None
    """Standing for nobody, and so unusable too."""


def _usable(rows: Rows, blanks: _Blanks, settings: dict[str, Any], notes: list[str]) -> Prepared:
    """Without the rows that cannot be audited."""
    (unusable, absent), notes = blanks, list(notes)
    unjudged = unjudged_groups(rows, unusable, notes)
    kept: Kept = slice(None)
    if unusable is not None and unusable.any():
        left_out = unusable if absent is None else unusable & ~absent
        notes += missing_notes(rows, left_out, "Left out {} with no decision or score.")
        kept = np.flatnonzero(~unusable)
        rows = rows.take(kept)
    notes += lacking_notes(rows)
    if rows.weights.person is not None:
        notes.append("Counts are of rows. Intervals allow for several rows a person.")
    rows = replace(rows, groupings=list(map(_without_empty_unknown, rows.groupings)))
    return Prepared(rows, settings | ({"unjudged": unjudged} if unjudged else {}), notes, kept)


def _with_intersection(prepared: Prepared) -> Prepared:
    rows, groupings = prepared.rows, list(prepared.rows.groupings)
    most, cause = MAX_GROUP_CLASSES // len(rows.views), f"{len(rows.views)} classes"
    if rows.weights.person is not None and most > MAX_GROUPS_WITH_PERSON:
        most, cause = MAX_GROUPS_WITH_PERSON, "person="
    for grouping in (grouping for grouping in groupings if grouping.n_known > most):
        raise InputError(
            f"{quoted(grouping.name)} has {grouping.n_known:,} groups, and with {cause} the limit "
            f"is {most:,}. Merge some{', or audit one class with positive=' if rows.whole else ''}."
        )
    most = min(most, gr.MAX_GROUPS)
    if len(groupings) > 1 and (crossed := intersect_or_note(groupings, prepared.notes, most)):
        groupings.append(crossed)
    if estimated := [grouping.name for grouping in groupings if grouping.estimated]:
        prepared.settings["estimated"] = estimated
    return replace(prepared, rows=replace(rows, groupings=groupings))


def _segments(
    rows: Rows, blanks: _Blanks, segments: Grouping, settings: dict[str, Any], notes: list[str]
) -> dict[Any, Prepared]:
    found, empty = {}, []
    for label, own in rows_of(segments):
        unusable, absent = (None if flags is None else flags[own] for flags in blanks)
        if unusable is not None and unusable.all():
            empty += [] if absent is not None and absent.all() else [label]
            continue
        part = _usable(rows.take(own), _Blanks(unusable, absent), settings | {"segment": label}, [])
        part = replace(part, rows=on_its_own(part.rows), kept=own[part.kept])
        if part.rows.views[0].outcome is None:
            part.settings["outcome"] = None
        found[label] = _with_intersection(part)
    for part in found.values():
        part.settings["n_segments"] = len(found)
    if empty:
        notes.append(warning(f"no row of {listing(empty)} has a decision or score to audit."))
    return found


def intersect_or_note(
    parts: Sequence[Grouping], notes: list[str], most: int = gr.MAX_GROUPS
) -> Grouping | None:
    name, n_estimated = quoted(joined([x.name for x in parts])), sum(x.estimated for x in parts)
    if n_estimated > 1:
        notes.append(
            f"The intersection {name} was skipped: the probabilities of two attributes do not give "
            "those of their combinations."
        )
        return None
    most = min(most, MAX_PROBABLE_GROUPS) if n_estimated else most
    if (intersection := gr.intersect(parts, most)) is None:
        notes.append(f"The intersection {name} has over {most:,} groups and was skipped.")
    return intersection


def _without_empty_unknown(grouping: Grouping) -> Grouping:
    if grouping.size > grouping.n_known and not grouping.expected(None)[-1]:
        return grouping.only(np.arange(grouping.n_known))
    return grouping
