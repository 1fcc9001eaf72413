"""The fits behind an adjusted model, which serve every limit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairdial.errors import InputError, quoted
from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.limits import Limit
from fairdial.remedies.common.candidate import Judged
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.adjustment import Adjustment
from fairdial.remedies.limits.group_model import GroupFits, GroupModel, known_groups
from fairdial.remedies.limits.multipliers import MultiplierSolver
from fairdial.remedies.limits.outcome_fits import OutcomeFits, binned
from fairdial.runtime import progress
from fairdial.stats.arrays import Array

MAX_STEERING = 30


def check_steerable(validation: Validation, remedy: str) -> None:
    if (target := validation.training.target).n_classes > 2:
        raise InputError(
            f"Only binary classification is supported by {remedy}, and the outcome has "
            f"{target.n_classes} classes. Use a deweighted model or fair ridge."
        )
    if not validation.criterion.linear:
        taken = ", ".join(name for name, criterion in CRITERIA.items() if criterion.linear)
        raise InputError(
            f"{remedy.capitalize()} cannot steer by {validation.criterion.name}. It takes {taken}."
        )
    for attribute in validation.attributes:
        if len(attribute.steering) > MAX_STEERING:
            raise InputError(
                f"{remedy.capitalize()} steers by at most {MAX_STEERING} groups, and "
                f"{quoted(attribute.name)} has {len(attribute.steering)}. Merge some, or raise "
                "min_group_size=."
            )


@dataclass(frozen=True, eq=False)
class Trial:
    """A remedy at some multipliers, and how it did out of fold."""

    adjustment: Adjustment
    scores: Array
    judged: Judged
    cuts: tuple[float, float] | None = None
    """As in `Adjustment.scores`, if the scores moved in log odds."""


def plain_trial(validation: Validation) -> Trial:
    scores = OutcomeFits.of(validation).scores
    return Trial(Adjustment(np.zeros(0)), scores, validation.judge(scores))


def group_fits(validation: Validation) -> list[GroupFits]:
    """Those of each attribute."""

    def fit() -> list[GroupFits]:
        attributes = validation.attributes
        fitting = progress.track(attributes, "Fitting the groups", len(attributes))
        return [GroupFits(validation, attribute, binned(validation)) for attribute in fitting]

    return validation.once(GroupFits, fit)


class AdjustmentFits:
    """Adjusted scores on a settled validation, by groups that are `known` or else estimated."""

    def __init__(self, validation: Validation, known: bool) -> None:
        self.validation, self._known = validation, known
        self.scores = OutcomeFits.of(validation).scores

    @classmethod
    def of(cls, validation: Validation, known: bool = False) -> AdjustmentFits:
        """Those that serve every limit."""
        return validation.once((cls, known), lambda: cls(validation, known))

    @cached_property
    def final_group_models(self) -> list[GroupModel]:
        if self._known:
            return [known_groups(self.validation, each) for each in self.validation.attributes]
        return [fits.final for fits in group_fits(self.validation)]

    @cached_property
    def terms(self) -> Array:
        """Shape (measured rows, terms), out of fold."""
        validation = self.validation
        if not self._known:
            return validation.in_order(map(self._estimated_terms, range(len(validation.folds))))
        pairs = zip(self.final_group_models, validation.unfairness.attributes, strict=True)
        return np.hstack([model.known_terms(x.codes, self.scores) for model, x in pairs])

    @cached_property
    def solver(self) -> MultiplierSolver:
        return MultiplierSolver(self.scores, self.terms, self.validation)

    def _estimated_terms(self, fold: int) -> Array:
        validation, test = self.validation, self.validation.folds[fold][1]
        columns = validation.training.columns.take(test)
        scores = self.scores[np.searchsorted(validation.measured, test)]
        models = (fits.for_fold(fold) for fits in group_fits(validation))
        return np.hstack([x.estimated_terms(columns, scores, validation.n_jobs) for x in models])

    @cached_property
    def cuts(self) -> tuple[float, float] | None:
        """As in `Adjustment.scores`, if the scores move in log odds."""
        validation = self.validation
        if not validation.unfairness.on_decisions:
            return None
        plain_cut = validation.rule_for(self.scores).threshold
        # Moving the cut to the threshold would spoil the probabilities that a Brier score reads.
        cut = plain_cut if validation.loss == "brier" else validation.rule.threshold
        return (plain_cut, cut) if 0 < plain_cut < 1 and 0 < cut < 1 else None

    def trial(self, limit: Limit) -> Trial:
        validation = self.validation
        adjustment, terms = Adjustment(np.zeros(0)), np.zeros((len(self.scores), 0))
        if limit and validation.attributes and (found := self.solver.meet(limit).adjustment):
            adjustment, terms = found, self.terms
        scores = adjustment.scores(self.scores, terms, bool(validation.training.classes), self.cuts)
        cuts = None if scores is self.scores else self.cuts
        return Trial(adjustment, scores, validation.judge(scores, tuned=bool(adjustment)), cuts)
