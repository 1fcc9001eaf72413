"""Each method's out-of-sample outputs, for several settings at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fairdial.remedies.attributes import sensitive_columns
from fairdial.search.bench import Bench, Candidate, Fold
from fairdial.stats.arrays import Array
from fairdial.stats.bounded import BoundedCorrelation
from fairdial.stats.columns import Columns, facing
from fairdial.stats.design import suitable_threads
from fairdial.stats.fair_ridge import FairFit, FairRidge
from fairdial.stats.families import Likelihood, Point, family_of, inverse_link
from fairdial.stats.forest_growing import grow_forest
from fairdial.stats.neighbors import place_neighbors
from fairdial.stats.priors import plain_likelihood
from fairdial.stats.ridge import deweighted_ridge

Settings = dict[str, Any]


def try_settings(bench: Bench, method: str, grid: list[Settings]) -> list[Candidate]:
    """Measure one method at each of these settings, which are its estimator's arguments."""
    with suitable_threads(bench.training.columns):
        outputs = _TRIALS[method](bench, grid) if grid else []
    return [
        bench.measure(
            method,
            settings,
            output,
            plain=_is_plain(settings),
            needs_sensitive=method == "fair-ridge",
        )
        for settings, output in zip(grid, outputs, strict=True)
    ]


def _is_plain(settings: Settings) -> bool:
    return (
        not settings.get("deweight")
        and settings.get("limit") is None
        and "unfairness" not in settings
    )


def constant(bench: Bench) -> Candidate:
    """The best that can be done without looking at anyone."""
    target, goal = bench.training.target, bench.goal
    value = target.mean()
    if goal.loss == "mae":
        value = np.median(target.values, keepdims=True)
    elif goal.loss == "error_rate" and target.n_classes == 2:
        value = value.round()
    return bench.measure("constant", {}, np.tile(value, (bench.n_rows, 1)))


def _weights(bench: Bench, settings: Settings) -> Array:
    return np.array([settings["deweight"].get(f.name, 1.0) for f in bench.training.features])


def _forest(bench: Bench, grid: list[Settings]) -> list[Array]:
    outputs = []
    for settings in grid:
        kept = np.flatnonzero(weights := _weights(bench, settings))
        columns, target = bench.training.columns.select(kept), bench.training.target
        trees = settings["n_estimators"]
        grown = grow_forest(
            columns, target, weights[kept], seed=bench.seed, n_trees=trees, n_jobs=bench.n_jobs
        )
        outputs.append(grown.out_of_bag)
    return outputs


def _neighbors(bench: Bench, grid: list[Settings]) -> list[Array]:
    def predict(fold: Fold) -> list[Array]:
        outputs = []
        for settings in grid:
            kept = np.flatnonzero(weights := _weights(bench, settings))
            k = settings["n_neighbors"]
            model = place_neighbors(fold.columns.select(kept), fold.target, weights[kept], k)
            outputs.append(model.predict(fold.tested.select(kept), bench.n_jobs))
        return outputs

    return bench.cross_predict(predict)


def _linear(likelihood: Likelihood, fit: Point | FairFit, columns: Columns) -> Array:
    model = likelihood.design.fitted(fit.coefficients)
    return inverse_link(likelihood.family, model.predictor(columns))


def _ridge(bench: Bench, grid: list[Settings]) -> list[Array]:
    def predict(fold: Fold) -> list[Array]:
        likelihood, point, outputs = plain_likelihood(fold.columns, fold.target), None, []
        for settings in grid:
            point = deweighted_ridge(
                likelihood, _weights(bench, settings), settings["alpha"], point
            )
            outputs.append(_linear(likelihood, point, fold.tested))
        return outputs

    return bench.cross_predict(predict)


def fair_ridge_dial(bench: Bench, alpha: float, rows: Array) -> FairRidge:
    (columns, references), target = bench.with_attributes, bench.training.target.take(rows)
    return FairRidge(columns.take(rows), references, target, family_of(target), alpha=alpha)


def _fair_ridge(bench: Bench, grid: list[Settings]) -> list[Array]:
    def predict(fold: Fold) -> list[Array]:
        dial = fair_ridge_dial(bench, grid[0]["alpha"], fold.train)
        tested = bench.with_attributes[0].take(fold.test)
        return [_linear(dial.likelihood, dial.fit(s["unfairness"]), tested) for s in grid]

    return bench.cross_predict(predict)


def bounded_dial(bench: Bench, alpha: float, rows: Array) -> BoundedCorrelation:
    likelihood = plain_likelihood(
        bench.training.columns.take(rows), bench.training.target.take(rows)
    )
    return BoundedCorrelation(likelihood, sensitive_columns(bench.groupings).take(rows), alpha)


def _bounded(bench: Bench, grid: list[Settings]) -> list[Array]:
    def predict(fold: Fold) -> list[Array]:
        dial, steps = bounded_dial(bench, grid[0]["alpha"], fold.train), -(-10 // len(grid))
        points = [dial.fit(settings["unfairness"], steps) for settings in grid]
        return [_linear(dial.likelihood, point, fold.tested) for point in points]

    return bench.cross_predict(predict)


def _adjusted(bench: Bench, grid: list[Settings]) -> list[Array]:
    fits, outputs = bench.adjustment, []
    for settings in grid:
        limit = settings.get("limit")
        scores = (
            fits.scores
            if limit is None
            else fits.adjusted_scores(fits.adjuster.meet(limit).multipliers)
        )
        outputs.append(facing(scores, bench.goal.positive))
    return outputs


_TRIALS: dict[str, Callable[[Bench, list[Settings]], list[Array]]] = {
    "forest": _forest,
    "neighbors": _neighbors,
    "ridge": _ridge,
    "fair-ridge": _fair_ridge,
    "bounded-correlation": _bounded,
    "adjusted": _adjusted,
    "estimator": _adjusted,
}
