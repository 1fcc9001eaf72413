"""`fairdial proxies`."""

from fairdial.cli import options as o
from fairdial.cli.messages import showing_progress
from fairdial.cli.outputs import Outputs


def proxies(
    path: o.Path,
    sensitive: o.Sensitive,
    outcome: o.AnyOutcome = None,
    features: o.Features = None,
    categorical: o.Categorical = None,
    person: o.Person = None,
    unknown: o.Unknown = None,
    confidence: o.Confidence = None,
    random_state: o.RandomState = None,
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
) -> None:
    """Find the columns that carry the sensitive attributes."""
    arguments = o.Arguments(locals())
    outputs, file = arguments.take_as(Outputs), arguments.take_file()
    outputs.check([path])
    with showing_progress():
        from fairdial.auditing.proxies import find_proxies

        data = arguments.read(file)
        result = find_proxies(data, **arguments.left)
        # The ranking is worked out when first read, which should be while progress shows.
        _ = result.ranking
    outputs.deliver(result)
