"""Rates across all thresholds, which hold the ROC curves, and calibration."""

import numpy as np
import pandas as pd

from fairdial.auditing.options import Options
from fairdial.auditing.rows import Rows
from fairdial.auditing.tidy import TableBuilder, objects, with_limits
from fairdial.errors import listing, quoted
from fairdial.fairness.findings import WITHIN
from fairdial.fairness.metrics import CELLS, CURVE_RATES, RATES, SELECTED, Rate
from fairdial.fairness.views import View
from fairdial.fairness.within import means_within
from fairdial.notes import warning
from fairdial.stats.arrays import Array
from fairdial.stats.estimates import Estimate
from fairdial.stats.person_curves import PersonCurves
from fairdial.stats.probabilities import too_vague
from fairdial.stats.ranks import Ranked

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
        kind = (
            np.zeros(len(passed), np.uint8)
            if view.outcome is None
            else view.outcome.astype(np.uint8)
        )
        if (unknown := view.lacking.get("outcome")) is not None:
            kind[unknown] = 2
        cell = 3 * passed + kind
        for grouping in (grouping.take(kept) for grouping in rows.groupings):
            tally, people = grouping.tally(view.weights, cell, 3 * len(cuts)), None
            if view.weights.person is not None and not grouping.estimated:
                people = PersonCurves(grouping, view.weights, passed, kind, (len(cuts), 3))
            tally = tally.reshape(3, grouping.size, len(cuts), 3)
            positive = tally[:, :, ::-1].cumsum(axis=2)[:, :, ::-1]
            sides = np.stack([tally.cumsum(axis=2) - tally, positive], axis=-1).reshape(3, -1, 3, 2)
            everyone = sides.sum(axis=2)[..., ::-1] if view.flipped else sides.sum(axis=2)
            values = dict(zip(CELLS, sides[0, :, :2].reshape(-1, 4).T, strict=True))
            for name in rates:
                found = _rate(RATES[name], sides, view.flipped, people, options.confidence)
                if grouping.estimated:
                    value = np.where(too_vague(found.size, found.n), np.nan, found.value)
                    found = Estimate.bare("rate", value, found.variance, found.n, found.size)
                values |= with_limits(name, found.bounded)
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


def _rate(
    rate: Rate, sides: Array, flipped: bool, people: PersonCurves | None, confidence: float
) -> Estimate:
    """From a tally of shape (3, groups · thresholds, kinds, decisions)."""
    hits, among = (np.vstack([x.reshape(2, 2), [0, 0]]) for x in rate.flags())
    if not rate.needs_outcome:
        hits, among = np.tile([1.0, 0.0] if flipped else [0.0, 1.0], (3, 1)), np.ones((3, 2))
    parts = np.stack([sides.reshape(3, -1, 6) @ x.ravel() for x in (among - hits, hits)], axis=-1)
    found = SELECTED.estimate(parts, confidence)
    if people is None:
        return found
    return people.allowing(found, hits, among, parts[1].sum(axis=1), confidence)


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
    """The share of positive outcomes by group, in each tenth of everyone's scores."""
    table = TableBuilder("attribute group label score value low high n", rows.task == "multiclass")
    for view in rows.views:
        if view.probabilities and view.outcome is not None:
            _add_calibration(table, rows, view, options)
    return table.frame()


def calibration_notes(table: pd.DataFrame, criteria: pd.DataFrame, tolerance: float) -> list[str]:
    """Where the averages agree, and some ranges of the score clearly do not."""
    if table.empty:
        return []
    score, low, high = (table[name].to_numpy() for name in ("score", "low", "high"))
    if not (off := (low - score > 2 * tolerance) | (score - high > 2 * tolerance)).any():
        return []
    calm = criteria[(criteria["criterion"] == "calibration") & (criteria["finding"] == WITHIN)]
    return [
        warning(
            f"by {quoted(attribute)}, calibration holds only on average. In some ranges of the "
            f"score, the outcomes of {listing(dict.fromkeys(groups))} are far from it."
        )
        for attribute in calm["attribute"]
        if len(groups := table["group"][off & (table["attribute"] == attribute)])
    ]


def _add_calibration(table: TableBuilder, rows: Rows, view: View, options: Options) -> None:
    view, kept = view.having("outcome", "score")
    ranked, cumulative = view.ranked, np.cumsum(view.ranked.mass)
    # Equal scores share the range that holds their middle.
    middles = (cumulative - ranked.mass / 2) / cumulative[-1]
    tenth = ranked.by_row((middles * CALIBRATION_BINS + 1e-9).astype(np.uint8))
    outcome, score = (np.asarray(view.outcome, float), None), view.values("mean_score")[0]
    for grouping in (grouping.take(kept) for grouping in rows.groupings):
        found = means_within(outcome, view.weights, grouping, tenth, True, options.confidence)
        used = np.nonzero(~np.isnan(found.value))
        scores, found = grouping.moments(score, view.weights, None, tenth).mean, found.take(used)
        table.add(
            attribute=grouping.name,
            group=objects(grouping.labels)[used[0]],
            label=view.label,
            score=scores[used],
            value=found.value,
            low=found.low,
            high=found.high,
            n=np.rint(found.n).astype(int),
        )
