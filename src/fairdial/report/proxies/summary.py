"""The summary of a hunt for proxies."""

import textwrap
from typing import TYPE_CHECKING, Any

from fairdial.errors import plural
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
from fairdial.report.proxies.grid import TauGrid
from fairdial.stats.groups import CONTINUOUS

if TYPE_CHECKING:
    from fairdial.results.proxies import Proxies

_MOST_GROUPS = 12


def summarise(result: Proxies, most: int, show_small: bool) -> Summary:
    """Tables hold at most `most` columns of the data."""
    settings = result.settings
    subject = plural(len(settings["features"]), "column") + " examined"
    if settings["outcome"] is not None:
        subject += f"; outcome {fmt.name(settings['outcome'])}"
    sections = [
        Section(
            f"By {fmt.name(attribute)}",
            tables=[
                ranking_table(result, attribute, most),
                _tau_table(result, attribute, most // 2),
            ],
            charts=charts(result, attribute),
        )
        for attribute in settings["sensitive"]
    ]
    opening = [
        *sentences(result),
        "A proxy is a column that says something about a person's group. A model can use it to "
        "treat groups differently without ever being told the group. Next: see which columns "
        "make your model's gap (fairdial drivers), or what doing without them costs (fairdial "
        "tradeoff).",
    ]
    title = f"Proxies for {fmt.series(map(fmt.name, settings['sensitive']))}"
    return Summary(title, subject, opening, sections, result.notes, settings)


def sentences(result: Proxies) -> list[str]:
    """Which columns carry each attribute, and how much of it all of them carry."""
    found = []
    for row in result.together.itertuples():
        rows, attribute = where(result.ranking, attribute=row.attribute), fmt.name(row.attribute)
        proxies = [fmt.name(feature) for feature in rows["feature"][rows["suggested"]]]
        if rows["recovery"].isna().all():
            found.append(f"There are too few people or groups to look for proxies for {attribute}.")
        elif proxies:
            order = ", the strongest first" if proxies[1:] else ""
            found.append(f"Proxies for {attribute}{order}: {fmt.series(proxies)}.")
        else:
            found.append(f"No single column stands out as a proxy for {attribute}.")
        if row.group is not None and row.measure == "auc":
            found.append(
                f"Given one person whose {attribute} is {fmt.name(row.group)} and one whose is "
                f"not, all the columns together tell which is which {fmt.percent(row.recovery, 0)} "
                "of the time; guessing gives 50%."
            )
        elif row.group is not None:
            share = fmt.percent(max(row.recovery, 0), 0)
            found.append(
                f"All the columns together explain {share} of the variance of {attribute}."
            )
    return found


def charts(result: Proxies, attribute: Any) -> list[Chart]:
    captions = {
        "ranking": "Right of the dashed line, a column reveals more than guessing would.",
        "heatmap": "Above 0, higher values (or that level) go with being in the group.",
    }
    if where(result.correlations, attribute=attribute).empty:
        del captions["heatmap"]
    return [Chart(result, kind, text, {"attribute": attribute}) for kind, text in captions.items()]


def ranking_table(result: Proxies, attribute: Any, most: int) -> Table:
    every, outcome = where(result.ranking, attribute=attribute), result.settings["outcome"]
    auc = every["measure"].iloc[0] == "auc"
    alone = "how well the column alone tells that group from the rest (0.5 is chance)"
    columns = {
        "feature": Column("Column", words=True),
        "suggested": Column("Suggested"),
        "group": Column("Group revealed", "Group", words=True),
        "recovery": Column("AUC", meaning=alone)
        if auc
        else Column("R²", "R2", f"the share of {fmt.name(attribute)} that the column explains"),
        "joint": Column("Adds", meaning="what the same figure for all columns loses without it"),
        "tau": Column("Tau", meaning="the size of its strongest rank correlation with any group"),
        "outcome_r2": Column(
            "Outcome explained",
            "Outcome",
            f"the share of the variance of {fmt.name(outcome)} that the column explains",
        ),
    }
    if not auc:
        del columns["group"]
    if outcome is None:
        del columns["outcome_r2"]
    rows = [
        {
            "feature": Cell(fmt.name(row.feature)),
            "suggested": Cell("yes", tone="bad") if row.suggested else Cell("no"),
            "group": Cell("" if row.group is None else fmt.name(row.group)),
            "recovery": estimate(row.recovery, row.low, row.high, fmt.decimal),
            "joint": Cell(fmt.decimal(row.joint)),
            "tau": Cell(fmt.decimal(abs(row.tau))),
            "outcome_r2": Cell(fmt.rough_percent(row.outcome_r2)),
        }
        for row in every.head(most).itertuples()
    ]
    return Table(
        f"Columns that reveal {fmt.name(attribute)}",
        list(columns.values()),
        [[row[key] for key in columns] for row in rows],
        left_out(len(rows), len(every), "columns are shown, the strongest first"),
    )


def _tau_table(result: Proxies, attribute: Any, most: int) -> Table:
    grid = TauGrid.of(result, attribute, most, _MOST_GROUPS)
    names = [fmt.name(attribute if group == CONTINUOUS else group) for group in grid.groups]
    columns = [Column(name, "\n".join(textwrap.wrap(name, 9))) for name in names]
    rows = [
        [Cell(name), *(estimate(tau, low, high, fmt.signed) for tau, low, high in figures)]
        for name, figures in zip(grid.names, grid.values.transpose(1, 2, 0).tolist(), strict=True)
    ]
    remarks = left_out(len(rows), grid.n_rows, "columns and levels are shown, the strongest first")
    remarks += left_out(len(names), grid.n_groups, "groups are shown, the most correlated")
    title = "Correlation with each group (Kendall's tau)"
    return Table(title, [Column("Column", words=True), *columns], rows, remarks)
