"""The search's tables, and its reasons in plain words."""

import math
from typing import Any

import numpy as np
import pandas as pd

from fairdial.errors import plural, quoted
from fairdial.fairness.metrics import LOSSES
from fairdial.notes import warning
from fairdial.remedies.common.validation import Candidate, Validation
from fairdial.results.audit import Audit
from fairdial.search.exploring import method_of
from fairdial.search.selection import CandidateSet, frontier
from fairdial.stats.groups import MISSING
from fairdial.stats.people import FEWEST_PEOPLE

_BUDGETS = {"no measurable cost": None, "10%": 0.1, "25%": 0.25}


def candidate_rows(sets: list[CandidateSet], chosen: Candidate | None) -> list[dict[str, Any]]:
    """A row for each candidate: those measured on all the rows, then those only screened."""
    final, *others = sets
    pairs = [(final, candidate) for candidate in [*final.candidates, final.constant]]
    again = [(c.method, c.settings) for c in final.candidates]
    pairs += [(x, c) for x in others for c in x.candidates if (c.method, c.settings) not in again]
    on_frontier = frontier([candidate for _, candidate in pairs], final.allow_sensitive)
    return [
        {
            "method": c.method,
            "settings": c.settings,
            "needs_sensitive": c.needs_sensitive,
            "loss": c.loss,
            "loss_se": c.loss_se,
            "unfairness": c.unfairness,
            "unfairness_se": c.contrasts.unfairness_error,
            "supported_limit": c.supported,
            "cost": tried.cost(c),
            "on_frontier": efficient,
            "baseline": c is final.baseline,
            "chosen": c is chosen,
            "rows": c.rows,
        }
        for (tried, c), efficient in zip(pairs, on_frontier, strict=True)
    ]


def options_table(sets: list[CandidateSet]) -> pd.DataFrame:
    """The least unfair candidate within each budget."""
    rows = []
    for budget, cost in _BUDGETS.items():
        found = [(c, tried) for tried in sets if (c := tried.within_cost(cost)) is not None]
        if found:
            c, tried = found[0] if cost is None else min(found, key=lambda pair: pair[0].unfairness)
            rows.append((budget, c.method, c.settings, c.loss, c.unfairness, tried.cost(c)))
    return pd.DataFrame(
        rows, columns=["budget", "method", "settings", "loss", "unfairness", "cost"]
    )


def reason(
    validation: Validation,
    tried: CandidateSet,
    chosen: Candidate | None,
    limit: float | None,
    max_cost: float | None,
) -> str:
    criterion, loss = validation.criterion, LOSSES[validation.loss]
    measure = criterion.title if criterion.of_ranks else f"{criterion.title} gap"
    if tried.advantage <= 0:
        other = ', or compare by loss="brier"' if validation.loss == "error_rate" else ""
        return (
            f"Nothing was chosen: the baseline's {loss} ({_shown(tried.baseline.loss)}) is no "
            f"better than a constant's ({_shown(tried.constant.loss)}). "
            f"Give more telling features{other}."
        )
    if chosen is None:
        return "Nothing was chosen: " + _refusal(validation, tried, measure, limit, max_cost)
    before, after = _shown(tried.baseline.unfairness), _shown(chosen.unfairness)
    change = f"the {measure} goes from {before} to {after}"
    if chosen is tried.baseline:
        change = f"it is the baseline itself, whose {measure} is {after}"
    if limit is not None:
        unknown = any(
            grouping.size > grouping.n_known for grouping in validation.training.groupings
        )
        among = " among the named groups" if unknown else ""
        return (
            f"The lowest {loss} that meets the limit of {limit:,g}{among}, with a margin: {change}."
        )
    if max_cost is not None:
        return f"The least unfair model within a cost of {max_cost * 100:g}%: {change}."
    return f"The reduction available at no measurable cost in {loss}: {change}."


def _refusal(
    validation: Validation,
    tried: CandidateSet,
    measure: str,
    limit: float | None,
    max_cost: float | None,
) -> str:
    nearest = tried.nearest
    if nearest is not None and nearest.objection:
        return f"no gap can be trusted, as {nearest.objection}."
    if limit is None or nearest is None or math.isinf(nearest.supported):
        return f"the {measure} is undefined for some group under every useful model."
    if (best := tried.within_limit(limit)) is not None:
        return (
            f"meeting the limit of {limit:,g} costs {tried.cost(best):.1%}, which is more than "
            f"max_cost={max_cost:g}. Raise one of the two."
        )
    position, code = nearest.contrasts.binding
    attribute = validation.attributes[position]
    who = quoted(attribute.name)
    if code >= 0:
        size = plural(attribute.sum()[code], "row")
        who = f"the group {quoted(attribute.labels[code])} of {who} ({size})"
    return (
        f"no useful model meets the limit of {limit:,g} with a margin for chance. The smallest "
        f"limit that these rows support is {_shown(_rounded_up(nearest.supported))}, "
        f"set by {who}. Raise limit= or min_group_size=, or give more rows."
    )


def _shown(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _percent(value: float) -> str:
    return f"{value:.1%}"


def _rounded_up(value: float) -> float:
    unit = 10.0 ** (math.floor(math.log10(value)) - 2)
    return math.ceil(value / unit) * unit


def held_out_notes(after: dict[str, float], limit: float | None, n_rows: int) -> list[str]:
    if limit is None or not after["unfairness"] > limit:
        return []
    if after["unfairness_low"] > limit:
        return [
            warning(
                "on the set-aside rows the chosen model's unfairness is above the limit by "
                "more than chance explains. Do not rely on the limit being met."
            )
        ]
    return [
        f"On the set-aside rows the unfairness is {_shown(after['unfairness'])}, above the limit, "
        f"but its interval reaches below it. On {n_rows:,} rows even a model with no true gap "
        "often shows one."
    ]


def unknown_notes(audit: Audit, limit: float | None) -> list[str]:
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
            if metric == "mean_prediction":
                what, form = "the mean prediction", _shown
            notes.append(
                f"The {'unfairness' if limit is None else 'limit'} covers the named groups of "
                f"{quoted(attribute)}. For the {plural(row['n'], 'set-aside row')} with no group, "
                f"{what} is {form(row['value'])}, against {form(rest)}."
            )
    return notes


def model_notes(chosen: Candidate, classes: bool) -> list[str]:
    """What anyone who deploys the chosen model should know."""
    notes = method_of(chosen).remarks(chosen, classes)
    if chosen.objection:
        notes.append(warning(f"a small gap proves little here, as {chosen.objection}."))
    if chosen.needs_sensitive:
        needs = "the chosen model needs the sensitive attributes at prediction"
        notes.append(warning(f"{needs}, which some laws forbid."))
    return notes
