"""The summary of an audit."""

from functools import partial
from typing import TYPE_CHECKING, Any

from fairdial.report import formats as fmt
from fairdial.report.audit import segments, sentences, strata
from fairdial.report.audit.answer import answer
from fairdial.report.audit.impact import impact_section
from fairdial.report.audit.privacy import without_small_groups
from fairdial.report.audit.slices import Slice, attributes, classes
from fairdial.report.audit.slider import slider_of
from fairdial.report.audit.tables import (
    calibration_table,
    criteria_table,
    disparities_table,
    rates_table,
)
from fairdial.report.document import Chart, Section, Summary, left_out
from fairdial.report.wording import METRICS, capital, uncapital

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

MOST_CLASSES = 12
_MOST_ROWS = 600
"""Over all attributes and classes, which keeps a page small."""
_FEWEST_GROUPS = 8


def summarise(audit: Audit, most: int, show_small: bool) -> Summary:
    """Tables hold at most `most` groups."""
    audit = audit if show_small else without_small_groups(audit)
    names = attributes(audit)
    opening, told = _opening(audit)
    n_tables = len(names) * (1 + len(classes(audit)[:MOST_CLASSES]))
    room = min(most, max(_FEWEST_GROUPS, _MOST_ROWS // n_tables))
    sections = [_attribute_section(audit, x, room, x == names[0], x == told) for x in names]
    return Summary(
        title=f"Audit by {fmt.series(map(fmt.name, audit.settings['sensitive']))}",
        subject=sentences.subject(audit),
        sentences=opening,
        # A published impact table must be complete, so it gets far more room.
        sections=[*impact_section(audit, 40 * most), *segments.sections(audit, most), *sections],
        all_notes=audit.notes,
        settings=audit.settings,
        slider=partial(slider_of, audit),
    )


def _opening(audit: Audit) -> tuple[list[str], Any]:
    """And the attribute whose figures it gives. With confounders, the plain gap is no answer."""
    said, names = answer(audit), audit.settings["sensitive"]
    found, step, told = said.findings, said.next_step, said.attribute
    if alike := [text for x in names for text in strata.sentences(audit, x)]:
        found, step = alike, strata.next_step(audit)
    found = [*found, *filter(None, [step]), *sentences.uncounted(audit), *segments.sentences(audit)]
    if told in attributes(audit) and (len(audit.criteria) or audit.impact.empty):
        found += sentences.comparisons(audit, told, () if alike else said.metrics)
    else:
        told = None
    judged = dict.fromkeys([*attributes(audit), *audit.impact["attribute"]])
    for name in judged:
        if text := sentences.findings(audit, name):
            found.append(f"Taking everyone together: {uncapital(text)}" if audit.segments else text)
    return [*found, *sentences.estimation(audit)], told


def _attribute_section(audit: Audit, attribute: Any, most: int, first: bool, told: bool) -> Section:
    whole, labels = Slice(audit, attribute), classes(audit)
    parts = [whole, *(Slice(audit, attribute, label) for label in labels[:MOST_CLASSES])]
    tables = criteria_table(whole)
    for part in parts:
        tables += [rates_table(part, most), *(calibration_table(part, most) if first else [])]
        if part.label is None or audit.settings["given"]:
            tables += disparities_table(part, most)
        if attribute in audit.settings["sensitive"]:
            tables += strata.tables(part, most)
    lead = [] if told else sentences.comparisons(audit, attribute)
    lead += left_out(len(parts) - 1, len(labels), "classes have a table here")
    charts = [chart for part in parts for chart in _charts(part)]
    return Section(f"By {fmt.name(attribute)}", lead, tables, charts)


def meaning(part: Slice, metric: str) -> str:
    """What a chart of this metric shows."""
    return capital(part.phrase(METRICS[metric].meaning) or METRICS[metric].heading) + "."


def _rates_chart(part: Slice, metric: str) -> Chart:
    caption = f"{meaning(part, metric)} A longer line means a less certain figure."
    keys = {"attribute": part.attribute, "label": part.label, "metric": metric}
    return Chart(part.audit, "rates", caption, keys)


def _charts(part: Slice) -> list[Chart]:
    audit = part.audit
    metrics = [metric for metric in part.headlines if part.defined(metric)]
    if part.label is not None or part.attribute not in audit.settings["sensitive"]:
        return [_rates_chart(part, metric) for metric in metrics[:1]]
    charts = [_rates_chart(part, metric) for metric in metrics]
    keys = {"attribute": part.attribute}
    if metrics and metrics[-1] in part.disparities:
        caption = f"Each group's figure over that of {part.reference_name}. At 1 they are equal."
        charts.append(Chart(audit, "ratios", caption, keys | {"metric": metrics[-1]}))
    captions = {}
    if len(part.rows(audit.curves)):
        captions["scores"] = "Where each group's scores lie."
        captions["thresholds"] = "The share of each group that each threshold would select."
        if "auc" in part.metrics:
            captions["roc"] = (
                "True and false positives at every threshold. The nearer a curve comes to the "
                "top left, the better the score ranks that group."
            )
    if len(part.rows(audit.calibration)):
        captions["calibration"] = (
            "On the diagonal, a score means what it says. Where the curves part, the same score "
            "means different things in different groups."
        )
    return charts + [Chart(audit, kind, caption, keys) for kind, caption in captions.items()]
