"""Fair ridge: the remedy that uses S, and needs it at prediction."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from sklearn.base import clone

from fairdial.errors import InputError, check_choice, check_number, listing, quoted
from fairdial.remedies.attributes import with_attributes
from fairdial.remedies.base import Classifier, Regressor, parameters
from fairdial.remedies.linear import Linear, coefficient_table
from fairdial.remedies.training import Training, find_column
from fairdial.results.base import MISSING, ordered_notes
from fairdial.results.path import CoefficientPath
from fairdial.stats.columns import Columns, Target
from fairdial.stats.design import suitable_threads
from fairdial.stats.fair_ridge import DEFINITIONS, Definition, FairFit, FairRidge
from fairdial.stats.families import Family, family_of, inverse_link
from fairdial.tables.encoder import Feature, encode
from fairdial.tables.labels import find_label, same_label
from fairdial.tables.table import Table, matching_names
from fairdial.tables.unknown import without_unknown


@parameters
class _FairRidge(Linear):
    unfairness: float = 0.05
    definition: Definition = "parity"
    reference: Any = None

    needs_sensitive: ClassVar[bool] = True

    def _family(self, target: Target) -> Family:
        return family_of(target)

    def _dial(self, training: Training) -> tuple[FairRidge, list[Feature], list[int]]:
        """The fits along the dial, their features (S first), and S's reference levels."""
        check_choice("definition", self.definition, DEFINITIONS)
        attributes, columns, references = with_attributes(training)
        features = [*attributes, *training.features]
        self._check_size(features, training.target, len(attributes))
        for feature, array in zip(attributes, columns.arrays, strict=False):
            if not feature.levels and np.isnan(array).any():
                raise InputError(
                    f"{quoted(feature.name)} is missing (NaN) in some rows, and fair ridge needs "
                    "it in all. Leave those rows out or, if it holds codes, name it in "
                    "categorical=."
                )
        references = self._references(attributes, references, training)
        family = self._family(training.target)
        dial = FairRidge(columns, references, training.target, family, self.definition, self.alpha)
        return dial, features, references

    def _references(
        self, attributes: Sequence[Feature], defaults: list[int], training: Training
    ) -> list[int]:
        wanted = {}
        if isinstance(self.reference, Mapping):
            wanted = {
                find_column(training.table, k, "reference"): v for k, v in self.reference.items()
            }
        elif self.reference is not None:
            holders = [
                a for a in attributes if a.levels and any(same_label(self.reference, a.levels))
            ]
            wanted = {feature.name: self.reference for feature in holders or attributes[:1]}
        for name in wanted.keys() - {feature.name for feature in attributes if feature.levels}:
            raise InputError(
                f"reference= is for sensitive attributes with levels, and {quoted(name)} is not "
                "one. If it holds codes, name it in categorical=."
            )
        references = list(defaults)
        for j, feature in enumerate(attributes):
            if feature.name in wanted:
                label = find_label(wanted[feature.name], feature.levels, "reference", feature.name)
                references[j] = feature.levels.index(label)
        return references

    def _fit(self, training: Training) -> list[Feature]:
        bound = check_number("unfairness", self.unfairness, 0, 1)
        dial, features, references = self._dial(training)
        fit = dial.fit(bound)
        self._keep(dial.likelihood, fit.coefficients)
        self.coefficients_ = _coefficients(dial, fit, features, references, training.classes)
        self.unfairness_, self.penalty_ = fit.unfairness, fit.penalty
        self.n_sensitive_ = len(references)
        predictor = dial.design.times(fit.coefficients).T
        self._report_gaps(training, inverse_link(self.family_, predictor))
        if bound > 0 and np.isinf(fit.penalty) and self.definition == "opportunity":
            measure = dial.opportunity(fit.coefficients)
            training.notes.append(
                f"No penalty meets the bound of {bound:g}, so S's coefficients are 0. That counts "
                f"as no unfairness, but the measure itself is {measure:.3g}."
            )
        return features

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

    def coefficient_path(
        self, X: Any, y: Any, unfairness: Sequence[float] | None = None, sample_weight: Any = None
    ) -> CoefficientPath:
        """The coefficients at several bounds (default: from 0 to where the bound stops acting)."""
        model = clone(self)
        training = model._read(X, y, sample_weight)
        with suitable_threads(training.columns):
            dial, features, references = model._dial(training)
            if unfairness is None:
                unfairness = np.linspace(0, min(max(dial.fit(1).unfairness, 0), 1), 21).tolist()
            fits = [(x, dial.fit(check_number("unfairness", x, 0, 1))) for x in unfairness]
        n_own = sum(max(len(feature.levels), 1) for feature in features[: len(references)])
        shares = [1.0]
        for feature, terms in zip(features, dial.design.terms, strict=True):
            own = dial.design.means[terms].tolist()
            shares += own if feature.levels else [1.0, *own[1:]]
        blocks = []
        for bound, fit in fits:
            table = _coefficients(dial, fit, features, references, training.classes)
            sensitive = np.isin(np.arange(len(table)), 1 + np.arange(n_own))
            for label, values in table.items():
                block = {"unfairness": bound, "reached": fit.unfairness, "term": table.index}
                block |= {"label": label} if table.shape[1] > 1 else {}
                blocks.append(
                    pd.DataFrame(
                        block
                        | {"coefficient": values.array, "sensitive": sensitive, "share": shares}
                    )
                )
        return CoefficientPath(pd.concat(blocks, ignore_index=True), ordered_notes(training.notes))


def _coefficients(
    dial: FairRidge,
    fit: FairFit,
    features: list[Feature],
    references: list[int],
    classes: list[Any],
) -> pd.DataFrame:
    model, intercept = dial.design.model(fit.coefficients), dial.raw_intercept(fit.coefficients)
    return coefficient_table(dial.design, model, features, classes, references, intercept)


@parameters
class FairRidgeClassifier(Classifier, _FairRidge):
    """Fit on S and on what S leaves of the other columns, shrinking S's part to meet a bound.

    **It needs S at prediction**, even at a bound of 0, which some laws forbid.

    Parameters
    ----------
    sensitive
        Columns of X. A numeric one is a quantity, unless it has at most 20 whole numbers or is
        named in `categorical`.
    unfairness
        The bound, from 0 to 1.
    definition
        "parity": S's share of what the model explains. "opportunity": what S explains of the
        predictions, over what S and the outcome explain. "individual": how differently S makes it
        treat pairs with different outcomes, relative to no penalty.
    reference
        S's level without a coefficient (default: the largest), or a dict by attribute.
    alpha
        Ordinary ridge on the standardised residuals.
    categorical, person, unknown, threshold, positive
        As in `DeweightedForestClassifier`.

    Attributes
    ----------
    unfairness_, penalty_
        The unfairness reached, and the λ that reached it.
    gap_
        The gap between groups that remains on the training rows: in the share selected, or in the
        mean prediction.
    coefficients_
        A table by term. Those of the other columns multiply their residuals from S.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # by design, where S is what predicts
        return tags


@parameters
class FairRidgeRegressor(Regressor, _FairRidge):
    """`FairRidgeClassifier` for a numeric outcome or, with `family="poisson"`, for counts."""

    family: Literal["gaussian", "poisson"] = "gaussian"

    def _family(self, target: Target) -> Family:
        check_choice("family", self.family, ("gaussian", "poisson"))
        if self.family == "poisson" and (target.values.min() < 0 or not target.values.any()):
            raise InputError(
                'family="poisson" needs an outcome that is never below 0, and not all 0.'
            )
        return self.family
