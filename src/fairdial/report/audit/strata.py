"""The like-for-like comparison in words, and its table by stratum."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

from fairdial.fairness.findings import DISPARITY, WITHIN
from fairdial.report import formats as fmt
from fairdial.report.audit.slices import Slice, surely_apart
from fairdial.report.audit.tables import group_column
from fairdial.report.document import Cell, Column, Table, bounded, estimate, left_out
from fairdial.report.lookup import distinct, where
from fairdial.report.wording import METRICS, confidence, members

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

_MOST_NAMED = 3


def _metric(audit: Audit) -> str:
    return "mean_prediction" if audit.settings["task"] == "regression" else "selection_rate"


def sentences(audit: Audit, attribute: Any) -> list[str]:
    """What the confounders account for in the clearest gap; then the strata with a disparity."""
    part, metric = Slice(audit, attribute), _metric(audit)
    rows, term = part.disparities.get(f"conditional_{metric}", {}), METRICS[metric]
    defined = [g for g in part.by_size if g in rows and not math.isnan(rows[g].difference)]
    if not defined:
        return []
    overall = part.disparities[metric]
    group = max(defined, key=lambda g: (surely_apart(rows[g]), surely_apart(overall[g])))
    alike, plain = rows[group], overall[group]

    def side(difference: float) -> str:
        return f"{term.size(difference)} {'below' if difference < 0 else 'above'}"

    found = [
        f"The {term.name} of {members(attribute, alike.group)} is "
        f"{side(plain.difference)} that of {part.reference_name}. Among people with the same "
        f"{part.phrase('{given}')}, it is {side(alike.difference)} "
        f"({confidence(audit.settings)} interval: {side(alike.difference_low)} to "
        f"{side(alike.difference_high)})."
    ]
    strata = part.rows(audit.strata)
    strata = strata[strata["disparity"]]
    form = partial(fmt.percent, decimals=0) if term.is_rate else term.form
    places = [
        own.sort_values("value") for _, own in strata.groupby(["given", "stratum"], sort=False)
    ]
    places.sort(key=lambda own: -own["difference"].abs().fillna(0).max())
    for own in places[:_MOST_NAMED]:
        ends = list(own.iloc[[-1, 0]].itertuples())
        place = (
            f"Where {fmt.name(ends[0].given)} is {fmt.name(ends[0].stratum)} there is a disparity"
        )
        if _adjusted(audit, ends[0].given):
            found.append(
                f"{place} between {' and '.join(members(attribute, x.group) for x in ends)}."
            )
        else:
            each = (f"{form(x.value)} for {members(attribute, x.group)}" for x in ends)
            found.append(f"{place}: {' and '.join(each)}.")
    if len(places) > _MOST_NAMED:
        found[-1] += f" In all, {len(places):,} strata have one."
    return found


def next_step(audit: Audit) -> str:
    given = fmt.series(map(fmt.name, audit.settings["given"]))
    findings = set(where(audit.criteria, criterion="conditional_parity")["finding"])
    ground = f"check that {given} is a fair ground for treating people differently"
    if DISPARITY in findings:
        return f"Next: look into the disparity that remains among comparable people, and {ground}."
    if findings == {WITHIN}:
        return f"Among comparable people the gap is within tolerance. Next: {ground}."
    return (
        f"These rows cannot settle the gap among comparable people. Next: audit more, and {ground}."
    )


def _adjusted(audit: Audit, given: Any) -> bool:
    """Whether the people of such a stratum still differ in the confounders."""
    settings = audit.settings
    return given in settings["given"] and (
        len(settings["given"]) > 1 or "numeric_given" in settings
    )


def tables(part: Slice, most: int) -> list[Table]:
    """One for each way of dividing the people."""
    rows = part.rows(part.audit.strata)
    return [
        _table(part, given, where(rows, given=given), most) for given in distinct(rows, "given")
    ]


def _table(part: Slice, given: Any, rows: Any, most: int) -> Table:
    term, groups = METRICS[_metric(part.audit)], part.shown(max(most // 4, 2))
    by_stratum = rows.groupby("stratum", sort=False).agg({"disparity": "any", "n": "sum"})
    room = max(2 * most // len(groups), 1)
    kept = by_stratum.sort_values(["disparity", "n"], ascending=False, kind="stable").index[:room]
    shown = rows[rows["stratum"].isin(kept) & (rows["group"].isin(groups) | rows["disparity"])]
    form = term.form if term.is_rate else fmt.amounts(shown["value"])
    columns = [
        Column(fmt.name(given), words=True),
        group_column(part.attribute),
        Column("People" if part.audit.settings["person"] is None else "Rows"),
        Column(term.heading, term.short),
        Column(f"Difference from {part.reference_name}", "Difference", terminal="detail"),
        Column("Finding"),
    ]
    cells = [
        [
            Cell(fmt.name(row.stratum)),
            Cell(fmt.name(row.group)),
            Cell(fmt.whole(row.n)),
            estimate(row.value, row.low, row.high, form),
            Cell("") if row.group == row.reference else bounded(row, "difference", term.difference),
            Cell("disparity", tone="bad") if row.disparity else Cell(""),
        ]
        for row in shown.itertuples()
    ]
    remarks = left_out(len(shown), len(rows), "rows are shown: any disparities, and the largest")
    if _adjusted(part.audit, given):
        remarks.append(
            "Differences allow for the confounders within a stratum too; the figures do not."
        )
    of_class = "" if part.label is None else f", class {fmt.name(part.label)}"
    return Table(f"Within each {fmt.name(given)}{of_class}", columns, cells, remarks)
