"""Makes every polite request to stop arrive as Ctrl-C does."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def on_stop(handler: Callable[..., Any] | signal.Handlers) -> Iterator[None]:
    """For SIGINT, SIGTERM and SIGHUP. The last two stay ignored if they are, as under nohup."""
    stops = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
    stops = [n for n in stops if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN]
    if threading.current_thread() is not threading.main_thread():
        stops = []
    before = {number: signal.signal(number, handler) for number in stops}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


class Stop:
    """What the user has asked of a run. Ctrl-C lets the step finish, unless play is `waiting`.

    A second Ctrl-C is `forced`. A page's buttons set `asked` and `paused`.
    """

    def __init__(self, waiting: Callable[[], bool]) -> None:
        self._waiting = waiting
        self.interrupted = self.forced = self.asked = self.paused = False

    @property
    def wanted(self) -> bool:
        return self.interrupted or self.asked

    @contextmanager
    def catching(self) -> Iterator[None]:
        def interrupt(*_: object) -> None:
            self.forced, self.interrupted = self.interrupted, True
            if self.forced or self._waiting():
                raise KeyboardInterrupt

        try:
            with on_stop(interrupt):
                yield
        except KeyboardInterrupt:
            self.interrupted = not self.asked or self.interrupted

    def wait_while_paused(self) -> None:
        while self.paused and not self.wanted:
            time.sleep(0.05)
        self.leave_if_wanted()

    def leave_if_wanted(self) -> None:
        """For long waits within `catching`."""
        if self.wanted:
            raise KeyboardInterrupt
