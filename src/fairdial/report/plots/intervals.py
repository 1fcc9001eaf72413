"""A plot of differences: a row for each, with its interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fairdial.report.plots import style
from fairdial.report.plots.style import Canvas
from fairdial.report.wording import Term
from fairdial.stats.arrays import Array

MOST_ROWS = 20


def differences(
    canvas: Canvas,
    labels: Sequence[Any],
    figures: Array,
    term: Term,
    title: str,
    level: str,
    filled: Array | None = None,
) -> Axes:
    """`figures` has a row of value, low and high for each label. By default, those clear of 0 are
    `filled`."""
    ax, scale = style.rows_canvas(canvas, labels[:MOST_ROWS]), 100 if term.is_rate else 1
    for row, (value, low, high) in enumerate(figures[:MOST_ROWS] * scale):
        clear = low > 0 or high < 0 if filled is None else filled[row]
        colour = style.COLOURS[0] if clear else style.GREY
        style.whisker(ax, row, low, high, colour)
        ax.plot(value, row, "o", color=colour, markerfacecolor=colour if clear else "white")
    ax.axvline(0, color=style.INK, linewidth=1, linestyle="--")
    style.number_axis(ax.xaxis)
    largest = np.fmax.reduce(np.abs(figures[:, 0]), initial=0)
    style.margin_figures(ax, map(term.difference_like(largest), figures[:MOST_ROWS, 0]))
    title += style.some_of(min(len(labels), MOST_ROWS), len(labels), "rows")
    unit = "percentage points, " if term.is_rate else ""
    return style.finish(ax, title, f"{unit}with {level} intervals", grid="x")
