"""The audit of a table that stays in its engine."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.analysis import analyse
from fairdial.auditing.curves import THRESHOLDS, curves_table
from fairdial.auditing.large.buckets import Buckets, Filled, error_bound
from fairdial.auditing.large.query import Grouped, NeedsRowsError, Plan
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared, column_arguments, prepare
from fairdial.auditing.published import audit_counts
from fairdial.auditing.reading import Column, read_views
from fairdial.auditing.rows import Rows
from fairdial.auditing.segments import as_segments
from fairdial.errors import InputError, quoted
from fairdial.fairness.decisions import Rule
from fairdial.fairness.metrics import MEANS
from fairdial.files.engines import LargeTable, aliases
from fairdial.notes import Note
from fairdial.results.audit import Audit
from fairdial.runtime import progress
from fairdial.stats.arrays import Array, quantiles
from fairdial.tables.attributes import has_probabilities
from fairdial.tables.groups import MAX_GROUPS
from fairdial.tables.table import NOTES_ATTRIBUTE, Table, as_list, find_name

RANK_ERROR = 1e-3
"""Buckets are split until AUC and tau are surely this near their exact values."""
_MOST_SPLITS = 5
MAX_VALUES = 20_000
MAX_LOADED = 50_000_000
"""The most rows of an audit that grouping cannot serve."""


@dataclass(frozen=True)
class _Pass:
    """One pass over the table, for the whole of it or for a segment."""

    plan: Plan
    prepared: Prepared
    buckets: Filled | None
    """For all the rows of the pass."""

    @cached_property
    def scored(self) -> tuple[Rows, Filled] | None:
        """The rows that have a score, and their buckets."""
        if self.buckets is None or self.prepared.rows.views[0].score is None:
            return None
        rows = self.prepared.rows.views[0].having("score")[1]
        codes = self.buckets.codes[self.prepared.kept][rows]
        return self.prepared.rows.take(rows), replace(self.buckets, codes=codes)


def audit_large(table: LargeTable, options: Options) -> Audit | Table:
    """The audit or, if it needs single rows, the columns that it names."""
    try:
        if options.person is not None:
            raise NeedsRowsError("person= needs each person's rows")
        if has_probabilities(options.sensitive):
            raise NeedsRowsError("group probabilities differ from row to row")
        return _audit_grouped(table, _with_own_names(table, options))
    except NeedsRowsError as cause:
        if table.n_rows > MAX_LOADED:
            raise InputError(
                f"{cause}, so the columns have to be loaded, and the limit for that is "
                f"{MAX_LOADED:,} rows. Audit a sample or a part, or load the table yourself."
            ) from None
    return table.load()


def _audit_grouped(table: LargeTable, options: Options) -> Audit:
    """Counts, rates and means are exact. AUC and tau come from buckets of scores."""
    for name in options.by if options.period else ():
        table.coarsen_dates(name, str(options.period))
    if options.selected is not None:
        names = [name for value in column_arguments(options).values() for name in as_list(value)]
        grouped = Grouped(table, Plan(list(dict.fromkeys(names)), {}))
        return audit_counts(_labels(table, grouped), options, grouped["rows"])
    found = _run(table, options, _plan(table, options, regression=options.task == "regression"))
    if found.prepared.rows.task == "regression" and "mean_prediction" not in found.plan.centres:
        found = _run(table, options, _plan(table, options, regression=True))
    for _ in range(_MOST_SPLITS):
        if found.scored is None or found.plan.buckets is None:
            return analyse(found.prepared, options)
        bound, knots = error_bound(*found.scored)
        if bound <= RANK_ERROR:
            break
        found = _run(
            table, options, replace(found.plan, buckets=found.plan.buckets.with_knots(knots))
        )
    if found.prepared.settings.get("impact") == "scoring" and (exact := _exact_at_medians(found)):
        found = _run(table, options, exact)
    return analyse(
        found.prepared,
        options,
        lambda result, part: _finished(result, replace(found, prepared=part), options),
    )


def _with_own_names(table: LargeTable, options: Options) -> Options:
    if isinstance(options.score, Mapping):
        raise NeedsRowsError("score= has a column for each class")
    names: dict[str, Any] = {}
    for role, value in column_arguments(options).items():
        if value is not None:
            own = [find_name(name, table.names, role) for name in as_list(value)]
            names[role] = own if role in ("sensitive", "given", "by") else own[0]
    return replace(options, **names)


def _plan(table: LargeTable, options: Options, regression: bool) -> Plan:
    """The first rows show which columns hold quantities. Grouping by any other is exact."""
    outcome, prediction, score = (
        None if name is None else Column(table.head(name))
        for name in (options.outcome, options.prediction, options.score)
    )
    for name in options.sensitive:
        _refuse_many_values(table.head(name))
    for name in as_list(options.given):
        if table.head(name).nunique() > MAX_VALUES:
            raise NeedsRowsError(f"{quoted(name)} has over {MAX_VALUES:,} different values")
    for name in as_list(options.by) if options.period is None else ():
        as_segments([table.head(name)], None, None, [])  # it refuses too many
    if any(column and column.measured for column in (outcome, prediction)):
        regression |= read_views(outcome, prediction, score, options).task == "regression"
    ranked = score or (prediction if regression else None)
    quantity = outcome if regression and outcome and outcome.measured else None
    labels = [*options.sensitive, *as_list(options.given), *as_list(options.by)]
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
    else:
        known = ranked.numbers[~np.isnan(ranked.numbers)]
        centres["mean_score"] = float(quantiles(known, 0.5)) if len(known) else 0.0
        if outcome and not ((known < 0) | (known > 1)).any():
            centres |= dict.fromkeys(("brier_positive", "brier_negative"), 0.0)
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
    if filled is not None:
        means = {name: grouped.moments(name) for name in plan.centres}
        sign = 1 if options.direction == "higher" else -1
        segments = {x: _with_means(part, means, sign) for x, part in prepared.segments.items()}
        prepared = replace(_with_means(prepared, means, sign), segments=segments)
    return _Pass(plan, prepared, filled)


def _filled(grouped: Grouped) -> Filled:
    keys = [key for key in ("bucket", "exact") if key in grouped.cells.column_names]
    cells = pd.DataFrame({name: grouped[name] for name in (*keys, "low_score", "high_score")})
    buckets = cells.groupby(keys, dropna=False)
    low, high = buckets["low_score"].min().to_numpy(), buckets["high_score"].max().to_numpy()
    return Filled(buckets.ngroup().to_numpy(), low, high)


def _with_means(prepared: Prepared, means: dict[str, tuple[Array, Array]], sign: int) -> Prepared:
    """With each row's means and variances, from those of all the rows of the pass."""
    own = {
        name: (mean[prepared.kept], spread[prepared.kept]) for name, (mean, spread) in means.items()
    }
    view = prepared.rows.views[0]
    if "mean_score" in own:
        own["mean_score"] = score, spread = sign * own["mean_score"][0], own["mean_score"][1]
        if view.probabilities and view.outcome is not None:
            mean, variance = np.where(view.outcome, own["brier_positive"], own["brier_negative"])
            own |= {"brier": (mean, variance), "calibration_error": (view.outcome - score, spread)}
    return replace(prepared, rows=_with_view(prepared.rows, aggregated=own))


def _with_view(rows: Rows, **changes: Any) -> Rows:
    return replace(rows, views=[replace(rows.views[0], **changes)])


def _exact_at_medians(found: _Pass) -> Plan | None:
    """The plan that keeps apart every score around a median; None if they already are."""
    ends = []
    for part in (found.prepared, *found.prepared.segments.values()):
        if (scored := replace(found, prepared=part).scored) is None:
            continue
        view, filled = scored[0].views[0], scored[1]
        assert view.score is not None
        middle = quantiles(view.score, [0.5 - 1e-9, 0.5 + 1e-9], view.weights.weight)
        codes = filled.codes[(view.score >= middle[0]) & (view.score <= middle[1])]
        if filled.mixed[codes].any():
            ends += [float(filled.low[codes].min()), float(filled.high[codes].max())]
    if not ends or found.plan.buckets is None:
        return None
    return replace(found.plan, buckets=replace(found.plan.buckets, exact=(min(ends), max(ends))))


def _finished(result: Audit, found: _Pass, options: Options) -> Audit:
    """With curves cut only between buckets, and a note on the buckets."""
    if found.scored is None or not found.scored[1].mixed[found.scored[1].codes].any():
        return result
    rows, filled = found.scored
    view = rows.views[0]
    assert view.score is not None
    cuts = quantiles(view.score, np.arange(THRESHOLDS - 1) / (THRESHOLDS - 1), view.weights.weight)
    threshold = result.settings.get("threshold")
    if threshold is not None and view.decision is not None and view.decision.any():
        cuts = np.append(cuts, view.score[view.decision].min())
    cuts = np.unique(cuts)
    coarse = cuts[np.searchsorted(cuts, view.score, side="right") - 1]
    curves = curves_table(_with_view(rows, score=coarse), options, threshold)
    bound = math.ceil(error_bound(rows, filled)[0] * 1e5) / 1e5
    note = (
        f"The table is large, so {quoted(found.plan.numbers['score'])} was ranked in "
        f"{len(np.unique(filled.codes)):,} narrow ranges. Counts, rates and means are exact; each "
        f"group's AUC and S-correlation is within {bound:.5f} of its exact value."
    )
    return replace(result, curves=curves, notes=[*result.notes, Note(note)])
