"""Settings of the whole process that a call has to change, and puts back even among threads."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ContextDecorator, ExitStack, contextmanager
from typing import Any

_FALSE_ALARM = "`sklearn.utils.parallel.delayed` should be used"


class _Shared(ContextDecorator):
    """A setting that the first thread to come makes, and the last to leave undoes.

    Were each to save and restore it, a later one would save the first one's change.
    """

    def __init__(self, setting: Callable[[], AbstractContextManager[Any]]) -> None:
        self._setting, self._made = setting, ExitStack()
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._made.enter_context(self._setting())
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._made.close()


@contextmanager
def _keeping_warning_filters() -> Iterator[None]:
    """For calls into libraries that swap the warning filters, which is not safe among threads.

    scikit-learn also empties them for a moment, and a thread that finds them so gives a false
    warning that no filter can then stop.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _FALSE_ALARM)
        show = warnings.showwarning

        def show_real(message: Warning | str, *place: Any) -> None:
            if not str(message).startswith(_FALSE_ALARM):
                show(message, *place)

        warnings.showwarning = show_real  # type: ignore[assignment]
        yield


keeping_warning_filters = _Shared(_keeping_warning_filters)
