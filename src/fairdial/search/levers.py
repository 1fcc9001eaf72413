"""The columns that make the baseline's gap, for the search to deweight and drop."""

from collections.abc import Hashable
from itertools import product

import numpy as np

from fairdial.fairness.unfairness import Unfairness
from fairdial.learners.stand_in import StandIn
from fairdial.remedies.common.validation import Validation
from fairdial.stats.arrays import Array, divide, sample_rows
from fairdial.stats.columns import Target
from fairdial.stats.groups import Grouping
from fairdial.stats.probabilities import probabilities_of
from fairdial.stats.shapley import Walk

_ROWS, _STEPS, _RATE = 6000, 30_000, 0.3
"""Enough to put the columns in order, at a small part of the search's time."""
_LEAST_SHARE = 0.05
_FEWEST_MEMBERS = 10


def driving_columns(validation: Validation, scores: Array) -> list[Hashable]:
    """By a stand-in for these scores of the `measured` rows; the largest share first.

    A proxy reveals the group, and may have no part in this model's gap.
    """
    training, unfairness = validation.training, validation.unfairness
    rows = np.sort(sample_rows(len(scores), _ROWS))
    columns, target = training.columns.take(validation.measured[rows]), unfairness.target.take(rows)
    shares, rng = np.zeros(len(columns)), np.random.default_rng(validation.seed)
    stand_ins: dict[int, StandIn] = {}
    for attribute in (x.take(rows) for x in unfairness.attributes if len(columns)):
        if (found := _widest(unfairness, attribute, scores[rows], target, rng)) is None:
            continue
        output, high, low = found
        if output not in stand_ins:
            own = Target(scores[rows, output], 0, target.weight, target.person)
            stand_ins[output] = StandIn.of(columns, own, validation.seed, _ROWS, _RATE)
        stand_in = stand_ins[output]
        values = stand_in([np.arange(len(rows))] * len(columns))
        walk = Walk(stand_in, values, stand_in.codes, target.weight, target.person, steps=_STEPS)
        share, least, _ = walk.shares(high, low, rng, 0.95)
        shares = np.fmax(shares, divide(share[:-1], abs(share[-1])) * (least[:-1] > 0))
    order = np.argsort(-shares, kind="stable")
    return [training.features[j].name for j in order if shares[j] >= _LEAST_SHARE]


def _widest(
    unfairness: Unfairness,
    attribute: Grouping,
    scores: Array,
    target: Target,
    rng: np.random.Generator,
) -> tuple[int, Array, Array] | None:
    """The output whose mean differs most between two steering groups, and the rows of those.

    Estimated groups are drawn at their probabilities, which shrinks every share alike.
    """
    codes = attribute.codes
    if attribute.estimated:
        passed = probabilities_of(attribute).cumsum(axis=1) < rng.random((len(codes), 1))
        codes = passed.sum(axis=1)
    outcomes = unfairness.criterion.outcomes if target.n_classes == 2 else [None]
    gaps = []
    for output, outcome in product(range(scores.shape[1]), outcomes):
        among = True if outcome is None else target.values == outcome
        groups = [np.flatnonzero((codes == g) & among) for g in attribute.steering]
        groups = sorted(
            (x for x in groups if len(x) >= _FEWEST_MEMBERS), key=lambda x: scores[x, output].mean()
        )
        if len(groups) > 1:
            gap = scores[groups[-1], output].mean() - scores[groups[0], output].mean()
            gaps.append((gap, (output, groups[-1], groups[0])))
    return max(gaps, key=lambda each: each[0])[1] if gaps else None
