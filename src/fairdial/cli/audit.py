"""`fairdial audit`."""

from functools import partial
from typing import Any

import typer

from fairdial.cli import values
from fairdial.cli.arguments import Arguments
from fairdial.cli.messages import say, showing_progress
from fairdial.cli.options import READING, REPORTING, SENSITIVE, takes
from fairdial.cli.outputs import Outputs
from fairdial.errors import InputError, check_choice, listing


@takes(
    "path",
    f"{SENSITIVE} outcome score prediction task positive threshold direction reference given by "
    "period person weight count "
    "selected bins unknown favorable min_share min_group_size tolerance min_ratio confidence "
    f"fail_on strict categorical {READING} {REPORTING} show_small source date exclusions",
)
def audit(arguments: Arguments) -> None:
    """Measure a model's utility and unfairness by group."""
    outputs, file = arguments.take_as(Outputs), arguments.take_file()
    arguments.take("fail_on", "strict")
    strict = bool(arguments["strict"])
    gates = _gates(arguments["fail_on"] or [], strict)
    outputs.check([arguments["path"]])
    reference = partial(values.reference, sensitive=arguments.take_sensitive())
    arguments.parse(score=values.score, bins=values.bins, reference=reference)
    with showing_progress():
        from fairdial.auditing.audit import audit as run_audit
        from fairdial.results.gates import unjudged_segments

        result = run_audit(file, **arguments.left)
    outputs.write_and_print(result, {f"Gate {x}": _verdict(result, x, strict) for x in gates})
    failed = [gate + _where(places) for gate in gates if (places := result.failures(gate, strict))]
    for gate in gates:
        if labels := unjudged_segments(result, gate):
            say(f"For lack of outcomes or of groups, {gate} says nothing about {listing(labels)}.")
    if failed:
        say(f"The audit does not pass {', '.join(failed)}{' with strict=' if strict else ''}.")
        raise typer.Exit(1)
    if gates:
        say(f"The audit passes {', '.join(gates)}.")


def _verdict(result: Any, gate: str, strict: bool) -> str:
    try:
        places = result.failures(gate, strict)
    except InputError:  # the command ends with it, once the report is written
        return "cannot be judged"
    return f"FAILED{_where(places)}" if places else "passed"


def _where(places: list[Any]) -> str:
    segments = [place for place in places if place is not None]
    whole = "as a whole, and " if len(segments) < len(places) else ""
    return f" ({whole}in {listing(segments)})" if segments else ""


def _gates(names: list[str], strict: bool) -> list[Any]:
    from fairdial.fairness.criteria import gates

    if strict and not names:
        raise InputError("strict= tightens a gate. Name its criterion with fail_on=.")
    return [check_choice("fail_on", name, gates()) for name in names]
