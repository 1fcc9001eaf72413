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
from fairdial.stats.design import Design, LinearModel, suitable_threads
from fairdial.stats.families import Family, Likelihood, Point, inverse_link
from fairdial.tables.encoder import Feature

MAX_CODED_COLUMNS = 10_000


@parameters
class Linear(Remedy):
    alpha: float = 0.0

    def _fit_on(self, training: Training, fit: Callable[[Training], list[Feature]]) -> Self:
        with suitable_threads(training.columns):
            return super()._fit_on(training, fit)

    def _check_size(self, features: Sequence[Feature], target: Target) -> None:
        check_number("alpha", self.alpha, 0)
        widths = [max(len(feature.levels), 1) for feature in features]
        total = sum(widths) * target.n_outputs
        if total > MAX_CODED_COLUMNS:
            raise InputError(
                f"A linear model would have {total:,} coded columns"
                f"{' over all classes' if target.n_outputs > 1 else ''}, and the limit is "
                f"{MAX_CODED_COLUMNS:,}. Merge or leave out the levels of "
                f"{quoted(features[int(np.argmax(widths))].name)}, or use the forest."
            )

    def _keep(self, likelihood: Likelihood, point: Point) -> None:
        design = likelihood.design
        self.family_: Family = likelihood.family
        self.linear_: LinearModel = design.model(design.raw(point.coefficients))

    def _keep_plain(self, likelihood: Likelihood, point: Point, training: Training) -> None:
        """Keep a fit on X alone, with its coefficients."""
        self._keep(likelihood, point)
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
