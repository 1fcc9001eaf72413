"""An audit's answer: who, against whom, by how much, how sure, and what to do next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.findings import DISPARITY, WITHIN
from fairdial.report import formats as fmt
from fairdial.report.audit.sentences import side_by_side
from fairdial.report.audit.slices import Slice, attributes, classes
from fairdial.report.lookup import where
from fairdial.report.wording import METRICS, confidence, members, uncapital

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

_TREATMENT = ("selection_rate", "mean_prediction")
_ON_A_DISPARITY = (
    "Next: find the columns that make the gap (drivers), and search for a model with a smaller "
    "one (tradeoff)."
)


class Answer(NamedTuple):
    attribute: Any
    """The one that it is about."""
    sentences: list[str]
    metric: str | None = None
    """The one whose figures it gives."""


class _Gap(NamedTuple):
    part: Slice
    metric: str
    lower: Any
    higher: Any
    """Rows of `Audit.metrics`."""
    limits: list[float]
    """Of the gap's size. There are none unless one side is the reference."""
    support: float
    """The gap over its interval's width."""


def answer(audit: Audit) -> Answer:
    """How people are treated goes before errors, and an attribute before an intersection."""
    named = audit.settings["sensitive"]

    def rank(gap: _Gap) -> tuple[Any, ...]:
        return gap.metric in _TREATMENT, gap.part.attribute in named, bool(gap.limits), gap.support

    if gap := max(_disparities(audit), key=rank, default=None):
        return Answer(gap.part.attribute, [_in_words(gap), _ON_A_DISPARITY], gap.metric)
    findings, impact = audit.criteria["finding"], _impact(audit)
    if (findings == DISPARITY).any():
        found = ["There is a disparity. The findings below say where."]
    elif impact.sentences or findings.empty:
        return impact
    elif (findings == WITHIN).all():
        found = ["Every gap is within tolerance. That holds for these people and criteria only."]
    else:
        found = [
            "These rows show no disparity, and do not rule one out. Next: audit more rows, or "
            "leave the smallest groups out of the criteria (min_group_size)."
        ]
    if audit.segments:
        found = [f"Taking everyone together: {uncapital(found[0])}"]
    return Answer(named[0], found)


def _disparities(audit: Audit) -> Iterator[_Gap]:
    for attribute in attributes(audit):
        found = where(audit.criteria, attribute=attribute, finding=DISPARITY)
        parts = [Slice(audit, attribute, x) for x in (None, *classes(audit))] if len(found) else []
        for row in found.itertuples():
            criterion = CRITERIA[row.criterion]
            if criterion.conditional or criterion.of_probabilities or criterion.rates[1:]:
                continue
            (metric,) = criterion.metrics(audit.settings["task"])
            for part in parts[:1] if parts[0].defined(metric) else parts:
                yield from _gaps(part, metric, row.tolerance)


def _gaps(part: Slice, metric: str, tolerance: float) -> Iterator[_Gap]:
    """Those from the reference that are surely too large; and the two groups most surely apart."""
    rows, line = {row.group: row for row in part.judged(metric)}, part.audit.settings["min_ratio"]
    for group, row in part.disparities.get(metric, {}).items() if part.reference in rows else ():
        least, most = sorted((abs(row.difference_low), abs(row.difference_high)))
        uneven = METRICS[metric].is_rate and (row.ratio_high < line or row.ratio_low > 1 / line)
        clear = row.p_value < 1 - part.audit.settings["confidence"]
        if group in rows and clear and (least > tolerance or uneven):
            lower, higher = sorted((rows[group], rows[part.reference]), key=lambda x: x.value)
            support = abs(row.difference) / (most - least + 1e-300)
            yield _Gap(part, metric, lower, higher, [least, most], support)
    if rows:
        lower = min(rows.values(), key=lambda x: x.high)
        higher = max(rows.values(), key=lambda x: x.low)
        if higher.low > lower.high:
            width = higher.high - higher.low + lower.high - lower.low + 1e-300
            yield _Gap(part, metric, lower, higher, [], (higher.value - lower.value) / width)


def _in_words(gap: _Gap) -> str:
    part, term, sides = gap.part, METRICS[gap.metric], [gap.lower, gap.higher]
    favorable = part.audit.settings["favorable"]
    known = gap.metric in _TREATMENT and favorable is not None and part.label is None
    if gap.metric == "mean_prediction" and favorable == "low":
        sides.reverse()
    first, second = (members(part.attribute, row.group) for row in sides)
    who = f"is against {first}" if known else f"is between {first} and {second}"
    size = term.size(gap.higher.value - gap.lower.value)
    if gap.limits:
        ends = " to ".join(map(fmt.points if term.is_rate else term.size, gap.limits))
        size += f" ({confidence(part.audit.settings)} interval: {ends})"
    return (
        f"The clearest disparity {who}. {side_by_side(part, gap.metric, sides)} That is a gap of "
        f"{size}, and chance does not explain it."
    )


def _impact(audit: Audit) -> Answer:
    """The ratio that is most surely below four fifths or, without criteria, the lowest."""
    rows = audit.impact.dropna(subset="ratio")
    below = rows[rows["below_four_fifths"].astype(bool)].sort_values("p_value", kind="stable")
    if below.empty and (len(audit.criteria) or rows["attribute"].is_unique):
        return Answer(audit.settings["sensitive"][0], [])
    row = next((below if len(below) else rows.nsmallest(1, "ratio")).itertuples())
    others = where(rows, attribute=row.attribute)
    top = next(others[~others["group"].isin([row.group])].nlargest(1, "rate").itertuples())
    kind = "scoring" if audit.settings["impact"] == "scoring" else "selection"
    text = (
        f"The {kind} rate is {fmt.percent(row.rate)} for {members(row.attribute, row.group)} and "
        f"{fmt.percent(top.rate)} for {members(row.attribute, top.group)}: an impact ratio of "
        f"{fmt.ratio(row.ratio)} ({confidence(audit.settings)} interval: "
        f"{fmt.interval(row.ratio_low, row.ratio_high, fmt.ratio)})"
    )
    if below.empty:
        return Answer(row.attribute, [f"{text}. That is the lowest."])
    if row.ratio_high < 0.8:
        return Answer(row.attribute, [f"{text}, clearly below four fifths.", _ON_A_DISPARITY])
    doubt = "It is below four fifths, though the interval reaches past that line"
    return Answer(row.attribute, [f"{text}. {doubt}. Next: audit more rows, or a longer period."])
