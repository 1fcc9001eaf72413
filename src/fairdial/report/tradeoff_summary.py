"""The summary of a trade-off search: proxies, the baseline, the frontier and the chosen model."""

from dataclasses import replace

from fairdial.report import audit_sentences, proxies_summary
from fairdial.report import formats as fmt
from fairdial.report.audit_tables import criteria_table, left_out, rates_table
from fairdial.report.document import Chart, Section, Summary
from fairdial.report.lookup import Slice, attributes, classes, where
from fairdial.report.tradeoff_tables import frontier_table, held_out_table, options_table
from fairdial.report.wording import METRICS, Scales, capital, people
from fairdial.results.audit import Audit
from fairdial.results.base import WARNING, ordered_notes
from fairdial.results.tradeoff import Tradeoff

_FEWEST_COLUMNS = 5
_MOST_CLASSES = 4


def summarise_tradeoff(result: Tradeoff, most: int) -> Summary:
    """Tables hold at most `most` groups."""
    settings, scales = result.before.settings, Scales(result)
    set_aside = people(where(result.before.overall, metric="count")["value"].iloc[0])
    sections = [
        _proxies(result, most),
        _audit("Before: the baseline, on the set-aside rows", result.before, most),
        _frontier(result),
    ]
    if result.after is not None:
        after = _audit("After: the chosen model, on the same rows", result.after, most)
        sections.append(replace(after, charts=_comparisons(result)))
    sections.append(Section("What changed", tables=[held_out_table(result)]))
    return Summary(
        title=f"Trade-off by {fmt.series(map(fmt.name, settings['sensitive']))}",
        subject=f"Outcome {fmt.name(settings['outcome'])}; unfairness is the "
        f"{scales.unfairness_name}; {set_aside} set aside for the final audit",
        sentences=[result.reason, *_opening(result)],
        sections=sections if result.after is not None else sections[:-1],
        all_notes=_notes(result),
        settings=result.settings,
    )


def _opening(result: Tradeoff) -> list[str]:
    first, scales = attributes(result.before)[0], Scales(result)
    found = [f"Before. {s}" for s in audit_sentences.comparisons(result.before, first, False)[:1]]
    if result.after is None or result.chosen is None:
        return found + audit_sentences.findings(result.before, first)
    found += [f"After. {s}" for s in audit_sentences.comparisons(result.after, first, False)[:1]]
    before, after = (where(result.held_out, model=m).iloc[0] for m in ("before", "after"))
    found.append(
        f"On people whom the search never saw, the {scales.unfairness_name} went from "
        f"{scales.unfairness(before['unfairness'])} to {scales.unfairness(after['unfairness'])}, "
        f"and the {scales.loss_name} from {scales.loss(before['loss'])} to "
        f"{scales.loss(after['loss'])}."
    )
    for attribute in attributes(result.after):
        found += [f"After. {s}" for s in audit_sentences.findings(result.after, attribute)]
    needed = fmt.series(map(fmt.name, result.before.settings["sensitive"]))
    if result.chosen["needs_sensitive"]:
        return [*found, f"The chosen model needs each person's {needed}, which some laws forbid."]
    return [*found, f"The chosen model predicts without being told {needed}."]


def _proxies(result: Tradeoff, most: int) -> Section:
    hunt, names = result.proxies, result.proxies.settings["sensitive"]
    room = min(most, max(len(hunt.suggested), _FEWEST_COLUMNS))
    tables = [proxies_summary.ranking_table(hunt, attribute, room) for attribute in names]
    return Section("Proxies", proxies_summary.sentences(hunt), tables)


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
        "Each mark is a model; lower and further left is better. The whiskers are one standard "
        "error. No model beats one on the grey line in both respects."
    )
    tables = [frontier_table(result), *options_table(result)]
    return Section(
        "The frontier: what each remedy costs", [], tables, [Chart(result, "frontier", caption)]
    )


def _comparisons(result: Tradeoff) -> list[Chart]:
    charts = []
    for attribute in result.before.settings["sensitive"]:
        part = Slice(result.before, attribute)
        for metric in [m for m in (*part.headlines, "s_correlation") if m in part.metrics]:
            meaning = capital(part.voice(METRICS[metric].meaning) or METRICS[metric].heading)
            keys = {"attribute": attribute, "metric": metric}
            charts.append(Chart(result, "comparison", f"{meaning}.", keys))
    return charts


def _notes(result: Tradeoff) -> list[str]:
    """The search's own, those of the last audit, and every warning."""
    last, whose = (result.after, "After") if result.after else (result.before, "Before")
    own = [*result.notes, *result.proxies.notes]
    audited = [n if n.startswith(WARNING) else f"{whose}. {n}" for n in last.notes if n not in own]
    warnings = [note for note in result.before.notes if note.startswith(WARNING)]
    return ordered_notes([*own, *audited, *warnings])
