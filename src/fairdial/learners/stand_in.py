"""A model of another model's outputs, for when only those are at hand."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairdial.learners.trees.binning import Binned, Binning
from fairdial.learners.trees.booster import TreeShape
from fairdial.learners.trees.boosting import Boosted, Boosting, as_outputs
from fairdial.stats.arrays import Array, divide
from fairdial.stats.columns import Columns, Target
from fairdial.stats.folds import random_folds, splits

_FOLDS = 5


@dataclass(frozen=True)
class StandIn:
    model: Boosted
    columns: Columns
    fidelity: float
    """The share of the outputs' variance that it explains, on rows that it has not seen."""

    @classmethod
    def of(
        cls, columns: Columns, target: Target, seed: int, most_rows: int, rate: float = 0.15
    ) -> StandIn:
        """It is fitted on four fifths of at most `most_rows` rows, and stopped by the rest."""
        rng = np.random.default_rng(seed)
        rows = np.sort(rng.choice(columns.n_rows, min(most_rows, columns.n_rows), replace=False))
        sample, target = columns.take(rows), target.take(rows)
        train, test = next(splits(random_folds(len(rows), _FOLDS, rng, target.person)))
        shape = TreeShape(
            int(np.clip(len(rows) // 300, 6, 31)), int(np.clip(len(rows) // 100, 2, 20)), rate
        )
        fits = Boosting(
            Binning.of(sample).apply(sample), target, [(train, test)], seed, shape=shape
        )
        actual = target.values[test].astype(float)
        left = np.mean((fits.tested[0][:, 0] - actual) ** 2)
        return cls(fits.models[0], columns, float(1 - divide(left, actual.var())))

    def __call__(self, rows: list[Array]) -> Array:
        """For made-up people, each column of whom comes from its own rows."""
        ensemble = self.model.ensembles[0]
        raw = ensemble.predict_binned(self._binned.mixed(rows), -1)
        return as_outputs(raw, self.model.n_classes)[:, 0]

    @cached_property
    def _binned(self) -> Binned:
        return self.model.ensembles[0].bin(self.columns, -1)

    @property
    def codes(self) -> list[Array]:
        """As `Walk` takes them."""
        return [np.nan_to_num(array, nan=np.inf) for array in self.columns.arrays]
