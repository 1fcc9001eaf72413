"""The summary of fair ridge's coefficients along its dial."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fairdial.errors import plural
from fairdial.report import formats as fmt
from fairdial.report.document import Cell, Chart, Column, Section, Summary, Table, left_out
from fairdial.report.lookup import distinct, where

if TYPE_CHECKING:
    from fairdial.results.path import CoefficientPath

_MOST_CLASSES, _MOST_SETTINGS = 12, 6


def summarise(path: CoefficientPath, most: int, show_small: bool) -> Summary:
    """Tables hold at most `most` terms, the sensitive ones first."""
    table = path.coefficients
    labels = distinct(table, "label") if "label" in table else [None]
    caption = "As the dial goes to 0, so do the sensitive attributes' coefficients."
    sections = [
        Section(
            "Coefficients" + ("" if label is None else f" for {fmt.name(label)}"),
            tables=[_table(where(table, label=label), most)],
            charts=[Chart(path, "coefficients", caption, {"label": label})],
        )
        for label in labels[:_MOST_CLASSES]
    ]
    opening = [
        *_largest(table),
        "The less unfairness is allowed, the more the sensitive attributes' coefficients shrink.",
        "At every setting, even 0, the model needs those attributes to predict.",
        *left_out(len(sections), len(labels), "classes have a table here"),
    ]
    subject = f"{plural(table['unfairness'].nunique(), 'setting')} of unfairness"
    return Summary("Fair ridge along its dial", subject, opening, sections, path.notes, {})


def _largest(table: pd.DataFrame) -> list[str]:
    """The sensitive term that counts most at the loosest setting, and what becomes of it."""
    own = table[table["sensitive"]].sort_values("unfairness", ascending=False, kind="stable")
    loosest = where(own, unfairness=own["unfairness"].max())
    effect = loosest["coefficient"].abs() * np.sqrt(loosest["share"])
    if not effect.any():
        return []
    first = loosest.loc[effect.idxmax()]
    last = where(own, term=first["term"], label=first.get("label")).iloc[-1]
    ends = (
        f"{fmt.amount(x['coefficient'], like=first['coefficient'])} at {x['unfairness']:.3g}"
        for x in (first, last)
    )
    return [
        f"Of the sensitive attributes, {fmt.name(first['term'])} counts most. As the unfairness "
        f"allowed falls, its coefficient goes from {' to '.join(ends)}."
    ]


def _table(rows: pd.DataFrame, most: int) -> Table:
    every = rows.drop_duplicates("unfairness")
    dial = every.iloc[np.unique(np.linspace(0, len(every) - 1, _MOST_SETTINGS).round().astype(int))]
    rows = rows[rows["unfairness"].isin(dial["unfairness"])].drop_duplicates(["unfairness", "term"])
    ordered = rows.sort_values("sensitive", ascending=False, kind="stable")
    values: dict[Any, list[float]] = {}
    for row in ordered.itertuples():
        values.setdefault(row.term, []).append(row.coefficient)
    cells = [
        [Cell("Unfairness reached", tone="strong"), *map(Cell, map(fmt.decimal, dial["reached"]))]
    ]
    for term, line in list(values.items())[:most]:
        size = max(map(abs, line))
        cells.append([Cell(fmt.name(term)), *(Cell(fmt.amount(v, like=size)) for v in line)])
    columns = [
        Column("Term", words=True),
        *(Column(f"{value:.3g}") for value in dial["unfairness"]),
    ]
    remarks = left_out(len(cells) - 1, len(values), "terms are shown")
    remarks += left_out(len(dial), len(every), "settings are shown")
    remarks.append("A level that is 0 throughout is the one that the others are measured from.")
    return Table("By the unfairness allowed", columns, cells, remarks)
