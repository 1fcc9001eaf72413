"""One model's differences from another, in sentences and tables. A search's report has them too."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.verdicts import BETTER, REVERSED, WORSE, headline
from fairdial.report import formats as fmt
from fairdial.report.audit.privacy import WITHOUT_OUTCOME, small_groups
from fairdial.report.audit.slices import Slice, classes
from fairdial.report.document import Cell, Column, Table, estimate, left_out
from fairdial.report.lookup import distinct, where
from fairdial.report.wording import CRITERION_WORDS, METRICS, Term, capital, members, people
from fairdial.stats.groups import EVERYONE, MISSING

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

_OVERALL = (
    "selection_rate",
    "mean_prediction",
    "error_rate",
    "auc",
    "brier",
    "mae",
    "mse",
    "tpr",
    "fpr",
    "precision",
)
_MOST_NAMED = 6


class Changes:
    """The rows of one model in a table of differences, beside the audits of both."""

    def __init__(self, rows: pd.DataFrame, before: Audit, after: Audit, show_small: bool) -> None:
        self._before, self._after, self._settings = before, after, before.settings
        if not show_small and (small := small_groups(before)):
            plain = [*WITHOUT_OUTCOME, "gained", "lost", "demographic_parity"]
            rows = rows[
                [
                    row.metric in plain
                    or small.isdisjoint({(row.attribute, row.group), (row.attribute, row.against)})
                    for row in rows.itertuples()
                ]
            ]
        is_gap = rows["metric"].isin(list(CRITERIA)) & rows["against"].notna()
        self.gaps, self.figures = rows[is_gap], where(rows[~is_gap], label=None)
        self._overall = {x.metric: x for x in where(self.figures, attribute=EVERYONE).itertuples()}
        self._told = list(rows[headline(rows, self._settings["sensitive"])].itertuples())

    @property
    def gap_term(self) -> Term:
        return METRICS[
            "mean_prediction" if self._settings["task"] == "regression" else "selection_rate"
        ]

    def _topic(self, row: Any) -> str:
        return CRITERION_WORDS[row.metric].under(self._settings)[1]

    def _gap_in_words(self, row: Any) -> str:
        term = self.gap_term
        sides = " and ".join(members(row.attribute, x) for x in (row.group, row.against))
        after = term.size(row.after) + (" the other way" if row.after * row.before < 0 else "")
        change = f"from {term.size(row.before)} to {after}"
        return f"the gap between {sides} in {self._topic(row)} ({change})"

    def in_words(self, verdict: str) -> list[str]:
        """The overall measures, and the largest gap of each criterion, that changed in this way."""
        rows = [row for row in self._told if row.verdict == verdict]
        overall = [(METRICS[row.metric], row) for row in rows if row.against is None]
        gaps = sorted((x for x in rows if x.against is not None), key=lambda x: -abs(x.difference))
        largest: dict[Any, Any] = {}
        for row in gaps:
            largest.setdefault((row.attribute, row.metric), row)
        return [
            *(f"the {t.name} (from {t.form(x.before)} to {t.form(x.after)})" for t, x in overall),
            *map(self._gap_in_words, largest.values()),
        ]

    @property
    def measures(self) -> str:
        """What the opening may name."""
        names = [f"the {METRICS[x.metric].name}" for x in self._told if x.against is None]
        return fmt.series([*names, "any gap"], "or")

    def sentences(self, verdicts: tuple[str, ...] = (BETTER, WORSE, REVERSED)) -> list[str]:
        """For each verdict that applies, what it applies to."""
        found = []
        for verdict in verdicts:
            if told := self.in_words(verdict):
                more = f"; and {len(told) - _MOST_NAMED} more" if told[_MOST_NAMED:] else ""
                found.append(
                    f"{capital(verdict)} beyond chance: {'; '.join(told[:_MOST_NAMED])}{more}."
                )
        return found

    def moved(self) -> list[str]:
        """Who gains and who loses a decision."""
        if "gained" not in self._overall:
            return []
        gained, lost = (self._overall[name].difference for name in ("gained", "lost"))
        if not gained + lost:
            return ["Everyone gets the same decision."]
        counted = people if self._settings["person"] is None else lambda n: f"{fmt.whole(n)} rows"
        text = f"Newly selected: {counted(gained)}. No longer selected: {counted(lost)}."
        rows = where(
            self.figures, attribute=self._settings["sensitive"][0], metric="selection_rate"
        )
        rows = rows[(rows["high"] < 0) & ~rows["group"].isin([MISSING])]
        for row in rows.nsmallest(1, "high").itertuples():
            text += (
                f" The share selected of {members(row.attribute, row.group)} falls from "
                f"{fmt.percent(row.before)} to {fmt.percent(row.after)}."
            )
        return [text]

    def _cells(self, row: Any, term: Term, figure: fmt.Format) -> list[Cell]:
        verdict = row.verdict or ""
        tone: Any = {BETTER: "good", WORSE: "bad", REVERSED: "unsure"}.get(verdict, "")
        change = estimate(row.difference, row.low, row.high, term.difference_like(row.before))
        return [Cell(figure(row.before)), Cell(figure(row.after)), change, Cell(verdict, tone=tone)]

    def tables(self, names: tuple[str, str], most: int) -> list[Table]:
        """`names` are those of the two models."""
        shared = [
            *(Column(name) for name in names),
            Column("Change", terminal="detail"),
            Column("Beyond chance", "Beyond\nchance"),
        ]
        overall = [
            [Cell(METRICS[name].heading), *self._cells(row, METRICS[name], METRICS[name].form)]
            for name in _OVERALL
            if (row := self._overall.get(name))
        ]
        remark = (
            "A change of a rate is in percentage points. Each interval holds by itself; better and "
            "worse allow for there being several measures."
        )
        found = (
            [Table("Everyone", [Column("Figure", words=True), *shared], overall, [remark])]
            if overall
            else []
        )
        for attribute in distinct(self._before.metrics, "attribute"):
            found += [*self._gap_table(attribute, shared), *self._group_table(attribute, most)]
        return found

    def _gap_table(self, attribute: Any, shared: list[Column]) -> list[Table]:
        term = self.gap_term
        own = where(self._after.criteria, attribute=attribute).set_index("criterion")["gap"]
        figure = fmt.points if term.is_rate else fmt.amount
        rows = [
            [
                Cell(capital(CRITERIA[row.metric].title)),
                Cell(
                    f"{fmt.name(row.group)} over {fmt.name(row.against)}",
                    "" if getattr(row, "label", None) is None else f"class {fmt.name(row.label)}",
                ),
                *self._cells(row, term, figure),
                Cell(figure(own.get(row.metric, float("nan")))),
            ]
            for row in where(self.gaps, attribute=attribute).itertuples()
        ]
        widest = Column(
            "Widest gap now",
            "Widest\nnow",
            f"between any two groups, however small, under {shared[1].heading}",
        )
        columns = [Column("Criterion", words=True), Column("Pair", words=True), *shared, widest]
        remark = (
            f"A criterion's pair is the one that is furthest apart under {shared[0].heading}. A "
            "second row is another pair that has clearly moved apart."
        )
        return [Table(f"Gaps by {fmt.name(attribute)}", columns, rows, [remark])] if rows else []

    def _group_table(self, attribute: Any, most: int) -> list[Table]:
        part, rows = Slice(self._before, attribute), where(self.figures, attribute=attribute)
        found = {(row.metric, row.group): row for row in rows.itertuples()}
        wanted = dict.fromkeys([*part.headlines, "error_rate", "auc"])
        metrics, groups = [x for x in wanted if x in set(rows["metric"])], part.shown(most)
        moved = ["gained", "lost"] if "gained" in set(rows["metric"]) else []

        def change(metric: str, group: Any) -> Cell:
            if (row := found.get((metric, group))) is None:
                return Cell(fmt.UNDEFINED)
            if metric in moved:
                return Cell(fmt.whole(row.difference))
            cell = self._cells(row, METRICS[metric], METRICS[metric].form)[2]
            clear = row.low > 0 or row.high < 0
            return replace(cell, text=f"*{cell.text}", tone="strong") if clear else cell

        columns = [Column(fmt.name(attribute), words=True)]
        columns += [Column(f"Change in {METRICS[x].name}", METRICS[x].short) for x in metrics]
        columns += [Column("Newly selected", "Gained"), Column("No longer selected", "Lost")][
            : len(moved)
        ]
        cells = [[Cell(fmt.name(g)), *(change(x, g) for x in (*metrics, *moved))] for g in groups]
        remarks = [
            "*: beyond chance, taken by itself.",
            *left_out(len(groups), len(part.groups), "groups are shown"),
        ]
        if classes(self._before):
            remarks.append("The result's table has each class's figures too.")
        return (
            [Table(f"Changes by {fmt.name(attribute)}", columns, cells, remarks)] if metrics else []
        )
