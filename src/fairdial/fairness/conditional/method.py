"""Which way the groups are compared like for like."""

import numpy as np

from fairdial.errors import InputError, quoted
from fairdial.fairness.conditional.confounders import Confounders
from fairdial.fairness.conditional.pairs import Conditional
from fairdial.fairness.conditional.residual import Residual
from fairdial.fairness.conditional.stratified import Stratified
from fairdial.fairness.views import View
from fairdial.stats.arrays import Array, sum_by
from fairdial.stats.groups import Grouping

MOST_GROUPS = 100
"""For comparisons by residuals."""
_MOST_CELLS = 5_000_000
_NEARLY_EVERYONE = 0.9


class TooManyGroupsError(InputError):
    """For the comparison that these confounders need."""


def conditional(
    view: View,
    metric: str,
    grouping: Grouping,
    confounders: Confounders,
    reference: int | None,
    confidence: float,
) -> Conditional:
    """By exact strata where those hold nearly everyone, and otherwise by fits."""
    one_category = len(confounders.levels) == 1 and not confounders.numeric
    exact = not grouping.estimated and (
        one_category or _nearly_everyone(grouping, confounders.exact, view.weights.count)
    )
    if exact and not confounders.numeric and view.weights.person is None:
        if grouping.size * confounders.strata.size <= _MOST_CELLS:
            return Stratified(view, metric, grouping, confounders.strata, confidence)
    if grouping.n_known > MOST_GROUPS:
        raise TooManyGroupsError(
            f"{quoted(grouping.name)} has {grouping.n_known:,} groups, and with these confounders "
            f"the limit is {MOST_GROUPS}. Merge some, or give fewer and coarser confounders."
        )
    return Residual(view, metric, grouping, confounders, exact, reference, confidence)


def _nearly_everyone(grouping: Grouping, strata: Array, count: Array | None) -> bool:
    """Whether, outside the largest group, nearly all share a stratum with someone of that group."""
    sizes = grouping.expected(count)[: grouping.n_known]
    if len(sizes) < 2:
        return True
    people = np.ones(len(strata)) if count is None else count
    largest = grouping.codes == sizes.argmax()
    others = people * (~largest & (grouping.codes < grouping.n_known))
    accompanied = sum_by(strata, 0, people * largest)[strata] > 0
    return bool(others[accompanied].sum() >= _NEARLY_EVERYONE * others.sum())
