"""What the linear remedies share: prediction, their limit, and the table of coefficients."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fairdial.errors import InputError, check_number, quoted
from fairdial.learners.linear.design import Design, dense_width, suitable_threads
from fairdial.learners.linear.families import Likelihood
from fairdial.learners.linear.model import LinearModel, inverse_link
from fairdial.remedies.common.base import Remedy, parameters
from fairdial.remedies.common.candidate import Candidate, Settings
from fairdial.remedies.common.fitted import FittedLinear
from fairdial.remedies.common.method import Method
from fairdial.remedies.common.training import Training
from fairdial.remedies.common.validation import Validation
from fairdial.stats.arrays import Array, rounded
from fairdial.stats.columns import Columns, Target
from fairdial.tables.encoder import Feature

SAVED = "family_ linear_ coefficients_"
"""The fitted attributes of every linear remedy."""
MAX_CODED_COLUMNS, MAX_CELLS = 200_000, 100_000_000
MAX_FOR_FEW_ROWS = 2000
"""Memory grows with the square of the columns, however few the rows are."""


def size_problem(n_levels: Sequence[int], target: Target, n_base: int = 0) -> str | None:
    """Why a linear model is too large, if it is. The first `n_base` columns are S."""
    total = sum(max(levels, 1) for levels in n_levels) * target.n_outputs
    dense = dense_width(n_levels, n_base) * target.n_outputs
    size = f"a linear model would have {total:,} coded columns"
    if target.n_outputs > 1:
        size += " over all classes"
    if total > MAX_CODED_COLUMNS:
        return f"{size}, and the limit is {MAX_CODED_COLUMNS:,}"
    most = max(MAX_FOR_FEW_ROWS, len(target.values) * target.n_outputs)
    if dense > most:
        return f"{size}, and for {len(target.values):,} rows the limit is {most:,}"
    if total * dense > MAX_CELLS:
        return (
            f"{size}, {dense:,} of them outside its largest category, and the limit on the "
            f"product of the two is {MAX_CELLS:,}"
        )
    return None


@dataclass(frozen=True)
class LinearFit:
    likelihood: Likelihood
    coefficients: Array
    unfairness: float = np.nan
    """As the remedy's own bound measures it, if it has one."""

    @cached_property
    def model(self) -> LinearModel:
        return self.likelihood.design.fitted(self.coefficients)

    def predict(self, columns: Columns, n_jobs: int | None) -> Array:
        return inverse_link(self.likelihood.family, self.model.predictor(columns))


@parameters
class Linear(FittedLinear, Remedy):
    """A linear, logistic or softmax model.

    Parameters
    ----------
    alpha : float
        Ordinary ridge on the standardised columns, added to the deviance.

    Attributes
    ----------
    coefficients_ : DataFrame
        A row for each term, on the columns' own scales. A classifier's are log odds: of the second
        of two classes, or in a column for each of more.
    """

    alpha: float = 0.0

    def _fit_on(self, training: Training, fit: Callable[[Training], list[Feature]]) -> Self:
        with suitable_threads(training.columns):
            return super()._fit_on(training, fit)

    def __getstate__(self) -> dict[str, Any]:
        """skops, which stores a pipeline, takes no frames."""
        state = dict(super().__getstate__())
        if (table := state.get("coefficients_")) is not None:
            state["coefficients_"] = [table.to_numpy(), list(table.index), list(table.columns)]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(parts := state.get("coefficients_"), list):
            state = state | {"coefficients_": _by_term(*parts)}
        super().__setstate__(state)

    def _check_size(self, features: Sequence[Feature], target: Target, n_base: int = 0) -> None:
        check_number("alpha", self.alpha, 0)
        n_levels = [len(feature.levels) for feature in features]
        if problem := size_problem(n_levels, target, n_base):
            widest = features[int(np.argmax(n_levels))]
            way_out = (
                f"Merge the levels of {quoted(widest.name)}" if widest.levels else "Drop columns"
            )
            raise InputError(f"{problem.capitalize()}. {way_out}, or use the forest.")

    def _keep(self, fit: LinearFit, training: Training) -> None:
        self.family_, self.linear_ = fit.likelihood.family, fit.model
        self.coefficients_ = self._coefficients(fit, training)

    def _coefficients(self, fit: Any, training: Training) -> pd.DataFrame:
        design = fit.likelihood.design
        return coefficient_table(design, fit.model, training.features, training.classes)


def coefficient_table(
    design: Design,
    model: LinearModel,
    features: Sequence[Feature],
    classes: list[Any],
    bases: Sequence[int] = (),
    intercept: Array | None = None,
) -> pd.DataFrame:
    """Coefficients on the columns' own scales, dates by the day, with a row for each term.

    A level is measured against its column's base, which shows as 0: the largest level, or for the
    first columns, the one in `bases`.
    """
    at_zero, terms, blocks = model.intercept.copy(), ["(intercept)"], []
    for j, (feature, effect) in enumerate(zip(features, model.effects, strict=True)):
        if feature.levels:
            base = bases[j] if j < len(bases) else np.argmax(design.means[design.terms[j]])
            at_zero += effect[base]
            terms += [f"{feature.name}={level}" for level in feature.levels]
            blocks.append(effect[:-1] - effect[base])
        else:
            at_mean = effect[0] * model.centres[j]
            at_zero -= at_mean
            terms += [str(feature.name), f"{feature.name}=(missing)"][: len(design.terms[j])]
            blocks.append(np.array([effect[0], effect[1] + at_mean])[: len(design.terms[j])])
    values = np.vstack([at_zero if intercept is None else intercept, *blocks])
    return _by_term(values, terms, classes if len(classes) > 2 else ["coefficient"])


def _by_term(values: Array, terms: list[str], columns: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(values, pd.Index(terms, object, name="term"), pd.Index(columns, object))


@dataclass(frozen=True)
class LinearMethod(Method):
    shares: tuple[float, ...] = ()
    """The bounds that are tried, as shares of the unbounded fit's unfairness."""

    def fixed(self, validation: Validation) -> Settings:
        """A touch of ordinary ridge keeps a level with a handful of rows from extremes."""
        return {"alpha": 0.01}

    def obstacle(self, validation: Validation, asked_for: bool) -> str | None:
        training = validation.training
        inputs = self.estimator(validation, {})._inputs(training).columns
        n_base = len(inputs) - len(training.columns)
        if problem := size_problem(inputs.n_levels, training.target, n_base):
            return problem
        if (width := training.columns.width * training.target.n_outputs) > 1000 and not asked_for:
            way_in = "name it in methods= to try it"
            return f"a linear model would have {width:,} coded columns; {way_in}"
        return None

    def _grid(self, validation: Validation) -> list[Settings]:
        """From the loosest bound to the tightest."""
        fixed = self.fixed(validation)

        def unbounded() -> float:
            model: Any = self.estimator(validation, fixed)
            with suitable_threads(validation.training.columns):
                (fit,) = model._path(model._inputs(validation.training), [1])
            return np.clip(fit.unfairness, 0, 1)

        top = validation.once(self.name, unbounded)
        bounds = dict.fromkeys(rounded(top * share) for share in self.shares)
        return [{"unfairness": bound} | fixed for bound in bounds]

    def probes(self, validation: Validation, proxies: list[Hashable]) -> list[Settings]:
        return self._grid(validation)[:2]

    def explore(self, validation: Validation, proxies: list[Hashable]) -> list[Candidate]:
        return self.measure(validation, self._grid(validation))
