"""The sensitive attributes as columns, for the linear remedies that fit on them."""

import numpy as np
import pandas as pd

from fairdial.remedies.training import Training
from fairdial.results.base import MISSING
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns
from fairdial.tables.encoder import Feature, learn_feature
from fairdial.tables.groups import Grouping
from fairdial.tables.values import as_numbers, is_continuous, kind_of


def sensitive_columns(groupings: list[Grouping]) -> Columns:
    """Each attribute as its groups or, if continuous, its numbers."""
    return Columns(
        [g.codes if g.values is None else g.values for g in groupings],
        [g.size if g.values is None else 0 for g in groupings],
        len(groupings[0].codes),
    )


def with_attributes(training: Training) -> tuple[list[Feature], Columns, list[int]]:
    """S's codings, the training columns with S first, and each attribute's default reference."""
    coded = [_learn(series) for series in training.sensitive_series()]
    columns = Columns(
        [*(array for _, array in coded), *training.columns.arrays],
        [*(len(feature.levels) for feature, _ in coded), *training.columns.n_levels],
        training.columns.n_rows,
    )
    references = [_largest_known(*pair, training.target.weight) for pair in coded]
    return [feature for feature, _ in coded], columns, references


def _learn(series: pd.Series) -> tuple[Feature, Array]:
    """A few whole numbers are groups, as they are in an audit."""
    codes = kind_of(series) == "number" and not is_continuous(series)
    return learn_feature(series, categorical=codes and not (as_numbers(series) % 1 > 0).any())


def _largest_known(feature: Feature, codes: Array, weight: Array | None) -> int:
    if not feature.levels:
        return 0
    sizes = np.bincount(codes, weight, len(feature.levels))
    return int(np.argmax(sizes * [level != MISSING for level in feature.levels]))
