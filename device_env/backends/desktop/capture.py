"""Captures a window, or a region of one."""

import cv2
import mss
import numpy as np

from device_env.backends.desktop.windows import Window, Windows
from device_env.common.clock import RealClock
from device_env.common.errors import DeviceError
from device_env.common.frame import Frame
from device_env.common.geometry import Rect


class WindowSource:
    """`region` is a part of the window, from its top left corner."""

    def __init__(self, windows: Windows, window: Window, region: Rect | None) -> None:
        self._windows, self._window, self._region = windows, window, region
        self.clock = RealClock()
        self._grabber = mss.MSS()

    def focused_rect(self) -> Rect | None:
        return self._rect() if self._window.has_focus() else None

    def grab(self, due_s: float | None = None) -> Frame:
        self.clock.wait_until(due_s or 0)
        time_s, title = self.clock.now(), self._window.title
        if (rect := self._rect()) is None:
            if self._window.closed():
                raise DeviceError(f"The window '{title}' has closed. Start the game again.")
            return _blank(time_s)
        focused = self._window.has_focus()
        try:
            pixels = np.asarray(self._grabber.grab(tuple(rect)))  # type: ignore[arg-type]
        except mss.ScreenShotError as error:
            if not focused:
                return _blank(time_s)
            raise DeviceError(
                f"The window '{title}' cannot be captured. Move all of it onto the screen."
            ) from error
        return Frame(cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR), time_s, rect.size, in_front=focused)

    def close(self) -> None:
        self._grabber.close()
        self._windows.close()

    def _rect(self) -> Rect | None:
        frame, region = self._window.rect(), self._region
        if not (frame and region):
            return frame
        left, top = (max(frame[i], frame[i] + region[i]) for i in (0, 1))
        right, bottom = (min(frame[i], frame[i - 2] + region[i]) for i in (2, 3))
        return Rect(left, top, right, bottom) if left < right and top < bottom else None


def _blank(time_s: float) -> Frame:
    return Frame(np.zeros((90, 160, 3), np.uint8), time_s, (160, 90), in_front=False)
