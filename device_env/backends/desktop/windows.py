"""This computer's windows, whatever its system, and choosing the game's among them."""

import re
from collections.abc import Sequence
from typing import Protocol

from device_env.common.errors import InputError
from device_env.common.geometry import Rect


class Window(Protocol):
    title: str

    def rect(self) -> Rect | None:
        """Its inside, in the coordinates of the mouse. None once it is closed or hidden."""

    def has_focus(self) -> bool: ...

    def closed(self) -> bool: ...

    def is_on_top(self, x: int, y: int) -> bool: ...


class Windows(Protocol):
    def visible(self) -> list[Window]: ...

    def at(self, x: int, y: int) -> Window | None: ...

    def close(self) -> None: ...


def titled(windows: Sequence[Window], title: str) -> list[Window]:
    """Those with this title, or else with this and then a version or the like.

    A browser or an editor often has a game's name somewhere in its own title.
    """
    exact = re.escape(title.strip())
    for pattern in (exact, rf"{exact}\W+v?[\d.]+\S*"):
        if found := [w for w in windows if re.fullmatch(pattern, w.title.strip(), re.IGNORECASE)]:
            return found
    return []


def choose_window(windows: Windows, wanted: str | None) -> tuple[Window, Rect | None]:
    """`wanted` is a title, or a region as WxH+X+Y, which is returned with the window under it."""
    if region := re.fullmatch(r"(\d{2,5})x(\d{2,5})\+(-?\d{1,5})\+(-?\d{1,5})", wanted or ""):
        width, height, x, y = map(int, region.groups())
        window = windows.at(x + width // 2, y + height // 2)
        if window is None or (frame := window.rect()) is None:
            raise InputError(f"There is no window at {wanted}. Open the game there first.")
        left, top = x - frame.left, y - frame.top
        return window, Rect(left, top, left + width, top + height)
    visible = windows.visible()
    found = titled(visible, wanted) if wanted else []
    if len(found) == 1:
        return found[0], None
    if found:
        raise InputError(
            f"{len(found)} windows are titled '{wanted}'. Close the others, or give the region of "
            "one, such as --device desktop:480x270+100+50."
        )
    problem = f"No window is titled '{wanted}'" if wanted else "The profile names no window"
    titles = ", ".join(repr(window.title) for window in visible if window.title) or "none"
    raise InputError(
        f"{problem}. Start the game, or give --device 'desktop:TITLE'. Open windows: {titles}."
    )
