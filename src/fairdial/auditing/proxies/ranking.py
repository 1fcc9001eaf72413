"""Whole columns ranked by how well a sensitive attribute can be recovered from them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.proxies import recovery
from fairdial.auditing.proxies.recovery import Recovery
from fairdial.auditing.tidy import TableBuilder
from fairdial.errors import listing, quoted
from fairdial.results.proxies import Ranking
from fairdial.runtime.threads import jobs_for, map_threads
from fairdial.stats.arrays import Array, quantiles, run_starts
from fairdial.stats.columns import Columns, Target
from fairdial.stats.folds import assign_folds, random_folds
from fairdial.stats.groups import CONTINUOUS, Grouping
from fairdial.stats.intervals import normal_quantile
from fairdial.stats.people import clustered
from fairdial.stats.probabilities import ProbableGrouping
from fairdial.tables.encoder import Feature
from fairdial.tables.labels import outcome_task
from fairdial.tables.screening import find_leaks, leak_notes
from fairdial.tables.targets import as_target

FEWEST_MEMBERS = 20
FALSE_ALARMS = 0.01
"""The chance that any column is suggested when none carries the attribute."""
_JOINT_GROUPS, _JOINT_LEVELS = 10, 30


@dataclass(frozen=True)
class _Measure:
    name: str
    chance: float
    worthwhile: float
    """The least excess over chance that is worth a suggestion."""


_AUC, _R2 = _Measure("auc", 0.5, 0.05), _Measure("r2", 0.0, 0.01)


def rank_columns(
    features: list[Feature],
    columns: Columns,
    groupings: list[Grouping],
    outcome: pd.Series | None,
    person: Array | None,
    largest_tau: Array,
    confidence: float,
    seed: int,
) -> Ranking:
    """`largest_tau` has the shape (features, attributes)."""
    rng = np.random.default_rng(seed)
    binned = _binned(columns)
    notes: list[str] = []
    useful = np.full(len(features), np.nan)
    if outcome is not None and outcome.notna().any():
        target, _, missing = as_target(outcome, outcome_task(outcome) != "regression")
        rows = np.flatnonzero(~missing)
        target = replace(target, person=person).take(rows)
        fold = random_folds(len(rows), recovery.FOLDS, rng, target.person)
        actual = target.matrix()
        useful[:] = [recovery.explained(*c, actual, fold).value[0] for c in binned.take(rows)]
        notes += leak_notes(find_leaks(features, columns.take(rows), target))

    table = TableBuilder(
        "feature attribute group measure recovery low high joint tau outcome_r2 suggested"
    )
    together = TableBuilder("attribute group measure recovery low high")
    targets = [
        (x, taus) for g, taus in zip(groupings, largest_tau.T, strict=True) for x in _targets(g)
    ]
    for (grouping, label), taus in targets:
        n_tests = len(features) * len(targets)
        attribute = _Attribute(grouping, label, person, n_tests, confidence, notes)
        singles, whole, losses = attribute.recover(columns, binned, rng)
        together.add(**attribute.row(whole))
        for j, feature in enumerate(features):
            jointly = attribute.clear(losses[j], whole.error).any()
            table.add(
                feature=feature.name,
                joint=np.fmax.reduce(
                    losses[j][attribute.ranked[: losses.shape[1]]], initial=np.nan
                ),
                tau=taus[j],
                outcome_r2=np.maximum(useful[j], 0),
                suggested=attribute.stands_out(singles[j]) or jointly,
                **attribute.row(singles[j]),
            )
    frame = table.frame()
    # AUC and R² share a scale as correlations: 2·AUC − 1 and √R².
    value = frame["recovery"].to_numpy()
    strength = np.where(frame["measure"] == "auc", 2 * value - 1, np.sqrt(np.maximum(value, 0)))
    order = np.lexsort([-strength, ~frame["suggested"].to_numpy()])
    frame, whole_frame = frame.iloc[order], together.frame()
    # Of the probabilities of one attribute's groups, the one that is best recovered stands for all.
    best = whole_frame.sort_values("recovery", ascending=False).drop_duplicates("attribute")
    return Ranking(
        frame.drop_duplicates(["feature", "attribute"], ignore_index=True),
        best.sort_index(ignore_index=True),
        notes,
    )


def _targets(grouping: Grouping) -> list[tuple[Grouping, Any]]:
    """What is recovered, and its label if it is a number: of estimated groups, each probability."""
    if not isinstance(grouping, ProbableGrouping):
        return [(grouping, CONTINUOUS)]
    known = grouping.probabilities[:, : grouping.n_known]
    blank, largest = ~known.any(axis=1), np.argsort(-known.sum(axis=0), kind="stable")
    return [
        (
            Grouping(grouping.name, np.asarray(blank, np.intp), [None], 1, known[:, g]),
            grouping.labels[g],
        )
        for g in largest[int(grouping.size == 2) : _JOINT_GROUPS]
    ]


def _binned(columns: Columns) -> Columns:
    """Numbers as up to 20 ranges, fewer in a small table, and one more for missing."""
    n_bins = int(np.clip(np.cbrt(columns.n_rows), 4, 20))

    def cut(column: tuple[Array, int]) -> tuple[Array, int]:
        array, n_levels = column
        if n_levels:
            return (array + 1, n_levels + 1) if array.min() < 0 else column
        known = np.sort(array[~np.isnan(array)])
        edges = known[run_starts(known)]
        if len(edges) > n_bins:
            edges = np.unique(quantiles(known, np.arange(1, n_bins + 1) / n_bins))
        return np.searchsorted(edges, array).astype(np.uint8), len(edges) + 1

    found = list(map_threads(cut, list(columns), jobs_for(columns.n_rows)))
    return Columns([array for array, _ in found], [size for _, size in found], columns.n_rows)


class _Attribute:
    """One attribute as a target. Its groups are numbered from the largest down."""

    def __init__(
        self,
        grouping: Grouping,
        label: Any,
        person: Array | None,
        n_tests: int,
        confidence: float,
        notes: list[str],
    ) -> None:
        self.name = grouping.name
        self.rows = np.flatnonzero(grouping.codes < grouping.n_known)
        if grouping.values is None:
            counts = np.bincount(grouping.codes[self.rows], minlength=max(grouping.n_known, 1))
            order = np.argsort(-counts, kind="stable")
            self.labels = [grouping.labels[g] for g in order]
            self.ranked = (counts[order] >= FEWEST_MEMBERS) & (np.count_nonzero(counts) > 1)
            self.target = Target(np.argsort(order)[grouping.codes[self.rows]], len(order))
        else:
            self.labels, self.ranked = [label], np.array([len(self.rows) >= FEWEST_MEMBERS])
            self.target = Target(grouping.values[self.rows], 0)
        self.measure = _AUC if grouping.values is None else _R2
        wider = 1.0
        if person is not None and len(self.rows):
            self.target = replace(self.target, person=person[self.rows])
            squares = clustered(None, self.target.person, [self.target.values]).squares
            wider = float(np.sqrt(np.mean(np.asarray(squares))))
        self.z = wider * normal_quantile(confidence)
        """Standard errors take the rows for different people, so with fewer it takes more."""
        self.strict_z = wider * normal_quantile(
            1 - 2 * FALSE_ALARMS / (n_tests * max(int(self.ranked.sum()), 1))
        )
        if not self.ranked.all():
            small = listing(x for x, kept in zip(self.labels, self.ranked, strict=True) if not kept)
            notes.append(
                f"By {quoted(self.name)}, the ranking cannot look for proxies of {small}: a group "
                f"needs {FEWEST_MEMBERS} rows, and others to be told from."
            )

    def recover(
        self, columns: Columns, binned: Columns, rng: np.random.Generator
    ) -> tuple[list[Recovery], Recovery, Array]:
        """From each column, from all together, and the loss without each (columns, groups)."""
        nothing = Recovery(np.full(1, np.nan), np.full(1, np.nan))
        if not self.ranked.any():
            return [nothing] * len(columns), nothing, np.full((len(columns), 1), np.nan)
        target = self.target
        fold = assign_folds([target.values], recovery.FOLDS, rng, target.person)
        singles = [recovery.from_column(*column, target, fold) for column in binned.take(self.rows)]

        # Trees would waste their splits on a category of many levels that says nothing.
        used = [
            j
            for j, n in enumerate(columns.n_levels)
            if n <= _JOINT_LEVELS or self.stands_out(singles[j])
        ]
        if not used:
            return singles, nothing, np.full((len(columns), 1), np.nan)
        if target.n_classes > _JOINT_GROUPS:
            values = np.minimum(target.values, _JOINT_GROUPS)
            target = replace(target, values=values, n_classes=_JOINT_GROUPS + 1)
        whole, lost = recovery.from_all(columns.select(used).take(self.rows), target, rng)
        whole = Recovery(whole.value[:_JOINT_GROUPS], whole.error[:_JOINT_GROUPS])
        losses = np.full((len(columns), len(whole.value)), np.nan)
        losses[used] = lost[:, :_JOINT_GROUPS]
        return singles, whole, losses

    def clear(self, excess: Array, error: Array) -> Array:
        """For each group, whether an excess is both large enough and beyond chance."""
        large = (excess >= self.measure.worthwhile) & (excess > self.strict_z * error)
        return large & self.ranked[: len(large)]

    def stands_out(self, found: Recovery) -> bool:
        return bool(self.clear(found.value - self.measure.chance, found.error).any())

    def row(self, found: Recovery) -> dict[str, Any]:
        """The figures of the group whose recovery is most surely high."""
        sure = np.where(
            self.ranked[: len(found.value)], found.value - self.strict_z * found.error, np.nan
        )
        clear = self.clear(found.value - self.measure.chance, found.error)
        best = int(np.lexsort([-np.nan_to_num(sure, nan=-9), ~clear])[0])
        value, half = found.value[best], self.z * found.error[best]
        return {
            "attribute": self.name,
            "group": None if np.isnan(value) else self.labels[best],
            "measure": self.measure.name,
            "recovery": value,
            "low": value - half,
            "high": np.minimum(value + half, 1),
        }
