"""The result of a trade-off search."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairdial.docstrings import documented
from fairdial.fairness.limits import Status
from fairdial.notes import Note
from fairdial.results.audit import Audit
from fairdial.results.base import Result
from fairdial.results.proxies import Proxies


@dataclass(frozen=True)
class MethodLabel:
    """How a report speaks of a method and its candidates."""

    name: str
    dial: str = ""
    """The estimator's argument that the search turns."""
    plain_name: str = ""
    """Its name with the dial off, if that differs."""
    off: str = "dial off"
    tuned: bool = False
    """Whether it is fitted to the very figures that the search measures."""
    does: str = ""
    """What it does, for a reader who knows no statistics, after "It"."""


@documented
@dataclass(frozen=True, repr=False, eq=False)
class Tradeoff(Result):
    """What each remedy costs and gains out of sample, and the choice, as `tradeoff` returns them.

    `plot` has the kinds "frontier" and "comparison".

    Attributes
    ----------
    candidates : DataFrame
        method, settings (a dict of the estimator's arguments), needs_sensitive, loss, loss_se,
        unfairness, unfairness_se, supported_limit (the smallest `limit` that it would meet), ratio
        (the lowest), supported_ratio (the largest `min_ratio` that it would meet), selected (the
        share), threshold, cost, on_frontier, allowed (whether its kind may be chosen), baseline,
        chosen, verdict (why not), rows (how many it was measured on). The constant model has the
        method "constant", the user's own "estimator", and each of the others "challenger".
    chosen : dict or None
        The chosen row of `candidates`; None if no model meets the limit.
    reason : str
        Why this model, or none, was chosen, in plain words.
    status : {"confirmed", "met", "borderline", "missed"} or None
        The limit on the set-aside rows: even the one-sided 90% bound is within it; the estimate is;
        the estimate is outside by no more than chance; or by more. None without a limit or a model.
    options : DataFrame
        The least unfair candidate at no measurable cost, and at costs of 10% and 25%: budget,
        method, settings, loss, unfairness, ratio, cost.
    model : estimator or None
        The chosen estimator, exactly as audited in `after`.
    proxies : Proxies
        The hunt on the search's rows.
    before : Audit
        The baseline on the set-aside rows.
    after : Audit or None
        The chosen model on the set-aside rows.
    held_out : DataFrame
        Both on the set-aside rows, over the steering groups alone: model ("before", "after"), loss,
        loss_low, loss_high, unfairness, unfairness_low, unfairness_high, unfairness_bound and
        ratio_bound (those that `status` reads), ratio, selected.
    changes : DataFrame or None
        The choice against the baseline on the set-aside rows, as in `Comparison.differences`.
    settings
    notes
    method_labels : dict
        How reports speak of each method.

    Examples
    --------
    >>> import fairdial as fd
    >>> loans = fd.datasets.make_loans(3000)
    >>> result = fd.tradeoff(loans, sensitive="race", outcome="repaid", methods="ridge")
    >>> result.held_out["model"].tolist()
    ['before', 'after']
    """

    candidates: pd.DataFrame
    chosen: dict[str, Any] | None
    reason: str
    status: Status | None
    options: pd.DataFrame
    model: Any
    proxies: Proxies
    before: Audit
    after: Audit | None
    held_out: pd.DataFrame
    changes: pd.DataFrame | None
    settings: dict[str, Any]
    notes: list[Note]
    method_labels: dict[str, MethodLabel]

    report_folder = "tradeoff"
    _parts = (
        *("candidates", "chosen", "reason", "status", "options", "proxies", "before", "after"),
        *("held_out", "changes", "settings", "notes"),
    )
