"""A metric as the mean of something that each row has, for drivers and subgroups."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairdial.auditing.prepare import Prepared
from fairdial.errors import InputError, check_choice, quoted
from fairdial.fairness.metrics import ALIASES, MEANS, RATES, SCORE_MEANS
from fairdial.fairness.views import View
from fairdial.notes import Note, ordered_notes
from fairdial.stats.arrays import Array

_ALIASES = ALIASES | {"score": "mean_score", "mean_prediction": "mean_score"}
METRICS = [*(name for name in RATES if name != "base_rate"), *MEANS, *SCORE_MEANS]


def metric_name(metric: Any) -> str | None:
    """As it is spelt here, before it is known whether the audit has it."""
    return None if metric is None else check_choice("metric", metric, METRICS, _ALIASES)


@dataclass(frozen=True)
class Quantity:
    metric: str
    view: View
    rows: Array
    """Those of the prepared rows that the metric is taken among."""
    values: Array
    """For those rows."""

    @property
    def binary(self) -> bool:
        return self.metric in RATES

    def notes(self, prepared: Prepared) -> list[Note]:
        """Those on how the table was read. A mean takes no threshold."""
        unused = () if self.binary else ("assumed_threshold", "misplaced_threshold")
        return [note for note in ordered_notes(prepared.notes) if note.code not in unused]

    @classmethod
    def of(cls, prepared: Prepared, metric: str | None, errors_first: bool) -> Quantity:
        """By default the errors, if `errors_first` and there is an outcome; else the outputs."""
        view = prepared.rows.whole or prepared.rows.views[0]
        offered = _offered(view, prepared.rows.whole is not None)
        if not offered:
            raise InputError(
                "There are more than two classes. Name those that people want with favorable=, or "
                "give outcome= for the error rate."
            )
        errors = [name for name in ("error_rate", "mae") if name in offered and errors_first]
        if metric in ("mean_score", "mean_prediction"):
            metric = "mean_prediction" if view.regression else "mean_score"
        metric = metric or (errors or offered)[0]
        if metric not in offered:
            raise InputError(
                f"metric={quoted(metric)} needs {_needs(metric)}. What was given allows "
                f"{', '.join(offered)}."
            )
        every = np.arange(prepared.rows.n_rows)
        if metric not in RATES:
            own, rows = view.for_mean(metric)
            return cls(metric, view, every[rows], own.values(metric)[0])
        for note in ordered_notes(prepared.notes):
            if note.code == "misplaced_threshold":
                raise InputError(note.sentence)
        own, rows = (
            view.selection if metric == "selection_rate" else view.having("outcome", "decision")
        )
        cell = 1 * np.asarray(own.decision)
        if RATES[metric].needs_outcome:
            cell += 2 * np.asarray(own.outcome)
            if view.censored and not RATES[metric].among_one_decision:
                raise InputError(
                    f"The outcome is known after one decision only, so {metric} is undefined. Give "
                    'metric="selection_rate" or "precision".'
                )
        hits, among = (flags[cell] for flags in RATES[metric].flags())
        return cls(metric, view, every[rows][among > 0], hits[among > 0])


def _offered(view: View, multiclass: bool) -> list[str]:
    known = view.outcome is not None
    if view.regression:
        return [name for name, mean in MEANS.items() if known or not mean.needs_outcome]
    if multiclass:
        possible = {"selection_rate": view.favoured is not None, "error_rate": known}
        return [name for name, given in possible.items() if given]
    found = []
    if view.decision is not None:
        found += [x for x in RATES if x in METRICS and (known or not RATES[x].needs_outcome)]
    if view.score is not None:
        found.append("mean_score")
        if known and view.probabilities:
            found += [name for name, mean in SCORE_MEANS.items() if mean.needs_outcome]
    return found


def _needs(metric: str) -> str:
    if metric in RATES:
        decisions = "decisions, or a score with threshold="
        return (
            f"an outcome= of two classes, and {decisions}"
            if RATES[metric].needs_outcome
            else decisions
        )
    if metric == "mean_score":
        return "scores"
    return "an outcome= of numbers" if metric in MEANS else "an outcome= and probabilities"
