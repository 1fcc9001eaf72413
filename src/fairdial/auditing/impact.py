"""The impact table of the EEOC's four-fifths rule and New York City's Local Law 144."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared, intersect_or_note
from fairdial.auditing.tidy import TableBuilder, objects, with_limits
from fairdial.errors import listing, plural, quoted
from fairdial.fairness.measures import others
from fairdial.fairness.metrics import SELECTED
from fairdial.fairness.views import Kept, View
from fairdial.stats.arrays import Array, quantiles
from fairdial.stats.estimates import Estimate
from fairdial.stats.groups import Grouping
from fairdial.stats.intervals import Bounded, mover_ratio
from fairdial.stats.significance import fisher_p, pooled_z
from fairdial.tables.references import REST, reference_of

_ROUNDING = 1 - 1e-12


def impact_table(
    prepared: Prepared, options: Options, named: dict[Any, Any], notes: list[str]
) -> pd.DataFrame:
    """Each group's favourable rate against the highest, and against a `named` reference.

    Empty without `favorable`.
    """
    table = TableBuilder(
        "attribute group count selected rate rate_low rate_high ratio ratio_low ratio_high "
        "below_four_fifths excluded z p_value reference reference_ratio reference_ratio_low "
        "reference_ratio_high below_min_ratio"
    )
    rows, settings = prepared.rows, prepared.settings
    kind = settings.get("impact")
    if kind is None or (kind == "selection" and settings.get("misplaced_threshold")):
        return table.frame()
    view, kept = (rows.whole or rows.views[0]).selection
    favoured = view.decision
    if kind == "scoring":
        view, kept, favoured = _beyond_median(rows.views[0], settings, notes)
    n = len(settings["sensitive"])
    pairs = combinations(rows.groupings[:n], 2) if n > 2 else ()
    crossed = filter(None, (intersect_or_note(pair, notes) for pair in pairs))
    for grouping in (*rows.groupings[:n], *crossed, *rows.groupings[n:]):
        tally = grouping.take(kept).tally(view.weights, favoured, 2)
        table.add(**_impact(grouping, tally, view.weights.sampled, named, options, notes))
    if named or options.min_ratio != 0.8:
        notes.append(
            "The four-fifths rule stays at 0.8 of the highest rate. The gate impact_ratio follows "
            "reference= and min_ratio=."
        )
    return table.frame()


def _beyond_median(
    view: View, settings: dict[str, Any], notes: list[str]
) -> tuple[View, Kept, Array]:
    view, kept = view.having("score")
    assert view.score is not None
    middle = quantiles(view.score, [0.5, 0.5 + 4e-12], view.weights.weight)
    settings["median"] = float(middle.mean()) * (1 if settings["direction"] == "higher" else -1)
    notes.append(
        "No threshold was given, so the impact table has scoring rates: the share strictly "
        f"{'above' if settings['favorable'] == 'high' else 'below'} the whole sample's median, "
        f"{settings['median']:g}."
    )
    return view, kept, view.score < middle[1] if view.flipped else view.score > middle[0]


def _ratios(rate: Estimate, against: Estimate, compared: Array, own: int | None) -> Bounded:
    """The group `own` is the one that the others are measured `against`."""
    value, low, high = (
        np.where(compared, part, np.nan) for part in mover_ratio(rate.bounded, against.bounded)
    )
    if own is not None and not np.isnan(value[own]):
        low[own] = high[own] = 1
    return value, low, high


def _impact(
    grouping: Grouping,
    tally: Array,
    sampled: bool,
    named: dict[Any, Any],
    options: Options,
    notes: list[str],
) -> dict[str, Any]:
    rate = SELECTED.estimate(tally, options.confidence)
    weight, labels = tally[1].sum(axis=1), objects(grouping.labels)
    known = np.arange(grouping.size) < grouping.n_known
    small = known & (weight < options.min_share * weight.sum() * _ROUNDING)
    compared = known & ~small & (weight > 0)
    if small.any():
        notes.append(
            f"By {quoted(grouping.name)}, the impact ratios leave out the groups under "
            f"{options.min_share * 100:g}% of the people: {listing(labels[small])}."
        )

    # Among equal rates the largest group is the standard, as it is the best measured.
    top = np.lexsort([rate.size, np.where(compared, np.round(rate.value, 14), -1)])[-1]
    highest = rate.take(np.full(grouping.size, top))
    ratio = _ratios(rate, highest, compared, top)
    if sampled:
        below = ratio[0] < 0.8 * _ROUNDING
    else:
        n, hits = (objects([int(x) for x in counts]) for counts in (rate.n, tally[0, :, 1]))
        below = compared & (5 * hits * n[top] < 4 * hits[top] * n).astype(bool)
    sides = rate.value, rate.size, highest.value, highest.size
    p_value = [
        fisher_p(*(side[g] for side in sides)) if compared[g] else np.nan
        for g in range(len(labels))
    ]
    if grouping.size > grouping.n_known:
        notes.append(
            f"By {quoted(grouping.name)}, the impact ratios leave out "
            f"{plural(rate.n[-1], 'row')} of unknown group."
        )

    reference, to_reference = labels[top], ratio
    if named.get(grouping.name) in [*labels[known], REST]:
        reference, code = named[grouping.name], reference_of(grouping, named, weight)
        if code is None:
            rest = others(tally * known[:, None], grouping.size)
            against = SELECTED.estimate(rest, options.confidence)
        else:
            against = rate.take(np.full(grouping.size, code))
        to_reference = _ratios(rate, against, compared, code)
    return {
        "attribute": grouping.name,
        "group": labels,
        "count": rate.n.astype(int),
        "selected": tally[0, :, 1].astype(int),
        **with_limits("rate", rate.bounded),
        **with_limits("ratio", ratio),
        "below_four_fifths": below,
        "excluded": ~compared,
        "z": np.where(compared, pooled_z(*sides[2:], *sides[:2]), np.nan),
        "p_value": np.array(p_value),
        "reference": reference,
        **with_limits("reference_ratio", to_reference),
        "below_min_ratio": to_reference[0] < options.min_ratio * _ROUNDING,
    }
