"""What `deweight` and `proxies` mean, for all three deweighted models."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairdial.errors import InputError, check_number, quoted
from fairdial.remedies.common.base import Remedy, parameters
from fairdial.remedies.common.candidate import Candidate, Settings, by_bargain, strongest_first
from fairdial.remedies.common.method import Method
from fairdial.remedies.common.training import Training, find_column
from fairdial.remedies.common.validation import Validation
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns
from fairdial.tables.encoder import Feature
from fairdial.tables.table import as_list, name_key

_SHARED_WEIGHTS, _OWN_WEIGHTS = (1, 0.5, 0.2, 0.05, 0), (0.3, 0)
_OWN_DIALS = 5
"""So many proxies are turned one by one; the weaker ones share one dial."""


@dataclass(frozen=True)
class FitOnSome:
    """A fit on the columns whose weight is above 0."""

    kept: Array
    fit: Any

    def predict(self, columns: Columns, n_jobs: int | None) -> Array:
        return self.fit.predict(columns.select(self.kept), n_jobs)


@parameters
class Deweighted(Remedy):
    """S is never a predictor, and need not be there at prediction.

    Parameters
    ----------
    deweight : dict of float by column, or float
        A weight of 1 leaves a column alone, and 0 drops it. One number is for all of `proxies`.
    proxies : name or list of names
        The columns that a single `deweight` applies to.
    """

    deweight: Mapping[Any, float] | float | None = None
    proxies: Any = None

    def _path(self, inputs: Training, dials: Sequence[Any]) -> Iterator[FitOnSome]:
        fit = None
        for dial in dials:
            named = self._named_weights(inputs, dial)
            weights = np.array([named.get(feature.name, 1.0) for feature in inputs.features])
            kept = np.flatnonzero(weights)
            fit = self._fit_weighted(inputs.select(kept), weights[kept], fit)
            yield FitOnSome(kept, fit)

    def _fit(self, training: Training) -> list[Feature]:
        (found,) = self._path(training, [self.deweight])
        if not len(found.kept):
            training.notes.append("No feature is left, so the model predicts a constant.")
        training = training.select(found.kept)
        self._keep(found.fit, training)
        return training.features

    def _fit_weighted(self, training: Training, weights: Array, previous: Any) -> Any:
        """A fit with a weight above 0 for each column. It may start from the `previous` one."""
        raise NotImplementedError

    def _keep(self, fit: Any, training: Training) -> None:
        """Set the fitted attributes."""
        raise NotImplementedError

    def _named_weights(self, training: Training, deweight: Any) -> dict[Hashable, float]:
        proxies, argument = as_list(self.proxies), "deweight"
        if isinstance(deweight, Mapping):
            if proxies:
                raise InputError(
                    "proxies= goes with one number for deweight=. Give a number, or only the dict."
                )
            given = dict(deweight)
        else:
            weight = 1 if deweight is None else check_number("deweight", deweight, 0, 1)
            if self.proxies is None and weight != 1:
                raise InputError(
                    f"deweight={weight:g} does not say which columns. Name them with proxies=, or "
                    "give each column its own weight."
                )
            given, argument = dict.fromkeys(proxies, weight), "proxies"
        weights = {}
        for name, weight in given.items():
            if name_key(name) == name_key(training.outcome) and name not in training.table.names:
                raise InputError(
                    f"{argument}={quoted(name)} is the outcome. Name a feature instead."
                )
            column = find_column(training.table, name, argument)
            if column in training.sensitive:
                raise InputError(
                    f"{argument}={quoted(name)} is a sensitive attribute, which is never a "
                    "predictor. Name its proxies instead."
                )
            if column in weights:
                raise InputError(f"{argument}= names {quoted(column)} twice. Give it once.")
            weights[column] = check_number(f"deweight={quoted(name)} with weight", weight, 0, 1)
        return weights


DEWEIGHTS = "gives less weight to the columns that carry the gap, or leaves them out"


class DeweightedMethod(Method):
    turns_columns = True

    def fixed(self, validation: Validation) -> Settings:
        """The settings other than the weights."""
        raise NotImplementedError

    def plain_settings(self, validation: Validation) -> Settings:
        return {"deweight": {}} | self.fixed(validation)

    def probes(self, validation: Validation, proxies: list[Hashable]) -> list[Settings]:
        sets = [proxies, *([validation.drivers] if validation.drivers else [])]
        dropped = [{"deweight": dict.fromkeys(x, 0)} | self.fixed(validation) for x in sets]
        return [self.plain_settings(validation), *dropped]

    def explore(self, validation: Validation, proxies: list[Hashable]) -> list[Candidate]:
        """One dial for all the proxies; each dropped alone; then the best bargains, one by one.

        Neither proxies nor drivers give the better frontier on every table, so both are tried.
        """
        tried: dict[tuple[Any, ...], Candidate] = {}
        turned = list(dict.fromkeys([*proxies, *validation.drivers]))

        def run(grid: list[dict[Hashable, float]]) -> list[Candidate]:
            keys = [tuple((x, each[x]) for x in turned if each.get(x, 1) != 1) for each in grid]
            new = [key for key in dict.fromkeys(keys) if key not in tried]
            settings = [{"deweight": dict(key)} | self.fixed(validation) for key in new]
            tried.update(zip(new, self.measure(validation, settings), strict=True))
            return [tried[key] for key in keys]

        plain = run([dict.fromkeys(proxies, weight) for weight in _SHARED_WEIGHTS])[0]
        dials = [[name] for name in proxies[:_OWN_DIALS]]
        if weaker := proxies[_OWN_DIALS:]:
            dials.append(weaker)
        if len(dials) > 1:
            alone = run([dict.fromkeys(dial, 0) for dial in dials])
            dropped: dict[Hashable, float] = {}
            grid = []
            for k in by_bargain(plain, alone):
                grid += [dropped | dict.fromkeys(dials[k], weight) for weight in _OWN_WEIGHTS]
                dropped = grid[-1]
            run(grid)
        if validation.drivers:
            run([dict.fromkeys(x, 0) for x in (*strongest_first(validation.drivers), turned)])
        return list(tried.values())
