"""The table of differences between models: by group, in each gap, and in who is selected."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.comparing.paired import Change, Paired
from fairdial.auditing.estimated import beside
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared
from fairdial.auditing.rows import Rows
from fairdial.auditing.tidy import Block, TableBuilder, objects
from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.views import View
from fairdial.stats.groups import EVERYONE, Grouping
from fairdial.stats.intervals import mover_difference
from fairdial.stats.probabilities import ProbableGrouping

Pair = tuple[int, str, int, int]
"""The view and the metric that set a criterion's gap, and its highest and lowest group."""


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
            found = twin = _Differences(first, rows, grouping, options)
            if isinstance(grouping, ProbableGrouping):
                twin = _Differences(first, rows, grouping.weighted(first.weights), options)
            pairs = found.pairs()
            for block, other in zip(found.blocks(pairs), twin.blocks(pairs), strict=True):
                own = beside(block, other) if estimated else block
                own |= {"low": own["difference_low"], "high": own["difference_high"]}
                table.add(model=name, attribute=grouping.name, **own)
    return table.frame()


class _Differences:
    def __init__(self, first: Rows, second: Rows, grouping: Grouping, options: Options) -> None:
        self._rows, self._grouping, self._least = first, grouping, options.min_group_size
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

    def pairs(self) -> dict[str, Pair]:
        """By criterion: where the first model has its gap."""
        grouping, found = self._grouping, {}
        large = grouping.sizes(self._rows.weights)[: grouping.n_known] >= self._least
        for name, criterion in CRITERIA.items():
            gaps: list[tuple[float, Pair]] = []
            for metric in () if criterion.conditional else criterion.metrics(self._rows.task):
                for k, changes in enumerate(self._changes):
                    if metric not in changes or (k and metric in self._pooled):
                        continue
                    values = np.where(large, changes[metric].before[: grouping.n_known], np.nan)
                    if np.count_nonzero(~np.isnan(values)) > 1:
                        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))].tolist()
                        gaps.append(
                            (values[order[-1]] - values[order[0]], (k, metric, order[-1], order[0]))
                        )
            if gaps:
                found[name] = max(gaps, key=lambda gap: gap[0])[1]
        return found

    def blocks(self, pairs: dict[str, Pair]) -> Iterator[Block]:
        labels = objects(self._grouping.labels)
        for (view, other), changes in zip(self._views, self._changes, strict=True):
            keys = {"group": labels, "against": None, "label": view.label}
            for metric, change in changes.items():
                yield _block(metric, change) | keys
            if "selection_rate" in changes:
                yield from (_block(*each) | keys for each in self._moved(view, other))
        for name, (k, metric, high, low) in pairs.items():
            keys = {
                "group": labels[[high]],
                "against": labels[low],
                "label": self._views[k][0].label,
            }
            yield _block(name, _of_gap(self._changes[k][metric], high, low)) | keys

    def _moved(self, first: View, second: View) -> Iterator[tuple[str, Change]]:
        """The people whom only the second model selects, and those whom only the first does."""
        before, after = (np.asarray(view.selection[0].decision) for view in (first, second))
        count, blank = first.weights.count, np.full(self._grouping.size, np.nan)
        for name, flags in (("gained", after & ~before), ("lost", before & ~after)):
            n = np.maximum(np.rint(self._grouping.sum(1.0 * flags, count)), 0)
            n = np.where(self._grouping.vague(first.weights), np.nan, n)
            yield name, Change(blank, blank, (n, n, n), None)


def _of_gap(change: Change, high: int, low: int) -> Change:
    sides = [tuple(part[[group]] for part in change.difference) for group in (high, low)]
    correlation = 0 if change.correlation is None else change.correlation[high, low]
    before, after = (x[[high]] - x[[low]] for x in (change.before, change.after))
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
