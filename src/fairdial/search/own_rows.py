"""The rows that the user sets aside, in `test`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.errors import InputError, listing
from fairdial.notes import Note, ordered_notes, sentence, warning
from fairdial.remedies.common.training import Training
from fairdial.search.parts import Part, Roles, read_part
from fairdial.stats.columns import Columns
from fairdial.tables.attributes import sensitive_columns
from fairdial.tables.encoder import encode
from fairdial.tables.group_coding import realigned, regrouped
from fairdial.tables.labels import as_labels, positions
from fairdial.tables.probabilities import GroupProbabilities
from fairdial.tables.shift import DOUBTFUL, Shift
from fairdial.tables.table import Table, as_list, is_name, matching_names
from fairdial.tables.values import cell_error

_MOST_SHARED = 0.1


def read_test(
    test: Table, roles: Roles, training: Training, search: Part, notes: list[str]
) -> Part:
    """Under the names, classes and groups of the search's rows.

    Rows without an outcome stay, as a later period may know it only for those who were selected.
    """
    for argument in ("sensitive", "outcome", "given", "person", "weight"):
        value = sensitive_columns(getattr(roles, argument))
        if hasattr(value, "shape") or not all(map(is_name, as_list(value))):
            raise InputError(f"{argument}= gives values, which fit one table only. Name a column.")
    if absent := [x for x in training.candidates if not matching_names(x, test.names)]:
        raise InputError(f"there is no column {listing(absent)}. Add it, or leave it out of both.")
    own = {
        name: test.find(name, "features")
        for name in search.frame
        if matching_names(name, test.names)
    }
    roles = replace(roles, features=[own[name] for name in training.offered if name in own])
    declared, found = [own[name] for name in training.categorical if name in own], list(test.notes)
    part = read_part(test, roles, declared, bool(training.classes), found, blanks=True)[0]
    frame = part.frame.rename(columns={new: old for old, new in own.items()})
    coded, shift = encode(Table(frame), training.features), Shift(training.features)
    shift.add(Table(frame), coded)
    found += [warning(x.text) if x.level >= DOUBTFUL else x.text for x in shift.findings()]
    notes += [*map(_of_test, ordered_notes(found)), *_overlap_notes(training.columns, coded)]
    return replace(
        part,
        frame=frame,
        outcome=_respelt(part.outcome.rename(training.outcome), training.classes),
        groupings=[
            realigned(x, own)
            if isinstance(given, GroupProbabilities)
            else regrouped(x, frame[x.name], roles.unknown)
            for x, own, given in zip(
                search.groupings, part.groupings, training.attributes, strict=True
            )
        ],
    )


def _of_test(note: Note) -> str:
    text = f"in the test table: {note.body}"
    return warning(text) if note.level == "warning" else sentence(text)


def _respelt(outcome: pd.Series, classes: list[Any]) -> pd.Series:
    if not classes:
        return outcome
    labels = as_labels(outcome)
    codes = np.array([*positions(labels.levels, classes), -1])[labels.codes]
    if (new := (codes < 0) & (labels.codes >= 0)).any():
        raise cell_error(outcome, new, f"is none of {listing(classes)}")
    spelt = pd.Categorical.from_codes(codes, pd.Index(classes))
    return pd.Series(spelt.remove_unused_categories(), name=outcome.name)


def _overlap_notes(search: Columns, test: Columns) -> list[str]:
    """A warning, if the test rows repeat the search's far more than those repeat each other."""
    if not len(search):
        return []
    own, new = (
        pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(x.arrays))), index=False)
        for x in (search, test)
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
