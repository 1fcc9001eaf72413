"""How the loops that no library has are compiled."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from fairdial import progress

F = TypeVar("F", bound=Callable[..., Any])


@cache
def _sources() -> str:
    """A digest of all the code that a kernel may inline, or take a constant from."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class _Cache(FunctionCache):
    """numba's own looks at a kernel's file alone, and takes a fault of its folder for the job's."""

    def _index_key(self, *arguments: Any) -> Any:
        return (*super()._index_key(*arguments), _sources())

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # a damaged pickle can raise any
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except Exception:
            # The index is written first, and must not point to a file of older code.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


def kernel(function: F, **options: Any) -> F:
    """A serial kernel that frees the GIL, cached on disk wherever a folder can be written.

    The cache does not know of NUMBA_BOUNDSCHECK, so checked kernels stay out of it.
    """
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    if not (numba.config.BOUNDSCHECK or numba.config.DISABLE_JIT):
        with suppress(RuntimeError, OSError):
            compiled._cache = _Cache(function)
    return cast(F, compiled)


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
