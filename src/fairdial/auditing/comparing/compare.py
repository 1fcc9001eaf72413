"""The public `compare`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from fairdial.auditing.analysis import analyse
from fairdial.auditing.comparing.differences import differences
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import prepare
from fairdial.docstrings import documented
from fairdial.errors import InputError, check_number, listing, plural, quoted
from fairdial.fairness.decisions import Rule
from fairdial.fairness.metrics import Task
from fairdial.files.any_table import load_table
from fairdial.notes import ordered_notes, warning
from fairdial.results.audit import Audit
from fairdial.results.comparison import Comparison
from fairdial.tables.attributes import sensitive_columns
from fairdial.tables.groups import Bins
from fairdial.tables.labels import as_labels
from fairdial.tables.table import Table, as_list, is_name
from fairdial.tables.values import as_numbers

MOST_MODELS = 20
_OFF, _UNLIKE = 0.02, 0.1
"""Shares selected are very different if apart by the first, and by this part of the rarer side."""


@documented
def compare(
    data: Any = None,
    *,
    sensitive: Any,
    outcome: Any = None,
    scores: Any = None,
    predictions: Any = None,
    threshold: float | Mapping[Any, float] | None = None,
    selection_rate: float | None = None,
    task: Task | None = None,
    positive: Any = None,
    favorable: Any = None,
    direction: Literal["higher", "lower"] = "higher",
    reference: Any = None,
    weight: Any = None,
    count: Any = None,
    person: Any = None,
    bins: Bins | Mapping[Any, Bins] | None = None,
    unknown: Any = None,
    min_group_size: int = 0,
    tolerance: float = 0.05,
    min_ratio: float = 0.8,
    confidence: float = 0.95,
) -> Comparison:
    """Audit several models on the same people, and say how each differs from the first.

    Parameters
    ----------
    data : DataFrame or path
        A pandas, polars or Arrow table, or a file as for `read_table`.
    scores : dict of columns by model, or list of names
        Each model's scores. The first is the one that the others are compared with.
    predictions : dict of columns by model, or list of names
        Each model's decisions or predicted numbers. These models come after those of `scores`.
    threshold : float, or dict of float by model
        A score at or above it is a positive decision. By default, 0.5 for scores within [0, 1].
    selection_rate : float
        In place of `threshold`: cut each model's scores where this share is selected.
    reference : label, dict of labels by attribute, or "rest"
        For the audits: the group that others are compared with.
    min_group_size : int
        Groups with fewer rows are left out of the criteria and their gaps.
    min_ratio : float
        A smaller ratio is a disparity.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import fairdial as fd
    >>> models = {"old": [1, 1, 0, 0], "new": [1, 1, 1, 0]}
    >>> result = fd.compare(sensitive=["a", "a", "b", "b"], predictions=models)
    >>> result.differences.query("metric == 'gained' and group == 'b'")["difference"].item()
    1.0
    """
    given = {
        "score": _by_model(scores, "scores"),
        "prediction": _by_model(predictions, "predictions"),
    }
    models = list(dict.fromkeys([*given["score"], *given["prediction"]]))
    if not 2 <= len(models) <= MOST_MODELS:
        raise InputError(
            f'Name from 2 to {MOST_MODELS} models, as in scores={{"old": "a", "new": "b"}}, or the '
            "same with predictions=."
        )
    cut = [name for name in given["score"] if name not in given["prediction"]]
    thresholds = _thresholds(threshold, selection_rate, cut)
    shared = {"outcome": outcome, "weight": weight, "count": count, "person": person}
    named = {f"{role}s": list(own.values()) or None for role, own in given.items()}
    table = load_table(
        data, shared | named | {"sensitive": sensitive_columns(sensitive)}, others=False
    )
    notes: list[str] = []
    columns = _on_the_same_rows(table, given, notes)
    shared |= {"sensitive": sensitive, "task": task, "positive": positive, "favorable": favorable}
    shared |= {"reference": reference, "bins": bins, "unknown": unknown, "confidence": confidence}
    shared |= {"min_group_size": min_group_size, "tolerance": tolerance, "min_ratio": min_ratio}
    prepared, audits = {}, {}
    for name in models:
        own: dict[str, Any] = {role: columns[role].get(name) for role in given}
        own |= {} if own["score"] is None else {"direction": direction}
        try:
            options = Options(**shared, **own, threshold=thresholds.get(name))
            if selection_rate is not None and name in cut:
                options = replace(options, threshold=_at_share(table, options, selection_rate))
            prepared[name] = prepare(table, options)
        except InputError as error:
            raise InputError(f"Of the model {quoted(name)}: {error}") from error
        audits[name] = analyse(prepared[name], options)
        # Each later model is read as the first was.
        shared |= {x: audits[models[0]].settings.get(x) for x in ("task", "positive")}
    settings = {
        x: value
        for x, value in audits[models[0]].settings.items()
        if x not in ("score", "prediction")
    }
    settings |= {
        f"{role}s": {x: own.name for x, own in columns[role].items()} or None for role in given
    }
    settings |= {"threshold": {x: audits[x].settings.get("threshold") for x in cut} or None}
    settings |= {"selection_rate": selection_rate, "models": models}
    notes = [*_share_notes(audits, selection_rate), *notes, *_audit_notes(audits)]
    return Comparison(differences(prepared, options), audits, settings, ordered_notes(notes))


def _by_model(columns: Any, argument: str) -> dict[Any, Any]:
    if isinstance(columns, Mapping | pd.DataFrame):
        return dict(columns.items())
    names = as_list(columns)
    if not all(map(is_name, names)) or len(set(names)) < len(names):
        raise InputError(
            f'{argument}= takes a column for each model, as in {{"old": "a", "new": "b"}}.'
        )
    return {name: name for name in names}


def _thresholds(threshold: Any, share: float | None, cut: list[Any]) -> dict[Any, float]:
    """Those that are given, for the models whose scores are `cut`."""
    if share is not None:
        if not 0 < check_number("selection_rate", share, 0, 1) < 1 or threshold is not None:
            raise InputError("selection_rate= is a share between 0 and 1, in place of threshold=.")
    if not cut and (share is not None or threshold is not None):
        raise InputError("threshold= and selection_rate= cut scores=, and no model has only those.")
    if not isinstance(threshold, Mapping):
        return {} if threshold is None else dict.fromkeys(cut, threshold)
    if set(threshold) != set(cut):
        raise InputError(
            f"threshold= names {listing(threshold)}, and the models with scores to cut are "
            f"{listing(cut)}. Give one for each."
        )
    return dict(threshold)


def _on_the_same_rows(
    table: Table, given: dict[str, dict[Any, Any]], notes: list[str]
) -> dict[str, dict[Any, pd.Series]]:
    """By role and model, each column, blank wherever any of them is."""
    columns = {
        role: {name: table.column(column, f"{role}s") for name, column in own.items()}
        for role, own in given.items()
    }
    blanks = [
        (name, x.isna().to_numpy() if x.dtype.kind in "biuf" else as_labels(x).codes < 0)
        for own in columns.values()
        for name, x in own.items()
    ]
    blank = np.logical_or.reduce([flags for _, flags in blanks])
    if blank.all():
        raise InputError("No row has an output of every model. Check their columns.")
    if blank.any():
        each = ", ".join(
            f"{flags.sum():,} by {quoted(name)}" for name, flags in blanks if flags.any()
        )
        notes.append(f"Left out {plural(blank.sum(), 'row')} that not every model scored: {each}.")
        columns = {
            role: {x: own.mask(blank) for x, own in found.items()}
            for role, found in columns.items()
        }
    return columns


def _at_share(table: Table, options: Options, share: float) -> float:
    """The threshold that selects this share. A first reading shows which side is selected."""
    middle = float(np.nanmedian(as_numbers(options.score)))
    view = prepare(table, replace(options, threshold=middle), intersections=False).rows.views[0]
    rule = Rule(np.inf, favoured=(0,) if view.flipped else None)
    found = rule.at_share(np.asarray(view.score), share, view.weights.weight).threshold
    found = (
        found if np.isfinite(found) else float(np.nextafter(np.max(np.asarray(view.score)), np.inf))
    )
    return found if options.direction == "higher" else -found


def _share_notes(audits: dict[Any, Audit], asked: float | None) -> list[str]:
    shares: dict[Any, float] = {}
    for name, audit in audits.items():
        rows = audit.overall[audit.overall["metric"] == "selection_rate"]
        rows = rows[rows["label"].isna()] if "label" in rows else rows
        shares |= {name: float(rows["value"].iloc[0])} if len(rows) else {}
    low, high = min(shares.values(), default=0), max(shares.values(), default=0)
    unlike = high - low > max(_OFF, _UNLIKE * min(low, 1 - high))
    each = ", ".join(f"{quoted(name)} {share:.1%}" for name, share in shares.items())
    if asked is not None and any(abs(share - asked) > _OFF for share in shares.values()):
        return [
            warning(f"not every model can select {asked:.1%}, as ties are never divided: {each}.")
        ]
    if not unlike:
        return []
    return [
        warning(
            f"the models select very different shares ({each}), which by itself changes gaps and "
            "errors. To compare like with like, give their scores and selection_rate=."
        )
    ]


def _audit_notes(audits: dict[Any, Audit]) -> list[str]:
    """How the table was read, which all the audits say; and each one's own warnings."""
    first, *others = audits.values()
    found: list[str] = [
        x for x in first.notes if x.code != "finding" and all(x in own.notes for own in others)
    ]
    for name, audit in audits.items():
        own = (x for x in audit.notes if x.level == "warning" and x not in found)
        found += [warning(f"of {quoted(name)}, {note.body}") for note in own]
    return found
