"""A page as the virtual phone's app."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

import cv2
import numpy as np

from device_env.backends.web.events import Phase, TouchEvent
from device_env.backends.web.session import WebSession
from device_env.backends.web.settings import WebSettings
from device_env.common.clock import FastClock, RealClock
from device_env.common.errors import DeviceError
from device_env.simulator.game.world import TICK_S

_MOST_BEHIND_S = 0.5
_RETRY_S = 3


class WebApp:
    """Unless the page keeps `real_time` itself, its clock follows the phone's ticks, and so stands
    still while the app is covered. A browser that dies is started again, behind a black screen."""

    def __init__(
        self, package: str, address: str, settings: WebSettings, real_time: bool, seed: int | None
    ) -> None:
        self.package, self.portrait = package, settings.height > settings.width
        self._clock = RealClock() if real_time else FastClock()
        self.session = WebSession(address, settings, self._clock, real_time, seed)
        self._finger: tuple[float, float] | None = None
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

    def touch(self, phase: str, x: float, y: float, time_s: float, aspect: float) -> None:
        width, height = self.session.settings.size
        at = min(max(x / aspect * width, 0), width - 1), min(max(y * height, 0), height - 1)
        events = []
        if phase == "down" and self._finger:
            events.append(TouchEvent("up", self._finger))
        if phase == "down" or (self._finger and (phase == "up" or at != self._finger)):
            events.append(TouchEvent(cast(Phase, phase), at))
            self._finger = None if phase == "up" else at
        with self._restarting():
            self.session.schedule((self._clock.now(), event) for event in events)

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
        self._finger = self._shown = None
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
