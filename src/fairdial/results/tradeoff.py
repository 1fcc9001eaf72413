"""The result of a trade-off search."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairdial.results.audit import Audit
from fairdial.results.base import Result
from fairdial.results.proxies import Proxies


@dataclass(frozen=True, repr=False, eq=False)
class Tradeoff(Result):
    """What each remedy costs and gains out of sample, and the model chosen."""

    candidates: pd.DataFrame
    """method, settings (a dict of the estimator's arguments), needs_sensitive, loss, loss_se,
    unfairness, unfairness_se, supported_limit (the smallest `limit` that it would meet), cost,
    on_frontier, baseline, chosen, rows (how many it was measured on).
    The constant model has the method "constant", and the user's
    own "estimator"."""
    chosen: dict[str, Any] | None
    """The chosen row of `candidates`; None if no model meets the limit."""
    reason: str
    """Why this model, or none, was chosen, in plain words."""
    options: pd.DataFrame
    """The least unfair candidate at no measurable cost, and at costs of 10% and 25%: budget,
    method, settings, loss, unfairness, cost."""
    model: Any
    """The chosen estimator, exactly as audited in `after`; None if nothing was chosen."""
    proxies: Proxies
    before: Audit
    """The baseline on the set-aside rows."""
    after: Audit | None
    """The chosen model on the set-aside rows."""
    held_out: pd.DataFrame
    """Both on the set-aside rows, over the steering groups alone: model ("before", "after"),
    loss, loss_low, loss_high, unfairness, unfairness_low, unfairness_high."""
    settings: dict[str, Any]
    """The arguments as they were understood, defaults filled in."""
    notes: list[str]

    _parts = (
        *("candidates", "chosen", "reason", "options", "proxies", "before", "after", "held_out"),
        *("settings", "notes"),
    )
