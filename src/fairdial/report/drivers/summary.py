"""The summary of the columns that make a gap."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from fairdial.report import formats as fmt
from fairdial.report.document import (
    Cell,
    Chart,
    Column,
    Section,
    Summary,
    Table,
    estimate,
    left_out,
)
from fairdial.report.lookup import where
from fairdial.report.wording import METRICS, Term, Vocabulary, members
from fairdial.stats.shapley import OUTCOME, UNEXPLAINED
from fairdial.tables.references import REST

if TYPE_CHECKING:
    from fairdial.results.drivers import Drivers

_MOST_TOLD, _MOST_NAMED = 3, 3
_WORTH_NAMING = 0.05
"""Of the gap."""
_SPECIAL = {OUTCOME: "the outcome itself", UNEXPLAINED: "what the columns leave unexplained"}
_CAUTION = (
    "A share says how this model makes the gap, and not what dropping the column would gain: other "
    "columns can take over. To find a model with a smaller gap, run the trade-off search."
)
_STAND_IN = (
    "These shares are of a stand-in that imitates the output. Columns that go together can trade "
    "shares, and even signs, however well it fits: for the model's own shares, give the model."
)


def by_support(result: Drivers) -> list[Any]:
    """The rows of `gaps`, the one that is furthest from 0 for sure first."""
    return sorted(result.gaps.itertuples(), key=lambda x: -max(x.low, -x.high))


def reference_name(gap: Any) -> str:
    return "everyone else" if gap.reference == REST else members(gap.attribute, gap.reference)


def shares_of(result: Drivers, gap: Any) -> pd.DataFrame:
    return where(result.shares, attribute=gap.attribute, group=gap.group)


def summarise(result: Drivers, most: int, show_small: bool) -> Summary:
    settings, gaps = result.settings, by_support(result)
    term = METRICS[settings["metric"]]
    source = settings.get("model") or fmt.name(settings["score"] or settings["prediction"])
    meaning = Vocabulary(settings)(term.meaning)
    told = [gap for gap in gaps if gap.low > 0 or gap.high < 0][:_MOST_TOLD] or gaps[:1]
    return Summary(
        title=f"What makes the gap by {fmt.series(map(fmt.name, settings['sensitive']))}",
        subject=f"{term.heading} of {source}" + (f": {meaning}" if meaning else ""),
        sentences=[
            *(_sentence(result, gap, term) for gap in told),
            *([_STAND_IN] if "fidelity" in settings else []),
            _CAUTION,
        ],
        sections=[_section(result, gap, term, most) for gap in gaps[:most]],
        all_notes=[*result.notes, *left_out(min(most, len(gaps)), len(gaps), "groups are shown")],
        settings=settings,
    )


def _sentence(result: Drivers, gap: Any, term: Term) -> str:
    text = (
        f"The {term.name} is {term.form(gap.value)} for {members(gap.attribute, gap.group)} and "
        f"{term.form(gap.reference_value)} for {reference_name(gap)}, a gap of "
        f"{term.size(gap.difference)}"
    )
    if not (gap.low > 0 or gap.high < 0):
        return f"{text}, which chance could explain."
    rows = shares_of(result, gap)
    rows = rows[((rows["low"] > 0) | (rows["high"] < 0))]
    part = rows["share"] / gap.difference
    making, narrowing = (
        [
            f"{_SPECIAL.get(x.feature) or fmt.name(x.feature)} ({term.size(x.share)})"
            for x in rows[sign * part >= _WORTH_NAMING].head(_MOST_NAMED).itertuples()
        ]
        for sign in (1, -1)
    )
    text += f". It comes most from {fmt.series(making)}." if making else ". No column stands out."
    return f"{text} Working against it: {fmt.series(narrowing)}." if narrowing else text


def _section(result: Drivers, gap: Any, term: Term, most: int) -> Section:
    rows, form = shares_of(result, gap), term.difference_like(gap.difference)
    used = rows[(rows["low"] != 0) | (rows["high"] != 0)]
    clear = gap.low > 0 or gap.high < 0
    cells = [
        [
            Cell(fmt.name(row.feature)),
            estimate(row.share, row.low, row.high, form),
            *([Cell(f"{fmt.whole(100 * row.share / gap.difference)}%")] if clear else []),
        ]
        for row in used.head(most).itertuples()
    ]
    whole = [
        Cell("The whole gap", tone="strong"),
        estimate(gap.difference, gap.low, gap.high, form),
        *([Cell("100%")] if clear else []),
    ]
    columns = [
        Column("Column", words=True),
        Column("Share in points" if term.is_rate else "Share", terminal="detail"),
        *([Column("Part of the gap")] if clear else []),
    ]
    remarks = left_out(len(cells), len(used), "columns are shown, the largest")
    if len(used) < len(rows):
        unused = fmt.series(map(fmt.name, rows["feature"].drop(used.index)))
        remarks.append(f"No share at all: {unused}.")
    if OUTCOME in list(rows["feature"]):
        remarks.append(f"{OUTCOME}: the part that the groups' different outcomes make.")
    if UNEXPLAINED in list(rows["feature"]):
        remarks.append(
            f"{UNEXPLAINED}: what goes with the group itself, or with columns that were not given."
        )
    table = Table("Each column's share", columns, [*cells, whole], remarks)
    keys = {"attribute": gap.attribute, "group": gap.group}
    caption = f"Each column's part of the difference from {reference_name(gap)}. The parts add up."
    title = f"{fmt.name(gap.attribute)}: {fmt.name(gap.group)} against {reference_name(gap)}"
    return Section(title, [], [table], [Chart(result, "shares", caption, keys)])
