"""One attribute's figures, comparisons and findings."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared
from fairdial.auditing.strata import LikeForLike
from fairdial.auditing.tidy import Block, objects, with_limits
from fairdial.errors import listing, plural, quoted
from fairdial.fairness import correlation, measures
from fairdial.fairness.calibration import Calibration
from fairdial.fairness.conditional.method import TooManyGroupsError
from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.findings import Compared, Judgement, Lines, judge, widest_pair
from fairdial.fairness.measures import Sums
from fairdial.fairness.metrics import SIGNED
from fairdial.fairness.views import View
from fairdial.stats.arrays import Array, divide
from fairdial.stats.estimates import Comparison, Estimate, compare_groups
from fairdial.stats.groups import Grouping
from fairdial.stats.people import people_by_code
from fairdial.stats.significance import holm
from fairdial.tables.references import REST, reference_of

Counts = dict[str, Array]
Figures = dict[str, Estimate]


class AttributeAudit:
    """Given one that it is `like`, it compares the same groups with the same reference."""

    def __init__(
        self,
        prepared: Prepared,
        options: Options,
        grouping: Grouping,
        named: dict[Any, Any],
        like: AttributeAudit | None = None,
    ) -> None:
        self._rows, self._settings, self._options = prepared.rows, prepared.settings, options
        self._grouping, self._confidence = grouping, options.confidence
        self._labels, self._regression = objects(grouping.labels), self._rows.task == "regression"
        self.blocks: dict[str, list[Block]] = {"metrics": [], "disparities": [], "strata": []}
        """By table."""
        self.references: dict[Any, Any] = {}
        self.notes: list[str] = []
        whole = self._rows.whole
        views = [view for view in (whole, *self._rows.views) if view is not None]
        self._sums = [Sums.of(view, grouping, self._confidence) for view in views]
        self._across_classes = self._rows.across_classes
        self._vague: Array = like._vague if like else grouping.vague(self._rows.weights)
        self._reference: int | None = (
            like._reference
            if like
            else reference_of(grouping, named, grouping.expected(self._rows.weights.weight))
        )
        self._judged: Array = like._judged if like else self._large_groups()
        self._figures: dict[str, list[Estimate]] = defaultdict(list)
        self._own: dict[str, list[Compared]] = defaultdict(list)
        self._like_for_like: list[LikeForLike] = []
        for sums in self._sums:
            self._add_view(sums)
        self.judgements = self._judge()
        found = self.judgements.get("conditional_parity")
        for each in self._like_for_like:
            self.blocks["strata"] += each.blocks([] if found is None else found.strata)

    def overall(self) -> Iterator[tuple[Any, Counts, Figures]]:
        """Everyone's figures, for each class."""
        everyone = Grouping.everyone(self._rows.n_rows)
        for sums in self._sums:
            if sums.estimated:
                own = Sums.of(sums.view, everyone, self._confidence)
            else:
                own = sums.regroup(measures.everyone)
            counts, found = self._reported(own, everyone)
            found.pop("mean_score", None)
            yield sums.view.label, counts, found

    def _reported(self, sums: Sums, grouping: Grouping) -> tuple[Counts, Figures]:
        counts, found = sums.counts, self._estimates(sums)
        if sums.view is self._rows.whole:
            counts = {"count": counts["count"]}
        if (person := self._rows.weights.person) is not None and not grouping.estimated:
            counts["people"] = people_by_code(person, grouping.codes, grouping.size)
        return counts, found | measures.auc(sums.view, grouping, self._confidence)

    def _estimates(self, sums: Sums) -> Figures:
        whole = sums.view is self._rows.whole
        return {x: e for x, e in sums.estimates.items() if not whole or x in self._across_classes}

    def _add_view(self, sums: Sums) -> None:
        view, grouping = sums.view, self._grouping
        counts, found = self._reported(sums, grouping)
        keys = {"attribute": grouping.name, "label": view.label}
        shown = {name: estimate for name, estimate in found.items() if name != "mean_score"}
        self.blocks["metrics"] += figure_blocks(counts, shown, group=self._labels, **keys)
        if view is not self._rows.whole:
            groups = objects(correlation.correlated_groups(grouping))
            tau = {"s_correlation": self._s_correlation(sums)}
            self.blocks["metrics"] += figure_blocks({}, tau, group=groups, **keys)
        for name in (name for name in found if self._counts_in_criteria(name, view)):
            self._figures[name].append(
                sums.calibration.observed if name == "calibration_error" else found[name]
            )
        if "calibration_error" in found:
            self._own["calibration"].append(sums.calibration)
        if grouping.n_known:
            self._add_comparisons(sums, found, keys)

    def _counts_in_criteria(self, metric: str, view: View) -> bool:
        return metric not in self._across_classes or view.label is None

    def _add_comparisons(self, sums: Sums, found: Figures, keys: dict[str, Any]) -> None:
        view, reference, n_known = sums.view, self._reference, self._grouping.n_known
        against = REST if reference is None else self._labels[reference]
        self.references[self._grouping.name] = against
        groups = np.array([g for g in range(n_known) if g != reference and n_known > 1], int)
        if reference is None:
            found = self._estimates(sums.regroup(partial(measures.with_others, n_known=n_known)))
            found |= measures.auc_with_others(view, self._grouping, self._confidence)
        second = groups + n_known if reference is None else np.full(len(groups), reference)
        comparisons = {
            name: compare_groups(estimate, groups, second, self._confidence)
            for name, estimate in found.items()
        }
        if self._regression:
            means = comparisons["mean_prediction"]
            comparisons["smd"] = self._add_smd(sums, "mean_prediction", groups, means, keys)
        elif "mean_score" in comparisons:
            means = comparisons.pop("mean_score")
            comparisons["smd"] = self._add_smd(sums, "mean_score", groups, means, keys)
        plain = "mean_prediction" if self._regression else "selection_rate"
        if self._rows.given is not None and plain in found:
            comparisons |= self._add_conditional(view, plain, groups)
        for name, comparison in comparisons.items() if len(groups) else ():
            value, low, high = (x * np.nan if name in SIGNED else x for x in comparison.ratio)
            self.blocks["disparities"].append(
                {
                    "group": self._labels[groups],
                    "reference": against,
                    "metric": name,
                    **with_limits("difference", comparison.difference),
                    **with_limits("ratio", (value, low, high)),
                    "p_value": holm(comparison.p_value),
                    **keys,
                }
            )

    def _add_conditional(self, view: View, metric: str, groups: Array) -> dict[str, Comparison]:
        assert self._rows.given is not None
        compared = self._grouping, groups, self._reference, self._vague
        try:
            found = LikeForLike(view, metric, self._rows.given, *compared, self._confidence)
        except TooManyGroupsError as error:
            if self._grouping.name in self._settings["sensitive"]:
                raise
            self.notes.append(f"There is no conditional comparison of this intersection: {error}")
            return {}
        self._like_for_like.append(found)
        self.notes += found.notes
        if self._counts_in_criteria(metric, view):
            self._own["conditional_parity"].append(found.conditional)
        return {f"conditional_{metric}": found.comparison} if len(groups) else {}

    def _s_correlation(self, sums: Sums) -> Estimate:
        if sums.view.score is None:
            found = correlation.decision_correlation(sums, self._grouping)
        else:
            view, rows = sums.view.having("score")
            found = correlation.numeric_correlation(
                np.asarray(view.score), view.ranked, self._grouping.take(rows), self._confidence
            )
        if not self._vague.any():
            return found
        value, low, high = (np.where(self._vague, np.nan, x) for x in found.bounded)
        return replace(found, value=value, low=low, high=high)

    def _add_smd(
        self, sums: Sums, metric: str, groups: Array, means: Comparison, keys: dict[str, Any]
    ) -> Comparison:
        """The difference of mean predictions or scores, in the whole sample's deviations."""
        grouping, deviation = self._grouping, sums.deviation(metric)
        parts = np.full((3, grouping.size), np.nan)
        parts[:, : grouping.n_known] = divide(0, deviation) if grouping.n_known > 1 else np.nan
        parts[:, groups] = divide(np.array(means.difference), deviation)
        self.blocks["metrics"].append(
            {
                "group": self._labels,
                "metric": "smd",
                **dict(zip(("value", "low", "high"), parts, strict=True)),
                "n": _whole(sums.moments[metric].sums[0]),
                **keys,
            }
        )
        return replace(means, difference=(parts[0, groups], parts[1, groups], parts[2, groups]))

    def _large_groups(self) -> Array:
        """Those that the criteria compare."""
        grouping, least = self._grouping, self._options.min_group_size
        counts, name = self._sums[0].tally[0], quoted(grouping.name)
        sizes = grouping.sizes(self._rows.weights) if grouping.estimated else counts
        small = ((sizes < least) & ~self._vague)[: grouping.n_known]
        groups = np.flatnonzero(~small & ~self._vague[: grouping.n_known])
        if grouping.size > grouping.n_known:
            self.notes.append(
                f"{name} is unknown in {plural(counts[-1], 'row')}, shown as the group "
                f"{grouping.labels[-1]} and part of no comparison."
            )
        if small.any():
            few = f"{'worth ' if grouping.estimated else ''}under {least:,} rows"
            labels = listing(self._labels[np.flatnonzero(small)], 40)
            self.notes.append(f"By {name}, the criteria leave out groups {few}: {labels}.")
        if len(groups) < 2:
            self.notes.append(f"{name} has fewer than two groups, so nothing can be compared.")
        return groups

    def _judge(self) -> dict[str, Judgement]:
        options, found = self._options, {}
        n_segments = self._settings.get("n_segments", 1)
        lines = Lines(options.tolerance, options.min_ratio, self._confidence, n_segments)
        for name, criterion in CRITERIA.items():
            metrics = criterion.metrics(self._rows.task)
            if not metrics or metrics[0] not in self._figures:
                continue
            if criterion.conditional and not self._own[name]:
                continue
            if self._settings.get("misplaced_threshold") and not criterion.of_probabilities:
                continue
            figures = [estimate for metric in metrics for estimate in self._figures[metric]]
            deviation = self._sums[0].deviation(metrics[0]) if self._regression else None
            found[name] = judge(
                figures, self._own[name], self._grouping, self._judged, deviation, lines
            )
            if not criterion.conditional:
                if criterion.of_probabilities:
                    figures = [x.error for x in self._own[name] if isinstance(x, Calibration)]
                pair = widest_pair(figures, self._judged, self._grouping.labels)
                found[name] = replace(found[name], pair=pair)
        return found


def _whole(counts: Array) -> Array:
    return np.rint(counts).astype(int)


def figure_blocks(counts: Counts, found: Figures, **keys: Any) -> Iterator[Block]:
    for name, n in counts.items():
        yield {
            "metric": name,
            "value": n,
            "low": n,
            "high": n,
            "n": _whole(counts["count"]),
            **keys,
        }
    for name, e in found.items():
        yield {
            "metric": name,
            "value": e.value,
            "low": e.low,
            "high": e.high,
            "n": _whole(e.n),
            **keys,
        }
