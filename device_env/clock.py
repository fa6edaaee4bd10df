"""A device's clock: the wall clock, or one that is moved on as fast as the work allows."""

import time
from typing import Protocol


class Clock(Protocol):
    started_unix_s: float

    def now(self) -> float:
        """Seconds since the clock was made. It never runs backwards."""

    def wait_until(self, time_s: float) -> None: ...


class RealClock:
    def __init__(self) -> None:
        self.started_unix_s = time.time()
        self._started = time.perf_counter()

    def now(self) -> float:
        return time.perf_counter() - self._started

    def wait_until(self, time_s: float) -> None:
        time.sleep(max(0.0, time_s - self.now()))


class FastClock:
    """Moves only when it is waited on."""

    def __init__(self, started_unix_s: float | None = None) -> None:
        self.started_unix_s = time.time() if started_unix_s is None else started_unix_s
        self._now = 0.0

    def now(self) -> float:
        return self._now

    def wait_until(self, time_s: float) -> None:
        self._now = max(self._now, time_s)
