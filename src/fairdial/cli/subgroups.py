"""`fairdial subgroups`."""

from functools import partial

from fairdial.cli import values
from fairdial.cli.arguments import Arguments
from fairdial.cli.messages import showing_progress
from fairdial.cli.options import READING, REPORTING, takes
from fairdial.cli.outputs import Outputs


@takes(
    "path",
    "outcome score prediction metric features depth side categorical task positive favorable "
    f"threshold direction weight person min_group_size confidence random_state "
    f"{READING} {REPORTING}",
    score="The model's scores.",
    favorable="The decision that people want, or high or low.",
    min_group_size="The fewest people of a subgroup in each half of the rows. Default: 30.",
)
def subgroups(arguments: Arguments) -> None:
    """Find pockets of people for whom a model is far worse."""
    outputs, file = arguments.take_as(Outputs), arguments.take_file()
    outputs.check([arguments["path"]])
    arguments.parse(score=partial(values.one, "score"))
    with showing_progress():
        from fairdial.auditing.subgroups.find import find_subgroups

        result = find_subgroups(file, **arguments.left | arguments.pick("categorical"))
    outputs.write_and_print(result)
