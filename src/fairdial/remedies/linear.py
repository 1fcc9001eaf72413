"""What the linear remedies share: prediction, their limit, and the table of coefficients."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from fairdial.errors import InputError, check_number, quoted
from fairdial.remedies.base import Remedy, parameters
from fairdial.remedies.training import Training
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target
from fairdial.stats.design import Design, dense_width, suitable_threads
from fairdial.stats.families import Family, Likelihood, Point, inverse_link
from fairdial.stats.linear_model import LinearModel
from fairdial.tables.encoder import Feature

MAX_CODED_COLUMNS, MAX_CELLS = 200_000, 100_000_000
MAX_FOR_FEW_ROWS = 2000
"""Memory grows with the square of the columns, however few the rows are."""


def size_problem(n_levels: Sequence[int], target: Target, n_base: int = 0) -> str | None:
    """Why a linear model is too large, if it is. The first `n_base` columns are S."""
    total = sum(max(levels, 1) for levels in n_levels) * target.n_outputs
    dense = dense_width(n_levels, n_base) * target.n_outputs
    size = f"a linear model would have {total:,} coded columns"
    size += " over all classes" * (target.n_outputs > 1)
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


@parameters
class Linear(Remedy):
    alpha: float = 0.0

    def _fit_on(self, training: Training, fit: Callable[[Training], list[Feature]]) -> Self:
        with suitable_threads(training.columns):
            return super()._fit_on(training, fit)

    def _check_size(self, features: Sequence[Feature], target: Target, n_base: int = 0) -> None:
        check_number("alpha", self.alpha, 0)
        n_levels = [len(feature.levels) for feature in features]
        if problem := size_problem(n_levels, target, n_base):
            widest = features[int(np.argmax(n_levels))]
            way_out = (
                f"Merge the levels of {quoted(widest.name)}" if widest.levels else "Drop columns"
            )
            raise InputError(f"{problem.capitalize()}. {way_out}, or use the forest.")

    def _keep(self, likelihood: Likelihood, coefficients: Array) -> None:
        self.family_: Family = likelihood.family
        self.linear_: LinearModel = likelihood.design.fitted(coefficients)

    def _keep_plain(self, likelihood: Likelihood, point: Point, training: Training) -> None:
        """Keep a fit on X alone, with its coefficients."""
        self._keep(likelihood, point.coefficients)
        self.coefficients_ = coefficient_table(
            likelihood.design, self.linear_, training.features, training.classes
        )

    def _predict(self, columns: Columns) -> Array:
        return inverse_link(self.family_, self.linear_.predictor(columns))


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
    return pd.DataFrame(
        np.vstack([at_zero if intercept is None else intercept, *blocks]),
        index=pd.Index(terms, dtype=object, name="term"),
        columns=pd.Index(classes if len(classes) > 2 else ["coefficient"], dtype=object),
    )
