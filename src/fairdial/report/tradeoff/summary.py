"""The summary of a trade-off search: proxies, the baseline, the frontier and the chosen model."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.limits import Limit
from fairdial.fairness.verdicts import REVERSED, WORSE
from fairdial.notes import Note, ordered_notes
from fairdial.report import formats as fmt
from fairdial.report.audit import sentences as audit_sentences
from fairdial.report.audit.privacy import without_small_groups
from fairdial.report.audit.slices import Slice, attributes, classes
from fairdial.report.audit.summary import meaning
from fairdial.report.audit.tables import criteria_table, rates_table
from fairdial.report.comparison.changes import Changes
from fairdial.report.document import Chart, Section, Summary, left_out
from fairdial.report.lookup import where
from fairdial.report.proxies import summary as proxies_summary
from fairdial.report.tradeoff.scales import Scales
from fairdial.report.tradeoff.tables import (
    frontier_table,
    held_out_table,
    model_cell,
    options_table,
    record_table,
)
from fairdial.report.wording import METRICS, members, people, uncapital

if TYPE_CHECKING:
    from fairdial.results.audit import Audit
    from fairdial.results.tradeoff import Tradeoff

_FEWEST_COLUMNS = 5
_MOST_CLASSES = 4
_STATUS = {
    "confirmed": "confirmed",
    "met": "met",
    "borderline": "borderline, neither met nor clearly missed",
    "missed": "missed",
}
_WEIGH = "Next: weigh what it costs, and audit it again on new people before you rely on it."
_NEXT = {
    None: _WEIGH,
    "confirmed": _WEIGH,
    "met": _WEIGH,
    "borderline": "Next: test it on more people, or search again with a higher confidence.",
    "missed": "Do not rely on it to meet the limit. Search again with a higher confidence, and "
    "test that on new people.",
}


def summarise(result: Tradeoff, most: int, show_small: bool) -> Summary:
    """Tables hold at most `most` groups."""
    changes = None
    if result.changes is not None and result.after is not None:
        after = result.after if show_small else without_small_groups(result.after)
        changes = Changes(result.changes, result.before, after, show_small)
    if not show_small:
        hidden = result.after and without_small_groups(result.after)
        result = replace(result, before=without_small_groups(result.before), after=hidden)
    settings, scales = result.before.settings, Scales(result)
    rows, persons = (result.settings[f"set_aside_{what}"] for what in ("rows", "people"))
    set_aside = people(rows) if persons is None else f"{rows:,} rows of {people(persons)}"
    sections = [
        _proxies(result, most),
        _audit("Before: the baseline, on the set-aside rows", result.before, most),
        _frontier(result),
    ]
    if result.after is not None and changes is not None:
        section = _audit("After: the chosen model, on the same rows", result.after, most)
        sections.append(replace(section, charts=_comparisons(result)))
        tables = [held_out_table(result), *changes.tables(("Before", "After"), most)]
        sections.append(Section("What changed", changes.moved(), tables))
    sections.append(Section("The record of the search", tables=[record_table(result)], long=True))
    disparity = scales.ratio_name if scales.by_ratio else scales.unfairness_name
    return Summary(
        title=f"Trade-off by {fmt.series(map(fmt.name, settings['sensitive']))}",
        subject=f"Outcome {fmt.name(settings['outcome'])}; judged by the "
        f"{disparity}; {set_aside} set aside for the final audit",
        sentences=_opening(result, changes),
        sections=sections,
        all_notes=_notes(result),
        settings=result.settings
        | {
            "confidence": settings["confidence"],
            "limit's confidence": result.settings["confidence"],
        },
    )


def _opening(result: Tradeoff, changes: Changes | None) -> list[str]:
    who, last = ("Chosen model", result.after) if result.after else ("Baseline", result.before)
    if result.chosen is None:
        found = [result.reason, *_furthest_apart(result)]
    else:
        worse = changes.sentences((WORSE, REVERSED)) if changes else []
        found = [*_status(result), *_furthest_apart(result), _NEXT[result.status], _change(result)]
        found += [*worse, _choice(result, result.chosen)]
    found += _unknown(result, last, who)
    for attribute in attributes(last):
        if text := audit_sentences.findings(last, attribute):
            found.append(f"{who}: {uncapital(text)}")
    return found


def _furthest_apart(result: Tradeoff) -> list[str]:
    """What became of the two steering groups that set the baseline's gap."""
    before, settings = result.before, result.settings
    steered = CRITERIA[settings["criterion"]].metrics(before.settings["task"])
    pairs = []
    for attribute, groups in settings["steering"].items():
        part = Slice(before, attribute)
        for metric in [m for m in steered if m in part.metrics] or part.headlines[:1]:
            rows = sorted(
                (x for x in part.defined(metric) if x.group in groups), key=lambda x: x.value
            )
            named = settings["reference"] is not None and settings["min_ratio"] is not None
            top = [x for x in rows[1:] if named and x.group == part.reference] or rows[1:][-1:]
            pairs += [
                (high.value - rows[0].value, attribute, metric, rows[0], high) for high in top
            ]
    if not pairs:
        return []
    _, attribute, metric, *sides = max(pairs, key=lambda pair: pair[0])
    term, names = METRICS[metric], [members(attribute, x.group) for x in sides]
    if result.after is None:
        each = (f"{term.form(x.value)} for {name}" for x, name in zip(sides, names, strict=True))
        return [f"Without a remedy, the {term.name} is {' and '.join(each)}."]
    after = Slice(result.after, attribute).metrics.get(metric, {})
    moved = [
        f"from {term.form(x.value)} to {term.form(after[x.group].value)} for {name}"
        for x, name in zip(sides, names, strict=True)
        if x.group in after
    ]
    return [f"The {term.name} went {', and '.join(moved)}."] if moved else []


def _unknown(result: Tradeoff, audit: Audit, who: str) -> list[str]:
    """How people of no known group are treated, since nothing steered by them."""
    found, covering = [], "search" if result.status is None else "limit"
    for attribute in audit.settings["sensitive"]:
        part = Slice(audit, attribute)
        for metric in part.headlines[:1]:
            if sentence := audit_sentences.unknown_group(part, metric):
                found.append(
                    f"The {covering} covers the named groups only. {who}: {uncapital(sentence)}"
                )
    return found


def _status(result: Tradeoff) -> list[str]:
    if result.status is None:
        return []
    scales, after, settings = Scales(result), result.held_out.iloc[-1], result.settings
    limit = Limit(settings["limit"], settings["min_ratio"])
    asked, figures = [], []
    if limit.gap is not None:
        value, bound = (
            scales.unfairness(after[x]) + scales.unit for x in ("unfairness", "unfairness_bound")
        )
        asked.append(
            f"limit of {round(limit.gap * (100 if scales.of_rates else 1), 8):,g}{scales.unit}"
        )
        figures.append(
            f"the {scales.unfairness_name} is {value}, and with 90% confidence at most {bound}"
        )
    if limit.ratio is not None:
        value, bound = (scales.ratio(after[x]) for x in ("ratio", "ratio_bound"))
        asked.append(str(Limit(ratio=limit.ratio)))
        figures.append(
            f"the {scales.ratio_name} is {value}, and with 90% confidence at least {bound}"
        )
    status = f"the {' with a '.join(asked)} is {_STATUS[result.status]}"
    return [f"On the set-aside rows {status}: {'; '.join(figures)}."]


def _change(result: Tradeoff) -> str:
    scales = Scales(result)
    before, after = (where(result.held_out, model=m).iloc[0] for m in ("before", "after"))
    form, unit = scales.unfairness, scales.unit
    likely = fmt.interval(after["unfairness_low"], after["unfairness_high"], form) or fmt.UNDEFINED
    name = scales.unfairness_name
    moved = (
        f"{form(before['unfairness'])} to {form(after['unfairness'])}{unit} (interval: {likely})"
    )
    if scales.by_ratio:
        name = scales.ratio_name
        moved = " to ".join(scales.ratio(x["ratio"]) for x in (before, after))
    text = (
        f"On people whom the search never saw, the {name} among the groups large enough to measure "
        f"went from {moved}, and the {scales.loss_name} from {scales.loss(before['loss'])} to "
        f"{scales.loss(after['loss'])}."
    )
    ranking = [where(x.overall, metric="auc")["value"] for x in (result.before, result.after) if x]
    if result.settings["loss"] != "auc" and all(len(each) == 1 for each in ranking):
        text += f" AUC went from {' to '.join(fmt.decimal(each.item()) for each in ranking)}."
    if math.isnan(after["selected"]):
        return text
    shares = (fmt.percent(x["selected"]) for x in (before, after))
    return f"{text} The share selected went from {' to '.join(shares)}."


def _choice(result: Tradeoff, chosen: dict[str, Any]) -> str:
    model = model_cell(result, chosen["method"], chosen["settings"])
    named = uncapital(model.text) + (f" ({model.detail})" if model.detail else "")
    needed = fmt.series(map(fmt.name, result.before.settings["sensitive"]))
    does = result.method_labels[chosen["method"]].does
    text = f"The choice is: {named}." + (f" It {does}." if does and not chosen["baseline"] else "")
    use = "use" if chosen["needs_sensitive"] else "do not use"
    return f"{text} Its predictions {use} {needed} directly."


def _proxies(result: Tradeoff, most: int) -> Section:
    hunt, names = result.proxies, result.proxies.settings["sensitive"]
    room = min(most, max(len(hunt.suggested), _FEWEST_COLUMNS))
    tables = [proxies_summary.ranking_table(hunt, attribute, room) for attribute in names]
    lead = proxies_summary.sentences(hunt)
    if drivers := fmt.series(map(fmt.name, result.settings["drivers"])):
        lead.append(
            f"The baseline's gap comes most from {drivers}, so the search tried without those."
        )
    return Section("Proxies", lead, tables)


def _audit(title: str, audit: Audit, most: int) -> Section:
    tables = []
    for attribute in attributes(audit):
        for label in (None, *classes(audit)[:_MOST_CLASSES]):
            tables.append(rates_table(Slice(audit, attribute, label), most))
        for table in criteria_table(Slice(audit, attribute)):
            tables.append(replace(table, title=f"Criteria, by {fmt.name(attribute)}"))
    lead = left_out(_MOST_CLASSES, len(classes(audit)), "classes have a table here")
    return Section(title, lead, tables)


def _frontier(result: Tradeoff) -> Section:
    caption = (
        f"Each mark is a model; lower and further {'right' if Scales(result).by_ratio else 'left'} "
        "is better. The grey line joins the best that could be chosen, and the whiskers are one "
        "standard error."
    )
    tables = [frontier_table(result), *options_table(result)]
    return Section(
        "The frontier: what each remedy costs",
        [result.reason] if result.chosen else [],
        tables,
        [Chart(result, "frontier", caption)],
    )


def _comparisons(result: Tradeoff) -> list[Chart]:
    charts = []
    for attribute in result.before.settings["sensitive"]:
        part = Slice(result.before, attribute)
        for metric in [m for m in (*part.headlines, "s_correlation") if m in part.metrics]:
            keys = {"attribute": attribute, "metric": metric}
            charts.append(Chart(result, "comparison", meaning(part, metric), keys))
    return charts


def _notes(result: Tradeoff) -> list[Note]:
    """The search's own, those of the last audit, and every warning."""
    last, whose = (result.after, "Chosen model") if result.after else (result.before, "Baseline")
    own = [*result.notes, *result.proxies.notes]
    audited = [n if n.level == "warning" else f"{whose}: {n}" for n in last.notes if n not in own]
    warnings = [note for note in result.before.notes if note.level == "warning"]
    return ordered_notes([*own, *audited, *warnings])
