"""An audit's figures for one attribute, and the groups that there is room for."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairdial.report import formats as fmt
from fairdial.report.lookup import distinct, where
from fairdial.report.wording import Vocabulary
from fairdial.stats.groups import MISSING

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

Figures = dict[str, dict[Any, Any]]
"""A table's rows by metric, then by group."""


_HEADLINES = (
    ("selection_rate", "fpr", "tpr"),
    ("mean_prediction", "mae"),
    ("error_rate", "auc"),
    ("s_correlation",),
)


def _by_metric(table: pd.DataFrame) -> Figures:
    found: Figures = defaultdict(dict)
    for row in table.itertuples(index=False):
        found[row.metric][getattr(row, "group", None)] = row
    return dict(found)


class Slice:
    """One attribute of an audit; in a multiclass audit, for one class or for all together."""

    def __init__(self, audit: Audit, attribute: Any, label: Any = None) -> None:
        self.audit, self.attribute, self.label = audit, attribute, label
        self.phrase = Vocabulary(audit.settings, label)
        self.reference = audit.settings["reference"].get(attribute)

    @property
    def estimated(self) -> bool:
        """Whether the groups are known only as probabilities."""
        return self.attribute in self.audit.settings.get("estimated", ())

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        return where(table, attribute=self.attribute, label=self.label)

    @cached_property
    def metrics(self) -> Figures:
        return _by_metric(self.rows(self.audit.metrics))

    @cached_property
    def disparities(self) -> Figures:
        return _by_metric(self.rows(self.audit.disparities))

    @cached_property
    def overall(self) -> Figures:
        return _by_metric(self.rows(self.audit.overall))

    @cached_property
    def groups(self) -> list[Any]:
        return list(self.metrics["count"])

    @cached_property
    def by_size(self) -> list[Any]:
        """The largest first, and people of unknown group last."""
        counts = self.metrics["count"]
        return sorted(self.groups, key=lambda group: (group == MISSING, -counts[group].value))

    @property
    def reference_name(self) -> str:
        return fmt.name(self.reference) if self.reference in self.groups else "everyone else"

    @property
    def headlines(self) -> list[str]:
        """The few metrics that say most about this kind of audit."""
        present = ([metric for metric in each if metric in self.metrics] for each in _HEADLINES)
        return next(filter(None, present), [])

    def defined(self, metric: str) -> list[Any]:
        """The rows of the known groups that have this figure, the largest group first."""
        rows = self.metrics.get(metric, {})
        found = (rows[group] for group in self.by_size if group in rows and group != MISSING)
        return [row for row in found if not math.isnan(row.value)]

    def judged(self, metric: str) -> list[Any]:
        """Those of `defined` that are large enough for the criteria."""
        least, counts = self.audit.settings["min_group_size"], self.metrics["count"]
        return [row for row in self.defined(metric) if counts[row.group].value >= least]

    def extremes(self, metric: str) -> list[Any]:
        """The rows with the lowest and the highest value."""
        rows = self.defined(metric)
        return [pick(rows, key=lambda row: row.value) for pick in (min, max) if rows]

    def shown(self, most: int, metrics: Iterable[str] = ()) -> list[Any]:
        """In their own order: the reference, the extremes of `metrics`, then the largest groups."""
        if len(self.groups) <= most:
            return self.groups
        first = [self.reference, *(row.group for m in metrics for row in self.extremes(m))]
        known = [g for g in dict.fromkeys([*first, *self.by_size]) if g in self.metrics["count"]]
        kept = set(known[:most])
        return [group for group in self.groups if group in kept]


def surely_apart(row: Any) -> float:
    """The least size that the interval of a row of `Audit.disparities` allows."""
    return max(0, row.difference_low, -row.difference_high)


def attributes(audit: Audit) -> list[Any]:
    """Each attribute, then their intersection."""
    return distinct(audit.metrics, "attribute")


def classes(audit: Audit) -> list[Any]:
    """The classes of a multiclass audit."""
    return list(audit.settings["classes"]) if audit.settings["task"] == "multiclass" else []
