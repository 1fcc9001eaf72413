"""A trade-off's candidates, options and held-out figures as tables to read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fairdial.report import formats as fmt
from fairdial.report.document import Cell, Column, Table, bounded, left_out
from fairdial.report.tradeoff.scales import Scales
from fairdial.report.wording import capital

if TYPE_CHECKING:
    from fairdial.results.tradeoff import Tradeoff

_MOST_WEIGHTS = 3


def model_cell(result: Tradeoff, method: str, settings: Mapping[str, Any]) -> Cell:
    """A candidate's remedy and where its dial stands."""
    label = result.method_labels[method]
    dial = settings.get(label.dial)
    if dial is None or dial == {}:
        return Cell(capital(label.plain_name or label.name), label.off)
    if not isinstance(dial, Mapping):
        detail = f"{label.dial} {fmt.setting(dial)}"
    elif len(dial) > _MOST_WEIGHTS and len(set(dial.values())) == 1:
        detail = f"{len(dial)} proxies at {fmt.setting(max(dial.values()))}"
    else:
        detail = ", ".join(f"{fmt.name(name)} {fmt.setting(x)}" for name, x in dial.items())
    return Cell(capital(label.name), detail)


def _with_error(value: float, error: float, form: fmt.Format) -> Cell:
    return Cell(form(value), f"std. error {form(error)}")


def _columns(scales: Scales) -> list[Column]:
    unit = "; 0.05 is 5 points" if scales.of_rates else ""
    return [
        Column("Unfairness", "Unfair-\nness", f"the {scales.unfairness_name}{unit}"),
        Column(scales.loss_term.heading, scales.loss_term.short, scales.loss_meaning),
    ]


_MODEL = Column("Model", words=True, terminal="detail")
_COST = Column(
    "Cost", meaning="the share given up of the baseline's advantage over the constant model"
)


def frontier_table(result: Tradeoff) -> Table:
    """The frontier, the baseline, the choice, and the least unfair candidate of every method."""
    table, scales = result.candidates.sort_values("unfairness", kind="stable"), Scales(result)
    kept = table["on_frontier"] | table["baseline"] | table["chosen"]
    shown = table[kept | ~table["method"].duplicated()].iloc[::-1]
    needed = fmt.series(map(fmt.name, result.before.settings["sensitive"]))
    columns = [
        _MODEL,
        Column("Needs the attribute", "Needs\nS", f"whether its predictions use {needed} directly"),
        *_columns(scales),
        _COST,
        Column("Role", words=True),
    ]
    rows = [
        [
            model_cell(result, row.method, row.settings),
            Cell("yes", tone="strong") if row.needs_sensitive else Cell("no"),
            _with_error(row.unfairness, row.unfairness_se, scales.unfairness),
            _with_error(row.loss, row.loss_se, scales.loss),
            Cell(fmt.rough_percent(row.cost)),
            _role(row),
        ]
        for row in shown.itertuples()
    ]
    remarks = ["Figures are out of sample, on the search's rows."]
    if shown["needs_sensitive"].any() and not result.settings["allow_sensitive"]:
        remarks.append("Models that need the attribute are listed, but may not be chosen.")
    if any(result.method_labels[method].tuned for method in shown["method"]):
        remarks.append("An adjustment is tuned on these figures; the set-aside rows are its test.")
    if shown["rows"].nunique() > 1:
        columns.insert(1, Column("Rows", meaning="how many the candidate was measured on"))
        for cells, count in zip(rows, shown["rows"], strict=True):
            cells.insert(1, Cell(fmt.whole(count)))
    what = "candidates are shown: the frontier, and each remedy's least unfair"
    return Table("Candidates", columns, rows, remarks + left_out(len(rows), len(table), what))


def _role(row: Any) -> Cell:
    if row.chosen or row.baseline:
        roles = [role for role in ("baseline", "chosen") if getattr(row, role)]
        return Cell(" and ".join(roles), tone="strong")
    return Cell("frontier" if row.on_frontier else "")


def options_table(result: Tradeoff) -> list[Table]:
    scales = Scales(result)
    rows = [
        [
            Cell(row.budget if isinstance(row.budget, str) else fmt.percent(row.budget, 0)),
            model_cell(result, row.method, row.settings),
            Cell(scales.unfairness(row.unfairness)),
            Cell(scales.loss(row.loss)),
            Cell(fmt.rough_percent(row.cost)),
        ]
        for row in result.options.itertuples()
    ]
    columns = [Column("Budget", words=True), _MODEL, *_columns(scales), _COST]
    return [Table("The least unfair model at each cost", columns, rows)] if rows else []


def held_out_table(result: Tradeoff) -> Table:
    scales = Scales(result)
    columns = [
        Column("Model", words=True),
        *(replace(c, short=c.heading, terminal="detail", meaning="") for c in _columns(scales)),
    ]
    rows = [
        [
            Cell(capital(row.model)),
            bounded(row, "unfairness", scales.unfairness),
            bounded(row, "loss", scales.loss),
        ]
        for row in result.held_out.itertuples()
    ]
    remark = (
        f"Here the {scales.unfairness_name} is over the groups that were large enough to steer the "
        "search; the audits cover every group."
    )
    return Table("On the set-aside rows", columns, rows, [remark])
