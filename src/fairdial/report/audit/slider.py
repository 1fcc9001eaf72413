"""What the threshold slider shows. Every figure is text already, so the script computes nothing."""

from typing import TYPE_CHECKING

import numpy as np

from fairdial.fairness.metrics import CURVE_RATES
from fairdial.report import formats as fmt
from fairdial.report.audit.slices import Slice, attributes, classes
from fairdial.report.audit.tables import group_column
from fairdial.report.document import Cell, Column, Slider, Table, left_out
from fairdial.report.lookup import where
from fairdial.report.wording import METRICS, cut

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

MOST_GROUPS = 48
"""Over all attributes: each takes up to 11 kB."""


def slider_of(audit: Audit) -> Slider | None:
    """None unless one score decides between two classes."""
    if audit.curves.empty or classes(audit):
        return None
    curves = audit.curves[np.isfinite(audit.curves["threshold"])].sort_values("threshold")
    stops, own = curves["threshold"].unique().tolist(), audit.settings["threshold"]
    rates = [rate for rate in CURVE_RATES if rate in curves]
    tables, figures, names = [], [], attributes(audit)[:MOST_GROUPS]
    for attribute in names:
        part = Slice(audit, attribute)
        groups, rows = part.shown(MOST_GROUPS // len(names)), part.rows(curves)
        for group in groups:
            at = where(rows, group=group)
            figures.append("|".join(map(fmt.whole, at["selected"])))
            figures += ["|".join(map(fmt.percent, at[rate])) for rate in rates]
        columns = [group_column(attribute), Column("Number selected")]
        columns += [Column(METRICS[rate].heading) for rate in rates]
        cells = [[Cell(fmt.name(group)), *(Cell("") for _ in columns[1:])] for group in groups]
        remarks = left_out(len(groups), len(part.groups), "groups are shown, the largest")
        tables.append(Table("", columns, cells, remarks))
    start = stops.index(own) if own in stops else len(stops) // 2
    return Slider(tables, [cut(audit.settings, stop) for stop in stops], start, figures)
