"""Plots of remedies: the frontier, and fair ridge's coefficients along its dial."""

from typing import Any

from matplotlib.axes import Axes

from fairdial.report import formats as fmt
from fairdial.report.lookup import distinct, where
from fairdial.report.plots import style
from fairdial.report.plots.choices import choose
from fairdial.report.plots.style import Canvas
from fairdial.report.wording import METHODS, Scales
from fairdial.results.path import CoefficientPath
from fairdial.results.tradeoff import Tradeoff

MOST_TERMS = 10


def frontier(result: Tradeoff, canvas: Canvas) -> Axes:
    """Each candidate's loss against its unfairness."""
    table, scales = result.candidates, Scales(result)
    methods = distinct(table, "method")
    ax = canvas(4.0 + 0.1 * len(methods))
    allowed = ~table["needs_sensitive"] | result.settings["allow_sensitive"]
    best = table[table["on_frontier"] & allowed].sort_values("unfairness")
    ax.step(
        best["unfairness"], best["loss"], where="post", color=style.GREY, lw=1, label="frontier"
    )
    for method in methods:
        rows = where(table, method=method)
        look = style.dot(style.look([*METHODS, method].index(method)))
        label = METHODS.get(method, method) + (" *" if rows["needs_sensitive"].any() else "")
        ax.plot(rows["unfairness"], rows["loss"], label=label, markersize=5, alpha=0.85, **look)
    for role, marker in (("baseline", "s"), ("chosen", "o")):
        rows = table[table[role]]
        if len(rows):
            ring: dict[str, Any] = {"markersize": 13, "markerfacecolor": "none", "color": style.INK}
            ax.plot(rows["unfairness"], rows["loss"], marker, label=role, **ring)
            ax.errorbar(
                rows["unfairness"],
                rows["loss"],
                yerr=rows["loss_se"],
                xerr=rows["unfairness_se"],
                fmt="none",
                ecolor=style.INK,
                elinewidth=0.7,
            )
    if (limit := result.settings.get("limit")) is not None:
        ax.axvline(limit, color=style.INK, linewidth=1, linestyle="--", label="limit")
    style.number_axis(ax.xaxis)
    style.number_axis(ax.yaxis, scales.loss_term.is_rate)
    style.legend(ax)
    marked = " (* needs the attribute)" if table["needs_sensitive"].any() else ""
    x = f"Unfairness: {scales.unfairness_name}"
    return style.finish(ax, f"What each remedy costs{marked}", x, scales.loss_term.heading)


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
