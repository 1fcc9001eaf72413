import threading

import pytest
from threadpoolctl import threadpool_info

from fairdial.stats.threads import map_threads, single_blas


def test_an_interrupt_does_not_wait_for_busy_threads():
    release, finished = threading.Event(), []

    def work(item):
        if item == 0:
            raise KeyboardInterrupt
        release.wait(30)
        finished.append(item)

    with pytest.raises(KeyboardInterrupt):
        list(map_threads(work, range(100), 2))
    assert finished == []
    release.set()


def test_blas_is_restored_whichever_user_leaves_last():
    def threads():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    with single_blas():
        assert set(threads()) == {1}
    before, first, second = threads(), single_blas(), single_blas()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert set(threads()) == {1}
    second.__exit__(None, None, None)
    assert threads() == before
