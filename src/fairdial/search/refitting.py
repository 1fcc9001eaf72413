"""The rule by which one of scikit-learn's searches picks a model within a limit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairdial.docstrings import documented
from fairdial.errors import InputError, check_number, listing
from fairdial.fairness.criteria import CRITERIA
from fairdial.stats.arrays import Array


@dataclass(frozen=True)
class BestWithin:
    limit: float
    score: str | None
    unfairness: str | None

    def __call__(self, results: Mapping[str, Any]) -> int:
        prefix = "mean_test_"
        means = {
            k.removeprefix(prefix): np.asarray(v)
            for k, v in results.items()
            if k.startswith(prefix)
        }
        fair = [self.unfairness] if self.unfairness else self._guess(means)
        useful = [self.score] if self.score else [name for name in means if name not in fair]
        if len(fair) != 1 or len(useful) != 1 or not {*fair, *useful} <= set(means):
            raise InputError(
                "best_within needs one scorer of utility and one from make_scorer, and the "
                f"search has {listing(means)}. If it has both, say which is which with score= "
                "and unfairness=."
            )
        unfairness, score = -means[fair[0]], means[useful[0]]
        unfairness = np.where(np.isnan(score), np.nan, unfairness)
        if np.isnan(unfairness).all():
            raise InputError("No candidate could be scored. The search's warnings say why.")
        within = unfairness <= self.limit
        if not within.any():
            raise InputError(
                f"No candidate is within limit={self.limit:g}; the least unfair has "
                f"{np.fmin.reduce(unfairness):.3g}. Raise the limit, or widen the grid."
            )
        return int(np.argmax(np.where(within, score, -np.inf)))

    def _guess(self, means: dict[str, Array]) -> list[str]:
        negated = [name for name in means if name != self.score and not (means[name] > 0).any()]
        words = ("fair", "parity", "gap", *CRITERIA)
        return [name for name in negated if any(word in name.lower() for word in words)] or negated


@documented
def best_within(limit: float, *, score: str | None = None, unfairness: str | None = None) -> Any:
    """A `refit=` rule: the best mean score whose mean unfairness is within the limit.

    If no candidate is within the limit, the search fails and says so.

    Parameters
    ----------
    limit : float
        The most unfairness allowed.
    score : str
        The key of the utility in the search's `scoring` dict, needed if both scorers are
        negative and their keys do not tell.
    unfairness : str
        Likewise, the key of the scorer from `make_scorer`.

    Returns
    -------
    callable
        For `refit=`. It takes the search's `cv_results_`, and gives the chosen position.

    Examples
    --------
    >>> import fairdial as fd
    >>> fd.best_within(0.1)({"mean_test_auc": [0.9, 0.8], "mean_test_gap": [-0.2, -0.05]})
    1
    """
    return BestWithin(check_number("limit", limit, 0), score, unfairness)
