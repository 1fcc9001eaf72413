"""The search's tables: every candidate, and what became of it."""

from typing import Any

import numpy as np
import pandas as pd

from fairdial.fairness.limits import Limit
from fairdial.remedies.common.candidate import Candidate
from fairdial.remedies.common.validation import Validation
from fairdial.search.exploring import Exploration
from fairdial.search.selection import CandidateSet
from fairdial.search.splitting import Split

_BUDGETS = {"no measurable cost": None, "10%": 0.1, "25%": 0.25}


def candidate_rows(
    validation: Validation,
    sets: list[CandidateSet],
    chosen: Candidate | None,
    max_cost: float | None,
) -> list[dict[str, Any]]:
    """A row for each candidate: those measured on all the rows, then those only screened."""
    final, *others = sets
    pairs = [(final, candidate) for candidate in [*final.candidates, final.constant]]
    pairs += [
        (x, c) for x in others for c in x.candidates if not any(map(c.is_like, final.candidates))
    ]
    on_frontier, limit = final.frontier([c for _, c in pairs]), validation.limit
    ratios, binary = validation.unfairness.has_ratios, len(validation.training.classes) == 2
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
            "ratio": c.contrasts.ratio if ratios else np.nan,
            "supported_ratio": np.nan if limit.ratio is None else c.supported_ratio,
            "selected": _selected(validation, c, c is final.constant),
            "threshold": c.threshold if binary and c is not final.constant else np.nan,
            "cost": tried.cost(c),
            "on_frontier": efficient,
            "allowed": not tried.bar(c),
            "baseline": c is final.baseline,
            "chosen": c is chosen,
            "verdict": _verdict(tried, c, chosen, limit, max_cost, screened=tried is not final),
            "rows": len(c.losses),
        }
        for (tried, c), efficient in zip(pairs, on_frontier, strict=True)
    ]


def _selected(validation: Validation, candidate: Candidate, constant: bool) -> float:
    return validation.share if constant and validation.share is not None else candidate.selected


def _verdict(
    tried: CandidateSet,
    candidate: Candidate,
    chosen: Candidate | None,
    limit: Limit,
    max_cost: float | None,
    screened: bool,
) -> str:
    """The first reason why it was not chosen."""
    if candidate is chosen:
        return "chosen"
    if candidate is tried.constant:
        return "the yardstick of cost"
    if reason := tried.flaw(candidate) or _fault(candidate, limit) or tried.bar(candidate):
        return reason
    if (max_cost is not None or not limit) and not tried.is_within(candidate, max_cost):
        return "costs too much"
    if screened or chosen is None:
        return "not among the finalists"
    if not limit:
        return "not the least unfair"
    if candidate.loss >= chosen.loss:
        return "meets the limit, at a higher loss"
    if candidate.needs_sensitive or candidate.estimates_sensitive > chosen.estimates_sensitive:
        uses = "needs the attribute" if candidate.needs_sensitive else "estimates the attribute"
        return f"as good within chance, but {uses}"
    return "as good within chance, but not your own model"


def _fault(candidate: Candidate, limit: Limit) -> str | None:
    if candidate.objection:
        return "its gap cannot be trusted"
    if not limit or candidate.meets(limit):
        return None
    within = limit.status(candidate.contrasts) in ("met", "confirmed")
    return "within the limit, but not by the margin" if within else "misses the limit"


def options_table(sets: list[CandidateSet]) -> pd.DataFrame:
    """The least unfair candidate within each budget."""
    rows = []
    for budget, cost in _BUDGETS.items():
        found = [(c, tried) for tried in sets if (c := tried.within_cost(cost)) is not None]
        if found:
            c, tried = found[0] if cost is None else min(found, key=lambda pair: pair[0].disparity)
            ratio = np.nan if c.limit.ratio is None else c.contrasts.ratio
            rows.append((budget, c.method, c.settings, c.loss, c.unfairness, ratio, tried.cost(c)))
    columns = ["budget", "method", "settings", "loss", "unfairness", "ratio", "cost"]
    return pd.DataFrame(rows, columns=columns)


def settings(
    validation: Validation, exploration: Exploration, rows: Split, task: str
) -> dict[str, Any]:
    training, standard, rule = validation.training, validation.standard, validation.rule
    binary, limit, aside = len(training.classes) == 2, standard.limit, rows.aside
    return {
        "sensitive": [grouping.name for grouping in training.groupings],
        "outcome": training.outcome,
        "task": task,
        "positive": training.classes[rule.positive] if binary else None,
        "favorable": standard.favorable,
        "threshold": rule.threshold
        if binary and not isinstance(standard.selection_rate, float)
        else None,
        "selection_rate": (standard.selection_rate or validation.share) if binary else None,
        "features": [feature.name for feature in training.features],
        "categorical": training.categorical,
        "person": training.person,
        "weight": training.weight,
        "unknown": [label for grouping in training.groupings for label in grouping.unknown],
        "proxies": exploration.proxies,
        "drivers": validation.drivers,
        "methods": exploration.methods,
        "estimator": None if validation.estimator is None else repr(validation.estimator),
        "challengers": {name: repr(x) for name, x in exploration.challengers.items()} or None,
        "criterion": validation.criterion.name,
        "given": [series.name for series in rows.search.given],
        "loss": validation.loss,
        "limit": limit.gap,
        "min_ratio": limit.ratio,
        "reference": standard.reference,
        "confidence": limit.confidence,
        "max_cost": exploration.max_cost,
        "min_group_size": validation.min_group_size,
        "allow_sensitive": exploration.allow_sensitive,
        "cv": validation.cv,
        "random_state": validation.seed,
        "search_rows": validation.n_rows,
        "set_aside_rows": len(aside.outcome),
        "set_aside_people": None if aside.person is None else len(pd.unique(aside.person)),
        "steering": {a.name: [a.labels[g] for g in a.steering] for a in validation.attributes},
    }
