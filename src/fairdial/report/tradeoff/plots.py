"""A search's plots: the frontier, and before against after."""

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from fairdial.errors import InputError
from fairdial.report.audit.plot_choices import choose_metric, choose_slice
from fairdial.report.audit.plots import draw_dots, finish_rates, shown_groups
from fairdial.report.lookup import distinct, where
from fairdial.report.plots import style
from fairdial.report.plots.style import Canvas
from fairdial.report.tradeoff.scales import Scales
from fairdial.report.wording import capital

if TYPE_CHECKING:
    from fairdial.results.tradeoff import Tradeoff


def frontier(result: Tradeoff, canvas: Canvas) -> Axes:
    """Each candidate's loss against its unfairness."""
    table, scales = result.candidates, Scales(result)
    methods = distinct(table, "method")
    ax = canvas(4.0 + 0.1 * len(methods))
    x, allowed = scales.ranked_by, table["allowed"]
    best = table[table["on_frontier"] & allowed].sort_values(x, ascending=not scales.by_ratio)
    ax.step(best[x], best["loss"], where="post", color=style.GREY, lw=1, label="frontier")
    for method in methods:
        rows = where(table, method=method)
        look = style.dot(style.look(list(result.method_labels).index(method)))
        label = result.method_labels[method].name + ("" if rows["allowed"].all() else " *")
        ax.plot(rows[x], rows["loss"], label=label, markersize=5, alpha=0.85, **look)
    for role, marker in (("baseline", "s"), ("chosen", "o")):
        rows = table[table[role]]
        if len(rows):
            ring: dict[str, Any] = {"markersize": 13, "markerfacecolor": "none", "color": style.INK}
            ax.plot(rows[x], rows["loss"], marker, label=role, **ring)
            ax.errorbar(
                rows[x],
                rows["loss"],
                yerr=rows["loss_se"],
                xerr=None if scales.by_ratio else rows["unfairness_se"],
                fmt="none",
                ecolor=style.INK,
                elinewidth=0.7,
            )
    if (limit := result.settings["min_ratio" if scales.by_ratio else "limit"]) is not None:
        ax.axvline(limit, color=style.INK, linewidth=1, linestyle="--", label="limit")
    style.number_axis(ax.xaxis, scales.of_rates and not scales.by_ratio)
    style.number_axis(ax.yaxis, scales.loss_term.is_rate)
    style.legend(ax)
    marked = "" if allowed.all() else " (* may not be chosen)"
    name = (
        capital(scales.ratio_name) if scales.by_ratio else f"Unfairness: {scales.unfairness_name}"
    )
    return style.finish(ax, f"What each remedy costs{marked}", name, scales.loss_term.heading)


def comparison(
    result: Tradeoff,
    canvas: Canvas,
    metric: str | None = None,
    attribute: Any = None,
    label: Any = None,
) -> Axes:
    """One metric by group on the set-aside rows, for the baseline and the chosen model."""
    if result.after is None:
        raise InputError("No model was chosen, so there is none to compare. Use before.plot().")
    before, after = (choose_slice(a, attribute, label) for a in (result.before, result.after))
    metric = choose_metric(before, metric, list(before.metrics), before.headlines)
    groups = shown_groups(before, metric)
    ax = style.rows_canvas(canvas, groups, spare=0.35 + 0.1 * len(groups))
    old = draw_dots(ax, before, metric, groups, -0.18, markerfacecolor="white")
    new = draw_dots(ax, after, metric, groups, 0.18)
    style.margin_figures(ax, (f"{a}\n{b}" for a, b in zip(old, new, strict=True)))
    ax.plot([], [], "o", color=style.INK, markerfacecolor="white", label="before")
    ax.plot([], [], "o", color=style.INK, label="after")
    style.legend(ax)
    return finish_rates(ax, before, metric, len(groups))


KINDS = {"frontier": frontier, "comparison": comparison}
