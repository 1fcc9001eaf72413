"""How long work tells a listener, such as the command line, how far it has come."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
"""Called with a task's title, the steps done and the steps in all."""

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the progress of the work inside this block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(title: str, done: int, total: int) -> bool:
    """Tell the listener, and return whether there is one."""
    listener = _listener.get()
    if listener is not None:
        listener(title, done, total)
    return listener is not None


def track[T](steps: Iterable[T], title: str, total: int) -> Iterator[T]:
    """Yield the steps, and report each as done."""
    report(title, 0, total)
    for done, step in enumerate(steps, 1):
        yield step
        report(title, done, total)


@contextmanager
def working(title: str) -> Iterator[None]:
    """A task of one step."""
    report(title, 0, 1)
    yield
    report(title, 1, 1)
