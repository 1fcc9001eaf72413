"""What `deweight` and `proxies` mean, for all three deweighted models."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from fairdial.errors import InputError, check_number, quoted
from fairdial.remedies.base import Remedy, parameters
from fairdial.remedies.training import Training, find_column
from fairdial.stats.arrays import Array
from fairdial.tables.encoder import Feature
from fairdial.tables.table import as_list, name_key


@parameters
class Deweighted(Remedy):
    """S is never a predictor. A weight of 1 leaves a column alone, and 0 drops it."""

    deweight: Mapping[Any, float] | float | None = None
    proxies: Any = None

    def _fit(self, training: Training) -> list[Feature]:
        named = self._named_weights(training)
        weights = np.array([named.get(feature.name, 1.0) for feature in training.features])
        kept = np.flatnonzero(weights)
        if not len(kept):
            training.notes.append("No feature is left, so the model predicts a constant.")
        training = training.select(kept)
        self._fit_weighted(training, weights[kept])
        return training.features

    def _fit_weighted(self, training: Training, weights: Array) -> None:
        """Fit with a weight above 0 for each column."""
        raise NotImplementedError

    def _named_weights(self, training: Training) -> dict[Hashable, float]:
        proxies, argument = as_list(self.proxies), "deweight"
        if isinstance(self.deweight, Mapping):
            if proxies:
                raise InputError(
                    "proxies= goes with one number for deweight=. Give a number, or only the dict."
                )
            given = dict(self.deweight)
        else:
            weight = 1 if self.deweight is None else check_number("deweight", self.deweight, 0, 1)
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
