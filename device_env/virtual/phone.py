"""The virtual phone: a screen, a touch panel and one app, on a clock that is handed in."""

import heapq
import itertools
import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from device_env.virtual.world import TICK_S

Pixel = tuple[float, float]


class App(Protocol):
    package: str

    def tick(self) -> None: ...
    def touch(self, phase: str, x: float, y: float, time_s: float, aspect: float) -> None: ...
    def tilt(self, right: float, down: float) -> None: ...
    def draw(self, width: int, height: int) -> np.ndarray: ...


@dataclass
class Hardware:
    """Sizes are upright, as `wm size` prints them. The cutout is at the panel's top edge, which
    rotation 1 puts on the left and rotation 3 on the right."""

    panel: tuple[int, int] = (720, 1560)
    override: tuple[int, int] | None = None
    rotation: int = 1
    cutout_px: int = 0
    android: int = 13
    capture_delay_s: float = 0
    touch_delay_s: float = 0
    refuses_touches: bool = False


class VirtualPhone:
    """The app runs only when looked at or touched, catching up with the clock. Thread-safe."""

    def __init__(self, hardware: Hardware, app: App, now: Callable[[], float]) -> None:
        self.hardware, self.app, self._now = hardware, app, now
        self.touches: deque[tuple[Pixel, Pixel, float]] = deque(maxlen=10_000)
        self._lock = threading.RLock()
        self._order = itertools.count()
        self.forget_input()

    @property
    def size(self) -> tuple[int, int]:
        """The landscape space that touches are given in."""
        short, long = self.hardware.override or self.hardware.panel
        return long, short

    def forget_input(self) -> None:
        """Drops input on its way, and counts the app's ticks from now."""
        with self._lock:
            self._started_s, self._ticks = self._now(), 0
            self._queue: list[tuple[int, int, Callable[[], None]]] = []

    def screen(self, height: int | None = None) -> np.ndarray:
        """What the panel shows now, at its own size or scaled to `height`."""
        short, long = self.hardware.panel
        height = height or short
        width = round(long * height / short)
        scale = min(width / self.size[0], height / self.size[1])
        shown = round(self.size[0] * scale), round(self.size[1] * scale)
        bar = round(self.hardware.cutout_px * scale)
        with self._lock:
            self.catch_up()
            window = self.app.draw(shown[0] - bar, shown[1])
        if window.shape[:2] == (height, width):
            return window
        left = (width - shown[0]) // 2 + (bar if self.hardware.rotation == 1 else 0)
        top = (height - shown[1]) // 2
        panel = np.zeros((height, width, 3), np.uint8)
        panel[top : top + window.shape[0], left : left + window.shape[1]] = window
        return panel

    def swipe(self, start: Pixel, end: Pixel, duration_s: float) -> None:
        """One finger in a straight line, as `input swipe` moves it. A tap has no length."""
        bar = self.hardware.cutout_px
        left, unit = (bar if self.hardware.rotation == 1 else 0), self.size[1]
        aspect = (self.size[0] - bar) / unit
        moves = max(1, round(duration_s / TICK_S))
        path = [("down", 0.0), *(("move", (i + 1) / moves) for i in range(moves)), ("up", 1.0)]
        with self._lock:
            self.touches.append((start, end, duration_s))
            if not 0 <= start[0] - left < aspect * unit:
                return
            for phase, share in path:
                x, y = (a + (b - a) * share for a, b in zip(start, end, strict=True))
                after_s = share * duration_s
                event = partial(self.app.touch, phase, (x - left) / unit, y / unit, after_s, aspect)
                self._schedule(after_s, event)

    def tilt(self, right: float, down: float) -> None:
        with self._lock:
            self._schedule(0, partial(self.app.tilt, right, down))

    def catch_up(self) -> None:
        with self._lock:
            due = self._tick_at(self._now())
            while self._ticks < due:
                while self._queue and self._queue[0][0] <= self._ticks:
                    heapq.heappop(self._queue)[2]()
                self.app.tick()
                self._ticks += 1

    def _schedule(self, after_s: float, event: Callable[[], None]) -> None:
        tick = self._tick_at(self._now() + self.hardware.touch_delay_s + after_s)
        heapq.heappush(self._queue, (tick, next(self._order), event))

    def _tick_at(self, time_s: float) -> int:
        return math.floor((time_s - self._started_s) / TICK_S + 1e-4)
