"""An audit's segments, such as jobs or months: each is an audit of its own rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.periods import as_periods
from fairdial.auditing.rows import Rows
from fairdial.errors import InputError, listing, quoted
from fairdial.fairness.views import View
from fairdial.stats.arrays import Array, order_by_code
from fairdial.stats.groups import Grouping, crossing
from fairdial.tables.groups import as_grouping
from fairdial.tables.people import repeated_people
from fairdial.tables.values import kind_of

MAX_SEGMENTS = 1000


def as_segments(
    by: Sequence[pd.Series], period: str | None, weight: Array | None, notes: list[str]
) -> Grouping:
    """One for each combination of labels, a blank counting as a label."""
    columns = list(by)
    if period is not None:
        dated = [as_periods(series, period) for series in by]
        if all(each is None for each in dated):
            example = next(iter(by[0].dropna().iloc[:1]), "")
            raise InputError(
                f"period= divides dates, and by={listing(x.name for x in by)} holds none, but "
                f"values such as {quoted(example)}. Write them as 2026-11-24 or 2026-11, or "
                "leave period= out to take each value as it is."
            )
        # Beside a column of real dates, four digits are a code and no year.
        numbers = [kind_of(series) == "number" for series in by]
        real = any(x is not None and not number for x, number in zip(dated, numbers, strict=True))
        columns = [
            series if each is None or (real and number) else each
            for series, each, number in zip(by, dated, numbers, strict=True)
        ]
    for series in columns:
        # Most columns of too many values show it in their first rows.
        _check_count(series.iloc[:20_000].nunique(), by, period, "over ")
    parts = [as_grouping(series, weight=weight, most=np.inf) for series in columns]
    notes += [note for part in parts for note in part.notes]
    found = crossing([replace(x, labels=list(map(_as_label, x.labels))) for x in parts])
    _check_count(found.size, by, period)
    return found


def _as_label(value: Any) -> Any:
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return value


def _check_count(count: int, by: Sequence[pd.Series], period: str | None, over: str = "") -> None:
    if count <= MAX_SEGMENTS:
        return
    way_out = "Merge them, or check that this is the right column"
    if period is not None:
        way_out = "Give a longer period=, or fewer rows"
    elif any(
        as_periods(series.iloc[:100].dropna().astype(str), "year") is not None for series in by
    ):
        way_out = 'If these are dates, give period=, such as "month"'
    raise InputError(
        f"by={listing(x.name for x in by)} makes {over}{count - bool(over):,} segments, and the "
        f"limit is {MAX_SEGMENTS:,}. {way_out}."
    )


def rows_of(segments: Grouping) -> Iterator[tuple[Any, Array]]:
    """Each segment's label, and its rows in their order."""
    order = order_by_code(segments.codes, segments.size)
    ends = np.cumsum(np.bincount(segments.codes, minlength=segments.size))
    return zip(segments.labels, np.split(order, ends[:-1]), strict=True)


def on_its_own(rows: Rows) -> Rows:
    """A segment's rows as if they were the table: without the groups and columns that they lack."""
    person = rows.weights.person
    weights = rows.weights
    if person is not None:
        weights = replace(weights, person=repeated_people(pd.factorize(person)[0], weights.count))
    return replace(
        rows,
        groupings=[grouping.occurring() for grouping in rows.groupings],
        views=[_with_what_it_has(replace(view, weights=weights)) for view in rows.views],
        whole=rows.whole and _with_what_it_has(replace(rows.whole, weights=weights)),
        weights=weights,
    )


def _with_what_it_has(view: View) -> View:
    """The latest month may have no outcomes yet."""
    lacking = dict(view.lacking)
    gone = [need for need, flags in lacking.items() if flags.all()]
    others = [
        lacking[need] for need in ("decision", "score") if need in lacking and need not in gone
    ]
    if "outcome" in lacking and any((lacking["outcome"] | flags).all() for flags in others):
        gone.append("outcome")
    changes: dict[str, Any] = dict.fromkeys(gone)
    if "decision" in gone:
        changes["favoured"] = None
    if "score" in gone:
        changes["probabilities"] = False
    kept = {need: flags for need, flags in lacking.items() if need not in gone}
    return replace(view, **changes, lacking=kept)
