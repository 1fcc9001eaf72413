"""How the loops that no library has are compiled."""

import hashlib
import inspect
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event

from fairdial.runtime import progress


@cache
def _digest(folder: Path) -> str:
    """Of all the code that a kernel in this folder may inline, or take a constant from."""
    here = Path(__file__)
    files = [*sorted(folder.glob("*.py")), here, here.with_name("intrinsics.py")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def subroutine[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """A function that kernels call. It is cached as a part of each."""
    return cast(F, numba.njit(function, nogil=True, error_model="numpy", **options))


def kernel[F: Callable[..., Any]](function: F) -> F:
    """A serial function for Python to call. It frees the GIL, and is cached if it can be."""
    # numba names the cache's files after the function, and watches only that one's source file.
    function.__qualname__ += f"_{_digest(Path(inspect.getfile(function)).parent)}"
    compiled: Any = subroutine(function)
    if numba.config.BOUNDSCHECK or numba.config.DISABLE_JIT:  # the cache does not know of these
        return compiled
    with suppress(RuntimeError, OSError):  # no folder can be written
        compiled = subroutine(function, cache=True)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        # Loading may fail, and then saving. After that the code is in memory, or compiled anew.
        for _ in range(2):
            try:
                return compiled(*arguments)
            except OSError, EOFError, pickle.UnpicklingError:
                folder = Path(compiled.stats.cache_path)
                with suppress(OSError):
                    for file in folder.glob(f"*.{function.__qualname__}-*"):
                        file.unlink()
        if not compiled.signatures:
            compiled = subroutine(function)
        return compiled(*arguments)

    return cast(F, call)


def summing[F: Callable[..., Any]](function: F) -> F:
    """A subroutine that may add in any order, which lets it use vector instructions."""
    return subroutine(function, fastmath={"reassoc"})


def inlined[F: Callable[..., Any]](function: F) -> F:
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
