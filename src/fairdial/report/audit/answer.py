"""An audit's answer: who, against whom, by how much, how sure, and what to do next."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.findings import DISPARITY, WITHIN
from fairdial.report import formats as fmt
from fairdial.report.audit import segments
from fairdial.report.audit.sentences import side_by_side
from fairdial.report.audit.slices import Slice, attributes, classes
from fairdial.report.lookup import where
from fairdial.report.wording import METRICS, confidence, members, uncapital

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

_TREATMENT = ("selection_rate", "mean_prediction")
_ERRORS = ("tpr", "fpr", "mae")
_SLIGHT = 1e-12
"""The least support of a finding that chance does not explain."""
_ALIKE = 0.8
"""Outcomes that differ by this part of the gap differ about as much."""
_REMEDY = (
    "find the columns that make the gap (fairdial drivers), and search for a model with a smaller "
    "one (fairdial tradeoff)"
)
_ON_A_DISPARITY = f"Next: {_REMEDY}."


@dataclass(frozen=True)
class Answer:
    attribute: Any
    """The one that it is about."""
    findings: list[str]
    next_step: str = ""
    metrics: tuple[str, ...] = ()
    """Those whose figures it gives for that attribute."""
    support: float = 0.0
    """Above 0 if it tells of something that chance does not explain, and larger the more."""
    sides: tuple[Any, ...] = ()
    """The groups with the lower figure and the higher."""


class _Gap(NamedTuple):
    part: Slice
    metric: str
    lower: Any
    higher: Any
    """Rows of `Audit.metrics`."""
    limits: list[float]
    """Of the gap's size. There are none unless one side is the reference."""
    least: float
    """How large the gap surely is."""

    @property
    def support(self) -> float:
        """A gap counts for more the more people bear it out."""
        return max(self.least * math.sqrt(min(self.lower.n, self.higher.n)), _SLIGHT)


def answer(audit: Audit) -> Answer:
    """A segment that fails goes before a whole that does not."""
    whole = _of_one(audit)
    if not audit.segments:
        return whole
    pooled = [f"Taking everyone together, {uncapital(x)}" for x in whole.findings[:1]]
    pooled += whole.findings[1:]
    each = {label: _of_one(segment) for label, segment in audit.segments.items()}
    label = max(each, key=lambda x: (bool(each[x].metrics), each[x].support))
    worst, kind = each[label], segments.name_of(audit)
    local = [f"In {kind} {fmt.name(label)}, {uncapital(x)}" for x in worst.findings[:1]]
    if not worst.support:
        local = []
    elif not whole.support:
        step = f"Next: find what is different about {kind} {fmt.name(label)}. Then {_REMEDY}."
        return replace(whole, findings=[*local, *pooled], next_step=step)
    step = whole.next_step
    if whole.support and not any(
        x.support and x.sides[:1] == whole.sides[:1] for x in each.values()
    ):
        local.append(
            f"No single {kind} confirms the overall gap. Each may be too small to show it, or it "
            f"may come from which {kind} each group is in."
        )
        step = f"Next: compare like with like, with the {kind} as a confounder (given)."
    return replace(whole, findings=[*pooled, *local], next_step=step)


def _of_one(audit: Audit) -> Answer:
    """How people are treated goes before errors, and an attribute before an intersection."""
    named = audit.settings["sensitive"]

    def rank(gap: _Gap) -> tuple[Any, ...]:
        return gap.metric in _TREATMENT, gap.part.attribute in named, bool(gap.limits), gap.support

    if gaps := sorted(_disparities(audit), key=rank, reverse=True):
        return _of_gaps(gaps)
    findings, impact = audit.criteria["finding"], _impact(audit)
    if (findings == DISPARITY).any():
        rows = where(audit.criteria, finding=DISPARITY)
        titles = fmt.series(CRITERIA[x].title for x in dict.fromkeys(rows["criterion"]))
        found = [f"There is a disparity in {titles}. The table of criteria names the groups."]
        return Answer(rows["attribute"].iloc[0], found, _ON_A_DISPARITY, support=_SLIGHT)
    if impact.findings or findings.empty:
        return impact
    if (findings == WITHIN).all():
        return Answer(
            named[0],
            ["Every gap is within tolerance. That holds for these people and criteria only."],
        )
    step = "Next: audit more rows, or leave the smallest groups out of the criteria."
    return Answer(named[0], ["These rows show no disparity, and do not rule one out."], step)


def _of_gaps(gaps: list[_Gap]) -> Answer:
    """The first, beside what really happened; and the first in errors."""
    gap, step = gaps[0], _ON_A_DISPARITY
    found = [_in_words(gap)]
    if outcomes := _outcomes(gap):
        found[0] += f" {outcomes[0]}"
        if outcomes[1] >= _ALIKE * (gap.higher.value - gap.lower.value):
            step = (
                "Next: the outcomes differ about as much or more, so decide whether they are a "
                f"fair ground for the gap. If not, {_REMEDY}."
            )
    errors = [x for x in gaps if x.metric in _ERRORS and x.part.attribute == gap.part.attribute]
    # The error that harms is a missed benefit, or an undeserved burden.
    harmful = "tpr" if gap.part.audit.settings["selected_means"] == "positive" else "fpr"
    errors.sort(key=lambda x: x.metric != harmful)
    told = [gap, *errors[:1]] if gap.metric in _TREATMENT else [gap]
    for each in told[1:]:
        figures = side_by_side(each.part, each.metric, [each.lower, each.higher])
        found.append(f"The errors differ too. {figures}")
    metrics, sides = tuple(x.metric for x in told), (gap.lower.group, gap.higher.group)
    return Answer(gap.part.attribute, found, step, metrics, gap.support, sides)


def _outcomes(gap: _Gap) -> tuple[str, float] | None:
    """What really happened to the two groups, and how far that differs in the gap's direction."""
    part, settings = gap.part, gap.part.audit.settings
    metric = {"selection_rate": "base_rate", "mean_prediction": "mean_error"}.get(gap.metric, "")
    rows = {row.group: row for row in part.defined(metric)}
    lower, higher = (rows.get(x.group) for x in (gap.lower, gap.higher))
    if not (lower and higher and (lower.n, higher.n) == (gap.lower.n, gap.higher.n)):
        return None
    if metric == "mean_error":
        low, high = gap.lower.value - lower.value, gap.higher.value - higher.value
        first, second = (members(part.attribute, x.group) for x in (lower, higher))
        return (
            f"The real mean of {fmt.name(settings['outcome'])} was {fmt.amount(low)} for {first} "
            f"and {fmt.amount(high)} for {second}."
        ), high - low
    means = "positive" if part.label is not None else settings["selected_means"]
    if means == "favorable":
        return None
    apart = higher.value - lower.value
    return side_by_side(part, metric, [lower, higher]), -apart if means == "negative" else apart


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
            yield _Gap(part, metric, lower, higher, [least, most], least)
    if rows:
        lower = min(rows.values(), key=lambda x: x.high)
        higher = max(rows.values(), key=lambda x: x.low)
        if higher.low > lower.high:
            yield _Gap(part, metric, lower, higher, [], higher.low - lower.high)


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
    level = audit.settings.get("impact_level")  # only a segment has one
    if row.ratio_high < 0.8 if level is None else row.p_value < level:
        sure = "clearly below four fifths" if level is None else "which chance does not explain"
        found = [f"{text}, {sure}."]
        support = max((top.rate - row.rate) * math.sqrt(row.count), _SLIGHT)
        return Answer(row.attribute, found, _ON_A_DISPARITY, (), support, (row.group, top.group))
    doubt = "It is below four fifths, though the interval reaches past that line"
    return Answer(
        row.attribute, [f"{text}. {doubt}."], "Next: audit more rows, or a longer period."
    )
