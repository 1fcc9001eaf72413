"""An audit's conditional comparison with the reference: pooled, and in each stratum."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fairdial.auditing.tidy import Block, objects, with_limits
from fairdial.errors import quoted
from fairdial.fairness.conditional.confounders import Confounders
from fairdial.fairness.conditional.hidden import StratumGap
from fairdial.fairness.conditional.method import conditional
from fairdial.fairness.conditional.pairs import Local
from fairdial.fairness.views import View
from fairdial.fairness.within import means_within
from fairdial.stats.arrays import Array
from fairdial.stats.estimates import Comparison, compare_differences
from fairdial.stats.groups import Grouping
from fairdial.tables.references import REST

_MOST_NAMED = 20


class LikeForLike:
    """The `groups` against the `reference`. Those flagged `vague` have no figures."""

    def __init__(
        self,
        view: View,
        metric: str,
        given: Confounders,
        grouping: Grouping,
        groups: Array,
        reference: int | None,
        vague: Array,
        confidence: float,
    ) -> None:
        self._label, self._metric, self._confidence = view.label, metric, confidence
        self._view, rows = view.selection
        self._grouping, self._given = grouping.take(rows), given.take(rows)
        self._groups, self._reference = groups, reference
        self.conditional = conditional(
            self._view, metric, self._grouping, self._given, reference, confidence
        )
        self._hidden = np.where(
            vague[groups] | (reference is not None and vague[reference]), np.nan, 0
        )
        self._pairs = self.conditional.against(groups, reference) if len(groups) else None

    @property
    def comparison(self) -> Comparison:
        assert self._pairs is not None
        found = self.conditional.compare(self._pairs.pooled)
        difference, ratio = (np.array(x) + self._hidden for x in (found.difference, found.ratio))
        return Comparison(tuple(difference), tuple(ratio), found.p_value + self._hidden)

    @property
    def notes(self) -> list[str]:
        if self._pairs is None:
            return []
        labels, alone = self._grouping.labels, np.rint(self._pairs.alone + self._hidden)
        against = "the rest" if self._reference is None else quoted(labels[self._reference])
        each = [
            f"{own:,.0f} of {quoted(labels[group])} and {other:,.0f} of {against}"
            for group, own, other in zip(self._groups, *alone, strict=True)
            if own + other > 0
        ]
        if not each:
            return self.conditional.notes
        more = "; and more" if each[_MOST_NAMED:] else ""
        return [
            *self.conditional.notes,
            f"By {quoted(self._grouping.name)}, some people have nobody comparable in the other "
            "group, and the conditional comparison says nothing about them: "
            f"{'; '.join(each[:_MOST_NAMED])}{more}.",
        ]

    def blocks(self, disparities: list[StratumGap]) -> Iterator[Block]:
        """The rows of `Audit.strata`, stratum by stratum."""
        local = [] if self._pairs is None else self._pairs.local()
        parts = (
            self._given.levels if len(local) > 1 or self._given.numeric else [self._given.strata]
        )
        for partition, own in zip(parts, local, strict=False):
            yield self._block(partition, own, disparities)

    def _block(self, partition: Grouping, local: Local, disparities: list[StratumGap]) -> Block:
        grouping, view, binary = self._grouping, self._view, self.conditional.binary
        values, confidence = view.values(self._metric), self._confidence
        found = means_within(values, view.weights, grouping, partition.codes, binary, confidence)
        places = {label: k for k, label in enumerate(partition.labels)}
        differences = np.full((3, grouping.size, partition.size), np.nan)
        own = np.array([places[local.partition.labels[k]] for k in local.strata], int)
        first, second = (
            x.with_interval(confidence) for x in (local.matched.first, local.matched.second)
        )
        differences[:, self._groups[:, None], own] = self.conditional.possible(
            compare_differences(first, second, confidence)
        )
        flagged = np.zeros(differences.shape[1:], bool)
        for each in (each for each in disparities if each.confounder == partition.name):
            flagged[[each.higher, each.lower], places[each.stratum]] = True
        stratum, group = np.nonzero(np.rint(found.n[: grouping.n_known]).T)
        found = found.take((group, stratum))
        reference: Any = REST if self._reference is None else grouping.labels[self._reference]
        return {
            "attribute": grouping.name,
            "given": partition.name,
            "stratum": objects(partition.labels)[stratum],
            "group": objects(grouping.labels)[group],
            "reference": reference,
            "label": self._label,
            "value": found.value,
            "low": found.low,
            "high": found.high,
            "n": np.rint(found.n).astype(int),
            **with_limits("difference", tuple(differences[:, group, stratum] + 0 * found.value)),
            "disparity": flagged[group, stratum],
        }
