"""`fairdial tradeoff`."""

from typing import Annotated

import typer

from fairdial.cli import options as o
from fairdial.cli.messages import say, showing_progress
from fairdial.cli.options import option
from fairdial.cli.outputs import Outputs


def tradeoff(
    path: o.Path,
    sensitive: o.Sensitive,
    outcome: o.Outcome,
    positive: o.Positive = None,
    task: o.Task = None,
    features: o.Features = None,
    categorical: o.Categorical = None,
    person: o.Person = None,
    unknown: o.Unknown = None,
    proxies: o.Proxies = None,
    methods: Annotated[
        o.Names, option("NAME", "A method to try. Repeatable.", "--methods", "--method")
    ] = None,
    estimator: o.Estimator = None,
    trust: o.Trust = None,
    criterion: o.Criterion = None,
    threshold: o.Threshold = None,
    given: o.Given = None,
    loss: Annotated[
        str | None, option("NAME", "The measure of error, such as error_rate, brier or mae.")
    ] = None,
    limit: o.Limit = None,
    max_cost: Annotated[
        float | None, option("SHARE", "The most of the baseline's advantage to give up.")
    ] = None,
    min_group_size: o.MinGroupSize = None,
    allow_sensitive: Annotated[
        bool | None,
        typer.Option(help="Whether the chosen model may need the attributes to predict."),
    ] = None,
    cv: o.Cv = None,
    random_state: o.RandomState = None,
    n_jobs: o.NJobs = None,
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
    save: Annotated[str | None, option("MODEL_FILE", "Save the chosen model.")] = None,
) -> None:
    """Try each remedy, and choose a model within a limit or a cost."""
    arguments = o.Arguments(locals())
    outputs, file = arguments.take_as(Outputs), arguments.take_file()
    outputs.check(arguments.pick("path", "estimator").values())
    with showing_progress():
        data = arguments.read(file)
        arguments.load_estimator()
        from fairdial.search.tradeoff import tradeoff as search

        result = search(data, **arguments.left)
    if save is not None and result.chosen is not None:
        outputs.save_model(result.model)
    outputs.deliver(result)
    if result.chosen is None:
        say(result.reason + ("" if save is None else " No model was saved."))
        raise typer.Exit(1)
