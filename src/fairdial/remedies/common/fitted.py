"""The half of an estimator that predicts. It loads neither scikit-learn nor numba."""

from typing import Any

import numpy as np

from fairdial.errors import InputError, listing, quoted
from fairdial.fairness.decisions import Rule
from fairdial.learners.linear.model import Family, LinearModel, inverse_link
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, require_finite
from fairdial.stats.groups import MISSING
from fairdial.tables.encoder import Feature, encode
from fairdial.tables.labels import find_label
from fairdial.tables.table import Table, matching_names
from fairdial.tables.unknown import without_unknown


class Fitted:
    features_: list[Feature]

    def _predict(self, columns: Columns) -> Array:
        """Shape (rows, outputs), as in `Target`."""
        raise NotImplementedError

    @property
    def _coded_features(self) -> list[Feature]:
        return self.features_

    def _encode(self, table: Table) -> Columns:
        return encode(table, self._coded_features)

    def _scores(self, table: Table, columns: Columns) -> Array:
        """The outputs for a table, which `columns` holds coded."""
        return require_finite(self._predict_table(table, columns))

    def _predict_table(self, table: Table, columns: Columns) -> Array:
        return self._predict(columns)

    def _rule(self) -> Rule:
        return Rule()


class FittedClassifier(Fitted):
    threshold: float
    positive: Any
    classes_: Array

    def _rule(self, outcome: Any = "y") -> Rule:
        threshold = getattr(self, "own_threshold_", self.threshold)
        if self.positive is None:
            return Rule(threshold)
        classes = self.classes_.tolist()
        label = find_label(self.positive, classes, "positive", outcome)
        return Rule(threshold, positive=classes.index(label))

    def _decide(self, shares: Array) -> Array:
        n_classes, rule = len(self.classes_), self._rule()
        if n_classes > 2:
            return self.classes_[np.argmax(np.asarray(rule.decide(shares, n_classes)), axis=1)]
        positive = rule.is_positive(shares[:, rule.positive])
        return self.classes_[np.where(positive, rule.positive, 1 - rule.positive)]


class FittedLinear(Fitted):
    family_: Family
    linear_: LinearModel

    def _predict(self, columns: Columns) -> Array:
        return inverse_link(self.family_, self.linear_.predictor(columns))


class FittedFairRidge(FittedLinear):
    unknown: Any
    n_sensitive_: int
    """So many of the first features are S."""

    def _encode(self, table: Table) -> Columns:
        attributes = self.features_[: self.n_sensitive_]
        for feature in attributes:
            if not matching_names(feature.name, table.names):
                raise InputError(
                    f"Fair ridge needs {quoted(feature.name)} at prediction, and it is not a "
                    "column. Add it, or use a remedy that needs no sensitive attribute."
                )
        columns = encode(table, self.features_)
        for feature, array in zip(attributes, columns.arrays, strict=False):
            if MISSING in feature.levels and (array < 0).any():
                series = without_unknown(table.column(feature.name, "sensitive"), self.unknown)[0]
                array[array < 0] = feature.encode(series)[array < 0]
            unknown = array < 0 if feature.levels else np.isnan(array)
            if unknown.any():
                seen = f" It was fitted on {listing(feature.levels)}." if feature.levels else ""
                raise InputError(
                    f"Fair ridge needs {quoted(feature.name)} in every row, but in row "
                    f"{np.argmax(unknown) + 1:,} it is missing (NaN) or new.{seen}"
                )
        return columns
