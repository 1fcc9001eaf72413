"""Fair ridge: the remedy that uses S, and needs it at prediction."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from sklearn.base import clone

from fairdial.docstrings import documented
from fairdial.errors import InputError, check_choice, check_number, quoted
from fairdial.learners.linear.design import suitable_threads
from fairdial.learners.linear.fair_ridge import Definition, FairRidge
from fairdial.learners.linear.families import family_of
from fairdial.learners.linear.model import Family, inverse_link
from fairdial.notes import ordered_notes
from fairdial.remedies.common.base import Classifier, Regressor, parameters
from fairdial.remedies.common.candidate import Settings
from fairdial.remedies.common.fitted import FittedFairRidge
from fairdial.remedies.common.linear import (
    SAVED,
    Linear,
    LinearFit,
    LinearMethod,
    coefficient_table,
)
from fairdial.remedies.common.training import Training, find_column
from fairdial.remedies.common.validation import Validation
from fairdial.results.path import CoefficientPath
from fairdial.results.tradeoff import MethodLabel
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target
from fairdial.stats.groups import MISSING
from fairdial.tables.encoder import Feature, learn_feature
from fairdial.tables.labels import find_label, same_label
from fairdial.tables.values import as_numbers, is_continuous, kind_of


@dataclass(frozen=True, kw_only=True)
class _Fit(LinearFit):
    penalty: float
    solver: FairRidge


@parameters
class _FairRidge(FittedFairRidge, Linear):
    """Fit on S and on what S leaves of the other columns, shrinking S's part to meet a bound.

    Parameters
    ----------
    sensitive : name or list of names
        Columns of X. A numeric one is a quantity, unless it has at most 20 whole numbers or is
        named in `categorical`.
    alpha : float
        Ordinary ridge on the standardised residuals.
    unfairness : float
        The bound, from 0 to 1.
    definition : {"parity", "opportunity", "individual"}
        "parity": S's share of what the model explains. "opportunity": what S explains of the
        predictions, over what S and the outcome explain. "individual": how differently S makes it
        treat pairs with different outcomes, relative to no penalty.
    reference : label, or dict of labels by attribute
        S's level without a coefficient. By default, the largest.

    Attributes
    ----------
    coefficients_ : DataFrame
        A row for each term. Those of the other columns multiply their residuals from S.
    unfairness_ : float
        The unfairness reached.
    penalty_ : float
        The λ that reached it.
    gap_
    """

    unfairness: float = 0.05
    definition: Definition = "parity"
    reference: Any = None

    @property
    def needs_sensitive(self) -> bool:
        return True

    def _family(self, target: Target) -> Family:
        return family_of(target)

    def _inputs(self, training: Training) -> Training:
        """With S as the first features."""
        attributes, arrays = zip(*map(_learn, training.sensitive_series()), strict=True)
        features = [*attributes, *training.features]
        columns = replace(
            training.columns,
            arrays=[*arrays, *training.columns.arrays],
            n_levels=[len(feature.levels) for feature in features],
        )
        return replace(training, features=features, columns=columns)

    def _solver(self, inputs: Training) -> FairRidge:
        check_choice("definition", self.definition, get_args(Definition))
        attributes, target = inputs.features[: len(inputs.sensitive)], inputs.target
        self._check_size(inputs.features, target, len(attributes))
        largest = []
        for feature, array in zip(attributes, inputs.columns.arrays, strict=False):
            if not feature.levels and np.isnan(array).any():
                raise InputError(
                    f"{quoted(feature.name)} is missing (NaN) in some rows, and fair ridge needs "
                    "it in all. Leave those rows out or, if it holds codes, name it in "
                    "categorical=."
                )
            largest.append(_largest_known(feature, array, target.weight))
        references, family = self._references(attributes, largest, inputs), self._family(target)
        return FairRidge(inputs.columns, references, target, family, self.definition, self.alpha)

    def _path(self, inputs: Training, dials: Sequence[float]) -> Iterator[_Fit]:
        bounds, solver = [check_number("unfairness", x, 0, 1) for x in dials], self._solver(inputs)
        for fit in map(solver.fit, bounds):
            shared = solver.likelihood, fit.coefficients, fit.unfairness
            yield _Fit(*shared, penalty=fit.penalty, solver=solver)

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
        inputs = self._inputs(training)
        (fit,) = self._path(inputs, [self.unfairness])
        self._keep(fit, inputs)
        self.unfairness_, self.penalty_ = fit.unfairness, fit.penalty
        self.n_sensitive_ = len(inputs.sensitive)
        predictor = fit.solver.design.times(fit.coefficients).T
        self._report_gaps(training, inverse_link(self.family_, predictor))
        if self.unfairness > 0 and np.isinf(fit.penalty) and self.definition == "opportunity":
            training.notes.append(
                f"No penalty meets the bound of {self.unfairness:g}, so S's coefficients are 0. "
                "That counts as no unfairness, but the measure itself is "
                f"{fit.solver.opportunity(fit.coefficients):.3g}."
            )
        return inputs.features

    def _coefficients(self, fit: _Fit, inputs: Training) -> pd.DataFrame:
        solver, design = fit.solver, fit.solver.design
        model, intercept = design.model(fit.coefficients), solver.raw_intercept(fit.coefficients)
        return coefficient_table(
            design, model, inputs.features, inputs.classes, solver.references, intercept
        )

    @documented
    def coefficient_path(
        self, X: Any, y: Any, unfairness: Sequence[float] | None = None, sample_weight: Any = None
    ) -> CoefficientPath:
        """The coefficients at several bounds. The estimator itself is not fitted.

        Parameters
        ----------
        unfairness : list of float
            The bounds. By default, 21 from 0 to where the bound stops acting.

        Returns
        -------
        CoefficientPath
        """
        model = clone(self)
        inputs = model._inputs(model._read(X, y, sample_weight))
        with suitable_threads(inputs.columns):
            if unfairness is None:
                top = np.clip(next(model._path(inputs, [1])).unfairness, 0, 1)
                unfairness = np.linspace(0, top, 21).tolist()
            fits = list(model._path(inputs, unfairness))
        if not fits:
            raise InputError("unfairness= has no bound. Give some, or leave it out.")
        design, shares = fits[0].solver.design, [1.0]
        n_own = sum(max(len(x.levels), 1) for x in inputs.features[: len(inputs.sensitive)])
        for feature, terms in zip(inputs.features, design.terms, strict=True):
            own = design.means[terms].tolist()
            shares += own if feature.levels else [1.0, *own[1:]]
        blocks = []
        for bound, fit in zip(unfairness, fits, strict=True):
            table = model._coefficients(fit, inputs)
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
        return CoefficientPath(pd.concat(blocks, ignore_index=True), ordered_notes(inputs.notes))


def _learn(series: pd.Series) -> tuple[Feature, Array]:
    """A few whole numbers are groups, as they are in an audit."""
    codes = kind_of(series) == "number" and not is_continuous(series)
    return learn_feature(series, categorical=codes and not (as_numbers(series) % 1 > 0).any())


def _largest_known(feature: Feature, codes: Array, weight: Array | None) -> int:
    if not feature.levels:
        return 0
    sizes = np.bincount(codes, weight, len(feature.levels))
    return int(np.argmax(sizes * [level != MISSING for level in feature.levels]))


@parameters
class FairRidgeClassifier(Classifier, _FairRidge):
    """Logistic or softmax regression on S, and on what S leaves of the other columns.

    It shrinks S's part of the fit to meet a bound. **It needs S at prediction**, even at a bound
    of 0, which some laws forbid.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("repaid")
    >>> model = fd.FairRidgeClassifier(sensitive="race", unfairness=0.02)
    >>> round(model.fit(X, y).unfairness_, 3)
    0.02
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # by design, where S is what predicts
        return tags


@parameters
class FairRidgeRegressor(Regressor, _FairRidge):
    """Linear or Poisson regression on S, and on what S leaves of the other columns.

    It shrinks S's part of the fit to meet a bound. **It needs S at prediction**, even at a bound
    of 0, which some laws forbid.

    Parameters
    ----------
    family : {"gaussian", "poisson"}
        "poisson" is for counts.

    Examples
    --------
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(1000)
    >>> y = X.pop("debt_ratio")
    >>> model = fd.FairRidgeRegressor(sensitive="race", unfairness=0)
    >>> float(model.fit(X, y).coefficients_.loc["race=B", "coefficient"])
    0.0
    """

    family: Literal["gaussian", "poisson"] = "gaussian"

    def _family(self, target: Target) -> Family:
        check_choice("family", self.family, ("gaussian", "poisson"))
        if self.family == "poisson" and (target.values.min() < 0 or not target.values.any()):
            raise InputError(
                'family="poisson" needs an outcome that is never below 0, and not all 0.'
            )
        return self.family


class _Method(LinearMethod):
    def obstacle(self, validation: Validation, asked_for: bool) -> str | None:
        if any(g.values is not None and g.size > g.n_known for g in validation.training.groupings):
            return "it needs a continuous attribute in every row"
        return validation.training.only_probabilities or super().obstacle(validation, asked_for)

    def probes(self, validation: Validation, proxies: list[Hashable]) -> list[Settings]:
        """The two ends of the dial. A bound of 0 takes one fit, where others take about ten."""
        grid = self._grid(validation)
        return [grid[0], grid[-1]]


METHOD = _Method(
    "fair-ridge",
    MethodLabel(
        "fair ridge",
        "unfairness",
        does="is a linear model in which the group may explain only so much of the prediction",
    ),
    FairRidgeClassifier,
    FairRidgeRegressor,
    saved=f"{SAVED} unfairness_ penalty_ n_sensitive_",
    shares=(1, 0.5, 0.2, 0.05, 0),
)
