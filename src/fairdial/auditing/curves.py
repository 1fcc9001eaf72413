"""Rates across all thresholds, which hold the ROC curves, and calibration."""

import numpy as np
import pandas as pd

from fairdial.auditing.options import Options
from fairdial.auditing.rows import Rows
from fairdial.auditing.tidy import TableBuilder, objects, with_limits
from fairdial.fairness.metrics import CELLS, CURVE_RATES, RATES, SELECTED
from fairdial.fairness.views import View
from fairdial.stats.arrays import Array, divide
from fairdial.stats.ranks import Ranked
from fairdial.stats.weights import Weights

THRESHOLDS = 200
CALIBRATION_BINS = 10


def curves_table(rows: Rows, options: Options, threshold: float | None) -> pd.DataFrame:
    """From the threshold at which everyone is positive to the infinite one at which nobody is."""
    views = [view for view in rows.views if view.score is not None and rows.task != "regression"]
    known = rows.views[0].outcome is not None
    rates = CURVE_RATES if known else CURVE_RATES[:1]
    columns = [*(f"{r} {r}_low {r}_high" for r in rates), "n selected", *(CELLS if known else ())]
    table = TableBuilder(
        f"attribute group label threshold {' '.join(columns)}", rows.task == "multiclass"
    )
    sign = 1 if options.direction == "higher" else -1
    for view, kept in (view.having("score") for view in views):
        cuts = thresholds(view.ranked, None if threshold is None else sign * threshold)
        passed = view.ranked.by_row(np.searchsorted(cuts, view.ranked.values, side="right") - 1)
        # A row's kind is a negative outcome, a positive one, or none.
        passed *= 3
        passed += 0 if view.outcome is None else view.outcome
        if (unknown := view.lacking.get("outcome")) is not None:
            passed[unknown] += 2 - passed[unknown] % 3
        for grouping in rows.groupings:
            tally = grouping.take(kept).tally(view.weights, passed, 3 * len(cuts))
            tally = tally.reshape(3, grouping.size, len(cuts), 3)
            positive = tally[:, :, ::-1].cumsum(axis=2)[:, :, ::-1]
            sides = np.stack([tally.cumsum(axis=2) - tally, positive], axis=-1).reshape(3, -1, 3, 2)
            cells, everyone = sides[:, :, :2].reshape(3, -1, 4), sides.sum(axis=2)
            everyone = everyone[..., ::-1] if view.flipped else everyone
            values = dict(zip(CELLS, cells[0].T, strict=True))
            for name in rates:
                own, rate = (
                    (cells, RATES[name]) if RATES[name].needs_outcome else (everyone, SELECTED)
                )
                values |= with_limits(name, rate.estimate(own, options.confidence).bounded)
            table.add(
                attribute=grouping.name,
                group=objects(grouping.labels).repeat(len(cuts)),
                label=view.label,
                threshold=np.tile(sign * cuts, grouping.size),
                n=everyone[0].sum(axis=1),
                selected=everyone[0, :, 1],
                **values,
            )
    return table.frame()


def thresholds(ranked: Ranked, own: float | None) -> Array:
    """Every score or, past `THRESHOLDS` of them, round numbers near as many quantiles."""
    cuts = ranked.values
    if len(cuts) > THRESHOLDS:
        cumulative = np.cumsum(ranked.mass)
        shares = np.linspace(0, 1 - 1e-12, THRESHOLDS + 1)
        near = np.unique(cuts[np.searchsorted(cumulative, shares * cumulative[-1])])
        digits = np.ceil(-np.log10(np.diff(near))).astype(int)
        rounded = [round(*pair) for pair in zip(near[1:].tolist(), digits.tolist(), strict=True)]
        cuts = np.array([cuts[0], *rounded])
    return np.unique([*cuts, *([] if own is None else [own]), np.inf])


def calibration_table(rows: Rows, options: Options) -> pd.DataFrame:
    """The share of positive outcomes in each tenth of [0, 1] that a group's scores reach."""
    table = TableBuilder("attribute group label score value low high n", rows.task == "multiclass")
    for view in rows.views:
        if view.probabilities and view.outcome is not None:
            _add_calibration(table, rows, view, options)
    return table.frame()


def _add_calibration(table: TableBuilder, rows: Rows, view: View, options: Options) -> None:
    view, kept = view.having("outcome", "score")
    score, weight = np.asarray(view.score), view.weights.weight
    tenth = np.minimum((score * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)
    cell = 4 * tenth + 2 * np.asarray(view.outcome)
    scored = Weights.of(score if weight is None else score * weight, None)
    for grouping in (grouping.take(kept) for grouping in rows.groupings):
        cells = grouping.tally(view.weights, cell, 4 * CALIBRATION_BINS).reshape(3, -1, 4)
        used = np.flatnonzero(cells[0].sum(axis=1))
        found = RATES["base_rate"].estimate(cells[:, used], options.confidence)
        total = grouping.tally(scored, tenth, CALIBRATION_BINS)[0].ravel()
        table.add(
            attribute=grouping.name,
            group=objects(grouping.labels)[used // CALIBRATION_BINS],
            label=view.label,
            score=divide(total[used], cells[1, used].sum(axis=1)),
            value=found.value,
            low=found.low,
            high=found.high,
            n=found.n.astype(int),
        )
