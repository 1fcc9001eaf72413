"""Deweighted nearest neighbours."""

from dataclasses import replace
from typing import Any, ClassVar

from fairdial.errors import InputError, check_whole
from fairdial.learners.neighbors.model import Neighbors, place_neighbors
from fairdial.remedies.common.base import Classifier, Regressor, check_jobs, parameters
from fairdial.remedies.common.candidate import Candidate, Settings
from fairdial.remedies.common.deweighted import DEWEIGHTS, Deweighted, DeweightedMethod
from fairdial.remedies.common.training import Training
from fairdial.remedies.common.validation import Validation
from fairdial.results.tradeoff import MethodLabel
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns

_FAR = 5
"""Weights whose mean is so many times 1, or as small a part, are no numbers of rows."""


@parameters
class _Neighbors(Deweighted):
    """Nearest neighbours, with each standardised column scaled by its weight.

    Parameters
    ----------
    n_neighbors : int
        Rows tied at the last place share it, so the order of the rows does not matter. A
        `sample_weight` of 3 fills three of these places.
    """

    n_neighbors: int = 25
    n_jobs: int | None = -1

    holds_rows: ClassVar[bool] = True
    # They fit no effect of a level and hide no row, and in so few rows most levels are rare.
    rare_from: ClassVar[int] = 100

    def _fit_weighted(self, training: Training, weights: Array, previous: Any) -> Neighbors:
        check_jobs(self.n_jobs)
        k, target = check_whole("n_neighbors", self.n_neighbors, 1), training.target
        mean = target.total / len(target.values)
        if target.weight is not None and not target.counted and not 1 / _FAR <= mean <= _FAR:
            # As numbers of rows, a survey's weights would make one row all the neighbours.
            target = replace(target, weight=target.weight / mean)
            training.notes.append(f"The weights were divided by their mean, {mean:.3g}.")
        return place_neighbors(training.columns, target, weights, k)

    def _keep(self, neighbors: Neighbors, training: Training) -> None:
        self.neighbors_, self.n_samples_fit_ = neighbors, float(neighbors.values[:, 0].sum())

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

    The fitted model holds its training rows, without S.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("repaid")
    >>> model = fd.DeweightedNeighborsClassifier(sensitive="race", deweight={"income": 0.3})
    >>> model.fit(X, y).predict_proba(X.drop(columns="race")).shape
    (1000, 2)
    """


@parameters
class DeweightedNeighborsRegressor(Regressor, _Neighbors):
    """The mean of the nearest rows, with each standardised column scaled by its weight.

    The fitted model holds its training rows, without S.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("debt_ratio")
    >>> model = fd.DeweightedNeighborsRegressor(sensitive="race", deweight={"income": 0.3})
    >>> model.fit(X, y).predict(X.drop(columns="race")).shape
    (1000,)
    """


class _Method(DeweightedMethod):
    def fixed(self, validation: Validation) -> Settings:
        return {"n_neighbors": _Neighbors.n_neighbors}

    def obstacle(self, validation: Validation, asked_for: bool) -> str | None:
        n_rows, cv = validation.n_rows, validation.cv
        if n_rows * (cv - 1) // cv <= _Neighbors.n_neighbors:
            return "there are too few rows"
        if n_rows**2 * len(validation.training.columns) > 1e10 and not asked_for:
            return "it would be slow on so large a table; name it in methods= to try it"
        return None

    def remarks(self, candidate: Candidate, classes: bool) -> list[str]:
        return ["The chosen model holds its training rows, without the sensitive attributes."]


METHOD = _Method(
    "neighbors",
    MethodLabel("deweighted neighbours", "deweight", does=DEWEIGHTS),
    DeweightedNeighborsClassifier,
    DeweightedNeighborsRegressor,
    saved="neighbors_ n_samples_fit_",
)
