"""Categories as bins, in an order that comes from some rows and shows none its own outcome."""

import numpy as np
import pandas as pd

from fairdial.learners.level_effects import has_many_levels, prior_people
from fairdial.learners.trees.binning import Binned
from fairdial.learners.trees.levels import order_levels, score_levels
from fairdial.learners.trees.walking import bin_levels
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target
from fairdial.stats.people import weight_per_person

_PRIOR_PEOPLE = 0.01, 20


class Categories:
    """Those of one table, for one target whose rows weigh `weight`."""

    def __init__(self, binned: Binned, target: Target, weight: Array) -> None:
        self._codes, self._firsts = binned.codes, np.cumsum([0, *binned.binning.slots])
        self._by_age = binned.levels_by_age
        self._priors = _priors(binned.columns, target) * weight.sum() / target.total
        person = np.arange(len(weight)) if target.person is None else pd.factorize(target.person)[0]
        self.person = person.astype(np.uint32)

    def fill_bins(
        self, salt: np.uint64, sample: Array, rows: Array, label: int, bins: Array
    ) -> Array:
        """Fill the first columns of `bins`, for all rows, from `rows`; return each level's bin.

        The arguments are those of the kernels in `levels`.
        """
        codes, firsts, priors = self._codes, self._firsts, self._priors
        level_bins, bag = np.zeros(firsts[-1], np.uint8), (sample, rows, label)
        if len(codes):
            order_levels(codes, *bag, self._by_age, firsts, priors, level_bins)
            bin_levels(codes, level_bins, 0, codes.shape[1], bins)
        for c in np.flatnonzero(priors):
            slots = firsts[c], firsts[c + 1]
            score_levels(salt, codes[c], self.person, *bag, slots, priors[c], level_bins, bins[c])
        return level_bins


def _priors(columns: Columns, target: Target) -> Array:
    """For each category: the weight by which its levels are shrunk, or 0 if they are few."""
    return np.array(
        [
            np.clip(prior_people(codes, n_levels, target), *_PRIOR_PEOPLE)
            * weight_per_person(target)
            if has_many_levels(codes, n_levels, target)
            else 0.0
            for codes, n_levels in columns
            if n_levels
        ]
    )
