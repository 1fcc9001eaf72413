"""`fairdial compare`."""

from functools import partial

from fairdial.cli import values
from fairdial.cli.arguments import Arguments
from fairdial.cli.messages import showing_progress
from fairdial.cli.options import READING, REPORTING, SENSITIVE, takes
from fairdial.cli.outputs import Outputs


@takes(
    "path",
    f"{SENSITIVE} outcome scores predictions thresholds selection_rate task positive favorable "
    "direction reference weight count person bins unknown min_group_size tolerance min_ratio "
    f"confidence categorical {READING} {REPORTING} show_small",
    selection_rate="In place of --threshold: cut each model's scores where this share is selected.",
)
def compare(arguments: Arguments) -> None:
    """Say how models differ from the first, on the same people."""
    outputs, file = arguments.take_as(Outputs), arguments.take_file()
    outputs.check([arguments["path"]])
    arguments.parse(
        scores=partial(values.models, "scores"),
        predictions=partial(values.models, "predictions"),
        selection_rate=partial(values.number, "selection_rate"),
        bins=values.bins,
        reference=partial(values.reference, sensitive=arguments.take_sensitive()),
    )
    if thresholds := arguments.take("thresholds").get("thresholds"):
        arguments.left["threshold"] = values.thresholds(thresholds)
    with showing_progress():
        from fairdial.auditing.comparing.compare import compare as run_comparison

        result = run_comparison(file, **arguments.left)
    outputs.write_and_print(result)
