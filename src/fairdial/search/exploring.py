"""Which candidates are measured: all of them or, on a large table, the finalists of a sample."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from fairdial.errors import InputError
from fairdial.remedies import ridge
from fairdial.remedies.adjusted import OWN_ESTIMATOR
from fairdial.remedies.common.method import Method
from fairdial.remedies.common.validation import Candidate, Validation
from fairdial.remedies.methods import METHODS
from fairdial.results.tradeoff import MethodLabel
from fairdial.runtime import progress
from fairdial.search.selection import CandidateSet

SCREENING_ROWS = 30_000
"""With over twice as many search rows, candidates are first screened on this many."""
_MOST_RESERVES = 3
_CONSTANT = "constant"


def method_of(candidate: Candidate) -> Method:
    return METHODS.get(candidate.method, OWN_ESTIMATOR)


def method_labels() -> dict[str, MethodLabel]:
    """Those of every method that a candidate may have."""
    labels = {name: method.label for name, method in METHODS.items()}
    labels[_CONSTANT] = MethodLabel("constant model", off="")
    return labels | {OWN_ESTIMATOR.name: OWN_ESTIMATOR.label}


def usable_methods(validation: Validation, asked: list[str], notes: list[str]) -> list[str]:
    obstacles = {name: METHODS[name].obstacle(validation, bool(asked)) for name in asked or METHODS}
    skipped = [f"Skipped {name}: {why}." for name, why in obstacles.items() if why]
    if len(skipped) == len(obstacles):
        raise InputError(f"None of methods= suits this table. {' '.join(skipped)}")
    notes += skipped
    return [name for name, why in obstacles.items() if not why]


@dataclass(frozen=True)
class Exploration:
    methods: list[str]
    proxies: list[Hashable]
    limit: float | None
    max_cost: float | None
    allow_sensitive: bool

    def run(self, validation: Validation, notes: list[str]) -> list[CandidateSet]:
        """The candidates on all the rows; then those on a sample, if they were screened."""
        if validation.n_rows <= 2 * SCREENING_ROWS:
            return [self._explore(validation)]
        screened = self._explore(validation.sample(SCREENING_ROWS))
        notes.append(
            f"Candidates were screened on {SCREENING_ROWS:,} rows, and the choice made among the "
            f"finalists, fitted on all {validation.n_rows:,}. The column `rows` tells on how many "
            "each was measured."
        )
        return [self._confirm(validation, screened), screened]

    def _explore(self, validation: Validation) -> CandidateSet:
        found = []
        if validation.estimator is not None:
            found += OWN_ESTIMATOR.measure(validation, [{"limit": None}])
        for name in progress.track(self.methods, "Trying the remedies", len(self.methods)):
            found += METHODS[name].explore(validation, self.proxies, self.limit)
        if not any(candidate.plain for candidate in found):
            found += ridge.METHOD.explore(validation, [], None)
        return self._as_set(validation, found)

    def _confirm(self, validation: Validation, screened: CandidateSet) -> CandidateSet:
        """Measure the baseline and the finalists again, on all the search's rows."""
        found: list[Candidate] = []
        explored: set[str] = set()

        def measure(finalists: list[Candidate]) -> None:
            for candidate in finalists:
                method = method_of(candidate)
                if method.shares_fits and not candidate.plain and method.name not in explored:
                    found.extend(method.explore(validation, self.proxies, self.limit))
                    explored.add(method.name)
            others = [candidate for candidate in finalists if candidate.method not in explored]
            for candidate in progress.track(others, "Confirming the finalists", len(others)):
                found.extend(method_of(candidate).measure(validation, [candidate.settings]))

        finalists = [screened.baseline, *screened.finalists(self.limit, self.max_cost)]
        measure(finalists)
        # A sample can flatter them all. Before saying that nothing meets the limit, try the safest.
        reserves = [candidate for candidate in screened.eligible if candidate not in finalists]
        for candidate in sorted(reserves, key=lambda c: c.supported)[:_MOST_RESERVES]:
            if self.limit is None or any(c.supported <= self.limit for c in found):
                break
            measure([candidate])
        return self._as_set(validation, found)

    def _as_set(self, validation: Validation, candidates: list[Candidate]) -> CandidateSet:
        plain = [candidate for candidate in candidates if candidate.plain]
        own = [candidate for candidate in plain if candidate.method == OWN_ESTIMATOR.name]
        baseline = min(own or plain, key=lambda candidate: candidate.loss)
        return CandidateSet(candidates, baseline, _constant(validation), self.allow_sensitive)


def _constant(validation: Validation) -> Candidate:
    """The best that can be done without looking at anyone."""
    target = validation.training.target
    value = target.mean()
    if validation.loss == "mae":
        value = np.median(target.values, keepdims=True)
    elif validation.loss == "error_rate" and target.n_classes == 2:
        value = value.round()
    return validation.measure(_CONSTANT, {}, np.tile(value, (len(validation.measured), 1)))
