"""A model's unfairness as one number, for whatever has to steer by it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy import optimize, special

from fairdial.errors import plural, quoted
from fairdial.stats import estimates
from fairdial.stats.arrays import Array, divide
from fairdial.stats.columns import Target
from fairdial.stats.concordance import numeric_tau_estimate
from fairdial.stats.estimates import Moments
from fairdial.stats.metrics import CRITERIA, FN, FP, MEANS, RATES, TN, TP
from fairdial.stats.people import audited_quantities, clustered, crossed
from fairdial.stats.ranks import rank
from fairdial.stats.strata import match_pairs
from fairdial.stats.tau import group_tau_estimate
from fairdial.stats.weights import Weights

S_CORRELATION = "s_correlation"
STEERING_CRITERIA = (S_CORRELATION, *CRITERIA)
MARGIN = 1.28
"""The standard errors by which a limit must be met."""
TUNED_RISK = 0.07
"""For figures that were tuned to be small: the chance allowed that any is truly over the limit."""


@dataclass(frozen=True)
class Attribute:
    """A sensitive attribute, and which of its groups are large enough to steer by."""

    name: Any
    labels: list[Any]
    codes: Array
    steering: Array
    values: Array | None = None
    """The numbers of a continuous attribute, of which the groups are bins."""

    @property
    def correlated(self) -> Array:
        """The steering groups whose taus differ: of just two, one is the other's negative."""
        return self.steering[:1] if len(self.labels) == 2 else self.steering


@dataclass(frozen=True)
class Contrasts:
    """Figures that should all be 0: differences between pairs of groups, or taus."""

    value: Array
    error: Array
    """The standard errors."""
    attribute: Array
    group: Array
    """The attribute's position, and the less precise group's code (−1: continuous)."""
    tuned: bool = False
    """Whether the model was fitted to make these very figures small."""

    @property
    def unfairness(self) -> float:
        return float(np.fmax.reduce(np.abs(self.value), initial=np.nan))

    @property
    def unfairness_error(self) -> float:
        if np.isnan(self.value).all():
            return np.nan
        return float(self.error[np.nanargmax(np.abs(self.value))])

    @property
    def _reach(self) -> Array:
        return np.nan_to_num(np.abs(self.value) + MARGIN * self.error, nan=np.inf, posinf=np.inf)

    @cached_property
    def supported(self) -> float:
        """The smallest limit that is met with the margin; infinite if a figure is undefined.

        Tuning can push every figure to 0, and then the truth is as likely to pass the limit on
        either side of any of them. So there the chances are also added up.
        """
        least = float(self._reach.max()) if len(self.value) else np.inf
        if not self.tuned or not 0 < least < np.inf:
            return least
        size, error = np.abs(self.value), np.maximum(self.error, 1e-12 * least)

        def excess(limit: float) -> float:
            tails = special.ndtr((size - limit) / error) + special.ndtr((-size - limit) / error)
            return tails.sum() - TUNED_RISK

        return optimize.brentq(excess, least, 10 * least) if excess(least) > 0 else least

    @property
    def binding(self) -> tuple[int, int]:
        """The attribute and group that set `supported`."""
        worst = np.argmax(self._reach)
        return int(self.attribute[worst]), int(self.group[worst])


class Gauge:
    """Measures one criterion on fixed rows. In a binary `target`, class 1 is the positive one."""

    def __init__(
        self,
        criterion: str,
        attributes: Sequence[Attribute],
        target: Target,
        strata: Array | None = None,
    ) -> None:
        self.criterion, self.attributes, self.target = criterion, attributes, target
        self._strata = strata
        self._people = [self._clusters(attribute) for attribute in attributes]
        self._actual = target.matrix().astype(np.uint8) if target.n_classes else None

    def _clusters(self, attribute: Attribute) -> Array | None:
        """The sets of one person's rows that enter the same figure.

        A clinic may span groups, and a rate may be among one outcome.
        """
        person = self.target.person
        if person is not None and attribute.values is None:
            person = crossed(person, attribute.codes)
        if (
            person is not None
            and self.target.n_classes == 2
            and None not in concerned_outcomes(self.criterion)
        ):
            person = crossed(person, self.target.values)
        return person

    def read(self, scores: Array, decisions: Array | None) -> Contrasts:
        """Both have the shape (rows, outputs); there are no decisions in regression."""
        found = [(np.zeros(0), np.zeros(0), np.zeros(0, int), np.zeros(0, int))]
        for position, attribute in enumerate(self.attributes):
            quantities: Iterable[Array] = (
                scores if decisions is None or not self.on_decisions else decisions
            ).T
            if self.criterion in ("error_parity", "predictive_parity"):
                quantities = audited_quantities(self.target, scores, decisions)
            weights = clustered(self.target.weight, self._people[position], quantities)
            if self.criterion == S_CORRELATION:
                parts = self._taus(attribute, scores, weights)
            elif self._strata is not None:
                outputs = scores if decisions is None else decisions
                parts = self._conditional(attribute, outputs, weights)
            else:
                parts = self._differences(attribute, scores, decisions, weights)
            for value, variance, group in parts:
                found.append((value, np.sqrt(variance), np.full(len(value), position), group))
        value, error, owner, group = map(np.concatenate, zip(*found, strict=True))
        return Contrasts(value, error, owner, group)

    @property
    def on_decisions(self) -> bool:
        return bool(self.target.n_classes) and self.criterion != S_CORRELATION

    def objection(self, decisions: Array | None, least: float) -> str | None:
        """Why a small gap in these decisions would prove nothing, if it would."""
        return self.undefined_rate or self.one_sided(decisions, least)

    def one_sided(self, decisions: Array | None, least: float) -> str | None:
        """The objection if fewer than `least` people are selected, or are not."""
        if not self.on_decisions or decisions is None:
            return None
        weight = self.target.weight if self.target.counted else None
        weight = np.ones(len(decisions)) if weight is None else weight
        counts, everyone = weight @ decisions, np.sum(weight)
        if decisions.shape[1] > 1:
            fewest, what = everyone - counts.max(), "gives all but {} the same class"
        elif counts[0] <= everyone / 2:
            fewest, what = counts[0], "selects {}"
        else:
            fewest, what = everyone - counts[0], "selects all but {}"
        if fewest >= least and fewest > 0:
            return None
        return (
            f"the model {what.format(plural(fewest, 'row'))} of {everyone:,.0f}, and so few close "
            "any gap. Move threshold=, or lower min_group_size="
        )

    @cached_property
    def undefined_rate(self) -> str | None:
        """The objection if a steering group lacks the outcome that the criterion is about."""
        if not self.on_decisions or self._actual is None:
            return None
        for attribute, column in product(self.attributes, self._actual.T):
            keys = attribute.codes * 2 + column
            counts = np.bincount(keys, minlength=2 * len(attribute.labels)).reshape(-1, 2)
            for outcome, group in product(concerned_outcomes(self.criterion), attribute.steering):
                if outcome is not None and not counts[group, outcome]:
                    what = "positive" if outcome else "negative"
                    what += " outcome" if self.target.n_outputs == 1 else " for some class"
                    return (
                        f"the group {quoted(attribute.labels[group])} of {quoted(attribute.name)} "
                        f"has no {what}, so its rate is undefined. Use another criterion=, or "
                        "raise min_group_size="
                    )
        return None

    def _taus(
        self, attribute: Attribute, scores: Array, weights: Weights
    ) -> Iterator[tuple[Array, Array, Array]]:
        groups = attribute.correlated
        if attribute.values is not None:
            known = ~np.isnan(attribute.values)
            scores, weights, groups = scores[known], weights.take(known), np.array([-1])
        for column in scores.T if len(groups) else ():
            ranked = rank(np.ascontiguousarray(column), weights)
            if attribute.values is None:
                tally = weights.tally(attribute.codes, len(attribute.labels))
                tau = group_tau_estimate(ranked, attribute.codes, tally, 0.95).take(groups)
            else:
                tau = numeric_tau_estimate(ranked, rank(attribute.values[known], weights), 0.95)
            # A constant score has no tau, and treats everyone alike.
            yield np.nan_to_num(tau.value), np.nan_to_num(tau.variance), groups

    def _differences(
        self, attribute: Attribute, scores: Array, decisions: Array | None, weights: Weights
    ) -> Iterator[tuple[Array, Array, Array]]:
        for value, variance, groups in self._figures(attribute, scores, decisions, weights):
            i, j = np.triu_indices(len(groups), 1)
            vaguer = np.where(np.isnan(value[i]) | (variance[i] > variance[j]), i, j)
            yield value[i] - value[j], variance[i] + variance[j], groups[vaguer]

    def _figures(
        self, attribute: Attribute, scores: Array, decisions: Array | None, weights: Weights
    ) -> Iterator[tuple[Array, Array, Array]]:
        """For each metric and class: the values, their variances, and the groups they are of."""
        codes, size, groups = attribute.codes, len(attribute.labels), attribute.steering
        definition = CRITERIA[self.criterion]
        if decisions is None or self._actual is None:
            values = MEANS[str(definition.mean)].of(scores[:, 0], self.target.values)
            moments = Moments.of(values, codes, size, weights)
            yield moments.mean[groups], divide(moments.spread, moments.size)[groups], groups
            return
        cell = 2 * self._actual + decisions
        if self.criterion == "error_parity":
            # Any class wrong is one error: a false positive against an outcome of "none".
            cell = (self._actual != decisions).any(axis=1, keepdims=True)
        for column in cell.T:
            cells = weights.tally(codes * 4 + column, 4 * size).reshape(3, size, 4)
            for metric in definition.rates:
                rate = estimates.rate(cells[:, groups], RATES[metric], 0.95)
                # One more hit and miss keep a rate of 0 or 1 from claiming to be certain.
                eased = (rate.value * rate.size + 1) / (rate.size + 2)
                # A group without the outcome has no such rate under any model, which is an
                # `objection`. One that a model never selects has no precision through its doing.
                kept = (rate.n > 0) | (metric == "precision")
                yield rate.value[kept], divide(eased * (1 - eased), rate.size)[kept], groups[kept]

    def _conditional(
        self, attribute: Attribute, outputs: Array, weights: Weights
    ) -> Iterator[tuple[Array, Array, Array]]:
        assert self._strata is not None
        shape = len(attribute.labels), int(self._strata.max()) + 1
        keys, groups = attribute.codes * shape[1] + self._strata, attribute.steering
        for column in outputs.T:
            flat = Moments.of(column.astype(float), keys, shape[0] * shape[1], weights)
            moments = Moments(flat.sums.reshape(5, *shape), flat.centre)
            for position, pair in enumerate(
                match_pairs(moments, groups, outputs.dtype == bool, 0.95)
            ):
                first, second = pair.first, pair.second
                vaguer = np.where(first.n < second.n, groups[position], groups[position + 1 :])
                yield first.value - second.value, first.variance + second.variance, vaguer


def concerned_outcomes(criterion: str) -> list[int | None]:
    """The outcomes among which a criterion compares decisions; None stands for everyone."""
    if criterion == S_CORRELATION:
        return [None]
    among: dict[tuple[int, ...], int] = {(FN, TP): 1, (TN, FP): 0}
    return [among.get(RATES[metric].among) for metric in CRITERIA[criterion].rates]
