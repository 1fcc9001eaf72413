"""Which candidates are measured: all of them or, on a large table, the finalists of a sample."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fairdial.errors import InputError
from fairdial.remedies import ridge
from fairdial.remedies.common.candidate import Candidate, Settings
from fairdial.remedies.common.method import Method
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.methods import METHODS
from fairdial.remedies.own_models import OWN_ESTIMATOR, Challengers
from fairdial.remedies.user_estimator.positions import is_monotone
from fairdial.results.tradeoff import MethodLabel
from fairdial.runtime import progress
from fairdial.runtime.threads import map_threads, single_blas
from fairdial.search.levers import driving_columns
from fairdial.search.selection import CandidateSet
from fairdial.stats.arrays import quantiles
from fairdial.stats.columns import require_finite

SCREENING_ROWS = 30_000
"""With over twice as many search rows, candidates are first screened on this many."""
_PROBING_ROWS, _PROBING_CELLS = 10_000, 200_000
"""From either size, a method is first tried at a few settings."""
_FAR = 3
"""It is left if those lose by so many paired standard errors."""
_MOST_RESERVES = 3
_CONSTANT = "constant"


def usable_methods(validation: Validation, asked: list[str], notes: list[str]) -> list[str]:
    usual = [
        x for x, m in METHODS.items() if validation.estimator is not None or not m.needs_estimator
    ]
    obstacles = {name: METHODS[name].obstacle(validation, bool(asked)) for name in asked or usual}
    skipped = [f"Skipped {name}: {why}." for name, why in obstacles.items() if why]
    if len(skipped) == len(obstacles):
        raise InputError(f"None of methods= suits this table. {' '.join(skipped)}")
    notes += skipped
    return [name for name, why in obstacles.items() if not why]


@dataclass(frozen=True)
class Exploration:
    methods: list[str]
    named: bool
    """Whether the user chose the methods."""
    challengers: Mapping[str, Any]
    proxies: list[Hashable]
    by_drivers: bool
    """Whether the columns that make the baseline's gap are tried too."""
    max_cost: float | None
    allow_sensitive: bool

    @cached_property
    def every_method(self) -> dict[str, Method]:
        """Any that a candidate may have."""
        others = OWN_ESTIMATOR, Challengers(estimators=self.challengers)
        return METHODS | {method.name: method for method in others}

    @property
    def labels(self) -> dict[str, MethodLabel]:
        labels = {name: method.label for name, method in self.every_method.items()}
        return labels | {_CONSTANT: MethodLabel("constant model", off="")}

    def run(self, validation: Validation, notes: list[str]) -> list[CandidateSet]:
        """The candidates on all the rows; then those on a sample, if they were screened."""
        if validation.n_rows <= 2 * SCREENING_ROWS:
            return [self._explore(validation, notes)]
        screened = self._explore(sample := validation.sample(SCREENING_ROWS), notes)
        validation.drivers = sample.drivers
        notes.append(
            f"Candidates were screened on {SCREENING_ROWS:,} rows, and the choice made among the "
            f"finalists, fitted on all {validation.n_rows:,}. The column `rows` tells on how many "
            "each was measured."
        )
        return [self._confirm(validation, screened), screened]

    def _explore(self, validation: Validation, notes: list[str]) -> CandidateSet:
        methods = [METHODS[name] for name in self.methods]
        found = self._start(validation, self._plain(validation, methods))
        if self.by_drivers and any(method.turns_columns for method in methods):
            baseline = self.every_method[found.baseline.method]
            (scores,) = baseline.scores(validation, [found.baseline.settings])
            validation.drivers = driving_columns(validation, scores)
        left, first = [], self._first_looks(validation, methods)
        for method in progress.track(methods, "Trying the remedies", len(methods)):
            probes = first.get(method.name, [])
            if method.name in first and method.shares_fits:
                _add(found, probes)
            elif probes and all(_is_out(found, probe) for probe in probes):
                left.append(method.name)
                _add(found, probes)
            else:
                _add(found, method.explore(validation, self.proxies))
        _add(found, self.every_method[Challengers.name].explore(validation, []))
        if left:
            notes.append(
                f"Tried only a few settings of {', '.join(left)}, which may not be chosen or did "
                "clearly worse than others. To try them all, name them in methods=."
            )
        notes += validation.notes
        return found

    def _plain(
        self, validation: Validation, methods: list[Method]
    ) -> list[tuple[Method, Settings]]:
        """The models that may be the baseline. The default learner serves several methods."""
        if validation.estimator is not None:
            methods = [OWN_ESTIMATOR]
        methods = [x for x in methods if x.plain_settings(validation) is not None] or [ridge.METHOD]
        sharing = [x for x in methods if x.shares_fits]
        return [(x, x.plain_settings(validation) or {}) for x in methods if x not in sharing[1:]]

    def _start(self, validation: Validation, plain: list[tuple[Method, Settings]]) -> CandidateSet:
        """With the best of these as the baseline, whose share selected the others then keep."""
        scores = [require_finite(method.scores(validation, [x])[0]) for method, x in plain]
        losses = [validation.losses(each, validation.loss) for each in scores]
        best = int(np.argmin(np.average(losses, 1, validation.unfairness.target.weight)))
        validation.settle(scores[best])
        found = [method.measure(validation, [settings])[0] for method, settings in plain]
        unconstrained = []
        if not self.named and is_monotone(validation.estimator):
            unconstrained = [name for name, x in METHODS.items() if not x.keeps_estimator]
        rest = validation.unfairness.target, self.allow_sensitive, unconstrained
        return CandidateSet(found, found[best], _constant(validation), *rest)

    def _first_looks(
        self, validation: Validation, methods: list[Method]
    ) -> dict[str, list[Candidate]]:
        """On a large table: all of the methods that share fits, and a few settings of the others.

        The two kinds have nothing in common, and neither keeps every core busy by itself.
        """
        n_cells = validation.n_rows * len(validation.training.features)
        if self.named or (validation.n_rows < _PROBING_ROWS and n_cells < _PROBING_CELLS):
            return {}

        def look(method: Method) -> list[Candidate]:
            if method.shares_fits:
                return method.explore(validation, self.proxies)
            return method.measure(validation, method.probes(validation, self.proxies))

        def of_kind(sharing: bool) -> dict[str, list[Candidate]]:
            return {x.name: look(x) for x in methods if x.shares_fits == sharing}

        # A user's estimator stays on the caller's thread, whose settings it may rely on.
        at_once = validation.n_jobs == -1 and validation.estimator is None
        with single_blas(at_once):
            shared, others = map_threads(of_kind, [True, False], -1 if at_once else 1)
        return shared | others

    def _confirm(self, validation: Validation, screened: CandidateSet) -> CandidateSet:
        """Measure the baseline and the finalists again, on all the search's rows."""
        limit, baseline, explored = validation.limit, screened.baseline, set[str]()
        found = self._start(validation, [(self.every_method[baseline.method], baseline.settings)])

        def measure(candidate: Candidate) -> None:
            method = self.every_method[candidate.method]
            if candidate.plain or not method.shares_fits:
                _add(found, method.measure(validation, [candidate.settings]))
            elif method.name not in explored:
                explored.add(method.name)
                _add(found, method.explore(validation, self.proxies))

        finalists = screened.finalists(limit, self.max_cost)
        for candidate in progress.track(finalists, "Confirming the finalists", len(finalists)):
            measure(candidate)
        # A sample can flatter them all. Before saying that nothing meets the limit, try the safest.
        reserves = [c for c in screened.safest(limit) if c not in finalists] if limit else []
        for candidate in reserves[:_MOST_RESERVES]:
            if not found.meeting(limit):
                measure(candidate)
        return found


def _add(found: CandidateSet, candidates: list[Candidate]) -> None:
    for candidate in candidates:
        if not any(candidate.is_like(other) for other in found.candidates):
            found.candidates.append(candidate)


def _is_out(found: CandidateSet, probe: Candidate) -> bool:
    """Whether it is barred, or one that is as fair within chance has a clearly lower loss."""
    reach = probe.disparity + probe.contrasts.unfairness_error
    rivals = [c for c in found.candidates if c.disparity <= reach and not found.bar(c)]
    best = min(rivals, key=lambda c: c.loss, default=probe)
    return bool(found.bar(probe)) or found.is_worse(probe, best, _FAR)


def _constant(validation: Validation) -> Candidate:
    """The best that can be done without looking at anyone: at a fixed share, a lottery."""
    target = validation.training.target
    value = (
        quantiles(target.values, [0.5], target.weight)
        if validation.loss == "mae"
        else target.mean()
    )
    scores = validation.rule.scores(np.tile(value, (len(validation.measured), 1)))
    return validation.measure(_CONSTANT, {}, scores)
