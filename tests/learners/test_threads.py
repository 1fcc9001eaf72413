import threading
import time

import pytest
from threadpoolctl import threadpool_info

from fairdial.runtime.threads import map_threads, single_blas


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


def test_blas_is_restored_after_overlapping_users():
    def threads():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    def use(seconds):
        with single_blas():
            time.sleep(seconds)

    with single_blas():
        assert set(threads()) == {1}
    before = threads()
    list(map_threads(use, [0.01, 0.03, 0.01, 0.02], 3))
    assert threads() == before
