"""A model's unfairness as one number, for whatever has to steer by it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np

from fairdial.errors import plural, quoted
from fairdial.fairness.conditional.confounders import Confounders
from fairdial.fairness.contrasts import Contrasts, Figures
from fairdial.fairness.criteria import Criterion
from fairdial.fairness.decisions import Rule
from fairdial.fairness.metrics import RATES
from fairdial.fairness.views import View
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target
from fairdial.stats.groups import Grouping
from fairdial.stats.weights import Weights


@dataclass(frozen=True)
class Unfairness:
    """Measures one criterion on fixed rows. In a binary `target`, class 1 is the positive one."""

    criterion: Criterion
    attributes: Sequence[Grouping]
    target: Target
    given: Confounders | None = None
    rule: Rule = field(default_factory=Rule)
    """It tells which decisions are favourable."""

    @cached_property
    def _actual(self) -> Array:
        """Shape (outputs, rows): the outcome, or whether it is each class."""
        return np.array(self.target.matrix().T, bool if self.target.n_classes else float, order="C")

    @cached_property
    def _weights(self) -> Weights:
        return Weights.of(None, self.target.weight, self.target.person)

    def read(self, scores: Array, decisions: Array | None) -> Contrasts:
        """Both have the shape (rows, outputs); there are no decisions in regression."""
        found = Contrasts.of(self._figures(scores, decisions), self.attributes)
        return replace(found, figures=1 - found.figures) if self.flipped else found

    @property
    def flipped(self) -> bool:
        """Whether the figures are rates of the negative decision, as that is the wanted one."""
        return self.has_ratios and self.target.n_classes == 2 and self.rule.flipped

    @property
    def has_ratios(self) -> bool:
        """Whether the figures are shares of people selected."""
        selects = self.target.n_classes == 2 or self._pools_classes
        return selects and self.on_decisions and self.criterion.counts_decisions

    def _figures(self, scores: Array, decisions: Array | None) -> Iterator[tuple[int, Figures]]:
        for position, attribute in enumerate(self.attributes):
            for view in self._views(scores, decisions, self._weights):
                for figures in self.criterion.figures(view, attribute, self.given):
                    yield position, figures

    def _views(self, scores: Array, decisions: Array | None, weights: Weights) -> Iterator[View]:
        if decisions is None:
            for actual, score in zip(self._actual, scores.T, strict=True):
                yield View(actual, None, score, weights=weights, regression=True)
        elif any(RATES[rate].across_classes for rate in self.criterion.rates):
            # Any class wrong is one error: a false positive against an outcome of "none".
            wrong = (self._actual != decisions.T).any(axis=0)
            yield View(np.zeros_like(wrong), wrong, weights=weights)
        elif self._pools_classes:
            yield View(None, self.rule.selected(decisions), weights=weights)
        else:
            for actual, decision, score in zip(self._actual, decisions.T, scores.T, strict=True):
                yield View(actual, decision, score, weights=weights)

    @property
    def _pools_classes(self) -> bool:
        """Whether, of several classes, only the share with a wanted one is compared."""
        several = self.target.n_classes > 2 and self.rule.favoured is not None
        return several and self.on_decisions and not self.criterion.needs_outcome

    def linear_form(self, weight: Array, deviation: float) -> Array:
        """Shape (figures, rows): how the figures of `read` change with each decision or score."""
        rows = [
            row
            for attribute in self.attributes
            for row in self.criterion.linear_form(attribute, self.target.values, weight, deviation)
        ]
        return np.reshape(rows, (-1, len(weight))) * (-1 if self.flipped else 1)

    @property
    def on_decisions(self) -> bool:
        return bool(self.target.n_classes) and not self.criterion.of_ranks

    def objection(self, decisions: Array | None, least: float) -> str | None:
        """Why a small gap in these decisions would prove nothing, if it would."""
        return self.undefined_rate or self.one_sided(decisions, least)

    def one_sided(self, decisions: Array | None, least: float) -> str | None:
        """The objection if fewer than `least` people are selected, or are not."""
        if not self.on_decisions or decisions is None:
            return None
        if self._pools_classes or decisions.shape[1] == 1:
            decisions = np.asarray(self.rule.selected(decisions))[:, None]
        weight = self.target.weight if self.target.counted else None
        weight = np.ones(len(decisions)) if weight is None else weight
        # BLAS would leave its threads spinning, in the way of the next fit.
        counts, everyone = np.einsum("i,ij", weight, decisions), np.sum(weight)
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
            "any gap. Give selection_rate=, move threshold=, or lower min_group_size="
        )

    @cached_property
    def undefined_rate(self) -> str | None:
        """The objection if a steering group lacks the outcome that the criterion is about."""
        if not self.on_decisions:
            return None
        for attribute, column in product(self.attributes, self._actual):
            counts = attribute.tally(Weights(), column, 2)[0]
            for outcome, group in product(self.criterion.outcomes, attribute.steering):
                if outcome is not None and not counts[group, outcome]:
                    what = "positive" if outcome else "negative"
                    what += " outcome" if self.target.n_outputs == 1 else " for some class"
                    return (
                        f"the group {quoted(attribute.labels[group])} of {quoted(attribute.name)} "
                        f"has no {what}, so its rate is undefined. Use another criterion=, or "
                        "raise min_group_size="
                    )
        return None
