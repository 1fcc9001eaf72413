"""Slips in an audit's arguments that would give a clean result for nothing."""

from typing import Any

from fairdial.auditing.rows import Rows
from fairdial.errors import InputError, quoted
from fairdial.notes import warning
from fairdial.tables.table import Table, as_list

_TOTALS_ROWS = range(8, 1000)
"""The sizes at which equal cells are neither a toy's nor a large experiment's."""


def refuse_two_roles(names: dict[str, Any], sensitive: list[Any], table: Table) -> None:
    for argument, why in (
        ("by", "each segment would hold one group, and nobody to compare it with"),
        ("given", "each stratum would hold one group, and nobody to compare it with"),
        ("person", "each group would be one person"),
    ):
        for name in as_list(names[argument]):
            if name in sensitive and name in table.names and len(names["sensitive"]) == 1:
                raise InputError(
                    f"{argument}={quoted(name)} is the sensitive attribute, so {why}. Name "
                    "another column."
                )
    decider = names["score"] if names["prediction"] is None else names["prediction"]
    if not isinstance(decider, dict) and decider in names["given"] and decider in table.names:
        raise InputError(
            f"given={quoted(decider)} is what decides, so it would explain any gap away. Name "
            "the columns that may rightly bear on the decision."
        )


def totals_notes(rows: Rows) -> list[str]:
    """A warning, if each group has each decision equally often, as a table of totals has."""
    view, grouping = rows.views[0], rows.groupings[0]
    if rows.n_rows not in _TOTALS_ROWS or rows.weights.weight is not None or view.score is not None:
        return []
    tally = grouping.tally(rows.weights, view.decision, 2)[0]
    if (
        grouping.n_known < 2
        or (tally != tally[0]).any()
        or tally[0, 1] * max(len(rows.views), 2) != tally[0].sum()
    ):
        return []
    return [
        warning(
            "every group has each decision in equally many rows, as in a table of totals. If a "
            "column holds the numbers of people, give it as count=."
        )
    ]
