"""A page as the virtual phone's app."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

import cv2
import numpy as np

from device_env.backends.android.input.keycodes import KEYCODES
from device_env.backends.web.session import WebSession
from device_env.backends.web.settings import WebSettings
from device_env.common.clock import FastClock, RealClock
from device_env.common.errors import DeviceError
from device_env.controls.events import KeyEvent, TouchEvent
from device_env.controls.touches import Phase
from device_env.simulator.game.world import TICK_S

_MOST_BEHIND_S = 0.5
_RETRY_S = 3


class WebApp:
    """Unless the page keeps `real_time` itself, its clock follows the phone's ticks, and so stands
    still while the app is covered. A browser that dies is started again, behind a black screen."""

    multitouch = True

    def __init__(
        self, package: str, address: str, settings: WebSettings, real_time: bool, seed: int | None
    ) -> None:
        self.package, self.portrait = package, settings.height > settings.width
        self._clock = RealClock() if real_time else FastClock()
        self.session = WebSession(address, settings, self._clock, real_time, seed)
        self._fingers: dict[int, tuple[float, float]] = {}
        self._shown: np.ndarray | None = None
        self._looked_s = self._clock.now()
        self._retry_s = -math.inf

    def tick(self) -> None:
        self._shown = None
        if not self.session.real_time:
            self._clock.wait_until(self._clock.now() + TICK_S)
            if self._clock.now() - self._looked_s > _MOST_BEHIND_S:
                self._looked_s = self._clock.now()
                with self._restarting():
                    self.session.catch_up()

    def touch(
        self, phase: str, x: float, y: float, time_s: float, aspect: float, finger: int = 0
    ) -> None:
        width, height = self.session.settings.size
        at = min(max(x / aspect * width, 0), width - 1), min(max(y * height, 0), height - 1)
        events, before = [], self._fingers.pop(finger, None)
        if phase == "down" and before:
            events.append(TouchEvent("up", before, finger))
        if phase == "down" or (before and (phase == "up" or at != before)):
            events.append(TouchEvent(cast(Phase, phase), at, finger))
        if phase == "down" or (before and phase == "move"):
            self._fingers[finger] = at
        with self._restarting():
            self.session.schedule((self._clock.now(), event) for event in events)

    def key(self, code: int, down: bool) -> None:
        with self._restarting():
            named = (key for key, known in KEYCODES.items() if known == code)
            self.session.schedule((self._clock.now(), KeyEvent(key, down)) for key in named)

    def tilt(self, right: float, down: float) -> None:
        """A page is given no motion sensors."""

    def draw(self, width: int, height: int) -> np.ndarray:
        if self._shown is None:
            self._looked_s = self._clock.now()
            with self._restarting():
                self._shown = self.session.screenshot()
        if self._shown is None:
            return np.zeros((height, width, 3), np.uint8)
        method = cv2.INTER_AREA if width < self._shown.shape[1] else cv2.INTER_LINEAR
        return cv2.resize(self._shown, (width, height), interpolation=method)

    def relaunch(self) -> None:
        self._fingers, self._shown = {}, None
        with suppress(DeviceError):  # the next look tries again
            self.session.restart()

    def close(self) -> None:
        self._retry_s = math.inf
        self.session.close()

    @contextmanager
    def _restarting(self) -> Iterator[None]:
        try:
            yield
        except DeviceError as error:
            if time.monotonic() >= self._retry_s:
                logging.getLogger(__name__).warning("%s Starting it again.", error)
                self.relaunch()
                self._retry_s = time.monotonic() + _RETRY_S
