"""Serial kernels under a thread pool: unlike numba's own threads, this survives a fork."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any

_entering = threading.Lock()
_MOST_FOR_A_STREAM = 6
"""Threads for items that are made as they are needed, and all take memory meanwhile."""


@cache
def _cores() -> int:
    from joblib import cpu_count

    return cpu_count()


@cache
def _blas_pools() -> Any:
    import scipy.linalg  # noqa: F401  (the controller finds only what is loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_blas(applies: bool = True) -> Iterator[None]:
    """Keep BLAS to one thread.

    NumPy and SciPy each bring a pool of spinning threads, and on small matrices the two pools cost
    each other milliseconds a call.
    """
    with ExitStack() as stack:
        # The setting is the process's. A second user must not take the first's 1 for the original.
        with _entering:
            pools = _blas_pools()
            if applies and any(pool.num_threads > 1 for pool in pools.lib_controllers):
                stack.enter_context(pools.limit(limits=1))
        yield


def thread_count(n_jobs: int | None) -> int:
    """Threads for scikit-learn's `n_jobs`: None is one, −1 all cores, −2 all but one."""
    if n_jobs is None:
        return 1
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


def jobs_for(n_rows: int, n_jobs: int | None = -1) -> int | None:
    """`n_jobs`, or one thread where a pass over so few rows would not repay a pool."""
    return n_jobs if n_rows > 20_000 else 1


def map_threads[T, R](
    work: Callable[[T], R], items: Iterable[T], n_jobs: int | None = -1
) -> Iterator[R]:
    """Yield `work(item)` in order. Few items are under way at once, so Ctrl-C is prompt."""
    most = len(items) if isinstance(items, Sized) else _MOST_FOR_A_STREAM
    threads = min(thread_count(n_jobs), most) if most > 1 else 1
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(copy_context().run, work, item))
            if len(pending) > 2 * threads:
                yield pending[0].result()
                pending.popleft()
        while pending:
            yield pending[0].result()
            pending.popleft()
    finally:
        pool.shutdown(wait=not pending, cancel_futures=True)


def blocks(total: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `total` items."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
