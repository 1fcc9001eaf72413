"""Who counts as selected, and whether a threshold divides the people at all."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairdial.auditing.options import Options
from fairdial.auditing.reading import Reading
from fairdial.errors import InputError, listing, quoted, suggestion
from fairdial.fairness.decisions import SIDES
from fairdial.fairness.views import View
from fairdial.notes import warning
from fairdial.stats.arrays import Array
from fairdial.tables.labels import all_truths, same_label
from fairdial.tables.table import as_list

_FEW = 0.02


def favour(reading: Reading, options: Options) -> None:
    """Make *selected* mean favoured in the reading's views, and say so in its settings."""
    labels, view, settings = as_list(options.favorable), reading.views[0], reading.settings
    settings["selected_means"] = "positive"
    if not labels:
        return
    settings |= {"impact": "selection", "favorable": labels if len(labels) > 1 else labels[0]}
    classes = settings.get("classes", [])
    sided = view.score is not None and reading.whole is None
    if sided and len(labels) == 1 and labels[0] in SIDES and not _held(labels[0], classes):
        wants_positive = (labels[0] == "high") == (options.direction == "higher")
        if options.threshold is None:
            settings["impact"] = "scoring"
    else:
        wanted, wants_positive = _wanted(reading, labels, sided)
        if reading.predicted is not None:
            favoured = wanted[reading.predicted]
            if reading.whole is not None:
                settings["selected_means"] = "favorable"
                reading.whole = replace(reading.whole, favoured=favoured)
                return
            if len(classes) > 2:
                settings["selected_means"] = "favorable"
                reading.views = [replace(view, favoured=favoured, flipped=not wants_positive)]
                return
    if not wants_positive:
        settings["selected_means"] = "negative"
        opposite = None if view.decision is None else ~view.decision
        reading.views = [replace(view, favoured=opposite, flipped=True)]


def _held(label: Any, classes: list[Any]) -> bool:
    return bool(classes) and any(same_label(label, classes))


def _wanted(reading: Reading, labels: list[Any], sided: bool) -> tuple[Array, bool]:
    """Which of the classes are favourable, and whether the positive one is."""
    known = list(reading.settings.get("classes", []))
    positive = reading.settings.get("positive", True)
    decided = reading.views[0].decision is not None
    if reading.whole is None and decided:
        # A decision that nobody got is still a decision.
        possible = [False, True] if all_truths([positive, *known]) else [positive]
        known += [label for label in possible if not _held(label, known)]
    for label in labels:
        if not decided or not _held(label, known):
            choices = [*(known if decided else []), *(SIDES if sided else [])]
            raise InputError(
                f"favorable={quoted(label)} is not one of this audit's decisions. "
                + suggestion(label, choices)
            )
    wanted = np.any([same_label(label, known) for label in labels], axis=0)
    if len(labels) > 1 and wanted.all():
        raise InputError("favorable= names every decision. Name only those that people want.")
    if reading.whole is not None:
        return wanted, True
    is_positive = np.array(same_label(positive, known))
    wants_positive = bool(wanted[is_positive].any())
    if reading.predicted is None and (wanted[~is_positive] == wants_positive).any():
        raise InputError(
            f"favorable={listing(labels)} is not one of this audit's decisions: a threshold tells "
            f"only {quoted(positive)} from the rest. Name that, or give high or low."
        )
    return wanted, wants_positive


def misplaced_threshold(
    view: View, settings: dict[str, Any], assumed: bool, ends: Array | None
) -> str | None:
    """A warning, if the threshold cannot be on the scores' scale."""
    if (threshold := settings.get("threshold")) is None:
        return None
    assert view.score is not None
    selected = np.asarray(view.selection[0].decision)
    scores = view.score if settings["direction"] == "higher" else -view.score
    if selected.all() or not selected.any():
        fault = f"selects {'everyone' if selected[0] else 'nobody'}"
    elif (
        0 < threshold < 1 < scores.max()
        and np.average(scores > 1, weights=view.weights.count) > 0.5
    ):
        fault = "is below 1, and most scores are above 1"
    elif (
        assumed
        and not _FEW <= (share := np.average(selected, weights=view.weights.count)) <= 1 - _FEW
    ):
        fault = f"was assumed, and selects {share:.1%}"
    else:
        return None
    ends = scores if ends is None else ends
    return warning(
        f"the threshold of {threshold:g} {fault}, so no decision is judged. The scores "
        f"run from {np.nanmin(ends):.4g} to {np.nanmax(ends):.4g}: give threshold= on that scale.",
        "misplaced_threshold",
    )
