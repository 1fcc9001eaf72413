"""An audit's criteria, rates and disparities as tables to read."""

from dataclasses import replace
from functools import partial
from typing import Any

from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.findings import DISPARITY, INCONCLUSIVE, WITHIN
from fairdial.report import formats as fmt
from fairdial.report.audit.slices import Slice, classes
from fairdial.report.document import Cell, Column, Table, Tone, bounded, estimate, left_out
from fairdial.report.lookup import where
from fairdial.report.wording import (
    CRITERION_WORDS,
    METRICS,
    Vocabulary,
    capital,
    confidence,
    people,
)
from fairdial.stats.groups import CONTINUOUS

TONES: dict[str, Tone] = {DISPARITY: "bad", WITHIN: "good", INCONCLUSIVE: "unsure"}
_RATES = (
    *("count", "base_rate", "selection_rate", "mean_prediction", "s_correlation", "tpr", "fpr"),
    *("precision", "error_rate", "auc", "mean_error", "mae", "mse"),
)
_WEIGHTED = "the other estimate, right if place rather than group makes the difference"
_CONDITIONAL = ("conditional_selection_rate", "conditional_mean_prediction")


def metric_column(part: Slice, metric: str) -> Column:
    term = METRICS[metric]
    if metric == "count" and part.audit.settings["person"] is not None:
        return Column("Rows", terminal="detail")
    return Column(term.heading, term.short, Vocabulary(part.audit.settings)(term.meaning))


def metric_cells(metric: str, rows: list[Any]) -> list[Cell]:
    """One column of figures; a row that is None leaves its cell empty."""
    form = METRICS[metric].form
    if form is fmt.amount:
        form = fmt.amounts(x for row in rows if row for x in (row.value, row.low, row.high))
    return [estimate(row.value, row.low, row.high, form) if row else Cell("") for row in rows]


def group_column(attribute: Any) -> Column:
    return Column(fmt.name(attribute), words=True)


def _chosen_groups(part: Slice, most: int) -> tuple[list[Any], list[str]]:
    groups = part.shown(most, part.headlines)
    what = "groups are shown: the largest, and those with the most extreme figures"
    return groups, left_out(len(groups), len(part.groups), what)


def _of_class(part: Slice) -> str:
    return "" if part.label is None else f": {fmt.name(part.label)} against the other classes"


def gap_format(part: Slice) -> fmt.Format:
    return fmt.amount if part.audit.settings["task"] == "regression" else fmt.points


def _pair(part: Slice, row: Any) -> str:
    """Where a criterion's gap is."""
    if CRITERIA[row.criterion].conditional:
        strata = where(part.audit.strata, attribute=part.attribute, disparity=True)
        places = dict.fromkeys(zip(strata["given"], strata["stratum"], strict=True))
        names = fmt.series((f"{fmt.name(x)} {fmt.name(y)}" for x, y in places), most=2)
        return names and f"a disparity within {names}"
    if not row.gap > 0 or row.higher is None:
        return ""
    sides = (row.higher, row.higher_n), (row.lower, row.lower_n)
    return " over ".join(f"{fmt.name(group)} (n={fmt.whole(n)})" for group, n in sides)


def criteria_table(part: Slice) -> list[Table]:
    """Each criterion's gap and finding; no table if there are no decisions."""
    settings, rows = part.audit.settings, where(part.audit.criteria, attribute=part.attribute)
    if rows.empty:
        return []
    rates, form = settings["task"] != "regression", gap_format(part)
    ratio = partial(fmt.ratio, line=settings["min_ratio"])
    columns = [
        Column("Criterion", words=True, terminal="detail"),
        Column("What should be equal", words=True, terminal="hidden"),
        Column("Gap in points" if rates else "Gap", terminal="detail"),
        *([Column("Lowest over highest", "Ratio", terminal="detail")] if rates else []),
        *([Column("Gap, weighted", "Weighted", _WEIGHTED)] if part.estimated else []),
        Column("Finding"),
    ]
    cells = [
        [
            Cell(capital(CRITERIA[row.criterion].title), _pair(part, row)),
            Cell(capital(part.phrase(CRITERION_WORDS[row.criterion].under(settings)[0]))),
            estimate(row.gap, row.low, row.high, form),
            *([bounded(row, "ratio", ratio)] if rates else []),
            *([Cell(form(row.gap_weighted))] if part.estimated else []),
            Cell(row.finding, tone=TONES[row.finding]),
        ]
        for row in rows.itertuples()
    ]
    tolerance = f"{fmt.setting(round(100 * settings['tolerance'], 10))} points"
    if rates:
        rule = f"above {tolerance}, or the ratio's below {fmt.setting(settings['min_ratio'])}"
    else:
        each = (f"{form(x.tolerance)} for {CRITERIA[x.criterion].title}" for x in rows.itertuples())
        rule = f"above {fmt.setting(settings['tolerance'])} standard deviations: {fmt.series(each)}"
    over = " (gap and ratio are each the worst over the classes)" if classes(part.audit) else ""
    if settings["min_group_size"]:
        over += f", among groups of {settings['min_group_size']:,} people or more"
    remark = (
        "The gap is the highest group less the lowest"
        f"{over}. Its interval holds for all pairs at once, and so is wider than one pair's. "
        "It is a disparity "
        f"if its whole {confidence(settings)} interval is {rule}. Inconclusive means that "
        "these rows cannot tell. No finding is a verdict on the model as a whole."
    )
    remarks = [remark]
    if "conditional_parity" in rows["criterion"].array:
        remarks.append("Conditional parity also has a disparity if any one stratum has.")
    return [Table("Criteria", columns, cells, remarks)]


def rates_table(part: Slice, most: int) -> Table:
    """Each group's figures, with S-correlation beside them."""
    judged = (rate for criterion in CRITERIA.values() for rate in criterion.rates)
    metrics = [metric for metric in dict.fromkeys([*_RATES, *judged]) if metric in part.metrics]
    groups, remarks = _chosen_groups(part, most)
    names = {group: Cell(fmt.name(group)) for group in groups}
    if CONTINUOUS in part.metrics.get("s_correlation", {}):
        names[CONTINUOUS] = Cell("As a number")
    figures = [
        metric_cells(m, [*map(part.metrics[m].get, names), part.overall.get(m, {}).get(None)])
        for m in metrics
    ]
    if "people" in part.metrics:
        different = [*map(part.metrics["people"].get, names), part.overall["people"][None]]
        figures[0] = [
            replace(cell, detail=people(row.value)) if row else cell
            for cell, row in zip(figures[0], different, strict=True)
        ]
    first = [*names.values(), Cell("Everyone", tone="strong")]
    rows = [list(row) for row in zip(first, *figures, strict=True)]
    if any(cell.text == fmt.UNDEFINED for row in rows for cell in row[1:]):
        hidden = "; or hidden, in a tiny group" if "small_groups" in part.audit.settings else ""
        remarks.append(f"{fmt.UNDEFINED}: undefined, for lack of people or of variation{hidden}.")
    columns = [group_column(part.attribute), *(metric_column(part, m) for m in metrics)]
    return Table(f"Each group{_of_class(part)}", columns, rows, remarks)


def calibration_table(part: Slice, most: int) -> list[Table]:
    """Outcomes against probabilities; no table without both."""
    metrics = [name for name in ("calibration_error", "calibration_ratio") if name in part.metrics]
    if not metrics:
        return []
    groups, remarks = _chosen_groups(part, most)
    figures = [metric_cells(name, [part.metrics[name][g] for g in groups]) for name in metrics]
    rows = [[Cell(fmt.name(group)), *own] for group, *own in zip(groups, *figures, strict=True)]
    columns = [replace(metric_column(part, name), terminal="detail") for name in metrics]
    title = f"Mean score against outcomes{_of_class(part)}"
    return [Table(title, [group_column(part.attribute), *columns], rows, remarks)]


def disparities_table(part: Slice, most: int) -> list[Table]:
    """Differences from the reference and ratios to it; no table if there is one group."""
    metrics = [m for m in (*part.headlines, *_CONDITIONAL) if m in part.disparities]
    if not metrics:
        return []
    shown, remarks = _chosen_groups(part, most)
    groups = [group for group in shown if group in part.disparities[metrics[0]]]
    columns, rows = [group_column(part.attribute)], [[Cell(fmt.name(group))] for group in groups]
    for metric in metrics:
        term = METRICS[metric]
        short = term.short.replace("\nrate", "").replace("\n", " ")
        meaning = part.phrase(term.meaning) if metric in _CONDITIONAL else ""
        columns.append(Column(f"{term.heading}: difference", f"{short}\ndiff", meaning))
        columns.append(Column(f"{term.heading}: ratio", "ratio"))
        if part.estimated:
            columns.append(Column(f"{term.heading}: weighted ratio", "ratio,\nweighted"))
        for cells, group in zip(rows, groups, strict=True):
            row = part.disparities[metric][group]
            cells += [bounded(row, "difference", term.difference), bounded(row, "ratio", fmt.ratio)]
            cells += [Cell(fmt.ratio(row.ratio_weighted))] if part.estimated else []
    if METRICS[metrics[0]].is_rate:
        remarks.append("Differences are in percentage points.")
    return [Table(f"Compared with {part.reference_name}{_of_class(part)}", columns, rows, remarks)]
