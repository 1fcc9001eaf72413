"""The table of differences between models: by group, in each gap, and in who is selected."""

from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairdial.auditing.comparing.paired import Change, Paired
from fairdial.auditing.estimated import beside
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared
from fairdial.auditing.rows import Rows
from fairdial.auditing.tidy import Block, TableBuilder, objects
from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.verdicts import verdicts
from fairdial.fairness.views import View
from fairdial.stats.arrays import Array
from fairdial.stats.gaps import widening
from fairdial.stats.groups import EVERYONE, Grouping
from fairdial.stats.intervals import mover_difference
from fairdial.stats.probabilities import ProbableGrouping

_MOST_PAIRED = 100
"""The largest groups, among which a gap that has widened is sought."""


class Pair(NamedTuple):
    criterion: str
    view: int
    metric: str
    high: int
    low: int


def differences(prepared: Mapping[Any, Prepared], options: Options) -> pd.DataFrame:
    """Each model against the first. All are prepared from the same rows."""
    (_, first), *others = ((name, each.rows) for name, each in prepared.items())
    estimated = any(grouping.estimated for grouping in first.groupings)
    table = TableBuilder(
        "model attribute group against label metric before after difference low high "
        + ("difference_weighted" if estimated else ""),
        first.task == "multiclass",
    )
    everyone = Grouping(EVERYONE, np.zeros(first.n_rows, np.intp), [EVERYONE], 1)
    for name, rows in others:
        for grouping in (everyone, *first.groupings):
            found = _Differences(first, rows, grouping, options)
            pairs = list(found.pairs())
            blocks = weighted = list(found.blocks(pairs))
            if isinstance(grouping, ProbableGrouping):
                twin = _Differences(first, rows, grouping.weighted(first.weights), options)
                weighted = list(twin.blocks(pairs))
            for block, other in zip(blocks, weighted, strict=True):
                own = beside(block, other) if estimated else block
                own |= {"low": own["difference_low"], "high": own["difference_high"]}
                table.add(model=name, attribute=grouping.name, **own)
    frame, sensitive = table.frame(), next(iter(prepared.values())).settings["sensitive"]
    by_model = (frame[frame["model"].isin([name])] for name, _ in others)
    judged = [x for own in by_model for x in verdicts(own, sensitive, options.confidence)]
    return frame.assign(verdict=pd.Series(judged, dtype=object))


class _Differences:
    def __init__(self, first: Rows, second: Rows, grouping: Grouping, options: Options) -> None:
        self._rows, self._grouping, self._least = first, grouping, options.min_group_size
        self._confidence = options.confidence
        later = {view.label: view for view in second.views}
        self._views = [(view, later[view.label]) for view in first.views if view.label in later]
        if first.whole is not None and second.whole is not None:
            self._views.insert(0, (first.whole, second.whole))
        self._changes = [
            Paired(*views, grouping, options.confidence).changes() for views in self._views
        ]
        self._pooled = [] if first.whole is None else first.across_classes
        if first.whole is not None:
            self._changes[0] = {x: own for x, own in self._changes[0].items() if x in self._pooled}

    def pairs(self) -> Iterator[Pair]:
        """For each criterion: where the first model has its gap, and where one has widened.

        The first is often between two tiny groups, which would hide any harm to large ones.
        """
        sizes = self._grouping.sizes(self._rows.weights)[: self._grouping.n_known]
        by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= self._least)]
        for name, criterion in CRITERIA.items():
            figures = [
                (k, metric, groups)
                for metric in (() if criterion.conditional else criterion.metrics(self._rows.task))
                for k, changes in enumerate(self._changes)
                if metric in changes and not (k and metric in self._pooled)
                if len(groups := by_size[~np.isnan(changes[metric].before[by_size])]) > 1
            ]
            if figures:
                first = max(self._widest(name, *each) for each in figures)[1]
                yield first
                least, other = max(self._widened(first, *each, len(figures)) for each in figures)
                if least > 0:
                    yield other

    def _widest(self, name: str, k: int, metric: str, groups: Array) -> tuple[float, Pair]:
        values = self._changes[k][metric].before
        low, *_, high = groups[np.argsort(values[groups], kind="stable")].tolist()
        return values[high] - values[low], Pair(name, k, metric, high, low)

    def _widened(
        self, first: Pair, k: int, metric: str, groups: Array, n_figures: int
    ) -> tuple[float, Pair]:
        """Of the other pairs, that whose gap has surely grown most, and by at least how much."""
        high, low = np.array(list(permutations(groups[:_MOST_PAIRED], 2))).T
        gap = _of_gap(self._changes[k][metric], high, low)
        difference, least, _ = gap.difference
        wider = widening(self._confidence, n_figures * len(high) // 2)
        least = difference - wider * (difference - least) + 2 * np.minimum(gap.before, 0)
        if (k, metric) == (first.view, first.metric):
            least[np.isin(high, first[3:]) & np.isin(low, first[3:])] = np.nan
        best = int((least := np.nan_to_num(least, nan=-1)).argmax())
        return least[best], Pair(first.criterion, k, metric, int(high[best]), int(low[best]))

    def blocks(self, pairs: list[Pair]) -> Iterator[Block]:
        labels = objects(self._grouping.labels)
        for (view, other), changes in zip(self._views, self._changes, strict=True):
            keys = {"group": labels, "against": None, "label": view.label}
            for metric, change in changes.items():
                yield _block(metric, change) | keys
            if "selection_rate" in changes:
                yield from (_block(*each) | keys for each in self._moved(view, other))
        for name, k, metric, high, low in pairs:
            keys = {
                "group": labels[[high]],
                "against": labels[low],
                "label": self._views[k][0].label,
            }
            yield (
                _block(name, _of_gap(self._changes[k][metric], np.array([high]), np.array([low])))
                | keys
            )

    def _moved(self, first: View, second: View) -> Iterator[tuple[str, Change]]:
        """The people whom only the second model selects, and those whom only the first does."""
        before, after = (np.asarray(view.selection[0].decision) for view in (first, second))
        count, blank = first.weights.count, np.full(self._grouping.size, np.nan)
        for name, flags in (("gained", after & ~before), ("lost", before & ~after)):
            n = np.maximum(np.rint(self._grouping.sum(1.0 * flags, count)), 0)
            n = np.where(self._grouping.vague(first.weights), np.nan, n)
            yield name, Change(blank, blank, (n, n, n), None)


def _of_gap(change: Change, high: Array, low: Array) -> Change:
    sides = [tuple(part[group] for part in change.difference) for group in (high, low)]
    correlation = 0 if change.correlation is None else change.correlation[high, low]
    before, after = (x[high] - x[low] for x in (change.before, change.after))
    return Change(before, after, mover_difference(sides[0], sides[1], correlation), None)  # type: ignore[arg-type]


def _block(metric: str, change: Change) -> Block:
    difference, low, high = change.difference
    ends = {"difference_low": low, "difference_high": high}
    return {
        "metric": metric,
        "before": change.before,
        "after": change.after,
        "difference": difference,
    } | ends
