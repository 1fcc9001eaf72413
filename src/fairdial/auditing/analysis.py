"""From validated rows to an audit's tables."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fairdial.auditing.attribute import AttributeAudit, figure_blocks
from fairdial.auditing.curves import calibration_notes, calibration_table, curves_table
from fairdial.auditing.estimated import beside, probability_notes
from fairdial.auditing.impact import impact_table
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared
from fairdial.auditing.tidy import TableBuilder
from fairdial.errors import listing
from fairdial.fairness.findings import by_both_estimates, judgement_notes
from fairdial.notes import ordered_notes, warning
from fairdial.results.audit import Audit
from fairdial.runtime import progress
from fairdial.stats.probabilities import ProbableGrouping
from fairdial.tables.references import named_references

_COLUMNS = {
    "metrics": "attribute group label metric value low high n",
    "disparities": "attribute group reference label metric difference difference_low "
    "difference_high ratio ratio_low ratio_high p_value",
    "criteria": "attribute criterion gap low high ratio ratio_low ratio_high tolerance finding "
    "higher lower higher_n lower_n",
    "strata": "attribute given stratum group reference label value low high n difference "
    "difference_low difference_high disparity",
}
_WEIGHTED = {
    "metrics": "weighted",
    "disparities": "difference_weighted ratio_weighted",
    "criteria": "gap_weighted ratio_weighted",
    "strata": "weighted difference_weighted",
}
"""The columns that are added if any attribute is known as probabilities."""
_MOST_WARNINGS = 5
Finish = Callable[[Audit, Prepared], Audit]


def analyse(prepared: Prepared, options: Options, finish: Finish = lambda x, _: x) -> Audit:
    """All the statistics. They see only rows with counts, whatever engine made those.

    `finish` has the last word on the whole's audit, and on each segment's.
    """
    attributes = prepared.rows.groupings[: len(prepared.settings["sensitive"])]
    named = named_references(attributes, options.reference)
    whole = finish(_analyse(prepared, options, named), prepared)
    if not (parts := prepared.segments):
        return whole
    each = progress.track(parts.items(), "Auditing the segments", len(parts))
    segments = {label: finish(_analyse(part, options, named), part) for label, part in each}
    n_pairs = sum(_impact_pairs(segment) for segment in segments.values())
    for segment in segments.values():
        segment.settings["impact_level"] = (1 - options.confidence) / max(n_pairs, 1)
    notes = ordered_notes([*whole.notes, *_segment_notes(whole, segments)])
    return replace(whole, segments=segments, notes=notes)


def _segment_notes(whole: Audit, segments: dict[Any, Audit]) -> list[str]:
    """What the reader of the whole has to know of its segments."""
    lacking, places = [], defaultdict(list)
    for label, segment in segments.items():
        if whole.settings["outcome"] is not None and segment.settings["outcome"] is None:
            lacking.append(label)
        for note in segment.notes:
            if (
                note.level == "warning"
                and note not in whole.notes
                and note.code != "reversed_scores"
            ):
                places[note.body].append(label)
    found: list[str] = [warning(f"in {listing(own)}, {text}") for text, own in places.items()]
    found = found[:_MOST_WARNINGS]
    if lacking:
        found.append(
            warning(
                f"no outcome is known in {listing(lacking)}, so no criterion that needs one is "
                "judged there."
            )
        )
    return found


def _impact_pairs(audit: Audit) -> int:
    if audit.impact.empty:
        return 0
    sizes = audit.impact["attribute"][~audit.impact["excluded"]].value_counts(sort=False).to_numpy()
    return int((sizes * (sizes - 1) // 2).sum())


def _analyse(prepared: Prepared, options: Options, named: dict[Any, Any]) -> Audit:
    rows, settings, notes = prepared.rows, prepared.settings, list(prepared.notes)
    labelled, estimated = rows.task == "multiclass", any(x.estimated for x in rows.groupings)
    tables = {
        name: TableBuilder(f"{columns} {_WEIGHTED[name] if estimated else ''}", labelled)
        for name, columns in _COLUMNS.items()
    }
    overall = TableBuilder("label metric value low high", labelled)
    references: dict[Any, Any] = {}
    for grouping in rows.groupings:
        found = twin = AttributeAudit(prepared, options, grouping, named)
        judgements = found.judgements
        if isinstance(grouping, ProbableGrouping):
            weighted = grouping.weighted(rows.weights)
            twin = AttributeAudit(prepared, options, weighted, named, like=found)
            judgements = {
                x: by_both_estimates(own, twin.judgements[x]) for x, own in judgements.items()
            }
            notes += probability_notes(grouping, rows)
        for name, blocks in found.blocks.items():
            for block, other in zip(blocks, twin.blocks[name], strict=True):
                tables[name].add(**(beside(block, other) if estimated else block))
        for name, judgement in judgements.items():
            tables["criteria"].add(
                attribute=grouping.name,
                criterion=name,
                **vars(judgement.gap),
                tolerance=judgement.tolerance,
                finding=judgement.finding,
                **vars(judgement.pair),
                gap_weighted=twin.judgements[name].gap.gap,
                ratio_weighted=twin.judgements[name].gap.ratio,
            )
        references |= found.references
        notes += [*found.notes, *judgement_notes(grouping, judgements)]
        if grouping is rows.groupings[0]:
            notes += _add_overall(overall, found)
    frames = {name: table.frame() for name, table in tables.items()}
    calibration = calibration_table(rows, options)
    notes += calibration_notes(calibration, frames["criteria"], options.tolerance)
    return Audit(
        overall=overall.frame(),
        **frames,
        impact=impact_table(prepared, options, named, notes),
        curves=curves_table(rows, options, settings.get("threshold")),
        calibration=calibration,
        segments={},
        settings=settings | {"reference": references},
        notes=ordered_notes(notes),
    )


def _add_overall(table: TableBuilder, attribute: AttributeAudit) -> list[str]:
    notes: list[str] = []
    for label, counts, found in attribute.overall():
        for block in figure_blocks(counts, found, label=label):
            table.add(**block)
        if "auc" in found and (auc := found["auc"].value[0]) < 0.5:
            text = f"the AUC is {auc:.3f}, below 0.5, so direction= or positive= may be reversed."
            notes.append(warning(text, "reversed_scores"))
    return notes
