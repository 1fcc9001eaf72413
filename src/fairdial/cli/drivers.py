"""`fairdial drivers`."""

from functools import partial

from fairdial.cli import values
from fairdial.cli.arguments import Arguments
from fairdial.cli.messages import showing_progress
from fairdial.cli.options import READING, REPORTING, takes
from fairdial.cli.outputs import Outputs


@takes(
    "path sensitive",
    "model trust score prediction metric outcome reference features categorical task positive "
    "favorable threshold direction weight person bins unknown min_group_size confidence "
    f"random_state {READING} {REPORTING}",
    model="A saved model to explain. Without one, a stand-in explains --score or --prediction.",
    metric="What to explain: selection_rate (default), mean_score, fpr, error_rate and others.",
    min_group_size="Groups with fewer people are not explained. Default: 30.",
)
def drivers(arguments: Arguments) -> None:
    """Divide a model's gap among the columns that make it."""
    outputs, file = arguments.take_as(Outputs), arguments.take_file()
    outputs.check(arguments.pick("path", "model").values())
    arguments.take("model", "trust")
    reference = partial(values.reference, sensitive=arguments["sensitive"])
    arguments.parse(score=partial(values.one, "score"), bins=values.bins, reference=reference)
    with showing_progress():
        from fairdial.drivers.find import find_drivers

        own = arguments.left | arguments.pick("categorical")
        result = find_drivers(arguments["model"], file, trusted=arguments["trust"], **own)
    outputs.write_and_print(result)
