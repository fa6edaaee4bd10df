"""Fast-forwards a page: the outer half of scripts/clock.js."""

import asyncio
import time
from collections import deque
from contextlib import suppress

from playwright.async_api import Error, Request

from device_env.backends.web.tab import Tab
from device_env.common.geometry import XY
from device_env.controls.events import Timed, TouchEvent

_CLOCK = "window[Symbol.for('balloma-agent')]"
_LONGEST_S = 0.25  # of page time in one call, so that a slow page is not taken for hung
_REQUEST_S = 2
_SLACK_S = 1e-6
_ENDLESS = ("media", "eventsource", "websocket")


class PageClock:
    """The page is at `time_s` of the device's clock, and `due` is the input that lies ahead."""

    def __init__(self, tab: Tab, time_s: float) -> None:
        self._tab, self.time_s = tab, time_s
        self.due: deque[Timed] = deque()
        self._requests: set[Request] = set()
        self._fresh = True  # a document has come that has not been set up
        self._hold_ms: float | None = None
        tab.page.on("request", self._on_request)
        tab.page.on("requestfinished", lambda request: self._requests.discard(request))
        tab.page.on("requestfailed", lambda request: self._requests.discard(request))
        tab.page.on("framenavigated", lambda frame: setattr(self, "_fresh", True))

    async def run_until(self, end_s: float) -> None:
        """Gives the page its input and its frames up to then, in order."""
        unsettled = self._fresh
        while self.due and self.due[0][0] <= end_s + _SLACK_S:
            time_s, event = self.due.popleft()
            await self._advance(time_s, unsettled)
            if isinstance(event, TouchEvent) and self._begins_tap(event, end_s):
                lifted_s = self.due.popleft()[0]
                next_s = self.due[0][0] if self.due else end_s
                await self._tap(event.at, lifted_s, min(next_s, end_s, lifted_s + _LONGEST_S))
                unsettled = False
            else:
                await self._hold_taps(None)
                await self._tab.send(event)
                if isinstance(event, TouchEvent) and event.phase == "move":
                    await self._call("realFrame()")  # a move is held back until the next one
                unsettled = True
        await self._advance(end_s, unsettled)
        await self._finish_loading()

    def _begins_tap(self, event: TouchEvent, end_s: float) -> bool:
        """Whether it is a lone finger that is lifted soon, in the same place, on a page of one
        frame. The clock could not tell when a tap on an iframe had arrived."""
        tab, lift = self._tab, TouchEvent("up", event.at, event.finger)
        if event.phase != "down" or tab.touchscreen.fingers or len(tab.page.frames) > 1:
            return False
        soon_s = min(end_s + _SLACK_S, self.time_s + _LONGEST_S)
        return bool(self.due) and self.due[0][1] == lift and self.due[0][0] <= soon_s

    async def _tap(self, at: XY, lifted_s: float, end_s: float) -> None:
        """One round trip for the tap, the time that it is held, and the time after it."""
        await self._finish_loading()
        await self._hold_taps(hold_ms := round(1000 * (lifted_s - self.time_s), 6))
        after_ms = max(0.0, 1000 * (end_s - self.time_s) - hold_ms)
        self.time_s += (hold_ms + after_ms) / 1000
        tap = asyncio.ensure_future(self._tab.touchscreen.tap(at))
        await self._call(f"afterTap({after_ms})")
        with suppress(Error):
            await self._tab.answer(tap)

    async def _hold_taps(self, hold_ms: float | None) -> None:
        if hold_ms != self._hold_ms:
            self._hold_ms = hold_ms
            await self._call(f"holdTaps({'null' if hold_ms is None else hold_ms})")

    async def _advance(self, time_s: float, even_if_there: bool) -> None:
        """Even no time at all lets a click arrive, and new animations begin."""
        while time_s - self.time_s > _SLACK_S or even_if_there:
            await self._finish_loading()
            step_s, even_if_there = min(max(0.0, time_s - self.time_s), _LONGEST_S), False
            self.time_s += step_s
            await self._call(f"advance({1000 * step_s})")

    async def _finish_loading(self) -> None:
        """Loading takes no page time, or what a page fetches would come at another frame in
        each run. A request that stays open is waited for once."""
        deadline_s = time.monotonic() + _REQUEST_S
        while self._requests and time.monotonic() < deadline_s:
            await asyncio.sleep(0.002)
            if not self._requests:  # what has come may ask for more
                await self._call("realFrame()")
        self._requests.clear()
        if self._fresh:  # each document has an animation timeline of its own
            self._fresh, self._hold_ms = False, None
            await self._tab.command("Animation.setPlaybackRate", playbackRate=0)
            await self._call("holdTaps(null)")

    async def _call(self, call: str) -> None:
        expression = f"{_CLOCK}?.{call}"
        await self._tab.command(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )

    def _on_request(self, request: Request) -> None:
        if request.resource_type not in _ENDLESS:
            self._requests.add(request)
