"""Plots of a comparison of models."""

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from fairdial.errors import InputError, check_choice
from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.metrics import ALIASES
from fairdial.fairness.verdicts import UNREPEATED
from fairdial.report import formats as fmt
from fairdial.report.audit.slices import Slice, attributes
from fairdial.report.comparison.summary import changes_of
from fairdial.report.lookup import choose, distinct, where
from fairdial.report.plots import intervals
from fairdial.report.plots.style import Canvas
from fairdial.report.wording import METRICS, capital, confidence

if TYPE_CHECKING:
    from fairdial.results.comparison import Comparison

_FIGURES = ["difference", "low", "high"]


def _chosen(result: Comparison, model: Any, attribute: Any) -> tuple[Any, Any, str]:
    """The model, the attribute, and the end of a title."""
    first, *others = result.audits
    model = choose("model", model, others)
    attribute = choose("attribute", attribute, attributes(result.audits[first]))
    return (
        model,
        attribute,
        f"by {fmt.name(attribute, 30)}: {fmt.name(model, 20)} less {fmt.name(first, 20)}",
    )


def differences(
    result: Comparison,
    canvas: Canvas,
    metric: str | None = None,
    attribute: Any = None,
    model: Any = None,
) -> Axes:
    """One metric's change in each group."""
    model, attribute, ending = _chosen(result, model, attribute)
    rows = where(changes_of(result, model).figures, attribute=attribute)
    part = Slice(result.audits[model], attribute)
    present = [name for name in distinct(rows, "metric") if name in METRICS]
    usual = next((name for name in (*part.headlines, *present) if name in present), None)
    metric = check_choice("metric", metric or usual, present, ALIASES)
    rows = where(rows, metric=metric).set_index("group").loc[part.shown(intervals.MOST_ROWS)]
    term, level = METRICS[metric], confidence(result.settings)
    return intervals.differences(
        canvas, list(rows.index), rows[_FIGURES].to_numpy(), term, f"{term.heading} {ending}", level
    )


def gaps(result: Comparison, canvas: Canvas, attribute: Any = None, model: Any = None) -> Axes:
    """The change in each criterion's gap."""
    model, attribute, ending = _chosen(result, model, attribute)
    rows = where((changes := changes_of(result, model)).gaps, attribute=attribute)
    rows = rows[rows["metric"].isin(UNREPEATED)]
    if rows.empty:
        raise InputError("There is no gap to compare: that takes two groups, and decisions.")
    labels = [
        f"{capital(CRITERIA[x.metric].title)}: {fmt.name(x.group)} over {fmt.name(x.against)}"
        for x in rows.itertuples()
    ]
    figures, level = rows[_FIGURES].to_numpy(), confidence(result.settings)
    return intervals.differences(
        canvas,
        labels,
        figures,
        changes.gap_term,
        f"Gaps {ending}",
        level,
        rows["verdict"].notna().to_numpy(),
    )


KINDS = {"differences": differences, "gaps": gaps}
