"""From the groups' figures to each criterion's gap and finding."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairdial.errors import listing, quoted
from fairdial.fairness.conditional import Stratified
from fairdial.notes import Note, note
from fairdial.stats import gaps
from fairdial.stats.arrays import Array
from fairdial.stats.estimates import Estimate
from fairdial.stats.gaps import Gap
from fairdial.stats.groups import Grouping

DISPARITY, WITHIN, INCONCLUSIVE = "disparity", "within tolerance", "inconclusive"


@dataclass(frozen=True)
class Judgement:
    gap: Gap
    tolerance: float
    """In the gap's own units."""
    finding: str
    widest: Any
    """The group with the widest interval."""
    undefined: list[Any]
    """The groups left out because their figure is undefined."""


def judge(
    figures: list[Estimate],
    stratified: list[Stratified],
    grouping: Grouping,
    groups: Array,
    deviation: float | None,
    confidence: float,
    tolerance: float,
    min_ratio: float,
) -> Judgement:
    """One criterion over `groups`: its `figures` or, if given, the same `stratified`.

    `deviation` is the unit of the tolerance for means, and None for rates.
    """
    rates = deviation is None
    defined = [groups[~np.isnan(figure.value[groups])] for figure in figures]
    confidence = gaps.bonferroni(confidence, sum(len(d) * (len(d) - 1) // 2 for d in defined))
    undefined = [g for g in groups if any(np.isnan(figure.value[g]) for figure in figures)]
    found, complete, width = [], not undefined, np.zeros(grouping.size)
    for position, (figure, kept) in enumerate(zip(figures, defined, strict=True)):
        figure = figure.take(kept)
        pooled = None if rates else gaps.pooled_variance(figure.variance * figure.size, figure.size)
        limits = gaps.cautious_limits(figure, confidence, pooled)
        width[kept] = np.maximum(width[kept], limits[2] - limits[1])
        if stratified:
            gap, all_shared = stratified[position].gap(kept, confidence)
            complete &= all_shared
        else:
            gap = gaps.gap_of_groups(limits, rates)
        found.append(gap)

    gap = gaps.widest(found)
    tolerance = tolerance * (1 if deviation is None else deviation)
    if gap.low > tolerance or gap.ratio_high < min_ratio:
        finding = DISPARITY
    elif complete and gap.high <= tolerance and (not rates or gap.ratio_low >= min_ratio):
        finding = WITHIN
    else:
        finding = INCONCLUSIVE
    labels = grouping.labels
    return Judgement(
        gap, tolerance, finding, labels[np.argmax(width)], [labels[g] for g in undefined]
    )


def judgement_notes(attribute: Any, judgements: dict[str, Judgement]) -> list[Note]:
    """Why criteria are inconclusive or incomplete; criteria with the same reason share a note."""
    criteria_by_reason: dict[Note, list[str]] = {}
    for criterion, found in judgements.items():
        if found.undefined:
            text = f"left out {listing(found.undefined)}, whose rate has nobody to be taken among"
            reason = note(text, "undefined_rate", found.undefined)
            criteria_by_reason.setdefault(reason, []).append(criterion)
        if found.finding == INCONCLUSIVE and not np.isnan(found.gap.gap):
            differs = "differs from 0" if found.gap.low > 0 else "cannot be told from 0"
            text = f"the gap {differs}, and {quoted(found.widest)} makes the interval widest"
            criteria_by_reason.setdefault(note(f"inconclusive; {text}"), []).append(criterion)
    return [
        note(f"By {quoted(attribute)}, {', '.join(criteria)}: {why}.", why.code, why.groups)
        for why, criteria in criteria_by_reason.items()
    ]
