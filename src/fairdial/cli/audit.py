"""`fairdial audit`."""

from typing import Annotated

import typer

from fairdial.cli import options as o
from fairdial.cli import values
from fairdial.cli.messages import say, showing_progress
from fairdial.cli.options import option
from fairdial.cli.outputs import Outputs
from fairdial.errors import InputError, check_choice


def audit(
    path: o.Path,
    sensitive: o.Sensitive,
    outcome: o.AnyOutcome = None,
    score: Annotated[
        o.Names, option("COLUMN", "The model's scores. For several classes, repeat CLASS=COLUMN.")
    ] = None,
    prediction: Annotated[
        str | None, option("COLUMN", "The decisions or, in regression, the predicted numbers.")
    ] = None,
    task: o.Task = None,
    positive: o.Positive = None,
    threshold: o.Threshold = None,
    direction: Annotated[
        str | None, option("SIDE", "higher (default), or lower if low scores are positive.")
    ] = None,
    reference: Annotated[
        o.Names,
        option("GROUP", "The group to compare with, rest, or ATTRIBUTE=GROUP. Default: largest."),
    ] = None,
    given: o.Given = None,
    weight: Annotated[str | None, option("COLUMN", "Sampling weights.")] = None,
    count: Annotated[str | None, option("COLUMN", "The people that each row stands for.")] = None,
    selected: Annotated[
        str | None, option("COLUMN", "With --count: how many of those people were selected.")
    ] = None,
    bins: Annotated[
        o.Names, option("BINS", "Ranges of a numeric attribute: 4, or edges 25,40, or age=25,40.")
    ] = None,
    unknown: o.Unknown = None,
    favorable: Annotated[
        o.Names,
        option("LABEL", "A wanted decision (repeatable), or high or low. Gives the impact table."),
    ] = None,
    min_share: Annotated[
        float | None, option("SHARE", "Smaller groups are left out of the impact ratios.")
    ] = None,
    min_group_size: o.MinGroupSize = None,
    tolerance: Annotated[
        float | None, option("GAP", "A larger gap is a disparity. Default: 0.05.")
    ] = None,
    min_ratio: Annotated[
        float | None, option("RATIO", "A smaller ratio is a disparity. Default: 0.8.")
    ] = None,
    confidence: o.Confidence = None,
    fail_on: Annotated[
        o.Names,
        option(
            "GATE", "A criterion, four_fifths or impact_ratio. Exit with 1 if it fails. Repeatable."
        ),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="With --fail-on, also fail when inconclusive.")
    ] = False,
    categorical: o.Categorical = None,
    drop: o.Drop = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    encoding: o.Encoding = None,
    missing: o.Missing = None,
    no_header: o.NoHeader = False,
    json: o.Json = False,
    html: o.Html = None,
    tables: o.Tables = None,
    title: o.Title = None,
    show_small: o.ShowSmall = False,
    source: Annotated[str | None, option("TEXT", "The data's source, for the report.")] = None,
    date: Annotated[str | None, option("TEXT", "The audit's date, for the report.")] = None,
) -> None:
    """Measure a model's utility and unfairness by group."""
    arguments = o.Arguments(locals())
    outputs, file = arguments.take_as(Outputs), arguments.take_file()
    arguments.take("fail_on", "strict")
    gates = _gates(fail_on or [], strict)
    outputs.check([path])
    if score:
        arguments.left["score"] = values.score(score)
    if bins:
        arguments.left["bins"] = values.bins(bins)
    if reference:
        arguments.left["reference"] = values.reference(reference, sensitive)
    with showing_progress():
        from fairdial.auditing.audit import audit as run_audit

        result = run_audit(file, **arguments.left)
    outputs.deliver(result)
    failed = [gate for gate in gates if not result.passes(gate, strict)]
    if failed:
        say(f"The audit does not pass {', '.join(failed)}{' with strict=' if strict else ''}.")
        raise typer.Exit(1)


def _gates(names: list[str], strict: bool) -> list[str]:
    from fairdial.stats.metrics import GATES

    if strict and not names:
        raise InputError("strict= tightens a gate. Name its criterion with fail_on=.")
    return [check_choice("fail_on", name, GATES) for name in names]
