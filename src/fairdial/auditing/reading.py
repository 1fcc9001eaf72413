"""From the outcome, prediction and score columns to a task and its views."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from fairdial.auditing.options import Options
from fairdial.errors import InputError, listing, quoted
from fairdial.fairness.decisions import SIDES, Rule
from fairdial.fairness.metrics import Task
from fairdial.fairness.views import View
from fairdial.notes import note, warning
from fairdial.stats.arrays import Array
from fairdial.tables import labels as lb
from fairdial.tables.spelling import merged
from fairdial.tables.table import as_list
from fairdial.tables.values import as_numbers, is_continuous, kind_of


class Column:
    """A column that may turn out to hold labels or numbers."""

    def __init__(
        self, series: pd.Series, weight: Array | None = None, notes: list[str] | None = None
    ) -> None:
        self.series, self.name, self._weight = series, series.name, weight
        self._notes = [] if notes is None else notes

    @property
    def blanks(self) -> bool:
        """Whether any row that stands for somebody is blank."""
        blank = self.labels.codes < 0
        return bool(blank.any() if self._weight is None else self._weight[blank].any())

    @cached_property
    def labels(self) -> lb.Labels:
        return merged(lb.as_labels(self.series), self._weight, self.name, self._notes)

    @cached_property
    def numbers(self) -> Array:
        return as_numbers(self.series)

    @cached_property
    def measured(self) -> bool:
        """Whether it holds numbers that are not labels: many values, or fractions."""
        if kind_of(self.series) == "category":
            return False
        if self.series.dtype.kind == "f" and (self.numbers[:1000] % 1 > 0).any():
            return True
        if len(pd.unique(self.series.iloc[:1000])) > 2 and is_continuous(self.series):
            return True
        return any(not isinstance(level, int) for level in self.labels.levels) or (
            len(self.labels.levels) > 2 and is_continuous(self.series)
        )

    def flags(self, by_level: list[bool]) -> Array:
        return np.array([*by_level, False]).take(self.labels.codes)


@dataclass
class Reading:
    """What the columns were understood to be."""

    task: Task
    views: list[View] = field(default_factory=list)
    whole: View | None = None
    """As in `Rows`."""
    unusable: Array | None = None
    """The rows with neither a decision nor a score, if there are any."""
    predicted: Array | None = None
    """Each row's predicted class, as a position in the settings' `classes`."""
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_views(
    outcome: Column | None,
    prediction: Column | None,
    score: Column | Mapping[Any, Column] | None,
    options: Options,
) -> Reading:
    """Work out the task, match the labels and cut the scores."""
    given = [outcome, prediction, *(score.values() if isinstance(score, Mapping) else [score])]
    for column in given:
        if (
            column is not None
            and column.series.iloc[:1].isna().all()
            and column.series.isna().all()
        ):
            raise InputError(f"{quoted(column.name)} is empty in every row. Check the column.")
    reading = Reading(cast(Task, options.task) or _infer_task(outcome, prediction, score, options))
    if reading.task == "multiclass":
        _read_classes(reading, outcome, prediction, score, options)
    elif isinstance(score, Mapping):
        raise InputError(f"score= has a column for each class, but the task is {reading.task}.")
    elif reading.task == "regression":
        _read_numbers(reading, outcome, prediction, score, options)
    else:
        _read_binary(reading, outcome, prediction, score, options)
    decider = outcome or prediction
    if options.task is None and decider and reading.task != "binary":
        if kind_of(decider.series) != "category" and (outcome is None or not outcome.measured):
            what = "classes" if reading.task == "multiclass" else "quantities"
            reading.notes.append(
                f"The numbers in {quoted(decider.name)} were taken as {what}. "
                "If they are not, say so with task=."
            )
    return reading


def _infer_task(
    outcome: Column | None, prediction: Column | None, score: Any, options: Options
) -> Task:
    decider = outcome or prediction
    if isinstance(score, Mapping):
        return "multiclass"
    if decider is None:
        return "binary"
    if decider.measured:
        return "regression"
    if len(decider.labels.levels) <= 2 or options.positive is not None:
        return "binary"
    numeric = kind_of(decider.series) == "number"
    if numeric and (prediction is None or prediction.measured):
        return "regression"
    return "multiclass"


def _read_numbers(
    reading: Reading,
    outcome: Column | None,
    prediction: Column | None,
    score: Column | None,
    options: Options,
) -> None:
    predicted = prediction or score
    assert predicted is not None
    unused = {
        "threshold": options.threshold is not None,
        "positive": options.positive is not None,
        "direction": options.direction == "lower",
        "score": prediction is not None and score is not None,
    }
    for argument, is_given in unused.items():
        if is_given:
            raise InputError(
                f"{argument}= is for decisions, but {quoted((outcome or predicted).name)} holds "
                "quantities, so this is a regression. Leave it out, or give an outcome of classes."
            )
    actual = outcome.numbers if outcome else None
    lacking = _lacking(
        outcome=None if actual is None else np.isnan(actual), score=np.isnan(predicted.numbers)
    )
    reading.views = [View(actual, None, predicted.numbers, lacking=lacking, regression=True)]
    reading.unusable = lacking.get("score")


def _lacking(**rows: Array | None) -> dict[str, Array]:
    return {name: flags for name, flags in rows.items() if flags is not None and flags.any()}


def _in_unit(scores: Array) -> bool:
    return bool(np.nanmin(scores) >= 0 and np.nanmax(scores) <= 1)


def _require_labels(outcome: Column | None, prediction: Column | None) -> None:
    if prediction is not None and prediction.measured:
        raise InputError(
            f"prediction={quoted(prediction.name)} holds scores or probabilities, not decisions. "
            'Give it as score= instead, or say task="regression" if the outcome is a quantity.'
        )
    for column in (outcome, prediction):
        if column is not None:
            lb.check_class_count(column.labels.levels, column.name)


def _read_binary(
    reading: Reading,
    outcome: Column | None,
    prediction: Column | None,
    score: Column | None,
    options: Options,
) -> None:
    _require_labels(outcome, prediction)
    columns = [column for column in (outcome, prediction) if column]
    blank = {column: column.labels.codes < 0 for column in columns}
    if prediction and len(prediction.labels.levels) == 1 and prediction.blanks:
        raise InputError(
            f"{quoted(prediction.name)} holds only {listing(prediction.labels.levels)} and blanks. "
            "If a blank is the other decision, fill it in; if it is none, remove those rows."
        )
    flags: dict[Column | None, Array] = {}
    if columns:
        classes, spellings = _shared_classes(columns, binary=True)
        positive, argument = options.positive, "positive"
        if positive is None and outcome is None and not lb.all_truths(classes):
            wanted = next(iter(as_list(options.favorable)), None)
            if wanted not in SIDES or score is None:
                positive, argument = wanted, "favorable"
        one_sided = len(classes) == 1 and not lb.all_truths(classes) and positive is not None
        if one_sided and not any(lb.same_label(positive, classes)):
            reading.notes.append(
                warning(
                    f"every row is {quoted(classes[0])}, and none {quoted(positive)}. "
                    f"Check the spelling of {argument}=."
                )
            )
        else:
            positive = lb.positive_label(classes, positive, columns[0].name, argument)
        is_positive = lb.same_label(positive, classes)
        flags = {
            c: c.flags([is_positive[k] for k in s]) for c, s in zip(columns, spellings, strict=True)
        }
        if prediction and options.favorable is not None:
            reading.predicted = np.array([*spellings[-1], -1]).take(prediction.labels.codes)
        others = [label for label, hit in zip(classes, is_positive, strict=True) if not hit]
        negative = others[0] if len(others) == 1 else f"not {positive}"
        reading.settings = {"positive": positive, "negative": negative, "classes": classes}
        if len(others) > 1:
            reading.notes.append(f"{quoted(positive)} is positive; {listing(others)} are negative.")

    decision, values, probabilities, unscored = flags.get(prediction), None, False, None
    undecided = blank[prediction] if prediction else None
    if score is not None:
        higher, in_unit = options.direction == "higher", _in_unit(score.numbers)
        values, unscored = score.numbers if higher else -score.numbers, np.isnan(score.numbers)
        probabilities, threshold = in_unit and higher, options.threshold
        if decision is None and threshold is None and in_unit:
            threshold = 0.5
            text = "No threshold was given, so the scores were cut at 0.5."
            reading.notes.append(note(text, "assumed_threshold"))
        if threshold is not None:
            decision, undecided = Rule(threshold, higher).is_positive(score.numbers), unscored
        elif decision is None:
            reading.notes.append(
                f"{quoted(score.name)} is not within [0, 1], so only its ranking is audited. "
                "Decisions need a threshold: give threshold=."
            )
        reading.settings["threshold"] = threshold
    lacking = _lacking(
        outcome=blank[outcome] if outcome else None, decision=undecided, score=unscored
    )
    reading.views = [View(flags.get(outcome), decision, values, probabilities, lacking=lacking)]
    reading.unusable = np.logical_and.reduce([x for x in (undecided, unscored) if x is not None])


def _shared_classes(columns: list[Column], binary: bool) -> tuple[list[Any], list[list[int]]]:
    """The classes of the outcome and the prediction together, and each one's levels among them."""
    classes = list(columns[0].labels.levels)
    spellings = [list(range(len(classes)))]
    if len(columns) == 1:
        return classes, spellings
    known, levels = list(classes), columns[1].labels.levels
    truths = lb.all_truths([*known, *levels])
    spellings.append([])
    for level in levels:
        matches = lb.same_label(level, classes)
        spellings[1].append(matches.index(True) if any(matches) else len(classes))
        if not any(matches):
            classes.append(level)
    # A class may be predicted and never occur, but not if the two columns speak different tongues.
    unmatched = len(classes) - len(known)
    if unmatched and not truths:
        unpredicted = len(set(range(len(known))) - set(spellings[1]))
        if unmatched == len(levels) or (
            len(classes) > 2 and len(known) <= 2 if binary else unpredicted
        ):
            raise InputError(
                f"{quoted(columns[0].name)} has the labels {listing(known)}, but "
                f"{quoted(columns[1].name)} has {listing(levels)}. Use the same labels in both"
                + (", or give scores as score=." if binary else ".")
            )
    return classes, spellings


def _read_classes(
    reading: Reading,
    outcome: Column | None,
    prediction: Column | None,
    score: Any,
    options: Options,
) -> None:
    if prediction is None or isinstance(score, Column) or options.positive is not None:
        known = f" ({listing(outcome.labels.levels)})" if outcome else ""
        raise InputError(
            f"There are more than two classes{known}. To audit one against the rest, name it with "
            "positive=; to audit them all, give the predicted classes alone, as prediction=."
        )
    _require_labels(outcome, prediction)
    columns = [column for column in (outcome, prediction) if column]
    classes, spellings = _shared_classes(columns, binary=False)
    codes = [
        np.array([*s, -1]).take(c.labels.codes) for c, s in zip(columns, spellings, strict=True)
    ]
    sign = 1 if options.direction == "higher" else -1
    scores = {
        lb.find_label(label, classes, "score", columns[0].name): sign * column.numbers
        for label, column in (score or {}).items()
    }
    unknown = codes[0] < 0 if outcome else None
    for k, label in enumerate(classes):
        values = scores.get(label)
        in_unit = values is not None and _in_unit(values)
        actual = codes[0] == k if outcome else None
        lacking = _lacking(outcome=unknown, score=None if values is None else np.isnan(values))
        reading.views.append(View(actual, codes[-1] == k, values, in_unit, label, lacking=lacking))
    wrong = codes[0] != codes[1] if outcome else None
    never = None if wrong is None else np.zeros_like(wrong)
    reading.whole = View(never, wrong, lacking=_lacking(outcome=unknown))
    reading.predicted, reading.unusable = codes[-1], codes[-1] < 0
    reading.settings = {"classes": classes}
    if outcome and len(classes) > len(outcome.labels.levels):
        extra = listing(classes[len(outcome.labels.levels) :])
        reading.notes.append(f"Predicted, but never the outcome: {extra}.")
