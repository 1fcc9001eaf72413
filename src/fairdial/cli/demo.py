"""`fairdial demo`."""

from fairdial.cli.arguments import Arguments
from fairdial.cli.messages import say, showing_progress
from fairdial.cli.options import takes
from fairdial.cli.outputs import Outputs

_ROWS = 6000


@takes("", "json html tables")
def demo(arguments: Arguments) -> None:
    """Run the whole loop on a table of simulated loans."""
    title = None if arguments["html"] is None else "Trade-off on simulated loans"
    outputs = Outputs(**arguments.left, title=title)
    outputs.check()
    say(f"{_ROWS:,} simulated loans. No row describes a real person, and the groups are invented.")
    with showing_progress():
        from fairdial.datasets import make_loans
        from fairdial.search.tradeoff import tradeoff

        result = tradeoff(
            make_loans(_ROWS),
            sensitive="race",
            outcome="repaid",
            favorable="Yes",
            criterion="demographic_parity",
            selection_rate=0.6,
            min_ratio=0.8,
        )
    outputs.write_and_print(result)
