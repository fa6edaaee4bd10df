"""Lets background threads leave native code before the program ends.

Python stops a daemon thread wherever it is. Inside a C++ library such as OpenCV, that aborts the
whole process.
"""

import atexit
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_WAIT_S = 5
_changed = threading.Condition()
_busy: list[int] = []
_exiting = threading.Event()


@contextmanager
def delays_exit() -> Iterator[None]:
    """For a daemon thread's work on pictures. Work that comes during the exit never begins."""
    with _changed:
        _changed.wait_for(lambda: not _exiting.is_set())
        _busy.append(thread := threading.get_ident())
    try:
        yield
    finally:
        with _changed:
            _busy.remove(thread)
            _changed.notify_all()


@atexit.register
def _wait() -> None:
    with _changed:
        _exiting.set()
        _changed.wait_for(lambda: not _busy, _LONGEST_WAIT_S)
