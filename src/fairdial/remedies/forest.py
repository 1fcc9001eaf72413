"""The deweighted random forest."""

from numbers import Integral
from typing import Any

import numpy as np

from fairdial.errors import check_choice, check_number, check_whole
from fairdial.remedies.base import (
    Classifier,
    Regressor,
    check_jobs,
    parameters,
    seed_of,
)
from fairdial.remedies.deweighted import Deweighted
from fairdial.remedies.training import Training
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, class_shares
from fairdial.stats.forest_growing import grow_forest


@parameters
class _Forest(Deweighted):
    n_estimators: int = 500
    max_features: int | float | str | None = "auto"
    min_samples_split: int = 11
    random_state: Any = None
    n_jobs: int | None = -1

    draws_rows = True

    def _fit_weighted(self, training: Training, weights: Array) -> None:
        check_jobs(self.n_jobs)
        grown = grow_forest(
            training.columns,
            training.target,
            weights,
            seed=seed_of(self.random_state),
            n_trees=check_whole("n_estimators", self.n_estimators, 1),
            max_features=self._offered(len(weights)),
            min_split=check_whole("min_samples_split", self.min_samples_split, 2),
            n_jobs=self.n_jobs,
        )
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

    Parameters
    ----------
    sensitive
        Columns of X that are never predictors, and need not be there at prediction.
    deweight
        A dict of weights in [0, 1] by column, or one weight for all of `proxies`.
    categorical
        Numeric columns that hold codes.
    person
        The column of X that tells which rows belong to one person. Never a feature.
    unknown
        Labels of S that mean "group not known", as in `audit`.
    n_estimators, min_samples_split, random_state, n_jobs
        As in scikit-learn. The forest is the same for any `n_jobs`.
    max_features
        The columns offered at a node, on average. "auto" is √p, and p/3 in regression.
    threshold, positive
        With two classes, `predict` gives `positive` (default: the second) from this probability.

    Attributes
    ----------
    oob_decision_function_
        Each training row's class shares, from the trees that did not draw it.
    feature_importances_
        Each column of X's share of the fall in impurity.
    notes_
        What was assumed or left out.

    Examples
    --------
    >>> from fairdial.datasets import make_loans
    >>> X = make_loans(1000)
    >>> y = X.pop("repaid")
    >>> model = DeweightedForestClassifier(sensitive="race", deweight={"postcode": 0.1}).fit(X, y)
    >>> model.predict_proba(X.drop(columns="race")).shape
    (1000, 2)
    """


@parameters
class DeweightedForestRegressor(Regressor, _Forest):
    """`DeweightedForestClassifier` for a numeric outcome; it has `oob_prediction_`."""
