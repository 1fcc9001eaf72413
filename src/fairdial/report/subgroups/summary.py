"""The summary of a search for subgroups."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fairdial.errors import plural
from fairdial.report import formats as fmt
from fairdial.report.document import Cell, Chart, Column, Section, Summary, Table, estimate
from fairdial.report.wording import METRICS, Term, Vocabulary
from fairdial.tables.conditions import Condition

if TYPE_CHECKING:
    from fairdial.results.subgroups import Subgroups

_MOST_TOLD, _MOST_LEVELS = 2, 12
_SIDES = {"higher": "higher", "lower": "lower", "both": "higher or lower"}


def in_words(conditions: Sequence[Condition]) -> str:
    """Labels are in quotes, as they may themselves hold an "and" or an "or"."""
    return ", and ".join(f"{fmt.name(x.feature)} is {_values(x)}" for x in conditions)


def _values(condition: Condition) -> str:
    low, high = (None if end is None else _number(end) for end in condition.ends)
    parts = [f'"{fmt.name(x)}"' if isinstance(x, str) else fmt.name(x) for x in condition.levels]
    dates = condition.kind == "date"
    if low and high:
        parts = [f"from {low} to {'before' if dates else 'under'} {high}"]
    elif low:
        parts = [f"{low} or {'later' if dates else 'more'}"]
    elif condition.span is not None:
        parts = [f"{'before' if dates else 'under'} {high}" if high else "not blank"]
    return fmt.series([*(["blank"] if condition.missing else []), *parts], "or", _MOST_LEVELS)


def _number(end: Any) -> str:
    return f"{end:,}" if not isinstance(end, str) and abs(end) >= 10_000 else str(end)


def summarise(result: Subgroups, most: int, show_small: bool) -> Summary:
    settings = result.settings
    term = METRICS[settings["metric"]]
    total = settings["searched_rows"] + settings["confirming_rows"]
    meaning = Vocabulary(settings)(term.meaning)
    sections = [_reach(result, term)]
    if len(result.found):
        caption = "How far each subgroup is from everyone else, by its number in the table."
        chart = Chart(result, "differences", caption)
        sections.insert(
            0, Section("Confirmed subgroups", [], [_table(result, term, total)], [chart])
        )
    return Summary(
        title=f"Subgroups with a {_SIDES[settings['side']]} {term.name}",
        subject=f"{plural(total, 'row')}; {term.name} {term.form(result.overall)} overall"
        + (f": {meaning}" if meaning else ""),
        sentences=_opening(result, term, total),
        sections=sections,
        all_notes=result.notes,
        settings=settings,
    )


def _opening(result: Subgroups, term: Term, total: int) -> list[str]:
    found = result.found
    if found.empty:
        text = "That does not show that there is none."
        for row in result.reach.dropna().head(1).itertuples():
            text += (
                f" One of {row.share:.0%} of the people could well have been missed, "
                f"unless it differed by {term.size(row.difference)} or more."
            )
        side = _SIDES[result.settings["side"]]
        return [
            f"No subgroup has a {term.name} that is {side} than the others' beyond chance.",
            text,
        ]
    sentences = [
        f"Where {in_words(conditions)}, the {term.name} is {term.form(row.value)}, against "
        f"{term.form(row.rest)} for everyone else, on rows that the search never saw. The "
        f"description fits {row.size:,} of all {plural(total, 'row')} that the {term.name} is "
        "taken among."
        for row, conditions in zip(
            found.head(_MOST_TOLD).itertuples(), result.conditions, strict=False
        )
    ]
    count = "It" if len(found) == 1 else f"Each of the {len(found)} subgroups"
    return [
        *sentences,
        f"{count} is beyond chance. A description says where the harm is, and not what causes it. "
        "Next: look at those people's data and decisions.",
    ]


def _table(result: Subgroups, term: Term, total: int) -> Table:
    columns = [
        Column("Subgroup", words=True),
        Column("Rows", terminal="detail"),
        Column(term.heading, term.short),
        Column("Everyone else", "Others"),
        Column(
            "Difference in points" if term.is_rate else "Difference",
            "Difference",
            terminal="detail",
        ),
        Column(
            "p", meaning="how often chance alone gives such a difference, in any of the candidates"
        ),
    ]
    rows = [
        [
            Cell(f"{row.Index + 1}. {in_words(conditions)}"),
            Cell(fmt.whole(row.size), fmt.percent(row.size / total, 0)),
            Cell(term.form(row.value)),
            Cell(term.form(row.rest)),
            estimate(row.difference, row.low, row.high, term.difference_like(row.difference)),
            Cell(fmt.p_value(row.p_value)),
        ]
        for row, conditions in zip(result.found.itertuples(), result.conditions, strict=True)
    ]
    remark = (
        f"Figures are from the {plural(result.settings['confirming_rows'], 'row')} that the search "
        f"did not see. Rows are counted, unweighted, among all {total:,} that the {term.name} is "
        "taken among. Subgroups may overlap."
    )
    return Table("The strongest first", columns, rows, [remark])


def _reach(result: Subgroups, term: Term) -> Section:
    rows = [
        [
            Cell(f"{row.share:.0%}"),
            Cell(
                "too few people"
                if fmt.decimal(row.difference) == fmt.UNDEFINED
                else term.size(row.difference)
            ),
        ]
        for row in result.reach.itertuples()
    ]
    columns = [
        Column("Share of the people", words=True),
        Column("Difference found four times in five", "Difference"),
    ]
    remark = (
        f"Smaller differences are often missed. So is a subgroup that {result.settings['depth']} "
        "conditions on these columns cannot describe."
    )
    return Section("What could have been missed", [], [Table("By size", columns, rows, [remark])])
