"""Gives Chromium touches and keys, which reach the page as a person's would."""

import asyncio
import time
from typing import Any

from playwright.async_api import CDPSession

from device_env.common.geometry import XY
from device_env.controls.events import TouchEvent

_KEYS = {
    "up": "ArrowUp", "down": "ArrowDown", "left": "ArrowLeft", "right": "ArrowRight",
    "esc": "Escape",
}  # fmt: skip
_AT_REST_S = 0.2  # a finger that has been still for this long is lifted with no speed


def key_name(key: str) -> str:
    """Playwright's name for a profile's key."""
    return key if len(key) == 1 else _KEYS.get(key, key.title())


class Touchscreen:
    """A fling scrolls on by the wall clock, so a fast-forwarded page is given no `flings`."""

    def __init__(self, cdp: CDPSession, flings: bool) -> None:
        self._cdp, self._flings = cdp, flings
        self.fingers: dict[int, XY] = {}
        self._moved = self._emulating = False

    async def send(self, event: TouchEvent) -> None:
        """Returns once the page has had it, or if it is a move, will at its next real frame."""
        await self._emulate(False)
        call: dict[str, Any] = {"type": "touchStart" if event.phase == "down" else "touchMove"}
        self._moved = bool(self.fingers) and (self._moved or event.phase == "move")
        self.fingers[event.finger] = event.at
        points = self.fingers
        if event.phase == "up":  # this one lists the fingers that are lifted
            call, points = {"type": "touchEnd"}, {event.finger: self.fingers.pop(event.finger)}
            if self._moved and not self._flings:
                call["timestamp"] = time.time() + _AT_REST_S
        call["touchPoints"] = [{"id": n, "x": x, "y": y} for n, (x, y) in points.items()]
        await self._cdp.send("Input.dispatchTouchEvent", call)

    async def tap(self, at: XY) -> None:
        """Sends a tap's two events at once, and does not wait for them to arrive.

        They are the same touch events as from `send`, which waits for an empty frame before each,
        and so costs more than all the rest of a step.
        """
        await self._emulate(True)
        place = {"x": round(at[0]), "y": round(at[1]), "button": "left"}
        calls = ({**place, "type": kind} for kind in ("mousePressed", "mouseReleased"))
        await asyncio.gather(
            *(self._cdp.send("Input.emulateTouchFromMouseEvent", c) for c in calls)
        )

    async def _emulate(self, enabled: bool) -> None:
        if enabled != self._emulating:
            self._emulating = enabled
            emulation = {"enabled": enabled, "configuration": "desktop"}
            await self._cdp.send("Emulation.setEmitTouchEventsForMouse", emulation)
