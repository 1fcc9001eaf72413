"""An audit as a page may show it: without what happened to the people of a tiny group."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.metrics import MEANS, RATES
from fairdial.notes import Note
from fairdial.report.lookup import where
from fairdial.stats.groups import MISSING
from fairdial.stats.people import FEWEST_PEOPLE

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

WITHOUT_OUTCOME = (
    *(name for name, metric in (RATES | MEANS).items() if not metric.needs_outcome),
    *(
        "count",
        "people",
        "smd",
        "s_correlation",
        "conditional_selection_rate",
        "conditional_mean_prediction",
    ),
)
_NOTE = Note(
    f"This page hides the figures that rest on the outcomes of under {FEWEST_PEOPLE} people of a "
    "group, and the gaps that those set. To see them, give show_small= (--show-small)."
)


def small_groups(audit: Audit) -> set[tuple[Any, Any]]:
    """Each attribute and group whose outcomes are those of very few people."""
    if audit.settings["outcome"] is None:
        return set()
    rows = audit.metrics[audit.metrics["metric"].isin(["base_rate", "mae", "people"])]
    sizes = rows["n"].mask(rows["metric"] == "people", rows["value"])
    few = rows[(sizes > 0) & (sizes < FEWEST_PEOPLE)]
    return set(zip(few["attribute"], few["group"], strict=True))


def without_small_groups(audit: Audit) -> Audit:
    segments = {label: without_small_groups(each) for label, each in audit.segments.items()}
    if any(each is not audit.segments[label] for label, each in segments.items()):
        audit = replace(audit, segments=segments, notes=[*audit.notes, _NOTE])
    metrics, small = audit.metrics, small_groups(audit)
    if not small:
        return audit

    def of_small(table: pd.DataFrame, column: str = "group") -> pd.Series:
        pairs = zip(table["attribute"], table[column], strict=True)
        return pd.Series([pair in small for pair in pairs], table.index, bool)

    def blanked(table: pd.DataFrame, rows: pd.Series, kept: tuple[str, ...] = ()) -> pd.DataFrame:
        figures = [x for x in table if table[x].dtype.kind == "f" and not x.startswith(kept)]
        return table.assign(**{name: table[name].mask(rows) for name in figures})

    told = of_small(metrics) & ~metrics["metric"].isin(WITHOUT_OUTCOME)
    compared = of_small(audit.disparities) | of_small(audit.disparities, "reference")
    compared &= ~audit.disparities["metric"].isin(WITHOUT_OUTCOME)
    by_small = [_sets_gap(audit, row, small) for row in audit.criteria.itertuples()]
    names = {group for _, group in small}
    return replace(
        audit,
        metrics=blanked(metrics, told),
        disparities=blanked(audit.disparities, compared),
        criteria=blanked(audit.criteria, pd.Series(by_small, dtype=bool), ("tolerance",)),
        curves=blanked(audit.curves, of_small(audit.curves), ("threshold", "select")),
        calibration=audit.calibration[~of_small(audit.calibration)],
        settings=audit.settings | {"small_groups": "hidden"},
        notes=[
            # A rate that has nobody to be taken among tells everyone's outcome.
            *(x for x in audit.notes if x.code != "undefined_rate" or names.isdisjoint(x.groups)),
            _NOTE,
        ],
    )


def _sets_gap(audit: Audit, criterion: Any, small: set[tuple[Any, Any]]) -> bool:
    """Whether a small group is at either end of a figure that the criterion compares."""
    names = set(CRITERIA[criterion.criterion].metrics(audit.settings["task"]))
    rows = where(audit.metrics, attribute=criterion.attribute)
    rows = rows[rows["metric"].isin(names - set(WITHOUT_OUTCOME)) & ~rows["group"].isin([MISSING])]
    counts = where(audit.metrics, attribute=criterion.attribute, metric="count")
    rows = rows[
        rows["group"].isin(counts["group"][counts["value"] >= audit.settings["min_group_size"]])
    ]
    values = rows.groupby([x for x in ("metric", "label") if x in rows], dropna=False)["value"]
    ends = np.logical_or(*(rows["value"] == values.transform(end) for end in ("min", "max")))
    return any((criterion.attribute, group) in small for group in rows["group"][ends])
