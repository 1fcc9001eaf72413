"""Each result's plots, on Matplotlib axes."""

import inspect
from annotationlib import Format
from typing import Any

from matplotlib.axes import Axes

from fairdial.errors import InputError, check_choice, listing, quoted
from fairdial.report.plots.style import WIDTH, Canvas
from fairdial.report.reported import Reported, plot_kinds


def plot(
    result: Reported,
    kind: str | None = None,
    metric: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw on `ax`, or on a new figure. `attribute=` and `label=` pick an attribute and a class."""

    def canvas(height: float) -> Axes:
        if ax is not None:
            return ax
        from matplotlib import pyplot  # it picks a backend, which given axes do not need

        return pyplot.figure(figsize=(1.25 * WIDTH, height), layout="constrained").add_subplot()

    return draw(result, kind, canvas, metric=metric, **options)


def draw(result: Reported, kind: str | None, canvas: Canvas, **options: Any) -> Axes:
    """`plot`, on the axes that `canvas` gives once the arguments have proved sound."""
    kinds = plot_kinds(result)
    kind = next(iter(kinds)) if kind is None else check_choice("kind", kind, kinds)
    options = {name: value for name, value in options.items() if value is not None}
    taken = list(inspect.signature(kinds[kind], annotation_format=Format.STRING).parameters)[2:]
    for name in options.keys() - taken:
        others = f"It takes {listing(taken)}." if taken else "Leave it out."
        raise InputError(f"{name}= does not apply to kind={quoted(kind)}. {others}")
    return kinds[kind](result, canvas, **options)
