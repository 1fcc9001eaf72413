"""Plots with a line for each group: ROC, calibration, scores and thresholds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fairdial.errors import InputError
from fairdial.report import formats as fmt
from fairdial.report.audit.plot_choices import by, choose_metric, choose_slice, looks
from fairdial.report.audit.slices import Slice
from fairdial.report.lookup import choose, distinct, where
from fairdial.report.plots import style
from fairdial.report.plots.style import Canvas
from fairdial.report.wording import METRICS

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

MOST_LINES = len(style.COLOURS)
FEW_PEOPLE = 100
"""Under this a group's line is jagged by chance, so it is drawn faintly, behind the others."""
FEWEST_IN_RANGE = 10
_BINS = 15


@dataclass
class _Lines:
    """The largest groups' rows of `curves` or `calibration`."""

    part: Slice
    table: pd.DataFrame

    @classmethod
    def of(
        cls, audit: Audit, table: pd.DataFrame, attribute: Any, label: Any, needs: str
    ) -> _Lines:
        if table.empty:
            raise InputError(f"This plot needs {needs}. Audit with those, or choose another kind=.")
        if "label" in table:
            label = choose("label", label, distinct(table, "label"))
        part = choose_slice(audit, attribute, label)
        return cls(part, part.rows(table))

    @property
    def groups(self) -> list[Any]:
        return self.part.by_size[:MOST_LINES]

    def axes(self, canvas: Canvas) -> Axes:
        return canvas(3.5 + 0.2 * ((len(self.groups) + 1) // 2))

    def __iter__(self) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
        counts, known = self.part.metrics["count"], looks(self.part)
        for group in self.groups:
            few = counts[group].value < FEW_PEOPLE <= counts[self.groups[0]].value
            label = f"{style.tag(group, 22)} ({fmt.whole(counts[group].value)})"
            marks = {"label": label, "markersize": 4.5, "linewidth": 1 if few else 1.7}
            depth = {"alpha": 0.45 if few else 1, "zorder": 2 if few else 3}
            yield where(self.table, group=group), known[group] | marks | depth

    def finish(self, ax: Axes, title: str, x: str, y: str) -> Axes:
        style.legend(ax)
        some = style.some_of(len(self.groups), len(self.part.groups), "groups, the largest")
        return style.finish(ax, title + by(self.part) + some, x, y)

    def finish_by_score(self, ax: Axes, title: str, x: str, y: str) -> Axes:
        settings = self.part.audit.settings
        if (threshold := settings.get("threshold")) is not None:
            label = f"threshold, {fmt.setting(threshold)}"
            ax.axvline(threshold, color=style.GREY, linewidth=1, label=label)
        style.number_axis(ax.xaxis)
        style.number_axis(ax.yaxis, shares=True)
        ax.set_ylim(bottom=0)
        score = "the score" if self.part.label is not None else fmt.name(settings["score"], 30)
        return self.finish(ax, title, x.format(score), y)


def _unit_square(ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.8, zorder=1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (ax.xaxis, ax.yaxis):
        style.number_axis(axis, shares=True)


def _spaced(rows: pd.DataFrame) -> int:
    """Markers tell lines apart without colour; about eight are enough."""
    return max(len(rows) // 8, 1)


def roc(audit: Audit, canvas: Canvas, attribute: Any = None, label: Any = None) -> Axes:
    """The true against the false positive rate."""
    table = audit.curves if "tpr" in audit.curves else audit.curves.iloc[:0]
    lines = _Lines.of(audit, table, attribute, label, "score= and an outcome= of classes")
    ax = lines.axes(canvas)
    for rows, look in lines:
        ax.plot(rows["fpr"], rows["tpr"], markevery=_spaced(rows), **look)
    _unit_square(ax)
    return lines.finish(ax, "ROC curves", METRICS["fpr"].heading, METRICS["tpr"].heading)


def calibration(audit: Audit, canvas: Canvas, attribute: Any = None, label: Any = None) -> Axes:
    """The share of positive outcomes against the mean score, with intervals."""
    needs = "probabilities in score= and an outcome= of classes"
    lines = _Lines.of(audit, audit.calibration, attribute, label, needs)
    ax = lines.axes(canvas)
    for rows, look in lines:
        rows = rows[rows["n"] >= FEWEST_IN_RANGE]
        ax.plot(rows["score"], rows["value"], **look)
        if look["alpha"] == 1:
            ax.vlines(rows["score"], rows["low"], rows["high"], look["color"], lw=0.8, alpha=0.6)
    _unit_square(ax)
    actual = lines.part.phrase("Share whose {outcome} was {positive}")
    x = f"Predicted probability (ranges of {FEWEST_IN_RANGE} or more people)"
    return lines.finish(ax, "Calibration", x, actual)


def thresholds(
    audit: Audit,
    canvas: Canvas,
    metric: str | None = None,
    attribute: Any = None,
    label: Any = None,
) -> Axes:
    """One rate at every threshold."""
    lines = _Lines.of(audit, audit.curves, attribute, label, "score= for a decision")
    metric = choose_metric(lines.part, metric, list(audit.curves), ["selection_rate"])
    ax = lines.axes(canvas)
    for rows, look in lines:
        rows = rows[np.isfinite(rows["threshold"])]
        ax.plot(rows["threshold"], rows[metric], markevery=_spaced(rows), **look)
    heading = METRICS[metric].heading
    return lines.finish_by_score(ax, f"{heading} at each threshold", "Threshold on {}", heading)


def scores(audit: Audit, canvas: Canvas, attribute: Any = None, label: Any = None) -> Axes:
    """Each group's share at each score, or in each range of scores."""
    lines = _Lines.of(audit, audit.curves, attribute, label, "score= for a decision")
    ax = lines.axes(canvas)
    for rows, look in lines:
        cuts, reaching = rows["threshold"].to_numpy()[:-1], rows["selection_rate"].to_numpy()
        if audit.settings.get("selects_negative_scores"):
            reaching = 1 - reaching
        if len(cuts) <= 2 * _BINS:
            ax.plot(cuts, -np.diff(reaching), **look)
            continue
        # Shares are known only between thresholds, so take those nearest to an even grid,
        # and scale each range's share to the grid's width.
        grid = np.linspace(cuts[0], cuts[-1], _BINS + 1)
        at = np.unique(np.abs(cuts[:, None] - grid).argmin(axis=0))
        shares, edges = -np.diff([*reaching[at[:-1]], 0]), cuts[at]
        ax.plot((edges[1:] + edges[:-1]) / 2, shares * (grid[1] - grid[0]) / np.diff(edges), **look)
    return lines.finish_by_score(ax, "Scores", "{}", "Share of the group")
