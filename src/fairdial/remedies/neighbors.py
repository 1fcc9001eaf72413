"""Deweighted nearest neighbours."""

from dataclasses import replace
from typing import ClassVar

from fairdial.errors import InputError, check_whole
from fairdial.remedies.base import Classifier, Regressor, check_jobs, parameters
from fairdial.remedies.deweighted import Deweighted
from fairdial.remedies.training import Training
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns
from fairdial.stats.neighbors import place_neighbors

_FAR = 5
"""Weights whose mean is so many times 1, or as small a part, are no numbers of rows."""


@parameters
class _Neighbors(Deweighted):
    n_neighbors: int = 25
    n_jobs: int | None = -1

    holds_rows: ClassVar[bool] = True
    # They fit no effect of a level and hide no row, and in so few rows most levels are rare.
    rare_from: ClassVar[int] = 100

    def _fit_weighted(self, training: Training, weights: Array) -> None:
        check_jobs(self.n_jobs)
        k, target = check_whole("n_neighbors", self.n_neighbors, 1), training.target
        mean = target.total / len(target.values)
        if target.weight is not None and not target.counted and not 1 / _FAR <= mean <= _FAR:
            # As numbers of rows, a survey's weights would make one row all the neighbours.
            target = replace(target, weight=target.weight / mean)
            training.notes.append(f"The weights were divided by their mean, {mean:.3g}.")
        self.neighbors_ = place_neighbors(training.columns, target, weights, k)
        self.n_samples_fit_ = target.total

    def _predict(self, columns: Columns) -> Array:
        if self.n_samples_fit_ < self.neighbors_.k * (1 - 1e-13):
            raise InputError(
                f"n_neighbors={self.neighbors_.k} is more than the "
                f"n_samples={self.n_samples_fit_:g} rows that the model was fitted on. Lower it, "
                "or fit on more rows."
            )
        return self.neighbors_.predict(columns, self.n_jobs)


@parameters
class DeweightedNeighborsClassifier(Classifier, _Neighbors):
    """The class shares of the nearest rows, with each standardised column scaled by its weight.

    Rows tied at the last place share it, so the order of the rows does not matter. The fitted
    model holds its training rows, without S.

    Parameters
    ----------
    sensitive, deweight, proxies, categorical, person, unknown, threshold, positive
        As in `DeweightedForestClassifier`.
    n_neighbors
        A `sample_weight` of 3 fills three of these places.
    """


@parameters
class DeweightedNeighborsRegressor(Regressor, _Neighbors):
    """`DeweightedNeighborsClassifier` for a numeric outcome: the neighbours' mean."""
