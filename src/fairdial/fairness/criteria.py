"""The criteria of fairness. Audits, scorers, remedies and the search all read these."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, get_args

import numpy as np

from fairdial.errors import InputError, check_choice, quoted
from fairdial.fairness.conditional.confounders import Confounders
from fairdial.fairness.conditional.method import conditional
from fairdial.fairness.contrasts import Figures
from fairdial.fairness.correlation import numeric_correlation
from fairdial.fairness.measures import Sums
from fairdial.fairness.metrics import RATES, Rate, Task
from fairdial.fairness.views import View
from fairdial.stats.arrays import Array, divide
from fairdial.stats.groups import Grouping
from fairdial.stats.scaling import standardising
from fairdial.stats.totals import correlation_of

_TAU_PER_CORRELATION = 0.8
"""Roughly, for the scores of models."""


@dataclass(frozen=True)
class Criterion:
    """That some metrics be equal across groups. Its gap is the largest difference of any two."""

    name: str
    rates: tuple[str, ...] = ()
    mean: str | None = None
    """What stands in for the rates in regression."""

    conditional: ClassVar[bool] = False
    """Whether it compares people within the strata of confounders."""
    of_ranks: ClassVar[bool] = False
    """Whether it is about the order of the scores, and so needs no decisions and has no unit."""
    of_probabilities: ClassVar[bool] = False
    """Whether it is about what the scores promise, and so needs no decisions and steers nothing."""

    def metrics(self, task: Task) -> tuple[str, ...]:
        """Those that an audit compares for it."""
        if task == "regression":
            return (self.mean,) if self.mean else ()
        return self.rates

    @property
    def title(self) -> str:
        return self.name.replace("_", " ")

    @property
    def needs_outcome(self) -> bool:
        return any(RATES[rate].needs_outcome for rate in self.rates)

    @property
    def needs(self) -> str:
        """What an audit has to be given."""
        needs = "decisions (prediction=, or score= with threshold=)"
        if self.needs_outcome:
            needs = f"an outcome={'' if self.mean else ' of classes'} and {needs}"
        return f"confounders in given= and {needs}" if self.conditional else needs

    @property
    def outcomes(self) -> list[int | None]:
        """The outcomes among which it compares; None stands for everyone."""
        return [RATES[rate].outcome for rate in self.rates] or [None]

    @property
    def counts_decisions(self) -> bool:
        """Whether its figures are means of the model's outputs, and not of its errors."""
        return all(RATES[rate].counts_decisions for rate in self.rates)

    @property
    def linear(self) -> bool:
        """Whether it has a `linear_form`, which a remedy needs to aim at a limit."""
        return self.counts_decisions and not self.conditional

    @property
    def symmetric(self) -> bool:
        """Whether its gap is the same whichever class is positive, which turns cell c to 3 − c."""

        def parts(rate: Rate, turn: int) -> frozenset[frozenset[int]]:
            hits, among = (frozenset(abs(turn - c) for c in x) for x in (rate.hits, rate.among))
            return frozenset([hits, among - hits])

        plain, turned = ({parts(RATES[rate], turn) for rate in self.rates} for turn in (0, 3))
        return plain == turned

    def figures(
        self, view: View, grouping: Grouping, given: Confounders | None
    ) -> Iterator[Figures]:
        """For each metric, those of the steering groups."""
        metrics = self.metrics("regression" if view.regression else "binary")
        sums = Sums.of(view, grouping, 0.95, metrics)
        for metric in metrics:
            groups = grouping.steering
            if grouping.estimated:
                value, covariance = sums.unclipped(metric)
                value, covariance = value[groups], covariance[groups][:, groups]
                variance, correlation = covariance.diagonal(), correlation_of(covariance)
            else:
                found = sums.estimate(metric).take(groups)
                if not view.regression:
                    # A group without the outcome has no such rate under any model, which is an
                    # objection. One that a model never selects has no precision through its doing.
                    kept = np.flatnonzero((found.n > 0) | RATES[metric].among_one_decision)
                    found, groups = found.take(kept), groups[kept]
                    # One more hit and miss keep a rate of 0 or 1 from claiming to be certain.
                    eased = (found.value * found.size + 1) / (found.size + 2)
                    found = replace(found, variance=divide(eased * (1 - eased), found.size))
                value, variance, correlation = found.value, found.variance, found.correlation
            pairs = np.array(np.triu_indices(len(groups), 1))
            yield Figures(value, variance, groups, pairs, correlation)

    def linear_form(
        self, grouping: Grouping, outcome: Array, weight: Array, deviation: float
    ) -> Iterator[Array]:
        """Each figure as a weighted sum of the decisions or scores, which have this deviation."""
        for concerned in self.outcomes:
            among = weight if concerned is None else weight * (outcome == concerned)
            for group in grouping.steering:
                if (members := among * grouping.members(group, weight)).any():
                    yield members / members.sum()


class _Conditional(Criterion):
    conditional = True

    def figures(
        self, view: View, grouping: Grouping, given: Confounders | None
    ) -> Iterator[Figures]:
        assert given is not None
        for metric in self.metrics("regression" if view.regression else "binary"):
            found = conditional(view, metric, grouping, given, grouping.reference, 0.95)
            # Each pair weighs the people in its own way, and so has figures of its own.
            for pairs in found.among(grouping.steering):
                first, second = pairs.pooled.first, pairs.pooled.second
                yield Figures(
                    np.append(first.value, second.value),
                    np.append(first.variance, second.variance),
                    pairs.groups.ravel(),
                    np.arange(pairs.groups.size).reshape(2, -1),
                )


class _Calibration(Criterion):
    """That outcome minus probability be equal on average, and so observed over expected."""

    of_probabilities, needs_outcome, counts_decisions = True, True, False
    needs = "an outcome= of classes, and probabilities in score="

    def metrics(self, task: Task) -> tuple[str, ...]:
        return () if task == "regression" else ("calibration_error",)


class _Correlation(Criterion):
    """That Kendall's tau of the scores with each group be 0. Its gap is the largest in size.

    Its figures are the taus, each paired with a last one that is 0.
    """

    of_ranks, title = True, "S-correlation"

    def _groups(self, grouping: Grouping) -> Array:
        """Those whose taus differ: of just two, one is the other's negative. −1 is a number."""
        if grouping.values is not None:
            return np.array([-1])
        return grouping.steering[:1] if grouping.size == 2 else grouping.steering

    def figures(
        self, view: View, grouping: Grouping, given: Confounders | None
    ) -> Iterator[Figures]:
        groups = self._groups(grouping)
        tau = numeric_correlation(np.asarray(view.score), view.ranked, grouping, 0.95).take(groups)
        # A constant score has no tau, and treats everyone alike.
        value, variance = (np.append(np.nan_to_num(x), 0) for x in (tau.value, tau.variance))
        with_zero = np.array([np.arange(len(groups)), np.full(len(groups), len(groups))])
        yield Figures(value, variance, np.append(groups, -1), with_zero)

    def linear_form(
        self, grouping: Grouping, outcome: Array, weight: Array, deviation: float
    ) -> Iterator[Array]:
        """Pearson's correlation stands in for tau."""
        for group in self._groups(grouping):
            if grouping.values is None:
                values = grouping.members(group, weight)
                centre = float(np.average(values, weights=weight))
                factor = float(np.nan_to_num(divide(1, np.sqrt(max(centre * (1 - centre), 0)))))
            else:
                values, (centre, factor) = grouping.values, standardising(grouping.values, weight)
            factor *= _TAU_PER_CORRELATION / deviation
            yield np.nan_to_num((values - centre) * factor) * weight
        yield np.zeros(len(weight))


CriterionName = Literal[
    "s_correlation",
    "demographic_parity",
    "conditional_parity",
    "equal_opportunity",
    "predictive_equality",
    "equalized_odds",
    "predictive_parity",
    "error_parity",
    "calibration",
]
LinearCriterionName = Literal[
    "s_correlation",
    "demographic_parity",
    "equal_opportunity",
    "predictive_equality",
    "equalized_odds",
]
CRITERIA = {
    criterion.name: criterion
    for criterion in (
        _Correlation("s_correlation"),
        Criterion("demographic_parity", ("selection_rate",), "mean_prediction"),
        _Conditional("conditional_parity", ("selection_rate",), "mean_prediction"),
        Criterion("equal_opportunity", ("tpr",)),
        Criterion("predictive_equality", ("fpr",)),
        Criterion("equalized_odds", ("tpr", "fpr")),
        Criterion("predictive_parity", ("precision",)),
        Criterion("error_parity", ("error_rate",), "mae"),
        _Calibration("calibration"),
    )
}
ImpactGate = Literal["four_fifths", "impact_ratio"]


def gates() -> list[str]:
    """What an audit can pass or fail."""
    return [*(name for name, each in CRITERIA.items() if not each.of_ranks), *get_args(ImpactGate)]


def find_criterion(name: str, classes: bool = True) -> Criterion:
    """The criterion to steer by, if it suits an outcome of `classes` or else of numbers."""
    criterion = CRITERIA[check_choice("criterion", name, CRITERIA)]
    if criterion.of_probabilities:
        raise InputError(
            f"criterion={quoted(criterion.name)} cannot steer: a model that predicts each group's "
            "mean for all its members meets it. Audit it, and steer by another criterion."
        )
    *others, last = (key for key, each in CRITERIA.items() if each.mean or each.of_ranks)
    if not classes and criterion.name not in (*others, last):
        raise InputError(
            f"criterion={quoted(criterion.name)} needs an outcome of classes. For a number, use "
            f"{', '.join(others)} or {last}."
        )
    return criterion


def check_given(criterion: Criterion, given: object) -> None:
    if criterion.conditional != (given is not None):
        raise InputError(
            'given= and criterion="conditional_parity" go together. Give both, or neither.'
        )
