"""Refitting a model on reweighed rows until it meets a limit (after Agarwal et al. 2018)."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairdial.fairness.limits import Limit
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.adjustment import Adjustment
from fairdial.remedies.limits.fits import AdjustmentFits, Trial, group_fits, plain_trial
from fairdial.remedies.limits.group_model import GroupModel
from fairdial.remedies.limits.multipliers import MultiplierSolver, Response, Solution
from fairdial.remedies.limits.outcome_fits import Learner, OutcomeFits
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target

_ROUNDS = 6
_SPARE, _SPARE_SHARE = 0.5, 0.04
"""It stops within so many standard errors inside the margin, or this share of the plain excess."""
_CHANCE = 300
"""Over a group's size: the variance that its terms are taken to have by chance."""
_STALLED = 0.003
"""A step of a smaller share of the way so far would repeat a trial."""
_GAINS = 0.3, 1.5
"""How strongly a retrained model is believed to follow the adjustment, at least and at most."""


class _Step(NamedTuple):
    shortfall: float
    solution: Solution
    trial: Trial


class RetrainingFits:
    """Retrained scores on a settled validation."""

    def __init__(self, validation: Validation) -> None:
        self.validation, self._fits = validation, OutcomeFits.of(validation)
        self._adjusting, self.plain = AdjustmentFits.of(validation), plain_trial(validation)
        self._terms: dict[tuple[int, ...], Array] = {}

    @classmethod
    def of(cls, validation: Validation) -> RetrainingFits:
        return validation.once(cls, lambda: cls(validation))

    @cached_property
    def solver(self) -> MultiplierSolver:
        """It trusts a small group's terms less: a refit does not follow their noise."""
        validation, adjusting = self.validation, self._adjusting
        outcomes = validation.criterion.outcomes
        sizes = np.concatenate(
            [x.sizes()[x.steering] for x in validation.attributes for _ in outcomes]
        )
        return MultiplierSolver(adjusting.scores, adjusting.terms, validation, _CHANCE / sizes)

    @cached_property
    def _outcome(self) -> Array:
        """Shape (rows, 1), with the positive class as 1."""
        return self.validation.rule.target(self.validation.training.target).matrix()

    def _target(self, adjustment: Adjustment, groups: list[GroupModel]) -> Target:
        """The label is whether a positive decision gains, and the weight how much is at stake."""
        validation, target = self.validation, self.validation.training.target
        if (key := tuple(id(each.model) for each in groups)) not in self._terms:
            inputs = validation.training.columns, self._outcome, validation.n_jobs
            self._terms[key] = np.hstack([each.estimated_terms(*inputs) for each in groups])
        moved = adjustment.moved(self._outcome, self._terms[key])[:, 0]
        if not target.n_classes:
            return replace(target, values=moved)
        cut = float(np.clip(self.plain.judged.threshold, 1e-6, 1 - 1e-6))
        gain = moved - cut
        stake = np.maximum(np.where(gain > 0, gain / (1 - cut), -gain / cut), 1e-9)
        weight = stake if target.weight is None else stake * target.weight
        labels = (gain > 0).astype(target.values.dtype)
        return validation.rule.target(replace(target, values=labels, weight=weight, counted=False))

    def at(self, adjustment: Adjustment) -> Trial | None:
        """None if it would leave one class only."""
        if not adjustment:
            return self.plain
        validation = self.validation
        targets = [
            self._target(adjustment, [fits.for_fold(fold) for fits in group_fits(validation)])
            for fold in range(len(validation.folds))
        ]
        if not all(
            np.ptp(x.values[train]) for x, (train, _) in zip(targets, validation.folds, strict=True)
        ):
            return None
        scores = self._fits.retrained(targets)
        return Trial(adjustment, scores, validation.judge(scores, tuned=True))

    def trials(self, limit: Limit) -> list[Trial]:
        """All that were made for this limit; first the one that meets it, or comes nearest."""
        if not limit or not self.validation.attributes or self.plain.judged.meets(limit):
            return [self.plain]
        solver = self.solver
        solution, start = solver.meet(limit), limit.shortfall(self.plain.judged.contrasts)
        spare = max(_SPARE, _SPARE_SHARE * start)
        tried = [_Step(start, solver.plain, self.plain)]

        def is_spoilt(step: _Step) -> bool:
            return step.trial.judged.objection not in (None, self.plain.judged.objection)

        def rank(step: _Step) -> tuple[bool, float, float]:
            missed = limit.missed_by(step.trial.judged.contrasts) if step.shortfall > 0 else -np.inf
            return is_spoilt(step), missed, step.solution.size

        while len(tried) <= _ROUNDS and solution.adjustment:
            if (trial := self.at(solution.adjustment)) is None:
                break
            tried.append(step := _Step(limit.shortfall(trial.judged.contrasts), solution, trial))
            if -spare <= step.shortfall <= 0 and not is_spoilt(step):
                break
            solution = self._next(limit, tried, spare / 2)
            moves = [np.linalg.norm(solution.point - x.solution.point) for x in tried]
            if min(moves) < _STALLED * np.linalg.norm(solution.point):
                break
        return [step.trial for step in sorted(tried, key=rank)]

    def _next(self, limit: Limit, tried: list[_Step], spare: float) -> Solution:
        """Between a trial that met the limit and one that did not; else, where the last points."""
        solver, trials = self.solver, sorted(tried[1:], key=lambda step: abs(step.shortfall))
        met, missed = ([x for x in trials if (x.shortfall <= 0) == side] for side in (True, False))
        if met and missed:
            (inside, inner, _), (outside, outer, _) = met[0], missed[0]
            share = np.clip((outside + spare) / (outside - inside), 0.1, 0.9)
            return solver.at(outer.point + share * (inner.point - outer.point))
        (_, before, earlier), (_, last, trial) = tried[-2:]
        found = trial.judged.contrasts
        meant = last.contrasts.value - before.contrasts.value
        reached = found.value - earlier.judged.contrasts.value
        # A step within the noise tells little, and leaves the gain near 1.
        noise = found.error @ found.error / 4 + 1e-300
        gain = float(np.clip((meant @ reached + noise) / (meant @ meant + noise), *_GAINS))
        response = Response(gain, found.figures - gain * last.contrasts.figures)
        # The later the round, the more it matters to meet the limit at all.
        spare *= 1 if met else 2 ** max(len(tried) - 2, 0)
        return solver.at(solver.aim(limit, last, response, spare).point)

    def learner(self, adjustment: Adjustment) -> Learner:
        """On all the rows."""
        return self._fits.learner(self._target(adjustment, self._adjusting.final_group_models))
