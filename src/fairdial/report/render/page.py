"""A summary as one self-contained page, or as a fragment for a notebook."""

import base64
import io
import os
import threading
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2

from fairdial.report import formats as fmt
from fairdial.report.document import Chart, Summary
from fairdial.report.reported import Reported, summarise
from fairdial.runtime.process import keeping_warning_filters
from fairdial.runtime.writing import whole_file
from fairdial.version import __version__

_MOST_ROWS = (100, 25, 8, 2)
"""In a table: the first number with which the page fits."""
_MOST_NOTEBOOK_ROWS = 50
_PAGE_BYTES = 1_900_000
_MOST_PICTURES = 40
_drawing = threading.Lock()
"""Matplotlib's settings are the process's, so one picture is drawn at a time."""


def stated(source: Any, date: Any, exclusions: Any) -> dict[str, Any]:
    """The user's own facts, by their headings."""
    return {
        "Source of the data": source,
        "Date of the audit": date,
        "Reason for exclusions": exclusions,
    }


@keeping_warning_filters
def to_html(
    result: Reported,
    path: str | os.PathLike[str] | None,
    title: str | None,
    facts: dict[str, Any],
    show_small: bool,
) -> str:
    """The page, also written to `path` if given. The `facts` are shown under the title."""
    context: dict[str, Any] = {
        "facts": {name: fmt.visible(fact) for name, fact in facts.items() if fact is not None}
    }
    for most in _MOST_ROWS:
        summary = summarise(result, most, show_small)
        if "slider" not in context:
            context["slider"] = summary.slider()
        context |= {"summary": summary, "title": fmt.visible(title or summary.title)}
        room = _PAGE_BYTES - len(_render("page.html", pictures={}, **context).encode())
        if room > 0:
            break
    page = _render("page.html", pictures=_pictures(summary, room), **context)
    if path is not None:
        with whole_file(path) as scratch:
            scratch.write_text(page, encoding="utf-8")
    return page


def to_fragment(result: Reported) -> str:
    """The words and tables, with styles that touch nothing else on a notebook's page."""
    summary = summarise(result, _MOST_NOTEBOOK_ROWS, show_small=False)
    return _render("fragment.html", summary=summary, title=summary.title, facts={})


def _render(template: str, **context: Any) -> str:
    return _templates().get_template(template).render(context)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fairdial.report.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"setting": fmt.setting, "visible": fmt.visible}
    templates.globals["version"] = __version__
    return templates


@dataclass(frozen=True)
class _Picture:
    chart: Chart
    title: str
    address: str


def _pictures(summary: Summary, room: int) -> dict[int, list[_Picture]]:
    """By section, the charts that fit into `room` bytes; the first of each section goes first."""
    charts = [
        (turn, position, chart)
        for position, section in enumerate(summary.sections)
        for turn, chart in enumerate(section.charts)
    ]
    found: dict[int, list[_Picture]] = {}
    for _, position, chart in sorted(charts, key=lambda entry: entry[:2])[:_MOST_PICTURES]:
        picture = _picture(chart)
        room -= len(picture.address) + 1000
        if room < 0:
            break
        found.setdefault(position, []).append(picture)
    return found


def _picture(chart: Chart) -> _Picture:
    # Matplotlib takes a while to load, and a notebook's view has no need of it.
    import matplotlib.style
    from matplotlib.figure import Figure

    from fairdial.report.plots import draw
    from fairdial.report.plots.style import WIDTH

    svg = io.BytesIO()

    def canvas(height: float) -> Any:
        figure.set_size_inches(WIDTH, height)
        return figure.add_subplot()

    # Text stays text, so the reader's browser finds the glyphs that Matplotlib's font lacks.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "fairdial"}
    with _drawing, matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(layout="constrained")
        title = draw(chart.result, chart.kind, canvas, **chart.options).get_title("left")
        figure.savefig(svg, format="svg", metadata={"Date": None}, facecolor="white")
    address = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return _Picture(chart, " ".join(title.replace(r"\$", "$").split()), address)
