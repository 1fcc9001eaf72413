"""One metric across an audit's segments."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from fairdial.errors import InputError
from fairdial.report import formats as fmt
from fairdial.report.audit.plot_choices import by, choose_metric, choose_slice, looks
from fairdial.report.audit.slices import Slice
from fairdial.report.lookup import where
from fairdial.report.plots import style
from fairdial.report.plots.style import Canvas
from fairdial.report.wording import METRICS, confidence
from fairdial.stats.groups import MISSING

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

_MOST_GROUPS, _MOST_ROWS, _MOST_TICKS = 6, 30, 7


def segments(
    audit: Audit,
    canvas: Canvas,
    metric: str | None = None,
    attribute: Any = None,
    label: Any = None,
) -> Axes:
    """Each group's figure: a line over periods, or dots in a row for each segment."""
    if not audit.segments:
        raise InputError("This plot needs segments. Audit with by=, or choose another kind=.")
    part = choose_slice(audit, attribute, label)
    metric = choose_metric(part, metric, list(part.metrics), part.headlines)
    groups = [group for group in part.by_size if group != MISSING][:_MOST_GROUPS]
    settings, term = audit.settings, METRICS[metric]
    trend = settings["period"] is not None and len(settings["by"]) == 1
    labels = [x for x in audit.segments if not (trend and x == MISSING)]
    if not trend:
        largest = sorted(labels, key=lambda x: -audit.segments[x].overall["value"].iloc[0])
        labels = [x for x in labels if x in largest[:_MOST_ROWS]]
    figures = np.array(
        [
            _figures(Slice(audit.segments[x], part.attribute, part.label), metric, groups)
            for x in labels
        ]
    )
    ax = (
        canvas(3.4 + 0.2 * len(groups))
        if trend
        else style.rows_canvas(_taller(canvas, len(groups)), labels)
    )
    shifts = (
        (np.arange(len(groups)) - (len(groups) - 1) / 2) * (0.3 if trend else 0.6) / len(groups)
    )
    for k, group in enumerate(groups):
        (value, low, high), places = figures[:, k].T, np.arange(len(labels)) + shifts[k]
        look: dict[str, Any] = looks(part)[group] | {
            "label": style.tag(group, 28),
            "markersize": 4.5,
        }
        if trend:
            ax.plot(places, value, **look, linewidth=1.5, markevery=max(len(labels) // 30, 1))
            ax.vlines(places, low, high, look["color"], linewidth=0.8, alpha=0.5)
        else:
            ax.plot(value, places, **style.dot(look))
            ax.hlines(places, low, high, look["color"], linewidth=1, alpha=0.6)
    style.number_axis(ax.yaxis if trend else ax.xaxis, term.is_rate)
    style.legend(ax)
    title = (
        term.heading
        + by(part)
        + style.some_of(len(groups), len(part.groups) - (MISSING in part.groups), "groups")
    )
    intervals = f"with {confidence(settings)} intervals"
    if not trend:
        title += style.some_of(len(labels), len(audit.segments), "segments, the largest")
        return style.finish(ax, title, intervals, grid="x")
    ticks = np.arange(0, len(labels), -(-len(labels) // _MOST_TICKS))
    ax.set_xticks(ticks, [labels[k] for k in ticks])
    return style.finish(ax, title, f"{fmt.name(settings['by'][0], 30)}, {intervals}", term.heading)


def _taller(canvas: Canvas, n_groups: int) -> Canvas:
    """With room for several dots in a row, and for the legend."""
    return lambda height: canvas(height * (0.8 + 0.15 * n_groups) + 0.5)


def _figures(part: Slice, metric: str, groups: list[Any]) -> list[tuple[float, float, float]]:
    rows = where(part.rows(part.audit.metrics), metric=metric)
    found = {row.group: (row.value, row.low, row.high) for row in rows.itertuples()}
    return [found.get(group, (np.nan,) * 3) for group in groups]
