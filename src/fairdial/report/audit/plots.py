"""An audit's plots. Those here have a row for each group."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from fairdial.fairness.metrics import SIGNED
from fairdial.report import formats as fmt
from fairdial.report.audit import line_plots, segment_plots
from fairdial.report.audit.plot_choices import by, choose_metric, choose_slice, looks
from fairdial.report.audit.slices import Slice
from fairdial.report.plots import style
from fairdial.report.plots.style import Canvas
from fairdial.report.wording import METRICS, confidence

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

MOST_GROUPS = 40


def rates(
    audit: Audit,
    canvas: Canvas,
    metric: str | None = None,
    attribute: Any = None,
    label: Any = None,
) -> Axes:
    """One metric by group, with intervals."""
    part = choose_slice(audit, attribute, label)
    metric = choose_metric(part, metric, list(part.metrics), part.headlines)
    groups = shown_groups(part, metric)
    ax = style.rows_canvas(canvas, groups)
    style.margin_figures(ax, draw_dots(ax, part, metric, groups))
    return finish_rates(ax, part, metric, len(groups))


def shown_groups(part: Slice, metric: str) -> list[Any]:
    """A continuous attribute has one S-correlation, under a name that is no group's."""
    rows = part.metrics[metric]
    return [group for group in part.shown(MOST_GROUPS, [metric]) if group in rows] or list(rows)


def draw_dots(
    ax: Axes, part: Slice, metric: str, groups: list[Any], shift: float = 0.0, **marks: Any
) -> list[str]:
    """Draw each group's figure, and return it as text."""
    rows, known = [part.metrics[metric][group] for group in groups], looks(part)
    for position, row in enumerate(rows):
        look = style.dot(known.get(row.group, style.look(0)))
        style.whisker(ax, position + shift, row.low, row.high, look["color"])
        ax.plot(row.value, position + shift, **look, **marks, clip_on=False, zorder=3)
    return [METRICS[metric].form(row.value) for row in rows]


def finish_rates(ax: Axes, part: Slice, metric: str, shown: int) -> Axes:
    term = METRICS[metric]
    style.number_axis(ax.xaxis, term.is_rate)
    if term.is_rate:
        ax.set_xlim(0, min(max(ax.get_xlim()[1], 1e-3), 1))
    elif metric in ("s_correlation", *SIGNED):
        ax.axvline(0, color=style.GREY, linewidth=1)
    title = term.heading + by(part) + style.some_of(shown, len(part.metrics[metric]), "groups")
    return style.finish(ax, title, f"with {confidence(part.audit.settings)} intervals", grid="x")


def ratios(
    audit: Audit,
    canvas: Canvas,
    metric: str | None = None,
    attribute: Any = None,
    label: Any = None,
) -> Axes:
    """Each group's figure over the reference's, as bars."""
    part = choose_slice(audit, attribute, label)
    present = [name for name in part.disparities if name not in SIGNED]
    metric = choose_metric(part, metric, present, ["tpr", *part.headlines])
    rows, known = part.disparities[metric], looks(part)
    groups = [g for g in part.shown(MOST_GROUPS, [metric]) if g in rows or g == part.reference]
    # The reference has no row: its ratio is 1, unless it leaves every other one undefined.
    own = 1.0 if any(np.isfinite(row.ratio) for row in rows.values()) else np.nan
    values = np.array([rows[group].ratio if group in rows else own for group in groups])
    ax = style.rows_canvas(canvas, groups)
    colours = [known[group]["color"] for group in groups]
    finite = np.where(np.isfinite(values), values, np.nan)
    ax.barh(range(len(groups)), finite, 0.62, color=colours, alpha=0.6)
    right = 1.25 * np.fmax.reduce(finite, initial=1)
    for position, group in enumerate(groups):
        if group in rows:
            style.whisker(ax, position, rows[group].ratio_low, min(rows[group].ratio_high, right))
            if rows[group].ratio_high > right and np.isfinite(rows[group].ratio):
                ax.plot(right, position, ">", color=style.INK, markersize=4, clip_on=False)
    ax.axvline(1, color=style.INK, linewidth=1, linestyle="--")
    ax.set_xlim(np.fmin.reduce(finite, initial=0), right)
    style.number_axis(ax.xaxis)
    style.margin_figures(ax, map(fmt.ratio, values))
    title = f"{METRICS[metric].heading}{by(part)}, as a ratio to {part.reference_name}"
    title += style.some_of(len(groups), len(rows), "groups")
    return style.finish(ax, title, f"with {confidence(audit.settings)} intervals", grid="x")


KINDS = {
    "rates": rates,
    "ratios": ratios,
    "roc": line_plots.roc,
    "calibration": line_plots.calibration,
    "scores": line_plots.scores,
    "thresholds": line_plots.thresholds,
    "segments": segment_plots.segments,
}
