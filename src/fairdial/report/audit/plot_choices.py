"""Which attribute, class and metric a plot is of."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fairdial.errors import InputError, check_choice, suggestion
from fairdial.fairness.metrics import ALIASES
from fairdial.report import formats as fmt
from fairdial.report.audit.slices import Slice, attributes, classes
from fairdial.report.lookup import choose
from fairdial.report.plots.style import GREY, look
from fairdial.report.wording import METRICS
from fairdial.stats.groups import MISSING

if TYPE_CHECKING:
    from fairdial.results.audit import Audit


def choose_slice(audit: Audit, attribute: Any, label: Any) -> Slice:
    label = None if label is None else choose("label", label, classes(audit))
    return Slice(audit, choose("attribute", attribute, attributes(audit)), label)


def choose_metric(part: Slice, metric: str | None, present: Sequence[str], first: list[str]) -> str:
    """The named metric; by default the first of `first` that is present."""
    known = [name for name in (*first, *present) if name in present and name in METRICS]
    known = [name for name in dict.fromkeys(known) if name != "count"]
    if (
        part.label is None
        and classes(part.audit)
        and ALIASES.get(metric or "", metric) not in known
    ):
        if metric is not None or not known:
            raise InputError(f"Name a class with label=. {suggestion('', classes(part.audit))}")
    if not known:
        raise InputError(
            "This audit has nothing to compare: that takes two groups, and decisions or an outcome."
        )
    return known[0] if metric is None else check_choice("metric", metric, known, ALIASES)


def by(part: Slice) -> str:
    """The end of a title."""
    of_class = "" if part.label is None else f", class {fmt.name(part.label, 30)}"
    return f" by {fmt.name(part.attribute, 40)}{of_class}"


def looks(part: Slice) -> dict[Any, dict[str, Any]]:
    """Each group's look, the same in every plot. Going by size keeps the largest ones distinct."""
    found = {group: look(rank) for rank, group in enumerate(part.by_size)}
    return found | {MISSING: {"color": GREY, "marker": "x", "linestyle": ":"}}
