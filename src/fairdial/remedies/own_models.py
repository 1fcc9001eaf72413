"""The user's estimators in the search: as they are, and without some columns."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fairdial.errors import InputError, quoted
from fairdial.remedies import adjusted, retrained
from fairdial.remedies.common.base import Remedy
from fairdial.remedies.common.candidate import Candidate, Settings, by_bargain, strongest_first
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.method import NO_LIMIT, LimitMethod
from fairdial.remedies.user_estimator.prefit import is_frozen
from fairdial.results.tradeoff import MethodLabel
from fairdial.runtime import progress

_MOST_ALONE, _TOGETHER = 30, (2, 3, 4, 6, 9, 14)
"""So many columns are dropped one at a time; then so many of the best at once."""
_CHALLENGER = MethodLabel("challenger", "name")


@dataclass(frozen=True)
class _Unremedied(LimitMethod):
    """Its models are retrained ones without a limit, which have `estimator_`."""

    classifier: type[Remedy] = retrained.RetrainedClassifier
    regressor: type[Remedy] = retrained.RetrainedRegressor
    saved: str = retrained.METHOD.saved

    shares_fits, has_own_class, keeps_estimator = False, False, True

    def obstacle(self, validation: Validation, asked_for: bool) -> str | None:
        return None

    def plain_settings(self, validation: Validation) -> Settings | None:
        return None

    def explore(self, validation: Validation, proxies: list[Hashable]) -> list[Candidate]:
        return []


class _Own(_Unremedied):
    def plain_settings(self, validation: Validation) -> Settings:
        return NO_LIMIT

    def estimator(self, validation: Validation, settings: Settings) -> Remedy:
        if is_frozen(validation.estimator):
            free = {"selection_rate": "free"} if validation.training.classes else {}
            return adjusted.METHOD.estimator(validation, settings | free)
        return super().estimator(validation, settings)


@dataclass(frozen=True)
class Challengers(_Unremedied):
    name: str = "challenger"
    label: MethodLabel = _CHALLENGER
    estimators: Mapping[str, Any] = field(default_factory=dict)

    def variant(self, validation: Validation, settings: Settings) -> Validation:
        estimator = self.estimators[name := settings["name"]]
        return validation.once((self.name, name), lambda: validation.for_estimator(estimator))

    def explore(self, validation: Validation, proxies: list[Hashable]) -> list[Candidate]:
        found = []
        for name in self.estimators:
            try:
                found += self.measure(validation, [{"name": name}])
            except InputError as error:
                raise InputError(f"Of the challenger {quoted(name)}: {error}") from error
        return found

    def estimator(self, validation: Validation, settings: Settings) -> Remedy:
        return OWN_ESTIMATOR.estimator(validation, NO_LIMIT)


class _Dropped(_Unremedied):
    needs_estimator = turns_columns = True

    def obstacle(self, validation: Validation, asked_for: bool) -> str | None:
        if validation.estimator is None or is_frozen(validation.estimator):
            return "it needs an estimator= that can be fitted again"
        return "there is only one feature" if len(validation.training.candidates) < 2 else None

    def variant(self, validation: Validation, settings: Settings) -> Validation:
        drop = tuple(settings["drop"])
        return validation.once(
            (self.name, drop), lambda: validation.for_estimator(validation.estimator, drop)
        )

    def explore(self, validation: Validation, proxies: list[Hashable]) -> list[Candidate]:
        """Without each column, the suspects first; then without several bargains, or drivers."""
        training, refusals, drivers = validation.training, [], validation.drivers
        suspects = dict.fromkeys([*drivers, *proxies, *training.candidates])
        names = [x for x in suspects if x in training.candidates]

        def run(grid: list[list[Hashable]]) -> list[Candidate]:
            found = []
            for drop in progress.track(grid, "Dropping columns", len(grid)):
                try:
                    found += self.measure(validation, [NO_LIMIT | {"drop": drop}])
                except InputError as error:
                    refusals.append(error)
            return found

        alone = run([[name] for name in names[:_MOST_ALONE]])
        (plain,) = OWN_ESTIMATOR.measure(validation, [NO_LIMIT])
        best = [alone[k].settings["drop"][0] for k in by_bargain(plain, alone)][: len(names) - 1]
        sizes = dict.fromkeys(min(size, len(best)) for size in _TOGETHER)
        sets = [*(best[:size] for size in sizes), *strongest_first(drivers[: len(names) - 1])]
        several = run(list({frozenset(x): x for x in reversed(sets) if len(x) > 1}.values())[::-1])
        if refusals:
            validation.notes.append(
                f"Skipped {len(refusals)} of the ways to drop columns. {refusals[0]}"
            )
        if len(names) > _MOST_ALONE:
            validation.notes.append(
                f"Only {_MOST_ALONE} columns were dropped in turn, the drivers and proxies first."
            )
        return alone + several


OWN_ESTIMATOR = _Own("estimator", MethodLabel("your model", "limit", off=""))
DROPPED = _Dropped(
    "dropped",
    MethodLabel(
        "your model with columns dropped",
        "drop",
        does="is your model, fitted again without some columns",
    ),
)
