"""What the plots share: colours, markers, labels and finish."""

import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from fairdial.report import formats as fmt

Canvas = Callable[[float], Axes]
"""Gives the axes for a plot of about this height, in inches."""

WIDTH = 5.2
INK, GREY, FAINT = "#1c2430", "#6b7480", "#e3e6ea"
# Okabe and Ito's palette for colour-blind readers, without its faint yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_UNITS = ((1e9, 1e9, "bn"), (1e6, 1e6, "m"), (1e4, 1e3, "k"))
"""From what size ticks are shortened, by what, and with what suffix."""
_MOST_LINES = 4
_MARKERS = "osD^vPX<"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


def look(position: int) -> dict[str, Any]:
    """A colour, marker and dash. The three cycles differ in length, so looks rarely repeat."""
    return {
        "color": COLOURS[position % len(COLOURS)],
        "marker": _MARKERS[position % len(_MARKERS)],
        "linestyle": _DASHES[position % len(_DASHES)],
    }


def dot(look: dict[str, Any]) -> dict[str, Any]:
    """A look without its line."""
    return look | {"linestyle": "none"}


def literal(text: str, width: int = 54) -> str:
    """A user's text that Matplotlib will not read as a formula, in lines of `width` letters."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    width = width * len(text) // (len(text) + wide) if wide else width
    return textwrap.fill(text, width).replace("$", r"\$")


def tag(label: Any, width: int = 26) -> str:
    """A user's label, in lines of `width`. A cut could take out a "Not"."""
    return literal(fmt.name(label), max(width, len(fmt.name(label)) // _MOST_LINES + 4))


def rows_canvas(canvas: Canvas, labels: Sequence[Any], spare: float = 0.0) -> Axes:
    """Axes with a labelled row for each label, the first at the top."""
    ticks = [tag(label, 24) for label in labels]
    lines = 1 + max((tick.count("\n") for tick in ticks), default=0)
    pitch = 0.06 + 0.16 * lines if lines > 1 else 0.3 if len(ticks) < 15 else 0.21
    ax = canvas(1.3 + spare + pitch * max(len(labels), 2))
    ax.set_yticks(range(len(labels)), ticks)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    return ax


def whisker(ax: Axes, row: float, low: float, high: float, color: str = INK) -> None:
    if np.isfinite([low, high]).all():
        ax.plot([low, high], [row, row], color=color, linewidth=1.4, solid_capstyle="butt")


def margin_figures(ax: Axes, texts: Iterable[str]) -> None:
    """Each row's figure, right of the axes, where nothing can cover it."""
    for row, text in enumerate(texts):
        ax.annotate(
            text,
            (1, row),
            xytext=(6, 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            verticalalignment="center",
            fontsize=9,
        )


def number_axis(axis: Axis, shares: bool = False) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))

    def tick(value: float, _: float) -> str:
        largest = np.abs(axis.get_view_interval()).max()
        scale, unit = next(((s, u) for least, s, u in _UNITS if largest >= least), (1, ""))
        return (
            f"{100 * value:z.10g}%" if shares else f"{value / scale:z,.10g}{unit if value else ''}"
        )

    axis.set_major_formatter(tick)


def legend(ax: Axes, columns: int = 2) -> None:
    """Under the axes, so that it covers nothing."""
    # Matplotlib's own search for labels would pass over a group whose name starts with "_".
    handles = [line for line in ax.get_lines() if not str(line.get_label()).startswith("_child")]
    below = ax.figure.dpi_scale_trans
    ax.legend(
        handles,
        [str(line.get_label()) for line in handles],
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -0.48, below),
        ncols=columns,
        frameon=False,
        fontsize=9,
        handlelength=2.6,
        columnspacing=1.2,
    )


def finish(ax: Axes, title: str, x: str, y: str = "", grid: Any = "both") -> Axes:
    ax.set_title(
        literal(title, 34 if grid == "x" else 46), loc="left", fontsize=10.5, weight="bold"
    )
    ax.set_xlabel(literal(x), fontsize=9.5)
    ax.set_ylabel(literal(y, 36), fontsize=9.5)
    ax.tick_params(labelsize=9, color=GREY)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.set_axisbelow(True)
    if grid:
        ax.grid(axis=grid, color=FAINT)
    return ax


def some_of(shown: int, total: int, what: str) -> str:
    """The end of a title, for a plot with no room for everything."""
    return f" ({shown} of {total:,} {what})" if shown < total else ""
