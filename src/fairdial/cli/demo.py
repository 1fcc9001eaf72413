"""`fairdial demo`."""

from fairdial.cli import options as o
from fairdial.cli.messages import say, showing_progress
from fairdial.cli.outputs import Outputs

_ROWS = 6000


def demo(json: o.Json = False, html: o.Html = None, tables: o.Tables = None) -> None:
    """Run the whole loop on a table of simulated loans."""
    title = None if html is None else "Trade-off on simulated loans"
    outputs = Outputs(json, html, tables, title=title)
    outputs.check()
    say(f"{_ROWS:,} simulated loans. No row describes a real person, and the groups are invented.")
    with showing_progress():
        from fairdial.datasets import make_loans
        from fairdial.search.tradeoff import tradeoff

        result = tradeoff(make_loans(_ROWS), sensitive="race", outcome="repaid")
    outputs.deliver(result)
