"""An audit's segments: what they found, one table of all, and each one's impact tables."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fairdial.errors import plural
from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.findings import DISPARITY, INCONCLUSIVE, WITHIN
from fairdial.fairness.impact_gates import beyond_chance
from fairdial.report import formats as fmt
from fairdial.report.audit.impact import impact_tables
from fairdial.report.audit.slices import Slice, attributes
from fairdial.report.audit.tables import TONES, gap_format
from fairdial.report.document import Cell, Chart, Column, Section, Table, estimate, left_out
from fairdial.report.wording import METRICS, capital, uncapital

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

_MOST_IMPACT_ROWS = 5000
_MOST_CHARTS = 3


def name_of(audit: Audit) -> str:
    period, by = audit.settings["period"], audit.settings["by"]
    return period if period and len(by) == 1 else fmt.series(map(fmt.name, by))


def _disparities(segment: Audit) -> list[str]:
    criteria = segment.criteria
    return list(dict.fromkeys(criteria["criterion"][criteria["finding"] == DISPARITY]))


def _below(segment: Audit) -> tuple[bool, bool]:
    """Whether an impact ratio is below four fifths, and whether one is so beyond chance."""
    table, level = segment.impact, segment.settings["impact_level"]
    return bool(table["below_four_fifths"].any()), bool(
        beyond_chance(table, "four_fifths", level).any()
    )


def sentences(audit: Audit) -> list[str]:
    if not (segments := audit.segments):
        return []

    def among(labels: list[Any]) -> str:
        some = f"{len(labels):,} of" if labels else "none of"
        named = f" ({fmt.series(map(fmt.name, labels))})" if labels else ""
        return f"{some} the {plural(len(segments), 'segment')}{named}"

    lead, found = f"Taking each {name_of(audit)} by itself, ", []
    if len(audit.criteria):
        flagged = [label for label, each in segments.items() if _disparities(each)]
        found.append(f"{lead}there is a disparity in {among(flagged)}.")
    if len(audit.impact):
        below = {label: _below(each) for label, each in segments.items()}
        plain, sure = ([label for label, flags in below.items() if flags[k]] for k in (0, 1))
        text = f"an impact ratio is below four fifths in {among(plain)}"
        if plain:
            where = f"in {fmt.series(map(fmt.name, sure))}" if sure else "in none"
            text += f". Over so many comparisons, that is beyond chance {where}"
        found.append(f"{capital(text)}." if found else f"{lead}{text}.")
    return found


def sections(audit: Audit, most: int) -> list[Section]:
    if not audit.segments:
        return []
    names = audit.settings["sensitive"]
    tables = [_overview(audit, attribute, 4 * most) for attribute in attributes(audit)]
    caption = "Each group's figure in each segment. A longer line means a less certain figure."
    charts = [
        Chart(audit, "segments", caption, {"attribute": name})
        for name in names[:_MOST_CHARTS]
        if Slice(audit, name).headlines and audit.settings["task"] != "multiclass"
    ]
    found = [Section(f"Each {name_of(audit)}", [], tables, charts)]
    rows, each = 0, []
    for label, segment in audit.segments.items():
        if (rows := rows + len(segment.impact)) <= _MOST_IMPACT_ROWS:
            each.append(
                [
                    replace(x, title=f"{fmt.name(label)}: {uncapital(x.title)}")
                    for x in impact_tables(segment, 40 * most)
                ]
            )
    if any(each):
        lead = left_out(len(each), len(audit.segments), "segments have tables here")
        title = f"Impact ratios in each {name_of(audit)}"
        found.append(Section(title, lead, [table for own in each for table in own], long=True))
    return found


def _overview(audit: Audit, attribute: Any, most: int) -> Table:
    whole, segments = Slice(audit, attribute), audit.segments
    metric = next(iter(whole.headlines), "count")
    criterion = next(
        (x for x in CRITERIA.values() if metric in x.metrics(audit.settings["task"])), None
    )
    urgent = sorted(
        segments, key=lambda x: not (_disparities(segments[x]) or _below(segments[x])[1])
    )
    kept = set(urgent[:most])
    heading = METRICS[metric].name
    columns = [
        Column(capital(name_of(audit)) if audit.settings["period"] else name_of(audit), words=True),
        Column("People" if audit.settings["person"] is None else "Rows"),
        Column(f"Lowest {heading}", "Lowest", words=True, terminal="detail"),
        Column(f"Highest {heading}", "Highest", words=True, terminal="detail"),
        *(
            [Column("Gap in points" if METRICS[metric].is_rate else "Gap", "Gap")]
            if criterion
            else []
        ),
        *(
            [Column("Lowest impact ratio", "Impact\nratio", words=True)]
            if len(audit.impact)
            else []
        ),
        *([Column("Finding", words=True)] if len(audit.criteria) else []),
    ]
    rows = []
    for label, segment in ((x, own) for x, own in segments.items() if x in kept):
        part = Slice(segment, attribute)
        criteria, impact = part.rows(segment.criteria), part.rows(segment.impact)
        ends = [
            Cell(METRICS[metric].form(x.value), fmt.name(x.group)) for x in part.extremes(metric)
        ]
        people = segment.overall["value"].iloc[0]
        cells = [Cell(fmt.name(label)), Cell(fmt.whole(people)), *(ends or [Cell("")] * 2)]
        if criterion:
            own = next(criteria[criteria["criterion"] == criterion.name].itertuples(), None)
            cells.append(
                estimate(own.gap, own.low, own.high, gap_format(part)) if own else Cell("")
            )
        if len(audit.impact):
            cells.append(_lowest_ratio(impact, segment.settings["impact_level"]))
        rows.append(
            cells
            + ([_finding(criteria, whole.rows(audit.criteria))] if len(audit.criteria) else [])
        )
    remarks = left_out(len(rows), len(segments), "segments are shown, and first any that fail")
    remarks.append(
        "The figures are each segment's own. The finding is the worst on any criterion, and allows "
        f"for there being {plural(len(segments), 'segment')}."
    )
    if len(audit.impact):
        remarks.append(
            "A ratio can be below four fifths beyond chance and still be inconclusive: a disparity "
            "needs its whole interval below the line."
        )
    if audit.settings["min_share"] and len(audit.impact):
        remarks.append("The impact ratio leaves out the smallest groups; the other figures do not.")
    return Table(f"By {fmt.name(attribute)}", columns, rows, remarks)


def _lowest_ratio(impact: Any, level: float) -> Cell:
    if impact["ratio"].count() < 2:
        return Cell(fmt.UNDEFINED)
    lowest = impact.loc[impact["ratio"].idxmin()]
    text, group = fmt.ratio(lowest["ratio"]), fmt.name(lowest["group"])
    if len(sure := impact["group"][beyond_chance(impact, "four_fifths", level)]):
        others = "" if lowest["group"] in list(sure) else f" for {fmt.name(sure.iloc[0])}"
        return Cell(text, f"{group}; beyond chance{others}", "bad")
    if lowest["below_four_fifths"]:
        return Cell(text, f"{group}; may be chance", "unsure")
    return Cell(text, group)


def _finding(criteria: Any, whole: Any) -> Cell:
    """The worst of a segment's, beside the criteria of the `whole`."""
    found = criteria["criterion"][criteria["finding"] == DISPARITY]
    if len(found):
        titles = fmt.series((CRITERIA[x].title for x in found), most=2)
        return Cell(DISPARITY, titles, TONES[DISPARITY])
    if len(criteria) < len(whole):
        return Cell("not all judged", "no outcomes" if len(criteria) else "", TONES[INCONCLUSIVE])
    finding = WITHIN if (criteria["finding"] == WITHIN).all() else INCONCLUSIVE
    return Cell(finding, tone=TONES[finding])
