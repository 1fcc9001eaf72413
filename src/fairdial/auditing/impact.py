"""The impact table of the EEOC's four-fifths rule and New York City's Local Law 144."""

from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared
from fairdial.auditing.tidy import Tidy, objects, with_limits
from fairdial.auditing.views import SIDES
from fairdial.errors import InputError, listing, plural, quoted, suggestion
from fairdial.stats import estimates
from fairdial.stats.arrays import Array, quantiles
from fairdial.stats.intervals import mover_ratio
from fairdial.stats.metrics import Rate
from fairdial.stats.significance import fisher_p, pooled_z
from fairdial.tables.groups import Grouping
from fairdial.tables.labels import all_truths, same_label, truth

_FAVOURED = Rate(hits=(1,), among=(0, 1))


def impact_table(prepared: Prepared, options: Options, notes: list[str]) -> pd.DataFrame:
    """Each group's favourable rate against the highest. Empty without `favorable`."""
    table = Tidy(
        "attribute group count selected rate rate_low rate_high ratio ratio_low ratio_high "
        "below_four_fifths excluded z p_value"
    )
    if options.favorable is not None:
        favoured = _favoured(prepared, options, notes)
        for grouping in prepared.rows.groupings:
            tally = prepared.rows.weights.tally(grouping.codes * 2 + favoured, 2 * grouping.size)
            tally = tally.reshape(3, -1, 2)
            table.add(**_impact(grouping, tally, prepared.rows.weights.sampled, options, notes))
    return table.frame()


def _favoured(prepared: Prepared, options: Options, notes: list[str]) -> Array:
    """Whether each row got the favourable decision."""
    favorable, settings, views = options.favorable, prepared.settings, prepared.rows.views
    view, classes = views[0], settings.get("classes", [])
    settings["impact"] = "selection"
    matches = same_label(favorable, classes) if classes else []
    if any(matches) and len(views) > 1:
        return np.asarray(views[matches.index(True)].decision)
    if favorable in SIDES and not any(matches) and view.score is not None and len(views) == 1:
        high_is_positive = options.direction == "higher"
        wants_positive = (favorable == "high") == high_is_positive
        if view.decision is not None and options.threshold is not None:
            return view.decision == wants_positive
        middle = quantiles(view.score, [0.5, 0.5 + 4e-12], view.weights.weight)
        median = float(middle.mean()) * (1 if high_is_positive else -1)
        settings |= {"impact": "scoring", "median": median}
        notes.append(
            "No threshold was given, so the impact table has scoring rates: the share strictly "
            f"{'above' if favorable == 'high' else 'below'} the whole sample's median, {median:g}."
        )
        return view.score > middle[0] if wants_positive else view.score < middle[1]
    if view.decision is not None and len(views) == 1:
        positive = settings.get("positive", True)
        if favorable == positive or (any(matches) and same_label(positive, classes) == matches):
            return view.decision
        if all_truths([favorable, positive, *classes]):
            return view.decision == (truth(favorable) == truth(positive))
        if any(matches) and len(classes) <= 2:
            return ~view.decision
    choices = [
        *(classes if view.decision is not None else []),
        *(SIDES if view.score is not None else []),
    ]
    if len(classes) > 2 and len(views) == 1:
        choices = [settings["positive"], *choices[len(classes) :]]
    raise InputError(
        f"favorable={quoted(favorable)} is not one of this audit's decisions. "
        + suggestion(favorable, choices)
    )


def _impact(
    grouping: Grouping, tally: Array, sampled: bool, options: Options, notes: list[str]
) -> dict[str, Any]:
    rate = estimates.rate(tally, _FAVOURED, options.confidence)
    weight, labels = tally[1].sum(axis=1), objects(grouping.labels)
    known = np.arange(grouping.size) < grouping.n_known
    small = known & (weight < options.min_share * weight[known].sum() * (1 - 1e-12))
    compared = known & ~small & (weight > 0)
    if small.any():
        notes.append(
            f"By {quoted(grouping.name)}, the impact ratios leave out the groups under "
            f"{options.min_share * 100:g}% of the people: {listing(labels[small])}."
        )

    # Among equal rates the largest group is the standard, as it is the best measured.
    top = np.lexsort([rate.size, np.where(compared, np.round(rate.value, 14), -1)])[-1]
    highest = rate.take(np.full(grouping.size, top))
    ratio = [
        np.where(compared, part, np.nan) for part in mover_ratio(rate.bounded, highest.bounded)
    ]
    if not np.isnan(ratio[0][top]):
        ratio[1][top] = ratio[2][top] = 1
    if sampled:
        below = ratio[0] < 0.8 * (1 - 1e-12)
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
    return {
        "attribute": grouping.name,
        "group": labels,
        "count": rate.n.astype(int),
        "selected": tally[0, :, 1].astype(int),
        **with_limits("rate", rate.bounded),
        **with_limits("ratio", (ratio[0], ratio[1], ratio[2])),
        "below_four_fifths": below,
        "excluded": ~compared,
        "z": np.where(compared, pooled_z(*sides[2:], *sides[:2]), np.nan),
        "p_value": np.array(p_value),
    }
