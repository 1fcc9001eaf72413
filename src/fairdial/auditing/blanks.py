"""What blanks keep out of an audit, and whether they could hide a disparity."""

from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.rows import Rows
from fairdial.errors import InputError, listing, plural, quoted
from fairdial.fairness.views import View
from fairdial.notes import warning
from fairdial.stats.arrays import Array, divide
from fairdial.stats.significance import pooled_z

_SIZEABLE = 30


def refuse_labels_written_once(series: pd.Series, counted: bool) -> None:
    """As in a pivot table, or in merged cells that were saved as text."""
    if len(series) < (4 if counted else 10) or series.iloc[:2].isna().tolist() != [False, True]:
        return
    filled = series.notna().to_numpy()
    followed = not (filled & np.append(filled[1:], True)).any()
    if followed and 1 < filled.sum() == series.nunique():
        raise InputError(
            f"{quoted(series.name)} has each label once, with blanks below it. If those rows are "
            "of the same group, fill the labels down; if not, write Unknown in them."
        )


def unjudged_groups(rows: Rows, unusable: Array | None, notes: list[str]) -> dict[str, list[Any]]:
    """By what they lack, the sizeable groups for which a passing gate would not speak.

    Those have no outcome at all, or under four fifths as many decisions as another group.
    """
    view = rows.views[0]
    found: dict[str, list[Any]] = {}
    undecided = view.lacking.get("decision", unusable)
    for need, blank in (("decision", undecided), ("outcome", view.lacking.get("outcome"))):
        for grouping in rows.groupings if blank is not None and blank.any() else ():
            known, absent = grouping.tally(rows.weights, blank, 2)[0, : grouping.n_known].T
            size = known + absent
            share = np.where(size >= _SIZEABLE, divide(known, size), np.nan)
            if np.isnan(share).all():
                continue
            short, top = share == 0, np.nanargmax(share)
            if need == "decision":
                short |= (share < 0.8 * share[top]) & (
                    pooled_z(share, size, share[top], size[top]) < -3
                )
            if labels := [grouping.labels[g] for g in np.flatnonzero(short)]:
                found[need] = [*found.get(need, []), *labels]
                notes.append(
                    warning(
                        f"by {quoted(grouping.name)}, the {need} is blank far more often for "
                        f"{listing(labels)} than for others, which could hide a disparity."
                    )
                )
    return found


def refuse_lone_outcomes(rows: Rows) -> None:
    for view in rows.views:
        if not all(_has_rows(view, "outcome", other) for other in ("decision", "score")):
            raise InputError("No row has both its outcome and its decision or score. Check those.")


def lacking_notes(rows: Rows) -> list[str]:
    """On the rows that count in some figures only."""
    notes = []
    for view in rows.views:
        for need, flags in view.lacking.items():
            text = f"Figures that need the {need} leave out {{}} with none."
            notes += missing_notes(rows, flags, text)
    if rows.whole is None and rows.views[0].censored:
        notes.append(
            warning(
                "the outcome is known after one decision only, so the rates that compare "
                "both decisions, such as the true positive rate, are undefined."
            )
        )
    return notes


def _has_rows(view: View, *needs: str) -> bool:
    flags = [view.lacking[need] for need in needs if need in view.lacking]
    return not (flags and np.logical_or.reduce(flags).all())


def missing_notes(rows: Rows, missing: Array, text: str) -> list[str]:
    notes = []
    for grouping in rows.groupings if missing.any() else []:
        count = rows.weights.take(missing).count
        counts = grouping.take(missing).expected(count)
        each = [
            f"{n:,.0f} of {quoted(g)}"
            for g, n in zip(grouping.labels, counts, strict=True)
            if n >= 0.5
        ]
        by_group = f" By {quoted(grouping.name)}: {', '.join(each)}." if grouping.size > 1 else ""
        notes.append(text.format(plural(counts.sum(), "row")) + by_group)
    return notes
