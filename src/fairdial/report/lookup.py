"""Finding figures in a result's tidy tables, and choosing which groups there is room for."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairdial.report.formats import name
from fairdial.report.wording import Voice
from fairdial.results.audit import Audit
from fairdial.results.base import MISSING
from fairdial.results.proxies import Proxies
from fairdial.stats.arrays import Array

Figures = dict[str, dict[Any, Any]]
"""A table's rows by metric, then by group."""
_HEADLINES = (
    ("selection_rate", "fpr", "tpr"),
    ("mean_prediction", "mae"),
    ("error_rate", "auc"),
    ("s_correlation",),
)


def where(table: pd.DataFrame, **keys: Any) -> pd.DataFrame:
    """The rows with these values. A key that the table lacks is passed over."""
    for key, value in keys.items():
        if key in table:
            table = table[table[key].isna() if value is None else table[key].isin([value])]
    return table


def distinct(table: pd.DataFrame, column: str) -> list[Any]:
    return list(table[column].drop_duplicates())


def _by_metric(table: pd.DataFrame) -> Figures:
    found: Figures = defaultdict(dict)
    for row in table.itertuples(index=False):
        found[row.metric][getattr(row, "group", None)] = row
    return dict(found)


class Slice:
    """One attribute of an audit; in a multiclass audit, for one class or for all together."""

    def __init__(self, audit: Audit, attribute: Any, label: Any = None) -> None:
        self.audit, self.attribute, self.label = audit, attribute, label
        self.voice = Voice(audit.settings, label)
        self.reference = audit.settings["reference"].get(attribute)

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
        return name(self.reference) if self.reference in self.groups else "everyone else"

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


def attributes(audit: Audit) -> list[Any]:
    """Each attribute, then their intersection."""
    return distinct(audit.metrics, "attribute")


def classes(audit: Audit) -> list[Any]:
    """The classes of a multiclass audit."""
    return list(audit.settings["classes"]) if audit.settings["task"] == "multiclass" else []


@dataclass(frozen=True)
class TauGrid:
    """One attribute's correlations, with a row for each column or level; the strongest first."""

    names: list[str]
    groups: list[Any]
    values: Array
    """Shape (3, rows, groups): tau and its limits."""
    n_rows: int
    n_groups: int

    @classmethod
    def of(cls, result: Proxies, attribute: Any, most_rows: int, most_groups: int) -> "TauGrid":
        table = where(result.correlations, attribute=attribute)
        if table.empty:
            return cls([], [], np.zeros((3, 0, 0)), 0, 0)
        groups = distinct(table, "group")
        values = table[["tau", "low", "high"]].to_numpy().T.reshape(3, -1, len(groups))
        sizes = np.nan_to_num(np.abs(values[0]), nan=-1)
        rows = np.argsort(-sizes.max(axis=1), kind="stable")[:most_rows]
        columns = np.sort(np.argsort(-sizes.max(axis=0), kind="stable")[:most_groups])
        names = [
            name(row.feature) + ("" if row.level is None else f" = {name(row.level)}")
            for row in table.iloc[rows * len(groups)].itertuples()
        ]
        return cls(names, [groups[c] for c in columns], values[:, rows][..., columns], *sizes.shape)
