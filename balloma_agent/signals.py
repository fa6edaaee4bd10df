"""Makes every polite request to stop arrive as Ctrl-C does."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def on_stop(handler: Callable[..., Any]) -> Iterator[None]:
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
