"""How the loops that no library has are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from fairdial import progress

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F, **options: Any) -> F:
    """A serial kernel that frees the GIL, cached on disk wherever a folder can be written.

    The cache does not know of NUMBA_BOUNDSCHECK, so checked kernels stay out of it.
    """
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(F, numba.njit(function, cache=not numba.config.BOUNDSCHECK, **options))
    except RuntimeError:
        return cast(F, numba.njit(function, **options))


def summing(function: F) -> F:
    """A kernel that may add in any order, which lets it use vector instructions."""
    return kernel(function, fastmath={"reassoc"})


def inlined(function: F) -> F:
    """A part of a kernel."""
    return cast(F, numba.njit(function, error_model="numpy", inline="always"))


class _Announcer(event.Listener):
    """Says why a first call takes seconds: in the progress display, or else once in the log."""

    logged = False

    def on_start(self, compilation: Any) -> None:
        self._report(compilation, 0)

    def on_end(self, compilation: Any) -> None:
        self._report(compilation, 1)

    def _report(self, compilation: Any, done: int) -> None:
        if not compilation.data["dispatcher"].py_func.__module__.startswith("fairdial."):
            return
        if not progress.report("Compiling (first run only)", done, 1) and not self.logged:
            self.logged = True
            logging.getLogger("fairdial").warning("fairdial is compiling (first run only).")


event.register("numba:compile", _Announcer())
