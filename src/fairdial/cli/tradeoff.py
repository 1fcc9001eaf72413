"""`fairdial tradeoff`."""

import typer

from fairdial.cli.arguments import Arguments
from fairdial.cli.messages import say, showing_progress
from fairdial.cli.options import READING, REPORTING, takes
from fairdial.cli.outputs import Outputs


@takes(
    "path sensitive outcome",
    "positive task features categorical person unknown proxies methods estimator trust criterion "
    "threshold given loss limit max_cost min_group_size allow_sensitive cv random_state n_jobs "
    f"{READING} {REPORTING} show_small save",
    save="Save the chosen model.",
)
def tradeoff(arguments: Arguments) -> None:
    """Try each remedy, and choose a model within a limit or a cost."""
    outputs, file = arguments.take_as(Outputs), arguments.take_file()
    outputs.check(arguments.pick("path", "estimator").values())
    with showing_progress():
        data = arguments.read(file)
        arguments.load_estimator()
        from fairdial.search.tradeoff import tradeoff as search

        result = search(data, **arguments.left)
    if outputs.save is not None and result.chosen is not None:
        outputs.save_model(result.model)
    outputs.write_and_print(result)
    if result.chosen is None:
        say(result.reason + ("" if outputs.save is None else " No model was saved."))
        raise typer.Exit(1)
