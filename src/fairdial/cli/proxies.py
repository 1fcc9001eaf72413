"""`fairdial proxies`."""

from fairdial.cli.arguments import Arguments
from fairdial.cli.messages import showing_progress
from fairdial.cli.options import READING, REPORTING, SENSITIVE, takes
from fairdial.cli.outputs import Outputs


@takes(
    "path",
    f"{SENSITIVE} "
    f"outcome features categorical person unknown confidence random_state {READING} {REPORTING}",
)
def proxies(arguments: Arguments) -> None:
    """Find the columns that carry the sensitive attributes."""
    outputs, file = arguments.take_as(Outputs), arguments.take_file()
    arguments.take_sensitive()
    outputs.check([arguments["path"]])
    with showing_progress():
        from fairdial.auditing.proxies.hunt import find_proxies

        data = arguments.read(file)
        result = find_proxies(data, **arguments.left)
        # The ranking is worked out when first read, which should be while progress shows.
        _ = result.ranking
    outputs.write_and_print(result)
