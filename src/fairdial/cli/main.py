"""The entry point. Each command imports the library only when it runs, so help is quick."""

import gc
import io
import os
import signal
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from fairdial.cli import audit, compare, demo, drivers, fit, predict, proxies, subgroups, tradeoff
from fairdial.cli.messages import say
from fairdial.errors import FairdialError, InputError
from fairdial.version import __version__

_SECONDS_TO_STOP = 2.0


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer would keep the last of two values, in silence."""
        for given, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if times > 1 and not (given.multiple or getattr(given, "is_flag", False)):
                raise InputError(f"{given.opts[0]} takes one value, and is given {times} times.")
            if times > 1 and set(args) & set(given.opts) and set(args) & set(given.secondary_opts):
                raise InputError(f"{given.opts[0]} is given with {given.secondary_opts[0]}.")
        return super().parse_args(ctx, args)


app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)
for _command in (
    demo.demo,
    audit.audit,
    subgroups.subgroups,
    proxies.proxies,
    drivers.drivers,
    tradeoff.tradeoff,
    compare.compare,
    fit.fit,
    predict.predict,
):
    app.command(cls=_Command)(_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fairdial {__version__}")
        raise typer.Exit


@app.callback()
def _fairdial(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Find the bias in a predictive model, dial it down, and show what that cost.

    Exit status: 0 done; 1 a gate or a limit is not met; 2 bad input; 3 a fault in fairdial.
    """


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    try:
        typer.main.get_command(app).main(arguments, prog_name="fairdial", windows_expand_args=False)
    except SystemExit as stop:
        return int(stop.code or 0)
    except FairdialError as error:
        say(f"Error: {error}")
    except MemoryError:
        say("Error: out of memory. Give fewer rows, or leave columns out with drop=.")
    except OSError as error:
        say(f"Error: {error.strerror or error}. Check that there is room for the output.")
    return 2


def _silence_output() -> None:
    """What is still buffered must not fail again on the way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main() -> None:
    """`run`, as a process that stops promptly and quietly when it is told to."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Loading the libraries makes many lasting objects, which need no collector's visits.
    gc.set_threshold(200_000)
    received: list[int] = []

    def stop(number: int, frame: Any) -> None:
        if not received:
            received.append(number)
            # Unwinding removes half-written files. It must not wait for threads that are busy.
            timer = threading.Timer(_SECONDS_TO_STOP, os._exit, [128 + number])
            timer.daemon = True
            timer.start()
            raise KeyboardInterrupt

    # Typer and Rich would answer a closed pipe with 1, which is a finding here.
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGPIPE"):
        number = getattr(signal, name, None)
        if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):
            signal.signal(number, stop)
    try:
        status = run()
        sys.stdout.flush()
    except OSError:  # `run` has reported the write that failed first
        _silence_output()
        status = 2
    except BaseException:
        # DuckDB and numba hand an interrupt on as an error of their own.
        if not received:
            traceback.print_exc()
        status = 3
    if received:
        _silence_output()
        if received[0] in (signal.SIGINT, signal.SIGTERM):
            with suppress(OSError):
                print("Stopped.", file=sys.stderr)
        status = 128 + received[0]
    gc.freeze()  # nor on the way out
    sys.exit(status)
