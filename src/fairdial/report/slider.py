"""What the threshold slider shows. Every figure is text already, so the script computes nothing."""

from dataclasses import dataclass

import numpy as np

from fairdial.report import formats as fmt
from fairdial.report.audit_tables import group_column, left_out
from fairdial.report.document import Cell, Column, Table
from fairdial.report.lookup import Slice, attributes, classes, where
from fairdial.report.wording import METRICS, cut
from fairdial.results.audit import Audit

MOST_GROUPS = 48
"""Over all attributes: each takes up to 9 kB."""
_RATES = ("selection_rate", "tpr", "fpr", "precision", "error_rate")


@dataclass(frozen=True)
class Slider:
    tables: list[Table]
    """With empty cells, which the script fills in."""
    stops: list[str]
    """The scores selected at each position, from the lowest threshold up."""
    start: int
    figures: list[str]
    """For each empty cell, row by row: its text at every position, between bars."""


def slider_of(audit: Audit) -> Slider | None:
    """None unless one score decides between two classes."""
    if audit.curves.empty or classes(audit):
        return None
    curves = audit.curves[np.isfinite(audit.curves["threshold"])].sort_values("threshold")
    stops, own = curves["threshold"].unique().tolist(), audit.settings["threshold"]
    rates = [rate for rate in _RATES if rate in curves]
    tables, figures, names = [], [], attributes(audit)[:MOST_GROUPS]
    for attribute in names:
        part = Slice(audit, attribute)
        groups, rows = part.shown(MOST_GROUPS // len(names)), part.rows(curves)
        for group in groups:
            at = where(rows, group=group)
            figures += ["|".join(map(fmt.percent, at[rate])) for rate in rates]
        columns = [group_column(attribute), *(Column(METRICS[rate].heading) for rate in rates)]
        cells = [[Cell(fmt.name(group)), *(Cell("") for _ in rates)] for group in groups]
        remarks = left_out(len(groups), len(part.groups), "groups are shown, the largest")
        tables.append(Table("", columns, cells, remarks))
    start = stops.index(own) if own in stops else len(stops) // 2
    return Slider(tables, [cut(audit.settings, stop) for stop in stops], start, figures)
