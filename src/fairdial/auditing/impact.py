"""The impact table of the EEOC's four-fifths rule and New York City's Local Law 144."""

from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.estimated import beside
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared, intersect_or_note
from fairdial.auditing.tidy import Block, TableBuilder, objects, with_limits
from fairdial.errors import listing, plural, quoted
from fairdial.fairness.measures import Sums, others
from fairdial.fairness.views import Kept, View
from fairdial.stats.arrays import Array, quantiles
from fairdial.stats.estimates import Estimate, independent_sizes
from fairdial.stats.groups import Grouping
from fairdial.stats.intervals import Bounded, mover_ratio
from fairdial.stats.probabilities import ProbableGrouping
from fairdial.stats.significance import fisher_p, normal_p, pooled_z, standardised
from fairdial.tables.references import REST, reference_of

_ROUNDING = 1 - 1e-12


def impact_table(
    prepared: Prepared, options: Options, named: dict[Any, Any], notes: list[str]
) -> pd.DataFrame:
    """Each group's favourable rate against the highest, and against a `named` reference.

    Empty without `favorable`.
    """
    rows, settings = prepared.rows, prepared.settings
    estimated = any(grouping.estimated for grouping in rows.groupings)
    table = TableBuilder(
        "attribute group count selected rate rate_low rate_high ratio ratio_low ratio_high "
        "below_four_fifths excluded z p_value reference reference_ratio reference_ratio_low "
        "reference_ratio_high below_min_ratio reference_p_value "
        + ("rate_weighted ratio_weighted reference_ratio_weighted" if estimated else "")
    )
    kind = settings.get("impact")
    if kind is None or (kind == "selection" and settings.get("misplaced_threshold")):
        return table.frame()
    view, kept = (rows.whole or rows.views[0]).selection
    favoured = view.decision
    if (rows.views[0].score if kind == "scoring" else favoured) is None:
        return table.frame()
    if kind == "scoring":
        view, kept, favoured = _beyond_median(rows.views[0], settings, notes)
    n = len(settings["sensitive"])
    pairs = combinations(rows.groupings[:n], 2) if n > 2 else ()
    crossed = filter(None, (intersect_or_note(pair, notes) for pair in pairs))
    for grouping in (*rows.groupings[:n], *crossed, *rows.groupings[n:]):
        impact = _Impact(View(None, favoured, weights=view.weights), grouping.take(kept), options)
        found = impact.block(named)
        table.add(**(beside(found, impact.weighted(named)) if estimated else found))
        notes += impact.notes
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


class _Impact:
    """One attribute's rows of the table."""

    def __init__(self, view: View, grouping: Grouping, options: Options) -> None:
        self._view, self._grouping, self._options = view, grouping, options
        self._sums = Sums.of(view, grouping, options.confidence)
        self._labels, rate = objects(grouping.labels), self._sums.estimate("selection_rate")
        self._weight = weight = grouping.expected(view.weights.weight)
        known = np.arange(grouping.size) < grouping.n_known
        small = known & (weight < options.min_share * weight.sum() * _ROUNDING)
        self._compared = known & ~small & (weight > 0) & ~np.isnan(rate.value)
        # Among equal rates the largest group is the standard, as it is the best measured.
        rates = np.where(self._compared, np.round(rate.value, 14), -1)
        self._top = int(np.lexsort([rate.size, rates])[-1])
        opening, self.notes = f"By {quoted(grouping.name)}, the impact ratios leave out", []
        if small.any():
            share = f"{options.min_share * 100:g}% of the people"
            self.notes.append(
                f"{opening} the groups under {share}: {listing(self._labels[small])}."
            )
        if grouping.size > grouping.n_known:
            self.notes.append(f"{opening} {plural(rate.n[-1], 'row')} of unknown group.")

    def weighted(self, named: dict[Any, Any]) -> Block:
        """The same comparisons by the weighted estimate, which of known groups is no other."""
        if not isinstance(self._grouping, ProbableGrouping):
            return self.block(named)
        twin = self._grouping.weighted(self._view.weights)
        return self.block(named, Sums.of(self._view, twin, self._options.confidence))

    def block(self, named: dict[Any, Any], sums: Sums | None = None) -> Block:
        grouping, compared, top = self._grouping, self._compared, self._top
        sums = sums or self._sums
        rate = sums.estimate("selection_rate")
        ratio, z, p_value = to_reference = self._against(rate, np.full(grouping.size, top))
        hits = rate.value * rate.n if grouping.estimated else sums.cells["selection_rate"][0, :, 1]
        if self._view.weights.sampled or grouping.estimated:
            below = ratio[0] < 0.8 * _ROUNDING
        else:
            n, k = (objects([int(x) for x in counts]) for counts in (rate.n, hits))
            below = compared & (5 * k * n[top] < 4 * k[top] * n).astype(bool)
        reference = self._labels[top]
        if named.get(grouping.name) in [*self._labels[: grouping.n_known], REST]:
            reference, code = named[grouping.name], reference_of(grouping, named, self._weight)
            if code is None:
                known = np.arange(grouping.size) < grouping.n_known
                both = sums.regroup(partial(_with_known_others, known=known))
                rest = np.arange(grouping.size) + grouping.size
                to_reference = self._against(both.estimate("selection_rate"), rest)
            else:
                to_reference = self._against(rate, np.full(grouping.size, code))
        return {
            "attribute": grouping.name,
            "group": self._labels,
            "count": np.rint(rate.n).astype(int),
            "selected": np.rint(np.nan_to_num(hits)).astype(int),
            **with_limits("rate", rate.bounded),
            **with_limits("ratio", ratio),
            "below_four_fifths": below,
            "excluded": ~compared,
            "z": z,
            "p_value": p_value,
            "reference": reference,
            **with_limits("reference_ratio", to_reference[0]),
            "below_min_ratio": to_reference[0][0] < self._options.min_ratio * _ROUNDING,
            "reference_p_value": to_reference[2],
        }

    def _against(self, rates: Estimate, standard: Array) -> tuple[Bounded, Array, Array]:
        """Each group's ratio to its standard among the `rates`; the z of its shortfall, and p."""
        groups, compared = np.arange(len(standard)), self._compared
        apart, correlation = replace(rates, correlation=None), rates.between(groups, standard)
        own, other, same = apart.take(groups), apart.take(standard), groups == standard
        correlation = np.where(same, 0, correlation)
        value, low, high = (
            np.where(compared, part, np.nan)
            for part in mover_ratio(own.bounded, other.bounded, correlation)
        )
        low, high = (np.where(same & ~np.isnan(value), 1, end) for end in (low, high))
        if self._grouping.estimated:
            shared = 2 * correlation * np.sqrt(own.variance * other.variance)
            z = standardised(other.value - own.value, own.variance + other.variance - shared)
            p_value = normal_p(z)
        else:
            size, other_size = independent_sizes(own, other, correlation)
            sides = own.value, size, other.value, other_size
            z = pooled_z(*sides[2:], *sides[:2])
            p_value = np.array(
                [fisher_p(*(side[g] for side in sides)) if compared[g] else 1 for g in groups]
            )
        return (
            (value, low, high),
            np.where(compared, z, np.nan),
            np.where(compared, p_value, np.nan),
        )


def _with_known_others(sums: Array, known: Array) -> Array:
    """As `with_others`, for the unknown group too."""
    rest = others(sums * known.reshape(-1, *[1] * (sums.ndim - 2)), len(known))
    return np.concatenate([sums, rest], axis=1)
