"""A trade-off's candidates, options and held-out figures as tables to read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fairdial.report import formats as fmt
from fairdial.report.document import Cell, Column, Table, bounded, left_out
from fairdial.report.tradeoff.scales import Scales, of_rates
from fairdial.report.wording import capital
from fairdial.tables.table import as_list

if TYPE_CHECKING:
    from fairdial.results.tradeoff import Tradeoff

_MOST_WEIGHTS = 3


def model_cell(result: Tradeoff, method: str, settings: Mapping[str, Any]) -> Cell:
    """A candidate's remedy and where its dial stands."""
    label = result.method_labels[method]
    dials = {name: settings.get(name) for name in (label.dial, "min_ratio")}
    if (limit := dials.get("limit")) is not None and of_rates(result):
        dials["limit"] = f"limit {round(100 * limit, 8):g} points"
    if not (parts := [_dial(name, x) for name, x in dials.items() if x not in (None, {})]):
        return Cell(capital(label.plain_name or label.name), label.off)
    return Cell(capital(label.name), ", ".join(parts))


def _dial(name: str, dial: Any) -> str:
    if isinstance(dial, str | list):
        return fmt.series(map(fmt.name, as_list(dial)))
    if not isinstance(dial, Mapping):
        return f"{name.replace('_', ' ')} {fmt.setting(dial)}"
    if len(dial) > _MOST_WEIGHTS and len(set(dial.values())) == 1:
        return f"{len(dial)} columns at {fmt.setting(max(dial.values()))}"
    return ", ".join(f"{fmt.name(column)} {fmt.setting(x)}" for column, x in dial.items())


def _with_error(value: float, error: float, form: fmt.Format) -> Cell:
    return Cell(form(value), f"std. error {form(error)}")


def _gap_column(scales: Scales) -> Column:
    unit = ", in percentage points" if scales.of_rates else ""
    return Column("Unfairness", "Unfair-\nness", f"the {scales.unfairness_name}{unit}")


def _columns(scales: Scales) -> list[Column]:
    """The gap, the ratio or both, as the limit has them; then the loss."""
    ratio = Column("Ratio", meaning=f"the {scales.ratio_name}; 1 is parity")
    return [
        *([] if scales.by_ratio else [_gap_column(scales)]),
        *([] if scales.min_ratio is None else [ratio]),
        Column(scales.loss_term.heading, scales.loss_term.short, scales.loss_meaning),
    ]


def _limited(scales: Scales, gap: Cell, ratio: Cell) -> list[Cell]:
    if scales.by_ratio:
        return [ratio]
    return [gap] if scales.min_ratio is None else [gap, ratio]


def _figures(scales: Scales, row: Any) -> list[Cell]:
    """A candidate's cells for `_columns`, and its cost."""
    gap = _with_error(row.unfairness, row.unfairness_se, scales.unfairness)
    margin = f"with margin {scales.ratio(row.supported_ratio)}" if row.supported_ratio else ""
    ratio = Cell(scales.ratio(row.ratio), margin)
    loss = _with_error(row.loss, row.loss_se, scales.loss)
    return [*_limited(scales, gap, ratio), loss, Cell(fmt.rough_percent(row.cost))]


_MODEL = Column("Model", words=True, terminal="detail")
_SELECTED = Column("Selected", meaning="the share of people who are selected")
_COST = Column(
    "Cost", meaning="the share given up of the baseline's advantage over the constant model"
)


def frontier_table(result: Tradeoff) -> Table:
    """The frontier, the baseline, the choice, and the least unfair candidate of every method."""
    scales = Scales(result)
    table = result.candidates.sort_values(
        scales.ranked_by, ascending=not scales.by_ratio, kind="stable"
    )
    kept = table["on_frontier"] & table["allowed"] | table["baseline"] | table["chosen"]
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
            *_figures(scales, row),
            _role(row),
        ]
        for row in shown.itertuples()
    ]
    remarks = ["Figures are out of sample, on the search's rows."]
    if isinstance(share := result.settings["selection_rate"], float):
        remarks.append(f"Each model is cut where it selects {fmt.percent(share)}.")
    if shown["needs_sensitive"].any() and not result.settings["allow_sensitive"]:
        remarks.append("Models that need the attribute are listed, but may not be chosen.")
    if (~shown["allowed"] & ~shown["needs_sensitive"]).any():
        remarks.append("Models that ignore your monotone constraints may not be chosen.")
    if any(result.method_labels[method].tuned for method in shown["method"]):
        remarks.append(
            "A model made for a limit is tuned on these figures; the set-aside rows are its test."
        )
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
    return Cell("barred" if not row.allowed else "frontier" if row.on_frontier else "")


def record_table(result: Tradeoff) -> Table:
    """Every candidate, in the order in which it was tried."""
    scales, table = Scales(result), result.candidates
    selects = table["selected"].notna().any()
    rows = [
        [
            model_cell(result, row.method, row.settings),
            *_figures(scales, row),
            *([Cell(fmt.percent(row.selected))] if selects else []),
            Cell(
                row.verdict, "the baseline" if row.baseline else "", "strong" if row.chosen else ""
            ),
        ]
        for row in table.itertuples()
    ]
    columns = [_MODEL, *_columns(scales), _COST, *([_SELECTED] if selects else [])]
    return Table("Every candidate", [*columns, Column("Verdict", words=True)], rows)


def options_table(result: Tradeoff) -> list[Table]:
    scales = Scales(result)
    rows = [
        [
            Cell(row.budget if isinstance(row.budget, str) else fmt.percent(row.budget, 0)),
            model_cell(result, row.method, row.settings),
            *_limited(
                scales, Cell(scales.unfairness(row.unfairness)), Cell(scales.ratio(row.ratio))
            ),
            Cell(scales.loss(row.loss)),
            Cell(fmt.rough_percent(row.cost)),
        ]
        for row in result.options.itertuples()
    ]
    columns = [Column("Budget", words=True), _MODEL, *_columns(scales), _COST]
    return [Table("The least unfair model at each cost", columns, rows)] if rows else []


def held_out_table(result: Tradeoff) -> Table:
    scales, selects = Scales(result), result.held_out["selected"].notna().any()
    shown = [*_columns(scales), *([_SELECTED] if selects else [])]
    columns = [replace(c, short=c.heading, terminal="detail", meaning="") for c in shown]
    rows = [
        [
            Cell(capital(row.model)),
            *_limited(
                scales,
                bounded(row, "unfairness", scales.unfairness),
                Cell(scales.ratio(row.ratio), f"at least {scales.ratio(row.ratio_bound)}"),
            ),
            bounded(row, "loss", scales.loss),
            *([Cell(fmt.percent(row.selected))] if selects else []),
        ]
        for row in result.held_out.itertuples()
    ]
    remark = (
        f"Here the {scales.ratio_name if scales.by_ratio else scales.unfairness_name} is over the "
        "groups that are large enough to steer by; the audits cover every group."
    )
    return Table("On the set-aside rows", [Column("Model", words=True), *columns], rows, [remark])
