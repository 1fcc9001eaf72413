"""The impact tables, with the columns that New York City's Local Law 144 asks to be published."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from fairdial.report import formats as fmt
from fairdial.report.audit.tables import group_column
from fairdial.report.document import Cell, Column, Section, Table, left_out
from fairdial.report.lookup import distinct, where
from fairdial.stats.groups import MISSING
from fairdial.tables.table import as_list

if TYPE_CHECKING:
    from fairdial.results.audit import Audit


def impact_section(audit: Audit, most: int) -> list[Section]:
    """A table for each attribute and for their intersection; nothing without `favorable`."""
    if audit.impact.empty:
        return []
    settings = audit.settings
    if settings["impact"] == "scoring":
        side = "above" if settings["favorable"] == "high" else "below"
        rate = f"The scoring rate is the share {side} the median score, {settings['median']:g}."
    else:
        decision = fmt.series(map(fmt.name, as_list(settings["favorable"])), "or")
        if decision in ("high", "low") and settings.get("threshold") is not None:
            decision = f"a score on the {decision} side of the threshold"
        rate = f"Selected means given the favourable decision: {decision}."
        if settings["selected"] is not None and settings["selected_means"] == "positive":
            rate = f"The numbers selected are those in {fmt.name(settings['selected'])}."
    meaning = (
        f"{rate} The impact ratio is a group's rate over the highest group's. Comparing it with "
        "four fifths is arithmetic, not a legal opinion."
    )
    return [Section("Impact ratios", [meaning], impact_tables(audit, most))]


def impact_tables(audit: Audit, most: int) -> list[Table]:
    return [_table(audit, attribute, most) for attribute in distinct(audit.impact, "attribute")]


def own_standard(audit: Audit, attribute: Any) -> bool:
    """Whether the user's reference or ratio makes a standard other than four fifths."""
    rows = where(audit.impact, attribute=attribute)
    return audit.settings["min_ratio"] != 0.8 or not rows["ratio"].equals(rows["reference_ratio"])


def standard_name(rows: pd.DataFrame) -> str:
    reference = rows["reference"].iloc[0]
    return fmt.name(reference) if rows["group"].isin([reference]).any() else "everyone else"


def _table(audit: Audit, attribute: Any, most: int) -> Table:
    rows, settings = where(audit.impact, attribute=attribute), audit.settings
    unknown = rows["group"].isin([MISSING])
    known, selection = rows[~unknown], settings["impact"] == "selection"
    shown = known.sort_values("ratio", kind="stable").head(most).sort_index()
    estimated = "ratio_weighted" in rows and not rows["ratio_weighted"].equals(rows["ratio"])
    clustered = "people" in audit.overall["metric"].array
    columns = [
        group_column(attribute),
        Column("Rows") if clustered else Column("Number of applicants", "Applicants"),
        *([Column("Number selected", "Selected")] if selection else []),
        Column("Selection rate" if selection else "Scoring rate", "Rate"),
        Column("Impact ratio", "Impact\nratio"),
        Column("Below four fifths", "Below\n4/5"),
        Column(
            "p" if estimated or clustered else "Fisher's p",
            "p",
            "how often chance alone puts a group this far from the highest",
        ),
    ]
    cells = [
        [
            Cell(fmt.name(row["group"])),
            Cell(fmt.whole(row["count"])),
            *(
                [Cell("" if pd.isna(row["rate"]) else fmt.whole(row["selected"]))]
                if selection
                else []
            ),
            Cell(fmt.percent(row["rate"])),
            Cell("excluded" if row["excluded"] else fmt.ratio(row["ratio"])),
            _flag(row["below_four_fifths"], row["ratio"]),
            Cell("" if row["excluded"] else fmt.p_value(row["p_value"])),
        ]
        for row in shown.to_dict("records")
    ]
    if estimated:
        columns.append(Column("Impact ratio, weighted", "Ratio,\nweighted"))
        for own, ratio in zip(cells, shown["ratio_weighted"], strict=True):
            own.append(Cell(fmt.ratio(ratio)))
    if own_standard(audit, attribute):
        line = settings["min_ratio"]
        columns.append(Column(f"Ratio to {standard_name(rows)}", "Ratio to\nreference"))
        columns.append(Column(f"Below {fmt.setting(line)}", f"Below\n{fmt.setting(line)}"))
        for own, row in zip(cells, shown.to_dict("records"), strict=True):
            own.append(
                Cell("" if row["excluded"] else fmt.ratio(row["reference_ratio"], line=line))
            )
            own.append(_flag(row["below_min_ratio"], row["reference_ratio"]))
    remarks = left_out(len(shown), len(known), "groups are shown: those with the lowest ratios")
    remarks.append(
        f"People of unknown {fmt.name(attribute)}, who are not in this table: "
        f"{fmt.whole(rows['count'][unknown].sum())}."
    )
    if estimated:
        remarks.append(
            "The numbers of people are estimates. A group that the probabilities tell "
            "too little about is excluded."
        )
    if known["excluded"].any() and settings["min_share"]:
        remarks.append(f"Excluded: under {100 * settings['min_share']:g}% of all the people.")
    if clustered:
        remarks.append("The numbers are of rows, and p allows for several rows a person.")
    if settings["weight"] is not None:
        remarks.append("The rates are weighted, and the numbers of people are not.")
    return Table(f"By {fmt.name(attribute)}", columns, cells, remarks)


def _flag(below: bool, ratio: float) -> Cell:
    if below:
        return Cell("yes", tone="bad")
    return Cell("" if fmt.ratio(ratio) == fmt.UNDEFINED else "no")
