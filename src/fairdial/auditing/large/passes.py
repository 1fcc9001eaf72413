"""The audit of a table that stays in its engine."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.analysis import analyse
from fairdial.auditing.curves import THRESHOLDS, calibration_table, curves_table
from fairdial.auditing.large.buckets import Buckets, Filled, error_bound
from fairdial.auditing.large.query import Grouped, Plan
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared, column_arguments, prepare
from fairdial.auditing.published import audit_counts
from fairdial.auditing.reading import Column, read_views
from fairdial.auditing.rows import Rows
from fairdial.errors import InputError, quoted
from fairdial.fairness.decisions import Rule
from fairdial.fairness.metrics import MEANS
from fairdial.files.engines import LargeTable, aliases
from fairdial.notes import Note
from fairdial.results.audit import Audit
from fairdial.runtime import progress
from fairdial.stats.arrays import Array, quantiles
from fairdial.tables.groups import MAX_GROUPS
from fairdial.tables.table import NOTES_ATTRIBUTE, Table, as_list, find_name

RANK_ERROR = 1e-3
"""Buckets are split until AUC and tau are surely this near their exact values."""
_MOST_SPLITS = 5
MAX_VALUES = 20_000


@dataclass(frozen=True)
class _Pass:
    """One pass over the table."""

    grouped: Grouped
    prepared: Prepared
    filled: Filled | None
    """For the rows that have a score."""

    @cached_property
    def scored(self) -> Rows:
        return self.prepared.rows.take(self.prepared.rows.views[0].having("score")[1])


def audit_large(table: LargeTable, options: Options) -> Audit:
    """Counts, rates and means are exact. AUC and tau come from buckets of scores."""
    options = _with_own_names(table, options)
    if options.selected is not None:
        names = [name for value in column_arguments(options).values() for name in as_list(value)]
        grouped = Grouped(table, Plan(list(dict.fromkeys(names)), {}))
        return audit_counts(_labels(table, grouped), options, grouped["rows"])
    found = _run(table, options, _plan(table, options, regression=options.task == "regression"))
    if (
        found.prepared.rows.task == "regression"
        and "mean_prediction" not in found.grouped.plan.centres
    ):
        found = _run(table, options, _plan(table, options, regression=True))
    for _ in range(_MOST_SPLITS):
        plan = found.grouped.plan
        if found.filled is None or plan.buckets is None:
            return analyse(found.prepared, options)
        bound, knots = error_bound(found.scored, found.filled)
        if bound <= RANK_ERROR:
            break
        found = _run(table, options, replace(plan, buckets=plan.buckets.with_knots(knots)))
    result = analyse(found.prepared, options)
    if result.settings.get("impact") == "scoring" and (exact := _exact_at_median(found)):
        found = _run(table, options, exact)
        result = analyse(found.prepared, options)
    return _finished(result, found, options)


def _with_own_names(table: LargeTable, options: Options) -> Options:
    if isinstance(options.score, Mapping):
        raise InputError(
            "score= with a column for each class needs the table in memory. Leave it out, audit "
            "one class at a time with positive=, or load the table first."
        )
    names: dict[str, Any] = {}
    for role, value in column_arguments(options).items():
        if value is not None:
            own = [find_name(name, table.names, role) for name in as_list(value)]
            names[role] = own if role in ("sensitive", "given") else own[0]
    return replace(options, **names)


def _plan(table: LargeTable, options: Options, regression: bool) -> Plan:
    """The first rows show which columns hold quantities. Grouping by any other is exact."""
    outcome, prediction, score = (
        None if name is None else Column(table.head(name))
        for name in (options.outcome, options.prediction, options.score)
    )
    for name in (*options.sensitive, *as_list(options.given)):
        _refuse_many_values(table.head(name))
    if any(column and column.measured for column in (outcome, prediction)):
        regression |= read_views(outcome, prediction, score, options).task == "regression"
    ranked = score or (prediction if regression else None)
    quantity = outcome if regression and outcome and outcome.measured else None
    labels = [*options.sensitive, *as_list(options.given)]
    labels += [c.name for c in (outcome, prediction) if c and c not in (ranked, quantity)]
    numbers = {
        "score": ranked and ranked.name,
        "outcome": options.outcome if regression else None,
        "count": options.count,
        "weight": options.weight,
    }
    plan = Plan(list(dict.fromkeys(labels)), {r: n for r, n in numbers.items() if n is not None})
    if ranked is None:
        return plan
    centres = {}
    if regression:
        for name, mean in MEANS.items():
            if outcome or not mean.needs_outcome:
                values = mean.of(ranked.numbers, outcome and outcome.numbers)
                known = values[~np.isnan(values)]
                centres[name] = float(quantiles(known, 0.5)) if len(known) else 0.0
    elif outcome and not ((ranked.numbers < 0) | (ranked.numbers > 1)).any():
        centres = dict.fromkeys(("score", "brier_positive", "brier_negative"), 0.0)
    rule = Rule(
        0.5 if options.threshold is None else options.threshold, options.direction == "higher"
    )
    singles = ranked.series.dtype.kind == "f" and ranked.series.dtype.itemsize == 4
    buckets = Buckets.near(ranked.numbers, rule, singles)
    return replace(plan, buckets=buckets, centres=centres)


def _refuse_many_values(head: pd.Series) -> None:
    """Refuse, before a whole pass, a column that grouping would not shrink."""
    if head.nunique() > MAX_VALUES:
        raise InputError(
            f"{quoted(head.name)} has over {MAX_VALUES:,} different values, the limit for a table "
            f"of this size, and the limit for groups is {MAX_GROUPS:,}. Round or merge the values, "
            "or load the table first."
        )


def _labels(table: LargeTable, grouped: Grouped) -> Table:
    names = grouped.plan.labels
    frame = pd.DataFrame(
        {
            name: table.labels(name, grouped.cells[alias], grouped["rows"])
            for name, alias in zip(names, aliases(names, ()), strict=True)
        }
    )
    frame.attrs[NOTES_ATTRIBUTE] = table.notes
    return Table(frame)


def _run(table: LargeTable, options: Options, plan: Plan) -> _Pass:
    with progress.working("Counting rows"):
        grouped = Grouped(table, plan)
    columns: dict[str, Any] = {}
    filled = None if plan.buckets is None else _filled(grouped)
    if filled is not None:
        # A bucket's least positive score stands for it, so that a cut there is exact.
        ends = filled.low if options.direction == "higher" else filled.high
        role = "prediction" if options.score is None else "score"
        stored = np.float32 if plan.buckets and plan.buckets.singles else float
        columns[role] = pd.Series(ends[filled.codes].astype(stored), name=plan.numbers["score"])
    if options.outcome is not None and options.outcome not in plan.labels:
        columns["outcome"] = pd.Series(grouped["low_outcome"], name=options.outcome)
        columns["task"] = "regression"
    extremes = None if filled is None else np.append(filled.low, filled.high)
    prepared = prepare(
        _labels(table, grouped), replace(options, **columns), grouped.weights, extremes
    )
    if filled is None:
        return _Pass(grouped, prepared, None)
    rows = _with_view(prepared.rows, aggregated=_means(grouped, prepared))
    filled = replace(filled, codes=filled.codes[prepared.kept][rows.views[0].having("score")[1]])
    return _Pass(grouped, replace(prepared, rows=rows), filled)


def _filled(grouped: Grouped) -> Filled:
    keys = [key for key in ("bucket", "exact") if key in grouped.cells.column_names]
    cells = pd.DataFrame({name: grouped[name] for name in (*keys, "low_score", "high_score")})
    buckets = cells.groupby(keys, dropna=False)
    low, high = buckets["low_score"].min().to_numpy(), buckets["high_score"].max().to_numpy()
    return Filled(buckets.ngroup().to_numpy(), low, high)


def _means(grouped: Grouped, prepared: Prepared) -> dict[str, tuple[Array, Array]]:
    def moments(name: str) -> tuple[Array, Array]:
        mean, variance = grouped.moments(name)
        return mean[prepared.kept], variance[prepared.kept]

    view = prepared.rows.views[0]
    if view.probabilities and view.outcome is not None:
        mean, variance = np.where(
            view.outcome, moments("brier_positive"), moments("brier_negative")
        )
        return {"brier": (mean, variance)}
    return {name: moments(name) for name in grouped.plan.centres if name in MEANS}


def _with_view(rows: Rows, **changes: Any) -> Rows:
    return replace(rows, views=[replace(rows.views[0], **changes)])


def _exact_at_median(found: _Pass) -> Plan | None:
    """The plan that keeps every score around the median apart; None if they already are."""
    view, filled, plan = found.scored.views[0], found.filled, found.grouped.plan
    assert view.score is not None
    assert filled is not None
    assert plan.buckets is not None
    middle = quantiles(view.score, [0.5 - 1e-9, 0.5 + 1e-9], view.weights.weight)
    codes = filled.codes[(view.score >= middle[0]) & (view.score <= middle[1])]
    if not filled.mixed[codes].any():
        return None
    exact = float(filled.low[codes].min()), float(filled.high[codes].max())
    return replace(plan, buckets=replace(plan.buckets, exact=exact))


def _finished(result: Audit, found: _Pass, options: Options) -> Audit:
    """With curves cut only between buckets, exact calibration, and a note on the buckets."""
    rows, filled, grouped = found.scored, found.filled, found.grouped
    view, scored = rows.views[0], found.prepared.rows.views[0].having("score")[1]
    assert view.score is not None
    assert filled is not None
    if not filled.mixed[filled.codes].any():
        return result
    cuts = quantiles(view.score, np.arange(THRESHOLDS - 1) / (THRESHOLDS - 1), view.weights.weight)
    threshold = result.settings.get("threshold")
    if threshold is not None and view.decision is not None and view.decision.any():
        cuts = np.append(cuts, view.score[view.decision].min())
    cuts = np.unique(cuts)
    coarse = cuts[np.searchsorted(cuts, view.score, side="right") - 1]
    result = replace(
        result, curves=curves_table(_with_view(rows, score=coarse), options, threshold)
    )
    if "brier" in view.aggregated:
        means = grouped["first_score"] / grouped.weights.weight
        means = np.clip(means, grouped["low_score"], grouped["high_score"])
        # A bucket of equal scores keeps its decimal, which a 32-bit mean may fall short of.
        means = np.where(filled.mixed[filled.codes], means[found.prepared.kept][scored], view.score)
        result = replace(
            result, calibration=calibration_table(_with_view(rows, score=means), options)
        )
    bound = math.ceil(error_bound(rows, filled)[0] * 1e5) / 1e5
    note = (
        f"The table is large, so {quoted(grouped.plan.numbers['score'])} was ranked in "
        f"{len(np.unique(filled.codes)):,} narrow ranges. Counts, rates and means are exact; each "
        f"group's AUC and S-correlation is within {bound:.5f} of its exact value."
    )
    return replace(result, notes=[*result.notes, Note(note)])
