"""`fairdial tradeoff`."""

from dataclasses import replace
from functools import partial

import typer

from fairdial.cli import values
from fairdial.cli.arguments import Arguments
from fairdial.cli.messages import say, showing_progress
from fairdial.cli.options import LIMIT_HELPS, READING, REPORTING, SENSITIVE, takes
from fairdial.cli.outputs import Outputs
from fairdial.errors import InputError


@takes(
    "path outcome",
    f"{SENSITIVE} "
    "test positive favorable task features categorical person weight unknown bins proxies "
    "methods "
    "estimator challengers trust criterion threshold selection_rate given loss limit min_ratio "
    "reference confidence strict max_cost min_group_size allow_sensitive cv random_state n_jobs "
    f"{READING} {REPORTING} show_small source date save",
    reference="The group that --min-ratio compares with, or ATTRIBUTE=GROUP. Default: the highest.",
    strict="Also exit with 1 if the limit is borderline on the set-aside rows.",
    save="Save the chosen model.",
    **LIMIT_HELPS,
)
def tradeoff(arguments: Arguments) -> None:
    """Try each remedy, and choose a model within a limit or a cost."""
    outputs, file = arguments.take_as(Outputs), arguments.take_file()
    failing = ("missed", "borderline") if arguments.take("strict") else ("missed",)
    if arguments["strict"] and not arguments.pick("limit", "min_ratio"):
        raise InputError("strict= tightens the check of a limit. Give limit= or min_ratio=.")
    arguments.parse(
        reference=partial(values.reference, sensitive=arguments.take_sensitive()),
        selection_rate=values.selection_rate,
        bins=values.bins,
        challengers=partial(values.pairs, "challengers", form="NAME=MODEL_FILE"),
    )
    models = arguments.left.get("challengers", {}).values()
    outputs.check([*arguments.pick("path", "test", "estimator").values(), *models])
    with showing_progress():
        data = arguments.read(file)
        if arguments["test"] is not None:
            try:
                arguments.left["test"] = arguments.read(replace(file, path=arguments["test"]))
            except InputError as error:
                raise InputError(f"In the test table: {error}") from error
        arguments.load_estimators()
        from fairdial.search.tradeoff import tradeoff as search

        result = search(data, **arguments.left)
    if outputs.save is not None and result.chosen is not None:
        outputs.save_model(result.model)
    outputs.write_and_print(result)
    if result.chosen is None:
        say(result.reason + ("" if outputs.save is None else " No model was saved."))
        raise typer.Exit(1)
    if result.status in failing:
        saved = "" if outputs.save is None else " The model was saved all the same."
        say(f"On the set-aside rows the limit is {result.status}.{saved}")
        raise typer.Exit(1)
