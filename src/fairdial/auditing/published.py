"""Tables as audits are published: for each group, how many applied and how many were selected."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairdial.auditing.analysis import analyse
from fairdial.auditing.blanks import refuse_labels_written_once
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import prepare
from fairdial.errors import InputError, quoted
from fairdial.results.audit import Audit
from fairdial.stats.arrays import Array
from fairdial.tables.attributes import Attributes
from fairdial.tables.table import Table
from fairdial.tables.values import as_numbers, as_weights, cell_error, kind_of


def audit_counts(table: Table, options: Options, times: Array | None = None) -> Audit:
    """With `times`, each of the table's rows stands for so many equal ones."""
    own = _as_decisions(table, options, times)
    prepared = prepare(Table(None), own)
    prepared.notes[:0] = table.notes
    for part in (prepared, *prepared.segments.values()):
        part.settings.update(selected=part.settings["prediction"], prediction=None)
    return analyse(prepared, own)


def _as_decisions(table: Table, options: Options, times: Array | None) -> Options:
    """Each row as two: its selected people, and its others."""
    count, chosen = table.column(options.count, "count"), table.column(options.selected, "selected")
    everyone, selected = as_weights(count, whole=True), as_numbers(chosen)
    bad = ~((selected >= 0) & (selected <= everyone) & (selected % 1 == 0))
    if bad.any():
        problem = f"is not a whole number from 0 to the row's {quoted(count.name)}. Correct it"
        raise cell_error(chosen, bad, problem)

    def twice(series: pd.Series) -> pd.Series:
        return pd.concat([series, series], ignore_index=True)

    def several(argument: str) -> list[pd.Series] | None:
        columns = getattr(options, argument)
        return None if columns is None else list(map(twice, table.columns(columns, argument)))

    def single(argument: str) -> pd.Series | None:
        column = getattr(options, argument)
        return None if column is None else twice(table.column(column, argument))

    attributes = Attributes.of(table, options.sensitive)
    for series in attributes.plain if times is None else ():
        refuse_labels_written_once(series, counted=True)
    counts = np.stack([selected, everyone - selected]) * (1 if times is None else times)
    return replace(
        options,
        sensitive=attributes.map(twice).as_values(),
        by=several("by"),
        person=single("person"),
        given=several("given"),
        weight=single("weight"),
        outcome=single("outcome"),
        count=pd.Series(counts.ravel(), name=count.name),
        prediction=pd.Series(np.repeat([1, 0], len(everyone)), name=chosen.name),
        selected=None,
        favorable=1 if options.favorable is None else options.favorable,
    )


def refuse_counts_as_decisions(table: Table, options: Options) -> None:
    """In a row for each group, numbers up to the row's count are no decisions."""
    if (
        options.count is None
        or options.prediction is None
        or options.task
        or options.outcome is not None
    ):
        return
    column = table.column(options.prediction, "prediction")
    if kind_of(column) != "number" or len(column) > 10_000:
        return
    numbers, counts = as_numbers(column), as_numbers(table.column(options.count, "count"))
    if not (numbers.max() > 1 and (numbers % 1 == 0).all() and (numbers <= counts).all()):
        return
    groups = list(Attributes.of(table, options.sensitive).series)
    for argument, columns in (("given", options.given), ("by", options.by)):
        groups += [] if columns is None else table.columns(columns, argument)
    if not pd.DataFrame({k: x.astype(str).array for k, x in enumerate(groups)}).duplicated().any():
        raise InputError(
            f"prediction={quoted(column.name)} seems to hold how many of each row's people were "
            "selected. Give it as selected=; if it holds their decision, say so with task=."
        )
