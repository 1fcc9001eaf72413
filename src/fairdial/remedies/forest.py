"""The deweighted random forest."""

from numbers import Integral
from typing import Any, Literal

import numpy as np

from fairdial.errors import check_choice, check_number, check_whole
from fairdial.learners.trees.forest import GrownForest, grow_forest
from fairdial.remedies.common.base import (
    Classifier,
    Regressor,
    check_jobs,
    parameters,
    seed_of,
)
from fairdial.remedies.common.candidate import Settings
from fairdial.remedies.common.deweighted import DEWEIGHTS, Deweighted, DeweightedMethod
from fairdial.remedies.common.training import Training
from fairdial.remedies.common.validation import Validation
from fairdial.results.tradeoff import MethodLabel
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, class_shares


@parameters
class _Forest(Deweighted):
    """A random forest that offers a column of weight w to its nodes w times as often.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : {"auto", "sqrt", "log2"}, int, float or None
        The columns offered at a node, on average: a number, a share, or None for all. Of p columns,
        "auto" is √p, and p/3 in regression.
    min_samples_split : int
        The fewest rows that are split.

    Attributes
    ----------
    feature_importances_ : array of shape (n_features_in_,)
        Each column's share of the fall in impurity.
    """

    n_estimators: int = 500
    max_features: Literal["auto", "sqrt", "log2"] | int | float | None = "auto"
    min_samples_split: int = 11
    random_state: Any = None
    n_jobs: int | None = -1

    draws_rows = True

    def _fit_weighted(self, training: Training, weights: Array, previous: Any) -> GrownForest:
        check_jobs(self.n_jobs)
        return grow_forest(
            training.columns,
            training.target,
            weights,
            seed=seed_of(self.random_state),
            n_trees=check_whole("n_estimators", self.n_estimators, 1),
            max_features=self._offered(len(weights)),
            min_split=check_whole("min_samples_split", self.min_samples_split, 2),
            n_jobs=self.n_jobs,
        )

    def _keep(self, grown: GrownForest, training: Training) -> None:
        self.forest_ = grown.forest
        names = [feature.name for feature in training.features]
        importances = dict(zip(names, grown.importances, strict=True))
        self.feature_importances_ = np.array(
            [importances.get(x, 0.0) for x in training.table.names]
        )
        out_of_bag = np.full((training.table.n_rows or 0, training.target.n_outputs), np.nan)
        out_of_bag[slice(None) if training.rows is None else training.rows] = grown.out_of_bag
        if training.classes:
            self.oob_decision_function_ = class_shares(out_of_bag)
        else:
            self.oob_prediction_ = out_of_bag[:, 0]

    def _offered(self, n_columns: int) -> int | None:
        wanted = self.max_features
        if isinstance(wanted, Integral):
            return check_whole("max_features", wanted, 1)
        if isinstance(wanted, str):
            rule = check_choice("max_features", wanted, ("auto", "sqrt", "log2"))
            if rule == "auto":
                return None
            return max(1, int((np.sqrt if rule == "sqrt" else np.log2)(max(n_columns, 1))))
        share = 1 if wanted is None else check_number("max_features", wanted, 0, 1)
        return max(1, int(share * n_columns))

    def _predict(self, columns: Columns) -> Array:
        return self.forest_.predict(columns, self.n_jobs)


@parameters
class DeweightedForestClassifier(Classifier, _Forest):
    """A random forest that offers a column of weight w to its nodes w times as often.

    Attributes
    ----------
    oob_decision_function_ : array of shape (rows, classes)
        Each training row's class shares, from the trees that did not draw it.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("repaid")
    >>> model = fd.DeweightedForestClassifier(sensitive="race", deweight={"postcode": 0.1})
    >>> model.fit(X, y).predict_proba(X.drop(columns="race")).shape
    (1000, 2)
    """


@parameters
class DeweightedForestRegressor(Regressor, _Forest):
    """A regression forest that offers a column of weight w to its nodes w times as often.

    Attributes
    ----------
    oob_prediction_ : array of shape (rows,)
        Each training row's prediction, from the trees that did not draw it.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("debt_ratio")
    >>> model = fd.DeweightedForestRegressor(sensitive="race", deweight={"postcode": 0.1})
    >>> model.fit(X, y).predict(X.drop(columns="race")).shape
    (1000,)
    """


class _Method(DeweightedMethod):
    def fixed(self, validation: Validation) -> Settings:
        return {"n_estimators": 500 if validation.n_rows <= 5000 else 200}

    def out_of_sample(self, model: Any, validation: Validation, dials: list[Any]) -> list[Array]:
        path = model._path(validation.training, dials)
        return [found.fit.out_of_bag[validation.measured] for found in path]


METHOD = _Method(
    "forest",
    MethodLabel("deweighted forest", "deweight", does=DEWEIGHTS),
    DeweightedForestClassifier,
    DeweightedForestRegressor,
    saved="forest_ feature_importances_ oob_decision_function_ oob_prediction_",
)
