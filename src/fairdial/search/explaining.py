"""The search's reasons and notes, in plain words."""

import math

import numpy as np

from fairdial.errors import listing, plural, quoted
from fairdial.fairness.limits import Limit
from fairdial.fairness.losses import loss_name
from fairdial.notes import warning
from fairdial.remedies.common.candidate import Candidate
from fairdial.remedies.common.validation import Validation
from fairdial.results.audit import Audit
from fairdial.search.held_out import HeldOut, judged_attributes
from fairdial.search.parts import Part
from fairdial.search.selection import CandidateSet
from fairdial.stats.arrays import rounded_down, rounded_up
from fairdial.stats.groups import MISSING
from fairdial.stats.people import FEWEST_PEOPLE

_SMALL = 3
"""A group of under so many times `min_group_size` may be what stands in the way."""
_DRIFT = 0.05
"""Of the share selected, from the search's rows to those set aside."""


def reason(
    validation: Validation, tried: CandidateSet, chosen: Candidate | None, max_cost: float | None
) -> str:
    limit, loss = validation.limit, loss_name(validation.loss, validation.cost_cut)
    if limit and validation.misplaced_threshold:
        return f"Nothing was chosen: {validation.misplaced_threshold}."
    if tried.advantage <= 0:
        other = ', or compare by loss="brier"' if validation.loss == "error_rate" else ""
        return (
            f"Nothing was chosen: the baseline's {loss} ({_shown(tried.baseline.loss)}) is no "
            f"better than a constant's ({_shown(tried.constant.loss)}). "
            f"Give more telling features{other}."
        )
    if chosen is None:
        return f"Nothing was chosen: {_refusal(validation, tried, max_cost)}{_barred(tried, limit)}"
    measure = _measure(validation)
    before, after = (_disparity(x) for x in (tried.baseline, chosen))
    change = f"the {measure} goes from {before} to {after}"
    if chosen is tried.baseline:
        change = f"it is the baseline itself, whose {measure} is {after}"
    if max_cost is not None and not limit:
        return f"The least unfair model within a cost of {max_cost * 100:g}%: {change}."
    if not limit:
        return f"The reduction available at no measurable cost in {loss}: {change}."
    unknown = any(grouping.size > grouping.n_known for grouping in validation.training.groupings)
    how = " among the named groups" if unknown else ""
    how += ", with a margin" if limit.z > 0 else ""
    if (best := tried.meeting(limit, max_cost)[0]) is chosen:
        return f"The lowest {loss} that meets the {limit}{how}: {change}."
    merit = "is your own model"
    if best.needs_sensitive > chosen.needs_sensitive:
        merit = "does not need the attribute"
    elif best.estimates_sensitive > chosen.estimates_sensitive:
        merit = "acts on no estimate of the attribute"
    return (
        f"The choice meets the {limit}{how}: {change}. Its {loss} is within a standard error of "
        f"the lowest that does, and it {merit}."
    )


def _measure(validation: Validation) -> str:
    criterion = validation.criterion
    if validation.limit.by_ratio:
        return f"lowest {criterion.title} ratio"
    return criterion.title if criterion.of_ranks else f"{criterion.title} gap"


def _disparity(candidate: Candidate) -> str:
    return _shown(candidate.contrasts.ratio if candidate.limit.by_ratio else candidate.unfairness)


def _refusal(validation: Validation, tried: CandidateSet, max_cost: float | None) -> str:
    limit = validation.limit
    nearest = next(iter(tried.safest(limit)), None)
    if nearest is not None and nearest.objection:
        return f"no gap can be trusted, as {nearest.objection}."
    if not limit or nearest is None or math.isinf(nearest.supported):
        return f"the {_measure(validation)} is undefined for some group under every useful model."
    if met := tried.meeting(limit):
        return (
            f"meeting the {limit} costs {tried.cost(met[0]):.1%}, which is more than "
            f"max_cost={max_cost:g}. Raise one of the two."
        )
    position, code = limit.bounds(nearest.contrasts).binding
    attribute = validation.attributes[position]
    who = quoted(attribute.name)
    if code >= 0:
        size = plural(attribute.sizes()[code], "row")
        who = f"the group {quoted(attribute.labels[code])} of {who} ({size})"
    reach, loosen = f"a limit of {_shown(rounded_up(nearest.supported))}", "Raise limit="
    if limit.ratio is not None and (limit.gap is None or nearest.supported <= limit.gap):
        reach, loosen = f"a ratio of {rounded_down(nearest.supported_ratio):g}", "Lower min_ratio="
    small = code >= 0 and attribute.sizes()[code] < _SMALL * validation.min_group_size
    margin = " with a margin for chance" if limit.z > 0 else ""
    leave_out = ", leave so small a group out with min_group_size=" if small else ""
    return (
        f"no useful model that was tried meets the {limit}{margin}. The nearest supports {reach}, "
        f"set by {who}, at a cost of {tried.cost(nearest):.0%}. {loosen}, try other methods="
        f"{leave_out}, or give more rows."
    )


def _barred(tried: CandidateSet, limit: Limit) -> str:
    """What would have met the limit, had it been allowed."""
    met = [
        c
        for c in tried.candidates
        if limit and tried.bar(c) and not tried.flaw(c) and c.meets(limit)
    ]
    if not met:
        return ""
    best = min(met, key=lambda c: (c.needs_sensitive, c.loss))
    way_in = "say allow_sensitive=True" if best.needs_sensitive else "name it in methods="
    return f" The method {best.method} meets it, but {tried.bar(best)}; to allow it, {way_in}."


def _shown(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _percent(value: float) -> str:
    return f"{value:.1%}"


def newcomer_notes(validation: Validation, aside: Part) -> list[str]:
    """On the groups that are judged on the set-aside rows, though they did not steer."""
    notes: list[str] = []
    for steered, judged in zip(
        validation.attributes, judged_attributes(validation, aside), strict=True
    ):
        if new := [judged.labels[g] for g in np.setdiff1d(judged.steering, steered.steering)]:
            notes.append(
                warning(
                    f"by {quoted(judged.name)}, the search had too few rows of {listing(new)} to "
                    "steer by. The set-aside rows have enough, so the figures there include them."
                )
            )
    return notes


def held_out_notes(after: HeldOut, chosen: Candidate, n_rows: int) -> list[str]:
    notes: list[str] = []
    if after.doubt:
        notes.append(
            warning(f"on the set-aside rows {after.doubt}, so the limit is not confirmed.")
        )
    elif after.status == "missed":
        notes.append(
            warning(
                "on the set-aside rows the chosen model is outside the limit by more than chance "
                "explains. Do not rely on the limit being met."
            )
        )
    elif after.status == "borderline":
        notes.append(
            "On the set-aside rows the chosen model is outside the limit, by no more than chance. "
            f"On {n_rows:,} rows a model that truly meets it often shows that."
        )
    share = after.figures["selected"]
    if abs(share - chosen.selected) > max(_DRIFT, 1.5 / math.sqrt(n_rows)):
        notes.append(
            warning(
                f"the chosen model selects {share:.1%} of the set-aside rows, and "
                f"{chosen.selected:.1%} of the search's. Check whether the two are alike."
            )
        )
    return notes


def probability_notes(validation: Validation) -> list[str]:
    return [
        f"{quoted(attribute.name)} is known only as probabilities. The search steers by the "
        "regression's estimate, which is right if name and place bear on the decisions only "
        "through the group. The audits give the weighted estimate too."
        for attribute in validation.attributes
        if attribute.estimated
    ]


def unknown_notes(audit: Audit, limit: Limit) -> list[str]:
    """How a model treats the people of no known group, for whom nothing steered."""
    metric = "mean_prediction" if audit.settings["task"] == "regression" else "selection_rate"
    rows, notes = audit.metrics[audit.metrics["metric"] == metric], []
    for attribute in audit.settings["sensitive"]:
        own = rows[rows["attribute"].isin([attribute])].dropna(subset="value")
        unknown = own["group"].isin([MISSING])
        found = []
        for _, same in own.groupby("label" if "label" in own else "metric", sort=False):
            others, named = same[unknown[same.index]], same[~unknown[same.index]]
            if len(named) and others["n"].sum() >= FEWEST_PEOPLE:
                found.append((others.iloc[0], np.average(named["value"], weights=named["n"])))
        if found:
            row, rest = max(found, key=lambda pair: abs(pair[0]["value"] - pair[1]))
            label = row["label"] if "label" in own else audit.settings.get("positive")
            what, form = f"the share predicted {quoted(label)}", _percent
            if audit.settings["selected_means"] != "positive":
                what = "the share selected"
            if metric == "mean_prediction":
                what, form = "the mean prediction", _shown
            notes.append(
                f"The {'limit' if limit else 'unfairness'} covers the named groups of "
                f"{quoted(attribute)}. For the {plural(row['n'], 'set-aside row')} with no group, "
                f"{what} is {form(row['value'])}, against {form(rest)}."
            )
    return notes


def model_notes(chosen: Candidate) -> list[str]:
    """What anyone who deploys the chosen model should know, whatever its method."""
    notes: list[str] = []
    if chosen.objection:
        notes.append(warning(f"a small gap proves little here, as {chosen.objection}."))
    if chosen.needs_sensitive:
        needs = "the chosen model needs the sensitive attributes at prediction"
        notes.append(warning(f"{needs}, which some laws forbid."))
    return notes
