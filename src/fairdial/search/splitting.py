"""From the user's table to the search's rows and the rows that are set aside."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.proxies.hunt import feature_names
from fairdial.errors import InputError, check_choice, listing, plural, quoted
from fairdial.fairness.metrics import TASKS
from fairdial.notes import warning
from fairdial.remedies.common.training import Training, read_training
from fairdial.stats.arrays import Array
from fairdial.stats.folds import assign_folds
from fairdial.stats.groups import Grouping
from fairdial.tables.encoder import Feature, encode, learn_features
from fairdial.tables.group_coding import regrouped
from fairdial.tables.groups import as_groupings
from fairdial.tables.labels import outcome_task
from fairdial.tables.people import People
from fairdial.tables.screening import refuse_leaks
from fairdial.tables.selection import select_features
from fairdial.tables.table import Table, as_list, is_name, matching_names
from fairdial.tables.targets import as_target
from fairdial.tables.values import FEW_VALUES, as_weights, cell_error, is_continuous, kind_of

FEWEST_ROWS, FEWEST_PERSONS = 40, 8
_MOST_SHARED = 0.1


@dataclass(frozen=True)
class Part:
    """Some of the rows."""

    frame: pd.DataFrame
    """The features, the sensitive attributes and the columns of people and of weights."""
    outcome: pd.Series
    groupings: list[Grouping]
    given: list[pd.Series]
    person: Array | None
    weight: Array | None

    def take(self, chosen: Array, people: People) -> "Part":
        """The flagged rows. `people` are those of all the rows."""
        rows = np.flatnonzero(chosen)

        def take(column: Any) -> Any:
            return (column if chosen.all() else column.take(rows)).reset_index(drop=True)

        return Part(
            take(self.frame),
            take(self.outcome),
            [grouping.take(rows) for grouping in self.groupings],
            list(map(take, self.given)),
            people.take(chosen).codes,
            None if self.weight is None else self.weight[rows],
        )


@dataclass(frozen=True)
class Split:
    training: Training
    """The search's rows, coded."""
    search: Part
    aside: Part
    notes: list[str]


@dataclass(frozen=True)
class Roles:
    """The search's arguments that name columns."""

    sensitive: Any
    outcome: Any
    features: Any
    categorical: Any
    given: Any
    person: Any
    weight: Any
    unknown: Any


def split(table: Table, test: Table | None, roles: Roles, task: str | None, seed: int) -> Split:
    """Unless `test` gives the rows, set a quarter aside, with each person's rows together."""
    y, declared = (
        table.column(roles.outcome, "outcome"),
        table.find_all(roles.categorical, "categorical"),
    )
    notes = list(table.notes)
    classes = _has_classes(y, task, y.name in declared, notes)
    # Numbers that are few are groups for every method, fair ridge included.
    attributes = table.columns(roles.sensitive, "sensitive")
    coded = [s.name for s in attributes if kind_of(s) != "category" and not is_continuous(s)]
    declared = list(dict.fromkeys([*declared, *coded]))
    whole, people = _read(table, roles, declared, classes, notes)
    if len(whole.outcome) < FEWEST_ROWS:
        raise InputError(
            f"The search needs {FEWEST_ROWS} rows with an outcome, and has {len(whole.outcome)}."
        )
    kept = np.full(len(whole.outcome), True)
    if test is None:
        values, kinds = (
            as_target(whole.outcome, classes)[0].values,
            [x.codes for x in whole.groupings],
        )
        kept = _quarters(values, classes, kinds, people.codes, seed) > 0
    search = whole.take(kept, people)
    training = read_training(
        search.frame,
        search.outcome,
        None,
        sensitive=[series.name for series in attributes],
        categorical=[name for name in declared if name in search.frame],
        person=_name(table, roles.person, "person"),
        weight=_name(table, roles.weight, "weight"),
        classes=classes,
        unknown=roles.unknown,
        counters=roles.features is None,
        people=people.take(kept),
    )
    if roles.features is None:
        refuse_leaks(training.leaks)
    # The search and its final audit must cut a continuous attribute alike.
    training = replace(training, groupings=search.groupings)
    if test is None:
        return Split(training, search, whole.take(~kept, people), notes)
    try:
        aside = _read_test(test, roles, training, search, notes)
    except InputError as error:
        raise InputError(f"In the test table: {error}") from error
    return Split(training, search, aside, notes)


def _name(table: Table, column: Any, argument: str) -> Hashable | None:
    return None if column is None else table.column(column, argument).name


def _has_classes(y: pd.Series, task: str | None, declared: bool, notes: list[str]) -> bool:
    if task is None:
        task = "multiclass" if declared else outcome_task(y)
        if task == "regression" and y.nunique() <= FEW_VALUES:
            notes.append(
                f"The numbers in {quoted(y.name)} were taken as quantities. If they are classes, "
                'say task="multiclass".'
            )
    if check_choice("task", task, TASKS) == "binary" and (n := len(as_target(y, True)[1])) > 2:
        raise InputError(f'task="binary" needs two labels, and {quoted(y.name)} has {n}.')
    return task != "regression"


def _read(
    table: Table, roles: Roles, declared: list[Hashable], classes: bool, notes: list[str]
) -> tuple[Part, People]:
    """The rows that have an outcome, and a weight above 0."""
    y, attributes = (
        table.column(roles.outcome, "outcome"),
        table.columns(roles.sensitive, "sensitive"),
    )
    attributes = [s.astype("category") if s.name in declared else s for s in attributes]
    taken = [series.name for series in attributes]
    if y.name in taken:
        raise InputError(
            f"outcome={quoted(y.name)} is also a sensitive attribute. Name two columns."
        )
    taken.append(y.name)
    others = {}
    for argument in ("person", "weight"):
        if getattr(roles, argument) is not None:
            series = others[argument] = table.column(getattr(roles, argument), argument)
            if series.name in taken:
                raise InputError(
                    f"{argument}={quoted(series.name)} has another role too. Name two columns."
                )
            taken.append(series.name)
    target, _, missing = as_target(y, classes)
    if missing.any():
        notes.append(f"Left out {plural(missing.sum(), 'row')} with no {quoted(y.name)}.")
    weight = as_weights(others["weight"]) if "weight" in others else None
    rows = np.flatnonzero(~missing if weight is None else ~missing & (weight > 0))
    if not len(rows):
        raise InputError(f"{quoted(y.name)} is missing in every row that counts.")
    every = len(rows) == len(y)

    def take(series: pd.Series) -> pd.Series:
        return (series if every else series.take(rows)).reset_index(drop=True)

    used = feature_names(table, roles.features, taken)
    groupings = [x.take(rows) for x in as_groupings(attributes, unknown=roles.unknown)]
    people = select_features(
        *learn_features(table, used, declared, None if every else rows),
        declared=declared,
        groupings=groupings,
        outcome=target.values[rows],
        person=take(others["person"]) if "person" in others else None,
        counters=roles.features is None,
    ).people
    columns = [*(table.column(name, "features") for name in used), *attributes, *others.values()]
    frame = pd.DataFrame({series.name: take(series) for series in columns}, copy=False)
    given = [] if roles.given is None else list(map(take, table.columns(roles.given, "given")))
    weight = None if weight is None else weight[rows]
    return Part(frame, take(y), groupings, given, people.codes, weight), people


def _read_test(
    test: Table, roles: Roles, training: Training, search: Part, notes: list[str]
) -> Part:
    """The user's own set-aside rows, under the names, classes and groups of the search's."""
    for argument in ("sensitive", "outcome", "given", "person", "weight"):
        if not all(map(is_name, as_list(getattr(roles, argument)))) or isinstance(
            getattr(roles, argument), pd.Series | np.ndarray
        ):
            raise InputError(f"{argument}= gives values, which fit one table only. Name a column.")
    own = {
        name: test.find(name, "features")
        for name in search.frame
        if name in training.candidates or matching_names(name, test.names)
    }
    roles = replace(roles, features=[own[name] for name in training.offered if name in own])
    found: list[str] = list(test.notes)
    declared = [own[name] for name in training.categorical if name in own]
    part = _read(test, roles, declared, bool(training.classes), found)[0]
    frame = part.frame.rename(columns={new: old for old, new in own.items()})
    outcome = part.outcome.rename(training.outcome)
    if training.classes:
        codes = Feature("y", "category", tuple(training.classes)).encode(outcome)
        if (codes < 0).any():
            raise cell_error(outcome, codes < 0, f"is none of {listing(training.classes)}")
        outcome = pd.Series(training.classes, name=outcome.name).take(codes).reset_index(drop=True)
    notes += [
        f"In the test table: {x[0].lower() + x[1:]}" if not x.startswith("Warning") else x
        for x in found
    ]
    notes += _overlap_notes(training, frame)
    groupings = [regrouped(x, frame[x.name], roles.unknown) for x in search.groupings]
    return replace(part, frame=frame, outcome=outcome, groupings=groupings)


def _overlap_notes(training: Training, test: pd.DataFrame) -> list[str]:
    """A warning, if the test rows repeat the search's far more than those repeat each other."""
    coded = training.columns, encode(Table(test), training.features)
    if not len(training.columns):
        return []
    own, new = (
        pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(x.arrays))), index=False)
        for x in coded
    )
    shared = new.isin(own).mean()
    if shared <= own.duplicated(keep=False).mean() + _MOST_SHARED:
        return []
    return [
        warning(
            f"{shared:.0%} of the test rows are also in data, so the figures on them flatter the "
            "models. Give rows that the search has not seen."
        )
    ]


def _quarters(
    outcome: Array, classes: bool, groups: list[Array], person: Array | None, seed: int
) -> Array:
    """Each row's quarter; the first is set aside."""
    if person is not None and person.max() + 1 < FEWEST_PERSONS:
        raise InputError(
            f"The search needs {FEWEST_PERSONS} different people, and person= has "
            f"{person.max() + 1}. Name a column with more values."
        )
    fold = assign_folds([outcome, *groups], 4, np.random.default_rng(seed), person)
    for codes in [*groups, outcome] if classes else groups:
        # No model could be asked about a group or class that only the set-aside rows hold.
        lone = ~np.isin(codes, codes[fold > 0])
        fold[lone if person is None else np.isin(person, person[lone])] = 1
    if fold.all():
        raise InputError(
            "No row can be set aside, as each is alone in its group. Merge the groups."
        )
    return fold
