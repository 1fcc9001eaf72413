"""The impact tables, with the columns that New York City's Local Law 144 asks to be published."""

from typing import Any

from fairdial.report import formats as fmt
from fairdial.report.audit_tables import group_column, left_out
from fairdial.report.document import Cell, Column, Section, Table
from fairdial.report.lookup import distinct, where
from fairdial.results.audit import Audit
from fairdial.results.base import MISSING


def impact_section(audit: Audit, most: int) -> list[Section]:
    """A table for each attribute and for their intersection; nothing without `favorable`."""
    if audit.impact.empty:
        return []
    settings = audit.settings
    if settings["impact"] == "scoring":
        side = "above" if settings["favorable"] == "high" else "below"
        rate = f"The scoring rate is the share {side} the median score, {settings['median']:g}."
    else:
        decision = fmt.name(settings["favorable"])
        if decision in ("high", "low") and settings.get("threshold") is not None:
            decision = f"a score on the {decision} side of the threshold"
        rate = f"In these tables, selected means given the favourable decision: {decision}."
    meaning = (
        f"{rate} The impact ratio is a group's rate over the highest group's. Comparing it with "
        "four fifths is arithmetic, not a legal opinion."
    )
    tables = [_table(audit, attribute, most) for attribute in distinct(audit.impact, "attribute")]
    return [Section("Impact ratios", [meaning], tables)]


def _table(audit: Audit, attribute: Any, most: int) -> Table:
    rows, settings = where(audit.impact, attribute=attribute), audit.settings
    unknown = rows["group"].isin([MISSING])
    known, selection = rows[~unknown], settings["impact"] == "selection"
    shown = known.sort_values("ratio", kind="stable").head(most).sort_index()
    columns = [
        group_column(attribute),
        Column("Number of applicants", "Applicants"),
        *([Column("Number selected", "Selected")] if selection else []),
        Column("Selection rate" if selection else "Scoring rate", "Rate"),
        Column("Impact ratio", "Impact\nratio"),
        Column("Below four fifths", "Below\n4/5"),
        Column("Fisher's p", "p", "how often chance alone puts a group this far from the highest"),
    ]
    cells = [
        [
            Cell(fmt.name(row["group"])),
            Cell(fmt.whole(row["count"])),
            *([Cell(fmt.whole(row["selected"]))] if selection else []),
            Cell(fmt.percent(row["rate"])),
            Cell("excluded" if row["excluded"] else fmt.ratio(row["ratio"])),
            _flag(row),
            Cell("" if row["excluded"] else fmt.p_value(row["p_value"])),
        ]
        for row in shown.to_dict("records")
    ]
    remarks = left_out(len(shown), len(known), "groups are shown: those with the lowest ratios")
    remarks.append(
        f"People of unknown {fmt.name(attribute)}, who are not in this table: "
        f"{fmt.whole(rows['count'][unknown].sum())}."
    )
    if known["excluded"].any() and settings["min_share"]:
        remarks.append(f"Excluded: under {100 * settings['min_share']:g}% of the people.")
    if settings["weight"] is not None:
        remarks.append("The rates are weighted, and the numbers of people are not.")
    return Table(f"By {fmt.name(attribute)}", columns, cells, remarks)


def _flag(row: dict[str, Any]) -> Cell:
    if row["below_four_fifths"]:
        return Cell("yes", tone="bad")
    return Cell("" if fmt.ratio(row["ratio"]) == fmt.UNDEFINED else "no")
