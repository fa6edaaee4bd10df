"""Keeps a live device's frames, but only while the game has the screen."""

import contextlib
from collections.abc import Iterator

import numpy as np

from calibration.learn.play.timeline import Capture
from device_env.backends.base import Device
from device_env.common.display import Viewport
from device_env.common.errors import DeviceError, Fault
from device_env.common.geometry import Rect, size_of
from device_env.recovery.health import FOCUS_EVERY_S, HealthLimits, HealthMonitor

STEP_S = 0.1
_PATIENCE_S = 60


class Camera:
    """`image` is the newest frame as it is kept, and `viewport` is that of the whole screen."""

    def __init__(self, device: Device, app: str | None, care: HealthLimits) -> None:
        self.device, self.app, self.capture = device, app, Capture()
        self._monitor = device.system and HealthMonitor(device.system, app, care, device.clock)
        self.image, self.time_s = np.zeros((1, 1, 3), np.uint8), device.clock.now()
        self.viewport = Viewport(Rect(0, 0, 1, 1), (1, 1), (1, 1))

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self.device.system and self._monitor and self.device.real_time:
                stack.enter_context(self.device.system.kept_awake())
                stack.callback(self._monitor.close)
                self._monitor.start_thread()
            yield

    def look(self, after_s: float = STEP_S) -> Fault | None:
        """Returns what is in the game's way, if anything. What it may have shown is dropped."""
        frame = self.device.source.grab(self.time_s + after_s)
        self.time_s, size = frame.time_s, size_of(frame.image)
        fault = self._monitor.newest() if self._monitor else None
        if fault or not frame.in_front:
            if fault and self.device.real_time:
                self.capture.forget_since(frame.time_s - 1.5 * FOCUS_EVERY_S)
            return fault or Fault("backgrounded", "The game's window lacks the focus. Click on it.")
        self.viewport = Viewport(Rect(0, 0, *size), size, frame.touch_size)
        self.image = self.capture.add(frame.time_s, frame.image)
        return None

    def obstruction(self) -> Fault | None:
        """As of this very moment."""
        return self._monitor.ask() if self._monitor else None

    def wait_out(self, fault: Fault, relaunch: bool) -> None:
        """Until the game is back, touching nothing."""
        since_s, system, launched_s = self.time_s, self.device.system, -np.inf
        found: Fault | None = fault
        while found:
            if self.time_s - since_s > _PATIENCE_S:
                raise DeviceError(f"{found} That has lasted {_PATIENCE_S} s. Open the game again.")
            left = found.kind in ("backgrounded", "crashed") and self.time_s > launched_s + 5
            if relaunch and left and system and self.app:
                system.launch(self.app, afresh=found.kind == "crashed" or launched_s > 0)
                launched_s = self.time_s
            self.obstruction()
            found = self.look(0.5)
