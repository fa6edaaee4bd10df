"""Windows on X11, with or without a window manager."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from Xlib import X, display, error

from device_env.backends.desktop.windows import Window
from device_env.common.errors import InputError
from device_env.common.geometry import Rect

_GONE = (error.XError, error.ConnectionClosedError)
_DEPTH = 4  # window managers wrap a window in a frame or two
_LOCK = threading.RLock()


@contextmanager
def _locked() -> Iterator[None]:
    """Even with Xlib.threaded, a thread whose reply another has read can wait for ever."""
    with _LOCK:
        yield


class X11Window:
    def __init__(self, screen: Any, window: Any, title: str) -> None:
        self._screen, self._window, self.title = screen, window, title

    @_locked()
    def rect(self) -> Rect | None:
        with suppress(*_GONE):
            if self._window.get_attributes().map_state == X.IsViewable:
                size = self._window.get_geometry()
                at = size.root.translate_coords(self._window, 0, 0)
                return Rect(at.x, at.y, at.x + size.width, at.y + size.height)
        return None

    @_locked()
    def closed(self) -> bool:
        try:
            self._window.get_attributes()
        except _GONE:
            return True
        return False

    @_locked()
    def is_on_top(self, x: int, y: int) -> bool:
        with suppress(*_GONE):
            return self._window in _under(self._screen.screen().root, (x, y))
        return False

    @_locked()
    def has_focus(self) -> bool:
        with suppress(*_GONE):
            focus = self._screen.get_input_focus().focus
            if focus == X.PointerRoot:  # keys go to whatever the mouse is over
                return self._window in _under(self._screen.screen().root, None)
            while focus and not isinstance(focus, int):
                if focus == self._window:
                    return True
                focus = focus.query_tree().parent
        return False


class X11Windows:
    def __init__(self) -> None:
        try:
            self._screen = display.Display()
        except (error.DisplayError, error.ConnectionClosedError, OSError, OverflowError) as problem:
            raise InputError(
                f"The X display '{os.environ.get('DISPLAY', '')}' cannot be opened. Set DISPLAY, "
                "and use an X11 session or Xvfb: Wayland lets no program watch another."
            ) from problem
        self._root = self._screen.screen().root

    @_locked()
    def visible(self) -> list[Window]:
        return list(self._titled(self._root, _DEPTH))

    @_locked()
    def at(self, x: int, y: int) -> Window | None:
        chain = _under(self._root, (x, y))
        for window in chain:
            if title := self._title(window):
                return X11Window(self._screen, window, title)
        return X11Window(self._screen, chain[0], "") if chain else None

    @_locked()
    def close(self) -> None:
        with suppress(*_GONE):
            self._screen.close()

    def _titled(self, parent: Any, depth: int) -> Iterator[Window]:
        for window in parent.query_tree().children:
            with suppress(error.XError):  # it closed while the list was being made
                if window.get_attributes().map_state != X.IsViewable:
                    continue
                if title := self._title(window):
                    yield X11Window(self._screen, window, title)
                elif depth:
                    yield from self._titled(window, depth - 1)

    def _title(self, window: Any) -> str:
        for name in ("_NET_WM_NAME", "WM_NAME"):
            found = window.get_full_property(self._screen.get_atom(name), X.AnyPropertyType)
            if found and isinstance(found.value, bytes) and found.value:
                return found.value.decode(errors="replace")
        return ""


def _under(root: Any, point: tuple[int, int] | None) -> list[Any]:
    """The windows at a point, or under the mouse, from the outermost in."""
    chain, window = [], root
    while window := (
        window.translate_coords(root, *point) if point else window.query_pointer()
    ).child:
        chain.append(window)
    return chain
