"""From validated rows to an audit's tables."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from fairdial.auditing.curves import calibration_table, curves_table
from fairdial.auditing.impact import impact_table
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared
from fairdial.auditing.tidy import TableBuilder, objects, with_limits
from fairdial.errors import listing, plural, quoted
from fairdial.fairness import correlation, measures
from fairdial.fairness.conditional import Stratified
from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.findings import judge, judgement_notes
from fairdial.fairness.measures import Sums
from fairdial.fairness.metrics import RATES, SIGNED
from fairdial.notes import ordered_notes, warning
from fairdial.results.audit import Audit
from fairdial.stats.arrays import Array, divide
from fairdial.stats.estimates import Comparison, Estimate, compare
from fairdial.stats.groups import Grouping
from fairdial.stats.significance import holm
from fairdial.stats.tau import cross_tau_estimate
from fairdial.tables.references import REST, named_references, reference_of


def analyse(prepared: Prepared, options: Options) -> Audit:
    """All the statistics. They see only rows with counts, whatever engine made those."""
    rows, settings = prepared.rows, prepared.settings
    analysis = _Analysis(prepared, options)
    for grouping in rows.groupings:
        analysis.add_attribute(grouping)
    impact = impact_table(prepared, options, analysis.named, analysis.notes)
    return Audit(
        overall=analysis.overall.frame(),
        metrics=analysis.metrics.frame(),
        disparities=analysis.disparities.frame(),
        criteria=analysis.criteria.frame(),
        impact=impact,
        curves=curves_table(rows, options, settings.get("threshold")),
        calibration=calibration_table(rows, options),
        settings=settings | {"reference": analysis.references},
        notes=ordered_notes([*prepared.notes, *analysis.notes]),
    )


class _Analysis:
    def __init__(self, prepared: Prepared, options: Options) -> None:
        self.rows, self.options, self.confidence = prepared.rows, options, options.confidence
        self.regression = self.rows.task == "regression"
        attributes = self.rows.groupings[: len(prepared.settings["sensitive"])]
        self.named = named_references(attributes, options.reference)
        self.references: dict[Any, Any] = {}
        self.notes: list[str] = []
        labelled = self.rows.task == "multiclass"
        self.overall = TableBuilder("label metric value low high", labelled)
        self.metrics = TableBuilder("attribute group label metric value low high n", labelled)
        self.disparities = TableBuilder(
            "attribute group reference label metric difference difference_low difference_high "
            "ratio ratio_low ratio_high p_value",
            labelled,
        )
        self.criteria = TableBuilder(
            "attribute criterion gap low high ratio ratio_low ratio_high tolerance finding"
        )
        self.views = [view for view in (self.rows.whole, *self.rows.views) if view is not None]
        self.judged = not prepared.settings.get("misplaced_threshold")
        # With a favourable class, the share that got it is the only one that has to be equal.
        self.by_favoured = self.rows.whole is not None and self.rows.whole.favoured is not None
        self.across_classes = [name for name, rate in RATES.items() if rate.across_classes]
        if self.by_favoured:
            self.across_classes.append("selection_rate")

    def add_attribute(self, grouping: Grouping) -> None:
        figures: dict[str, list[Estimate]] = defaultdict(list)
        stratified: list[Stratified] = []
        for view in self.views:
            sums = Sums.of(view, grouping, self.confidence)
            if grouping is self.rows.groupings[0]:
                self._add_overall(sums.regroup(measures.everyone))
            found = self._add_view(grouping, sums, stratified)
            for name, estimate in found.items():
                if name not in self.across_classes or view.label is None:
                    figures[name].append(estimate)
        stratified = stratified[:1] if self.by_favoured else stratified
        self._add_criteria(grouping, sums, figures, stratified)

    def _figures(self, sums: Sums) -> tuple[dict[str, Array], dict[str, Estimate]]:
        """The counts and the estimates that are reported for this view."""
        if sums.view is self.rows.whole:
            kept = {name: e for name, e in sums.estimates.items() if name in self.across_classes}
            return {"count": sums.tally[0]}, kept
        return sums.counts, dict(sums.estimates)

    def _add_overall(self, sums: Sums) -> None:
        counts, found = self._figures(sums)
        found |= measures.auc(sums.view, np.zeros(self.rows.n_rows, np.intp), 1, self.confidence)
        _add_figures(self.overall, counts, found, label=sums.view.label)
        if "auc" in found and found["auc"].value[0] < 0.5:
            auc = found["auc"].value[0]
            text = f"the AUC is {auc:.3f}, below 0.5, so direction= or positive= may be reversed."
            self.notes.append(warning(text, "reversed_scores"))

    def _add_view(
        self, grouping: Grouping, sums: Sums, stratified: list[Stratified]
    ) -> dict[str, Estimate]:
        view, n_known, labels = sums.view, grouping.n_known, objects(grouping.labels)
        counts, found = self._figures(sums)
        found |= measures.auc(view, grouping.codes, grouping.size, self.confidence)
        keys = {"attribute": grouping.name, "label": view.label}
        _add_figures(self.metrics, counts, found, group=labels, **keys)
        if view.label is not None or self.rows.task != "multiclass":
            groups = objects(correlation.correlated_groups(grouping))
            tau = {"s_correlation": self._s_correlation(grouping, sums)}
            _add_figures(self.metrics, {}, tau, group=groups, **keys)
        if n_known == 0:
            return found

        reference = reference_of(grouping, self.named, sums.tally[1])
        self.references[grouping.name] = REST if reference is None else labels[reference]
        if reference is None:
            against = sums.regroup(lambda array: measures.others(array, n_known)).estimates
            against |= measures.auc_of_others(view, grouping.codes, n_known, self.confidence)
        else:
            against = {name: e.take(np.full(n_known, reference)) for name, e in found.items()}
        groups = np.array([g for g in range(n_known) if g != reference and n_known > 1], int)
        comparisons = {
            name: compare(estimate.take(groups), against[name].take(groups), self.confidence)
            for name, estimate in found.items()
        }
        if self.regression:
            comparisons["smd"] = self._add_smd(
                grouping, sums, groups, comparisons["mean_prediction"]
            )
        plain = "mean_prediction" if self.regression else "selection_rate"
        if self.rows.strata is not None and plain in found:
            own, rows = view.selection
            strata = self.rows.strata[rows]
            stratified.append(Stratified(own, plain, grouping.take(rows), strata, self.confidence))
            comparisons[f"conditional_{plain}"], one_sided = stratified[-1].compare(
                groups, reference
            )
            self._note_strata(grouping, labels[groups], one_sided)
        for name, comparison in comparisons.items() if len(groups) else ():
            ratio = comparison.ratio
            if name in SIGNED:
                ratio = ratio[0] * np.nan, ratio[1] * np.nan, ratio[2] * np.nan
            self.disparities.add(
                group=labels[groups],
                reference=self.references[grouping.name],
                metric=name,
                **with_limits("difference", comparison.difference),
                **with_limits("ratio", ratio),
                p_value=holm(comparison.p_value),
                **keys,
            )
        return found

    def _s_correlation(self, grouping: Grouping, sums: Sums) -> Estimate:
        if sums.view.score is not None:
            view, rows = sums.view.having("score")
            scores = np.asarray(view.score)
            return correlation.numeric_correlation(
                scores, view.ranked, grouping.take(rows), self.confidence
            )
        if grouping.values is None:
            cells = sums.cells["selection_rate"]
            by_decision = (cells[..., :2] + cells[..., 2:]).transpose(0, 2, 1)
            found = cross_tau_estimate(by_decision, self.confidence)
        else:
            view = sums.view.selection[0]
            decision = np.asarray(view.decision, np.intp)
            found = correlation.level_correlation(
                decision, 2, grouping, view.weights, self.confidence
            )
            found = replace(found, n=np.full((2, 1), found.n.sum()))
        return found.take(np.array(1))

    def _add_smd(
        self, grouping: Grouping, sums: Sums, groups: Array, means: Comparison
    ) -> Comparison:
        """The difference of mean predictions, in the whole sample's standard deviations."""
        deviation = sums.moments["mean_prediction"].deviation
        parts = np.full((3, grouping.size), np.nan)
        parts[:, : grouping.n_known] = divide(0, deviation) if grouping.n_known > 1 else np.nan
        parts[:, groups] = divide(np.array(means.difference), deviation)
        self.metrics.add(
            attribute=grouping.name,
            group=objects(grouping.labels),
            metric="smd",
            **dict(zip(("value", "low", "high"), parts, strict=True)),
            n=sums.tally[0].astype(int),
        )
        return replace(means, difference=(parts[0, groups], parts[1, groups], parts[2, groups]))

    def _note_strata(self, grouping: Grouping, labels: Array, one_sided: Array) -> None:
        each = [f"{n:,} for {quoted(g)}" for g, n in zip(labels, one_sided, strict=True) if n]
        if each:
            self.notes.append(
                f"By {quoted(grouping.name)}, the conditional comparison leaves out strata that "
                f"hold one side only: {', '.join(each[:20])}{', and more' if each[20:] else ''}."
            )

    def _add_criteria(
        self,
        grouping: Grouping,
        sums: Sums,
        figures: dict[str, list[Estimate]],
        stratified: list[Stratified],
    ) -> None:
        counts, name, least = sums.tally[0], quoted(grouping.name), self.options.min_group_size
        large = counts[: grouping.n_known] >= least
        groups = np.flatnonzero(large)
        if grouping.size > grouping.n_known:
            self.notes.append(
                f"{name} is unknown in {plural(counts[-1], 'row')}, shown as the group "
                f"{grouping.labels[-1]} and part of no comparison."
            )
        if not large.all():
            small = listing([grouping.labels[g] for g in np.flatnonzero(~large)], 40)
            self.notes.append(
                f"By {name}, the criteria leave out groups under {least:,} rows: {small}."
            )
        if len(groups) < 2:
            self.notes.append(f"{name} has fewer than two groups, so nothing can be compared.")

        judgements = {}
        for criterion, definition in CRITERIA.items() if self.judged else ():
            metrics = definition.metrics(self.rows.task)
            conditional = definition.conditional
            if not metrics or metrics[0] not in figures or (conditional and not stratified):
                continue
            judgements[criterion] = found = judge(
                [estimate for metric in metrics for estimate in figures[metric]],
                stratified if conditional else [],
                grouping,
                groups,
                sums.moments[metrics[0]].deviation if self.regression else None,
                self.confidence,
                self.options.tolerance,
                self.options.min_ratio,
            )
            self.criteria.add(
                attribute=grouping.name,
                criterion=criterion,
                **vars(found.gap),
                tolerance=found.tolerance,
                finding=found.finding,
            )
        self.notes += judgement_notes(grouping.name, judgements)


def _add_figures(
    table: TableBuilder, counts: dict[str, Array], found: dict[str, Estimate], **keys: Any
) -> None:
    for name, n in counts.items():
        table.add(metric=name, value=n, low=n, high=n, n=counts["count"].astype(int), **keys)
    for name, e in found.items():
        table.add(metric=name, value=e.value, low=e.low, high=e.high, n=e.n.astype(int), **keys)
