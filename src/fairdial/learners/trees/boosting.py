"""The default learner: scikit-learn's histogram gradient boosting, kept as our own plain trees.

Plain trees can be checked when a file is opened, and do not depend on scikit-learn's version.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from fairdial.learners.trees.binning import Binning, cut_points
from fairdial.learners.trees.ensemble import Ensemble
from fairdial.learners.trees.growing import COLUMN_SHIFT, MISSING_BIN, MISSING_LEFT
from fairdial.runtime.threads import without_openmp
from fairdial.stats.arrays import Array, sum_by
from fairdial.stats.columns import Columns, Target
from fairdial.stats.folds import assign_folds, random_folds
from fairdial.stats.people import weight_per_person

_PRIOR_ROWS, _FOLDS = 10, 5
_FEW_ROUNDS = 50
"""For a table that is too small to stop early on."""


@dataclass(frozen=True)
class Boosted:
    """One ensemble for each output; several classes are each set against the rest."""

    ensembles: list[Ensemble]
    n_classes: int

    @property
    def rounds(self) -> list[int]:
        return [len(ensemble.level_bins) for ensemble in self.ensembles]

    def predict(self, columns: Columns) -> Array:
        """Shape (rows, outputs)."""
        raw = np.hstack([ensemble.predict(columns) for ensemble in self.ensembles])
        if not self.n_classes:
            return raw
        shares = special.expit(raw)
        return shares / shares.sum(axis=1, keepdims=True) if raw.shape[1] > 1 else shares


def boost(columns: Columns, target: Target, seed: int, rounds: list[int] | None = None) -> Boosted:
    """Fit for these `rounds` or, by default, until a tenth of the rows show no more gain."""
    binning = Binning.of(columns)
    bins, codes = binning.apply(columns)
    matrix = np.where(bins == MISSING_BIN, np.nan, bins).T
    rng = np.random.default_rng(seed)
    ensembles = []
    for k, outcome in enumerate(target.matrix().T):
        level_bins = np.zeros(binning.slots.sum(), np.uint8)
        for j, first in enumerate(np.cumsum(binning.slots) - binning.slots):
            slots = binning.slots[j]
            order = _order_levels(codes[j] - first, slots, outcome, target, rng)
            matrix[:, j], level_bins[first : first + slots] = order
        if (
            np.ptp(outcome) == 0
            or not len(columns)
            or not (usable := ~np.isnan(matrix).all(axis=0)).any()
        ):
            mean = np.average(outcome, weights=target.weight)
            start = special.logit(np.clip(mean, 1e-9, 1 - 1e-9)) if target.n_classes else mean
            ensembles.append(_as_forest([], float(start), binning, level_bins))
            continue
        matrix[:, ~usable] = 0
        model = make_booster(outcome, bool(target.n_classes), seed, rounds[k] if rounds else None)
        with without_openmp():
            _fit_booster(model, matrix, outcome, target, rng)
        ensembles.append(as_forest(model, binning, level_bins))
    return Boosted(ensembles, target.n_classes)


def make_booster(outcome: Array, classes: bool, seed: int, rounds: int | None) -> Any:
    # Only fitting needs them, and they take a while to load.
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    n = len(outcome)
    fewest = min(outcome.sum(), n - outcome.sum()) if classes else n
    stops = rounds is None and n >= 500 and fewest >= 20
    return (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(
        max_iter=rounds or (300 if stops else _FEW_ROUNDS),
        max_leaf_nodes=int(np.clip(n // 1000, 6, 31)),
        min_samples_leaf=int(np.clip(n // 20, 2, 20)),
        l2_regularization=1.0,
        early_stopping=stops,
        validation_fraction=0.1 if n > 10_000 else 0.2,
        random_state=seed % 2**32,
    )


def _fit_booster(
    model: Any, matrix: Array, outcome: Array, target: Target, rng: np.random.Generator
) -> None:
    """With several rows a person, the rows that stop it early must be other people's."""
    weight = np.ones(len(outcome)) if target.weight is None else target.weight
    if target.person is not None and model.early_stopping:
        held = (
            assign_folds([outcome], round(1 / model.validation_fraction), rng, target.person) == 0
        )
        if all(len(np.unique(outcome[side])) > 1 for side in (held, ~held)):
            tested = {
                "X_val": matrix[held],
                "y_val": outcome[held],
                "sample_weight_val": weight[held],
            }
            model.fit(matrix[~held], outcome[~held], sample_weight=weight[~held], **tested)
            return
        model.set_params(early_stopping=False, max_iter=_FEW_ROUNDS)
    model.fit(matrix, outcome, sample_weight=target.weight)


def _order_levels(
    codes: Array, size: int, outcome: Array, target: Target, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Bin a category by its levels' shrunk mean outcomes: each row's bin, and each level's.

    Code 0 is for unseen and rare levels, which stand at the mean of all rows.
    """
    weight = np.ones(len(codes)) if target.weight is None else target.weight / target.weight.mean()
    overall = np.average(outcome, weights=weight)
    keys = random_folds(len(codes), _FOLDS, rng, target.person) * size + codes
    weight = weight * (codes > 0)
    mass, sums = (
        sum_by(keys, _FOLDS * size, values).reshape(_FOLDS, size)
        for values in (weight, weight * (outcome - overall))
    )
    means = sums.sum(axis=0) / (mass.sum(axis=0) + _PRIOR_ROWS)
    by_row = means[codes]
    if size > 30 or target.total / weight_per_person(target) < 30 * size:
        # With small levels a row's own outcome would show in its bin, so take the other folds'.
        by_row = ((sums.sum(axis=0) - sums) / (mass.sum(axis=0) - mass + _PRIOR_ROWS)).ravel()[keys]
    edges = cut_points(by_row)
    return np.searchsorted(edges, by_row), np.searchsorted(edges, means)


def as_forest(model: Any, binning: Binning, level_bins: Array) -> Ensemble:
    """A fitted booster's raw predictions as plain trees. It has no public view of its trees."""
    trees = [round_[0].nodes for round_ in model._predictors]
    return _as_forest(trees, float(model._baseline_prediction.item()), binning, level_bins)


def _as_forest(trees: list[Array], start: float, binning: Binning, level_bins: Array) -> Ensemble:
    stump = np.array([[0, -1, -1]])
    splits, leaves = ([], []) if trees else ([stump], [np.zeros(1)])
    for nodes in trees:
        is_leaf = nodes["is_leaf"].astype(bool)
        place = np.where(is_leaf, -np.cumsum(is_leaf), np.cumsum(~is_leaf) - 1)
        inner = nodes[~is_leaf]
        cut = np.clip(np.floor(inner["num_threshold"]), 0, MISSING_BIN - 1).astype(int)
        rule = (inner["feature_idx"] << COLUMN_SHIFT) + cut
        rule += inner["missing_go_to_left"].astype(int) * MISSING_LEFT
        own = np.column_stack([rule, place[inner["left"]], place[inner["right"]]])
        splits.append(own if len(own) else stump)
        leaves.append(nodes["value"][is_leaf])
    scale = max(float(np.abs(values).max()) for values in leaves) or 1.0
    leaves = [values[:, None] / scale for values in leaves]
    return Ensemble.of(
        binning, splits, leaves, [level_bins] * len(splits), start, scale * len(splits)
    )
