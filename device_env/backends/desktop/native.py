"""Windows on Windows and macOS."""

from typing import Any

import mss
import pywinctl

from device_env.backends.desktop.windows import Window
from device_env.common.geometry import Rect


class NativeWindow:
    def __init__(self, window: Any) -> None:
        self._window, self.title = window, str(window.title)

    def rect(self) -> Rect | None:
        if self.closed() or self._window.isMinimized:
            return None
        return Rect(*map(round, self._window.getClientFrame()))

    def closed(self) -> bool:
        return not self._window.isAlive

    def is_on_top(self, x: int, y: int) -> bool:
        return bool(pywinctl.getTopWindowAt(x, y) == self._window)

    def has_focus(self) -> bool:
        return bool(self._window.isActive)


class NativeWindows:
    def __init__(self) -> None:
        mss.MSS().close()  # on Windows, this makes the process see true pixels on scaled screens

    def visible(self) -> list[Window]:
        return [NativeWindow(w) for w in pywinctl.getAllWindows() if w.isVisible and w.title]

    def at(self, x: int, y: int) -> Window | None:
        window = pywinctl.getTopWindowAt(x, y)
        return NativeWindow(window) if window else None

    def close(self) -> None:
        """Nothing is kept open."""
