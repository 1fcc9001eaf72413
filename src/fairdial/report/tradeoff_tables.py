"""A trade-off's candidates, options and held-out figures as tables to read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fairdial.report import formats as fmt
from fairdial.report.audit_tables import bounded, left_out
from fairdial.report.document import Cell, Column, Table
from fairdial.report.wording import METHODS, Scales, capital
from fairdial.results.tradeoff import Tradeoff

_SHARED = ("sensitive", "proxies", "categorical", "random_state", "n_jobs", "estimator")
"""Arguments that do not tell one candidate from another."""


def _model(method: str, settings: Mapping[str, Any]) -> Cell:
    dials = [
        f"{name} {fmt.setting(float(f'{value:.3g}') if isinstance(value, float) else value)}"
        for name, value in settings.items()
        if name not in _SHARED and value is not None
    ]
    return Cell(capital(METHODS.get(method, method)), ", ".join(dials))


def _columns(scales: Scales) -> list[Column]:
    return [
        Column("Unfairness", "Unfair-\nness", f"the {scales.unfairness_name}"),
        Column(scales.loss_term.heading, scales.loss_term.short),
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
        Column(f"Needs {needed}", "Needs\nS", f"whether it must be told {needed} to predict"),
        *_columns(scales),
        _COST,
        Column("Role"),
    ]
    rows = [
        [
            _model(row.method, row.settings),
            Cell("yes", tone="strong") if row.needs_sensitive else Cell("no"),
            Cell(scales.unfairness(row.unfairness), f"± {scales.unfairness(row.unfairness_se)}"),
            Cell(scales.loss(row.loss), f"± {scales.loss(row.loss_se)}"),
            Cell(fmt.rough_percent(row.cost)),
            _role(row),
        ]
        for row in shown.itertuples()
    ]
    remarks = ["Figures are out of sample, on the search's rows; ± is one standard error."]
    what = "candidates are shown: the frontier, and each remedy's least unfair"
    return Table("Candidates", columns, rows, remarks + left_out(len(rows), len(table), what))


def _role(row: Any) -> Cell:
    if row.chosen or row.baseline:
        roles = [role for role in ("baseline", "chosen") if getattr(row, role)]
        return Cell(", ".join(roles), tone="strong")
    return Cell("frontier" if row.on_frontier else "")


def options_table(result: Tradeoff) -> list[Table]:
    scales = Scales(result)
    rows = [
        [
            Cell(row.budget if isinstance(row.budget, str) else fmt.percent(row.budget, 0)),
            _model(row.method, row.settings),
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
