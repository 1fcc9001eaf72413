"""The plot of a search for subgroups."""

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from fairdial.report import formats as fmt
from fairdial.report.plots import intervals
from fairdial.report.plots.style import Canvas
from fairdial.report.wording import METRICS, confidence

if TYPE_CHECKING:
    from fairdial.results.subgroups import Subgroups


def differences(result: Subgroups, canvas: Canvas) -> Axes:
    """Each subgroup against everyone else. A cut description would mislead, so none is shown."""
    term = METRICS[result.settings["metric"]]
    labels = [
        f"{number}. by {fmt.series(fmt.name(x.feature) for x in conditions)}"
        for number, conditions in enumerate(result.conditions, 1)
    ]
    title = (
        f"{term.heading} of each subgroup, less everyone else's"
        if labels
        else "No subgroup was confirmed"
    )
    figures = result.found[["difference", "low", "high"]].to_numpy(float)
    return intervals.differences(canvas, labels, figures, term, title, confidence(result.settings))


KINDS = {"differences": differences}
