"""From the groups' figures to each criterion's gap and finding."""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from fairdial.errors import listing, quoted
from fairdial.fairness.conditional.hidden import Hidden, StratumGap, examine
from fairdial.fairness.conditional.pairs import Conditional
from fairdial.fairness.criteria import CRITERIA
from fairdial.notes import Note, note
from fairdial.stats import gaps
from fairdial.stats.arrays import Array
from fairdial.stats.estimates import Estimate
from fairdial.stats.gaps import Gap
from fairdial.stats.groups import Grouping

DISPARITY, WITHIN, INCONCLUSIVE = "disparity", "within tolerance", "inconclusive"


@dataclass(frozen=True)
class Lines:
    """Where a finding changes."""

    tolerance: float
    min_ratio: float
    confidence: float
    n_segments: int = 1
    """A disparity has to be one at once over so many audits."""


class Compared(Protocol):
    def gap(self, groups: Array, confidence: float) -> tuple[Gap, bool]:
        """The gap among these groups, and whether every pair of them is part of it."""


@dataclass(frozen=True)
class _Plain:
    figure: Estimate
    rates: bool

    def limits(self, groups: Array, confidence: float) -> tuple[Array, Array, Array]:
        own, pooled = self.figure.take(groups), None
        if not self.rates:
            pooled = gaps.pooled_variance(own.variance * own.size, own.size)
        return gaps.cautious_limits(own, confidence, pooled)

    def gap(self, groups: Array, confidence: float) -> tuple[Gap, bool]:
        correlation = self.figure.take(groups).correlation
        return gaps.gap_of_groups(self.limits(groups, confidence), self.rates, correlation), True


@dataclass(frozen=True)
class Pair:
    """The two groups that set a gap, and the rows behind their figures."""

    higher: Any
    lower: Any
    higher_n: float
    lower_n: float


_NO_PAIR = Pair(None, None, np.nan, np.nan)


def widest_pair(figures: list[Estimate], groups: Array, labels: list[Any]) -> Pair:
    """Of the `groups` with equal figures, the largest. None is named unless two differ."""
    found, widest = _NO_PAIR, 0.0
    for figure in figures:
        defined = groups[~np.isnan(figure.value[groups])]
        by_size = defined[np.argsort(-figure.n[defined], kind="stable")]
        values = np.round(figure.value[by_size], 12)
        if len(values) and (gap := float(np.ptp(values))) > widest + 1e-12:
            high, low = by_size[[values.argmax(), values.argmin()]]
            found, widest = Pair(labels[high], labels[low], *np.rint(figure.n[[high, low]])), gap
    return found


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
    reasons: list[str] = field(default_factory=list)
    """For a finding that the gap and its interval do not give."""
    strata: list[StratumGap] = field(default_factory=list)
    pair: Pair = _NO_PAIR


def judge(
    figures: list[Estimate],
    own: list[Compared],
    grouping: Grouping,
    groups: Array,
    deviation: float | None,
    lines: Lines,
) -> Judgement:
    """One criterion over `groups`: its `figures` or, if given, its `own` comparison for each.

    `deviation` is the unit of the tolerance for means, and None for rates.
    """
    rates, labels = deviation is None, grouping.labels
    plain = [_Plain(figure, rates) for figure in figures]
    defined = [groups[~np.isnan(figure.value[groups])] for figure in figures]
    compared: list[tuple[Compared, Array]] = list(zip(own or plain, defined, strict=True))
    conditional = [(each, kept) for each, kept in compared if isinstance(each, Conditional)]
    tolerance = lines.tolerance * (1 if deviation is None else deviation)

    def at(confidence: float) -> tuple[Gap, bool, Hidden, bool]:
        """The gap, whether it is complete, what it hides, and whether there is a disparity."""
        found, complete = zip(*(each.gap(kept, confidence) for each, kept in compared), strict=True)
        gap = gaps.widest(list(found))
        hidden = examine(conditional, confidence, tolerance, lines.min_ratio)
        clear = gap.low > tolerance or gap.ratio_high < lines.min_ratio or bool(hidden.disparities)
        return gap, all(complete), hidden, clear

    level = gaps.bonferroni(lines.confidence, sum(len(d) * (len(d) - 1) // 2 for d in defined))
    gap, complete, hidden, clear = at(level)
    undefined = sorted({*groups.tolist()}.difference(set.intersection(*map(set, defined))))
    small = gap.high <= tolerance and (not rates or gap.ratio_low >= lines.min_ratio)
    finding, reasons = INCONCLUSIVE, []
    if clear and lines.n_segments > 1:
        _, _, hidden, still = at(gaps.bonferroni(level, lines.n_segments))
        if not still:
            reasons.append(
                f"alone it would be a disparity, but not as one of {lines.n_segments:,} segments"
            )
    if clear and not reasons:
        finding, reasons = DISPARITY, _stratum_reasons(hidden.disparities, labels, rates)
    elif small and not clear:
        reasons = _doubts(hidden, complete, labels)
        finding = INCONCLUSIVE if reasons or undefined else WITHIN
    width = np.zeros(grouping.size)
    for each, kept in zip(plain, defined, strict=True) if finding == INCONCLUSIVE else ():
        limits = each.limits(kept, level)
        width[kept] = np.maximum(width[kept], limits[2] - limits[1])
    left_out = [labels[g] for g in undefined]
    widest, strata = labels[np.argmax(width)], hidden.disparities
    return Judgement(gap, tolerance, finding, widest, left_out, reasons, strata)


def _stratum_reasons(found: list[StratumGap], labels: list[Any], rates: bool) -> list[str]:
    if not found:
        return []
    first, places = found[0], dict.fromkeys((each.confounder, each.stratum) for each in found)
    size = (
        f"{100 * first.gap:.1f} points"
        if rates
        else f"{first.gap:,.{'0f' if first.gap >= 1000 else '4g'}}"
    )
    text = (
        f"where {quoted(first.confounder)} is {quoted(first.stratum)}, "
        f"{quoted(labels[first.higher])} is {size} above {quoted(labels[first.lower])}"
    )
    if len(places) > 1:
        text += f". In all, {len(places):,} strata have one"
    return [text]


def _doubts(hidden: Hidden, complete: bool, labels: list[Any]) -> list[str]:
    """Why a small gap does not settle the matter."""
    found = [] if complete else ["not every pair of groups could be compared"]
    if hidden.disagreeing:
        found.append(f"the gap differs with {listing(dict.fromkeys(hidden.disagreeing))}")
    if hidden.alone:
        alone = listing(labels[g] for g in dict.fromkeys(hidden.alone))
        found.append(f"under half of {alone} have anyone comparable in some other group")
    return found


def by_both_estimates(regression: Judgement, weighted: Judgement) -> Judgement:
    """For groups known as probabilities. A disparity needs the first alone; tolerance, both."""
    finding, reasons = regression.finding, list(regression.reasons)
    if finding == DISPARITY and weighted.finding != DISPARITY:
        reasons.append(
            "the weighted estimate shows none, so place rather than group may carry much of the gap"
        )
    elif finding == WITHIN and weighted.finding != WITHIN:
        finding, reasons = INCONCLUSIVE, ["only the regression's estimate is within tolerance"]
    gap = gaps.spanning(regression.gap, weighted.gap)
    return replace(regression, gap=gap, finding=finding, reasons=reasons)


def judgement_notes(grouping: Grouping, judgements: dict[str, Judgement]) -> list[Note]:
    """Why criteria are inconclusive or incomplete; criteria with the same reason share a note."""
    criteria_by_reason: dict[Note, list[str]] = {}
    for criterion, found in judgements.items():
        reasons = [note(f"{found.finding}; {text}", "finding") for text in found.reasons]
        if found.undefined:
            few = "too few" if grouping.estimated else "nobody"
            text = f"left out {listing(found.undefined)}, whose rate has {few} to be taken among"
            reasons.append(note(text, "undefined_rate", found.undefined))
        if found.finding == INCONCLUSIVE and not found.reasons and not np.isnan(found.gap.gap):
            differs = "differs from 0" if found.gap.low > 0 else "cannot be told from 0"
            text = f"the gap {differs}, and {quoted(found.widest)} makes the interval widest"
            reasons.append(note(f"inconclusive; {text}", "finding"))
        for reason in reasons:
            criteria_by_reason.setdefault(reason, []).append(CRITERIA[criterion].title)
    return [
        note(f"By {quoted(grouping.name)}, {', '.join(criteria)}: {why}.", why.code, why.groups)
        for why, criteria in criteria_by_reason.items()
    ]
