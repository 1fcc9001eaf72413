"""The plot of the columns that make a gap."""

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from fairdial.report import formats as fmt
from fairdial.report.drivers.summary import by_support, reference_name, shares_of
from fairdial.report.lookup import choose
from fairdial.report.plots.intervals import differences
from fairdial.report.plots.style import Canvas
from fairdial.report.wording import METRICS, confidence

if TYPE_CHECKING:
    from fairdial.results.drivers import Drivers


def shares(result: Drivers, canvas: Canvas, attribute: Any = None, group: Any = None) -> Axes:
    """Each column's share of one group's difference; by default, of the surest."""
    gaps = by_support(result)
    if attribute is not None:
        attribute = choose("attribute", attribute, [gap.attribute for gap in gaps])
        gaps = [gap for gap in gaps if gap.attribute == attribute]
    groups = [gap.group for gap in gaps]
    gap = gaps[groups.index(choose("group", group, groups))]
    rows, term = shares_of(result, gap), METRICS[result.settings["metric"]]
    title = f"Shares of the gap in {term.name}: {fmt.name(gap.group)} less {reference_name(gap)}"
    figures = rows[["share", "low", "high"]].to_numpy()
    return differences(
        canvas, list(rows["feature"]), figures, term, title, confidence(result.settings)
    )


KINDS = {"shares": shares}
