"""What goes to standard error: messages and progress."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fairdial.runtime import progress

_QUOTED_OR_ARGUMENT = re.compile(r'"(?:[^"\\]|\\.)*"|(?<![\w-])([a-z]+(?:_[a-z]+)*)=(?=(\S?))')


def with_options(text: str) -> str:
    """A library's message with `name=` as `--name`. Quoted text is the user's, and stays."""

    def shown(found: re.Match[str]) -> str:
        name, following = found.groups()
        if name is None:
            return found[0]
        option = "trust" if name == "trusted" else name.replace("_", "-")
        return f"--{option}{'' if following in '.,;:)' else ' '}"

    return _QUOTED_OR_ARGUMENT.sub(shown, text).replace("--header False", "--no-header")


def say(text: str) -> None:
    """Print a message on standard error."""
    from fairdial.report.render.terminal import plain

    print(plain(with_options(text)), file=sys.stderr)


@contextmanager
def showing_progress(wanted: bool = True) -> Iterator[None]:
    """On a terminal, a bar for each task under way. They vanish when the block ends."""
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    from rich import progress as bars
    from rich.console import Console

    from fairdial.report.render.terminal import plain

    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    tasks: dict[str, Any] = {}

    def listen(title: str, done: int, total: int) -> None:
        if title not in tasks:
            tasks[title] = display.add_task(plain(title), total=total if total > 1 else None)
        display.update(tasks[title], completed=done, total=total if total > 1 else None)
        if done >= total:
            display.remove_task(tasks.pop(title))

    with display, progress.listening(listen):
        listen("Working", 0, 1)
        yield
