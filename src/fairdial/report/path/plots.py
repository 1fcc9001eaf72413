"""The plot of fair ridge's coefficients along its dial."""

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from fairdial.report import formats as fmt
from fairdial.report.lookup import choose, distinct, where
from fairdial.report.plots import style
from fairdial.report.plots.style import Canvas

if TYPE_CHECKING:
    from fairdial.results.path import CoefficientPath

MOST_TERMS = 10


def coefficients(path: CoefficientPath, canvas: Canvas, label: Any = None) -> Axes:
    """The sensitive attributes' coefficients; the dial penalises no others."""
    table, title = path.coefficients, "Fair ridge's coefficients"
    if "label" in table or label is not None:
        label = choose("label", label, distinct(table, "label") if "label" in table else [])
        table, title = where(table, label=label), f"{title}, class {fmt.name(label, 30)}"
    # Going by size gives each group the look that it has in an audit's plots.
    table = table[table["sensitive"]].sort_values(["unfairness", "share"], ascending=[True, False])
    terms = distinct(table, "term")
    ax = canvas(3.5 + 0.1 * len(terms[:MOST_TERMS]))
    ax.axhline(0, color=style.GREY, linewidth=1)
    for position, term in enumerate(terms[:MOST_TERMS]):
        rows, look = where(table, term=term), style.look(position)
        ax.plot(rows["unfairness"], rows["coefficient"], label=style.tag(term), ms=4.5, **look)
    style.number_axis(ax.xaxis)
    if 0 < 50 * table["unfairness"].min() <= table["unfairness"].max():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    style.number_axis(ax.yaxis)
    style.legend(ax)
    title += style.some_of(len(terms[:MOST_TERMS]), len(terms), "terms")
    return style.finish(ax, title, "Unfairness allowed (the dial)", "Coefficient")


KINDS = {"coefficients": coefficients}
