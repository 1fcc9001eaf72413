"""Kendall's tau of a column with each group, or with a continuous attribute."""

from typing import Any

import numpy as np

from fairdial.fairness.measures import Sums, with_others
from fairdial.fairness.views import View
from fairdial.stats.arrays import Array, divide
from fairdial.stats.concordance import numeric_tau_estimate
from fairdial.stats.design import few_people, person_share
from fairdial.stats.estimates import Estimate
from fairdial.stats.groups import CONTINUOUS, Grouping
from fairdial.stats.ranks import Ranked, balance, rank
from fairdial.stats.tau import cross_tau_estimate, group_tau_estimate
from fairdial.stats.totals import WEIGHT, Totals
from fairdial.stats.weights import Weights, effective_size


def correlated_groups(grouping: Grouping) -> list[Any]:
    """What an attribute's correlations are labelled with."""
    return grouping.labels if grouping.values is None else [CONTINUOUS]


def numeric_correlation(
    values: Array, ranked: Ranked, grouping: Grouping, confidence: float
) -> Estimate:
    """Tau of a numeric column, ranked, against each group or against a continuous attribute."""
    weights = ranked.weights
    if grouping.values is None:
        tally, plain = grouping.tally(weights), None
        if not grouping.estimated:
            plain = group_tau_estimate(ranked, grouping.codes, tally, confidence)
            if weights.person is None:
                return plain
        totals = grouping.value_totals(weights, centred_ranks(ranked))
        assert totals is not None
        return _from_totals(plain, totals, _untied(ranked), tally, confidence)
    known = ~np.isnan(grouping.values)
    if not known.any():
        return undefined(1)
    if not known.all():
        weights = weights.take(known)
        ranked = rank(values[known], weights)
    attribute = rank(grouping.values[known], weights)
    plain = numeric_tau_estimate(ranked, attribute, confidence)
    if weights.person is None:
        return plain
    # The product of the two ranks stands in for each row's influence.
    everyone = Grouping.everyone(len(ranked.order))
    products = centred_ranks(ranked) * centred_ranks(attribute)
    view = View(score=products, weights=weights, regression=True)
    summed = Sums.of(view, everyone, confidence).estimate("mean_prediction")
    return plain.scaled(summed.size / effective_size(everyone.tally(weights)), confidence)


def decision_correlation(sums: Sums, grouping: Grouping) -> Estimate:
    """Tau of being selected, against each group or against a continuous attribute."""
    confidence, (view, rows) = sums.confidence, sums.view.selection
    if grouping.values is not None:
        decision = np.asarray(view.decision, float)
        ranked = rank(decision, view.weights)
        return numeric_correlation(decision, ranked, grouping.take(rows), confidence)
    cells, plain = sums.cells["selection_rate"], None
    by_decision = (cells[..., :2] + cells[..., 2:]).transpose(0, 2, 1)
    if not grouping.estimated:
        plain = cross_tau_estimate(by_decision, confidence).take(np.array(1))
        if not sums.totals:
            return plain
    share = np.average(np.asarray(view.decision), weights=view.weights.weight)
    totals = sums.totals["selection_rate"].recombine(np.array([[1, 0], [1, 1], [1, 0], [1, 1]]))
    return _from_totals(plain, totals, share * (1 - share), cells.sum(axis=-1), confidence)


def centred_ranks(ranked: Ranked, scaled: bool = False) -> Array:
    """For each row, the share of the weight below it less the share above.

    If `scaled`, that is over the root of half the share of untied pairs, as tau has it.
    """
    ranks = ranked.by_row(balance(ranked.mass)) / ranked.mass.sum()
    return divide(ranks, np.sqrt(_untied(ranked))) if scaled else ranks


def _untied(ranked: Ranked) -> float:
    return float(max(1 - ((ranked.mass / ranked.mass.sum()) ** 2).sum(), 0) / 2)


def _from_totals(
    plain: Estimate | None, totals: Totals, untied: float, tally: Array, confidence: float
) -> Estimate:
    """The `plain` tau allowing for people or, if there is none, that of estimated groups.

    For a group of share p, tau is √(p(1 − p)/untied) times its mean centred rank less the others'.
    `totals` are of the weight and those ranks; `untied` is half the share of untied pairs.
    """
    n_groups = len(totals.sums)
    both = totals.regroup(lambda sums: with_others(sums, n_groups))
    weight, ranks = both.sums.T.reshape(2, 2, n_groups)
    means, whole = divide(ranks, weight), weight.sum(axis=0)
    factor = divide(np.sqrt(np.maximum(weight[0] * weight[1], 0)), whole * np.sqrt(untied))
    tau, signed = factor * (means[0] - means[1]), divide(factor, weight) * [[1], [-1]]
    by_weight = tau * (divide(0.5, weight) - divide(1, whole)) - signed * means
    covariance = both.covariance(np.column_stack([by_weight.ravel(), signed.ravel()]))
    variance = covariance.diagonal().reshape(2, -1).sum(axis=0) + 2 * covariance.diagonal(n_groups)
    people, rows = both.people(WEIGHT).reshape(2, -1), effective_size(tally)
    if plain is None:
        variance = np.maximum(variance, 0) * few_people(people.min(axis=0), confidence)
        found = Estimate.bare("tau", np.clip(tau, -1, 1), variance, tally[0], rows)
        return found.with_interval(confidence)
    # The side with fewer people decides how far the size may fall.
    sides = effective_size(with_others(tally, n_groups)).reshape(2, -1)
    fewer = people.argmin(axis=0)
    people, rows = (x[fewer, np.arange(n_groups)] for x in (people, sides))
    return plain.scaled(
        person_share(plain.variance, variance, people, rows, confidence), confidence
    )


def level_correlation(
    codes: Array, n_levels: int, grouping: Grouping, weights: Weights, confidence: float
) -> Estimate:
    """Tau of each level's indicator, of shape (levels, groups)."""
    if grouping.estimated:
        return _of_estimated_groups(
            grouping.tally(weights, codes, n_levels), codes, weights, confidence
        )
    if grouping.values is None:
        tally = grouping.tally(weights, codes, n_levels)
        return cross_tau_estimate(np.ascontiguousarray(tally.swapaxes(1, 2)), confidence)
    known = ~np.isnan(grouping.values)
    if not known.any():
        return undefined((n_levels, 1))
    codes, weights = codes[known], weights.take(known)
    ranked = rank(grouping.values[known], weights)
    found = group_tau_estimate(ranked, codes, weights.tally(codes, n_levels), confidence)
    return found.take(np.arange(n_levels)[:, None])


def _of_estimated_groups(
    tally: Array, codes: Array, weights: Weights, confidence: float
) -> Estimate:
    """Phi, as the mean of (membership − p)·(indicator − s) over √(p(1 − p)·s(1 − s))."""
    own, levels = tally.swapaxes(1, 2), weights.tally(codes, tally.shape[2])[:, :, None]
    total = levels[1].sum()
    p, s = own[1].sum(axis=0) / total, levels[1] / total
    scale = total * np.sqrt(np.maximum(p * (1 - p) * s * (1 - s), 0))
    squares = own[2] - (2 * p * own[1] - p * p * levels[1]) * divide(levels[2], levels[1])
    squares = np.maximum(np.nan_to_num(squares), 0)
    variance = divide((1 - 2 * s) * squares + s * s * squares.sum(axis=0), scale**2)
    tau = np.clip(divide(own[1] - p * levels[1], scale), -1, 1)
    n, size = (np.broadcast_to(x, tau.shape) for x in (own[0].sum(0), effective_size(own.sum(1))))
    return Estimate.bare("tau", tau, variance, n, size).with_interval(confidence)


def undefined(shape: int | tuple[int, ...]) -> Estimate:
    """The correlation where there are no rows."""
    nan, zero = np.full(shape, np.nan), np.zeros(shape)
    return Estimate("other", nan, nan, nan, nan, zero, zero)
