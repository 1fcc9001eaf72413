"""The search's tables, and its reasons in plain words."""

import math
from typing import Any

import pandas as pd

from fairdial.errors import quoted
from fairdial.results.base import WARNING
from fairdial.search.bench import Bench, Candidate
from fairdial.search.choice import Field, frontier

_BUDGETS = {"no measurable cost": None, "10%": 0.1, "25%": 0.25}


def candidate_rows(
    final: Field, screened: Field | None, chosen: Candidate | None
) -> list[dict[str, Any]]:
    """A row for each candidate: those of the final field, then those that were only screened."""
    pairs = [(final, candidate) for candidate in [*final.candidates, final.constant]]
    if screened is not None:
        again = [(c.method, c.settings) for c in final.candidates]
        pairs += [(screened, c) for c in screened.candidates if (c.method, c.settings) not in again]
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
            "supported_limit": c.contrasts.supported,
            "cost": field.cost(c),
            "on_frontier": efficient,
            "baseline": c is final.baseline,
            "chosen": c is chosen,
            "rows": c.rows,
        }
        for (field, c), efficient in zip(pairs, on_frontier, strict=True)
    ]


def options_table(fields: list[Field]) -> pd.DataFrame:
    """The least unfair candidate within each budget."""
    rows = []
    for budget, cost in _BUDGETS.items():
        found = [(c, field) for field in fields if (c := field.within_cost(cost)) is not None]
        if found:
            c, field = found[0] if cost is None else min(found, key=lambda pair: pair[0].unfairness)
            rows.append((budget, c.method, c.settings, c.loss, c.unfairness, field.cost(c)))
    return pd.DataFrame(
        rows, columns=["budget", "method", "settings", "loss", "unfairness", "cost"]
    )


def reason(
    bench: Bench,
    field: Field,
    chosen: Candidate | None,
    limit: float | None,
    max_cost: float | None,
) -> str:
    criterion, loss = bench.goal.criterion, bench.goal.loss
    if field.advantage <= 0:
        return (
            f"Nothing was chosen: the baseline's {loss} ({field.baseline.loss:.4g}) is no better than a "
            f"constant's ({field.constant.loss:.4g}). Give more telling features"
            + (', or compare by loss="brier".' if loss == "error_rate" else ".")
        )
    if chosen is not None:
        change = f"{criterion} goes from {field.baseline.unfairness:.3g} to {chosen.unfairness:.3g}"
        if chosen is field.baseline:
            change = f"it is the baseline itself, with {criterion} at {chosen.unfairness:.3g}"
        if limit is not None:
            return f"The lowest {loss} that meets the limit of {limit:g} with a margin for chance: {change}."
        if max_cost is not None:
            return f"The least unfair model within a cost of {max_cost * 100:g}%: {change}."
        return f"The reduction available at no measurable cost in {loss}: {change}."
    nearest = field.nearest
    if limit is None or nearest is None or math.isinf(nearest.contrasts.supported):
        return (
            f"Nothing was chosen: {criterion} is undefined for some group under every useful model."
        )
    if (best := field.within_limit(limit)) is not None:
        return (
            f"Nothing was chosen: meeting the limit of {limit:g} costs {field.cost(best):.1%}, which is "
            f"more than max_cost={max_cost:g}. Raise one of the two."
        )
    position, code = nearest.contrasts.binding
    attribute = bench.attributes[position]
    who = quoted(attribute.name)
    if code >= 0:
        who = f"the group {quoted(attribute.labels[code])} of {who} ({(attribute.codes == code).sum():,} rows)"
    return (
        f"Nothing was chosen: no useful model meets the limit of {limit:g} with a margin for chance. "
        f"The smallest limit that these rows support is {_rounded_up(nearest.contrasts.supported):g}, "
        f"set by {who}. Raise limit= or min_group_size=, or give more rows."
    )


def _rounded_up(value: float) -> float:
    unit = 10.0 ** (math.floor(math.log10(value)) - 2)
    return math.ceil(value / unit) * unit


def held_out_notes(after: dict[str, float], limit: float | None, n_rows: int) -> list[str]:
    if limit is None or not after["unfairness"] > limit:
        return []
    if after["unfairness_low"] > limit:
        return [
            f"{WARNING}on the set-aside rows the chosen model's unfairness is above the limit by more "
            "than chance explains. Do not rely on the limit being met."
        ]
    return [
        f"On the set-aside rows the unfairness is {after['unfairness']:.3g}, above the limit, but its "
        f"interval reaches below it. On {n_rows:,} rows even a model with no true gap often shows one."
    ]


def model_notes(chosen: Candidate, classes: bool) -> list[str]:
    """What anyone who deploys the chosen model should know."""
    if chosen.needs_sensitive:
        return [
            f"{WARNING}the chosen model needs the sensitive attributes at prediction, which some laws forbid."
        ]
    if chosen.method == "neighbors":
        return ["The chosen model holds its training rows, without the sensitive attributes."]
    if chosen.method == "adjusted" and not chosen.plain:
        calibration = " Its scores are no longer calibrated probabilities." if classes else ""
        return [
            f"The chosen model needs no sensitive attribute, but acts on an estimate of it.{calibration}"
        ]
    return []
