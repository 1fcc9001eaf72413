"""Plots of a hunt for proxies."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from fairdial.errors import InputError
from fairdial.report import formats as fmt
from fairdial.report.lookup import choose, where
from fairdial.report.plots import style
from fairdial.report.plots.style import Canvas
from fairdial.report.proxies.grid import TauGrid
from fairdial.report.wording import confidence

if TYPE_CHECKING:
    from fairdial.results.proxies import Proxies

MOST_ROWS, MOST_GROUPS = 25, 7


def heatmap(result: Proxies, canvas: Canvas, attribute: Any = None) -> Axes:
    """Kendall's tau of each column, or level, with each group."""
    attribute = choose("attribute", attribute, result.settings["sensitive"])
    grid = TauGrid.of(result, attribute, MOST_ROWS, MOST_GROUPS)
    if not grid.names:
        raise InputError("No level has enough people for a correlation. Choose another kind=.")
    names = [style.tag(x, max(len(str(x)) // 2 + 6, 18)) for x in grid.groups]
    upright = any("\n" in name for name in names)
    slanted = max(map(len, names)) * len(names) > 30
    longest = max(len(line) for name in names for line in name.splitlines() or [""])
    ax = style.rows_canvas(canvas, grid.names, spare=0.07 * longest if upright else 0.6 * slanted)
    tau = grid.values[0]
    reach = np.fmax.reduce(np.abs(tau), axis=None, initial=0.3)
    colours = colormaps["RdBu_r"].with_extremes(bad="white")
    edges = (np.arange(n + 1) - 0.5 for n in tau.shape[::-1])
    ax.pcolormesh(*edges, tau, cmap=colours, vmin=-reach, vmax=reach, edgecolors="white", lw=1)
    for (row, column), value in np.ndenumerate(tau):
        colour = "white" if abs(value) > 0.6 * reach else style.INK
        ax.text(column, row, fmt.fixed(value, 2), ha="center", va="center", size=8, color=colour)
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(
        range(len(names)), names, **({"rotation": 90} if upright else slant if slanted else {})
    )
    if not (upright or slanted):
        ax.tick_params(axis="x", top=False, labeltop=True)
    title = f"Correlation with {fmt.name(attribute, 40)}"
    title += style.some_of(len(grid.names), grid.n_rows, "rows, the strongest")
    title += style.some_of(len(names), grid.n_groups, "groups")
    style.finish(ax, title, "Kendall's tau", grid="x")
    ax.grid(visible=False)
    ax.spines[:].set_visible(False)
    return ax


def ranking(result: Proxies, canvas: Canvas, attribute: Any = None) -> Axes:
    """How well each column alone recovers the attribute."""
    attribute = choose("attribute", attribute, result.settings["sensitive"])
    every = where(result.ranking, attribute=attribute)
    rows = every.head(MOST_ROWS)
    ax = style.rows_canvas(canvas, list(rows["feature"]), spare=0.35)
    for position, row in enumerate(rows.itertuples()):
        colour = style.COLOURS[1] if row.suggested else style.GREY
        style.whisker(ax, position, row.low, row.high, colour)
    for suggested, label, marks in (
        (True, "suggested", {"color": style.COLOURS[1]}),
        (False, "not suggested", {"color": style.GREY, "markerfacecolor": "white"}),
    ):
        at = np.flatnonzero(rows["suggested"] == suggested)
        ax.plot(rows["recovery"].iloc[at], at, "o", label=label, **marks)  # type: ignore[arg-type]
    auc = rows["measure"].iloc[0] == "auc"
    ax.axvline(0.5 if auc else 0, color=style.INK, linewidth=1, linestyle="--")
    style.number_axis(ax.xaxis)
    style.margin_figures(ax, map(fmt.decimal, rows["recovery"]))
    style.legend(ax)
    title = f"How well each column reveals {fmt.name(attribute, 40)}"
    measure = "AUC of the group best revealed" if auc else "R²"
    x = f"{measure}, with {confidence(result.settings)} intervals"
    return style.finish(ax, title + style.some_of(len(rows), len(every), "columns"), x, grid="x")


KINDS = {"heatmap": heatmap, "ranking": ranking}
