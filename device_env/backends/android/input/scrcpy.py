"""Touch through the scrcpy server's control socket. The phone stamps events as they come, so the
pace of a swipe is ours to keep."""

import contextlib
import struct
import threading
import time
from collections import deque
from typing import NamedTuple

from device_env.backends.android.adb import injection_refused
from device_env.backends.android.capture.scrcpy import Channel, Scrcpy
from device_env.backends.android.input.shell_input import lift_finger
from device_env.backends.base import HURRY_S
from device_env.common.display import Viewport
from device_env.common.errors import DeviceError, Refused
from device_env.common.geometry import XY, Size
from device_env.controls.gestures import ONE_FINGER, Gesture, Hold, Lift, Press, Swipe, Tap

DOWN, UP, MOVE = 0, 1, 2
_FINGER = -2
_MOVE_EVERY_S = 1 / 60
_TAP_S = 0.04  # a game that looks at the screen once a frame would miss less


class _Event(NamedTuple):
    """`at` is in shares of the whole screen."""

    due_s: float
    action: int
    at: XY


def touch_message(action: int, at: XY, video: Size) -> bytes:
    x, y = (min(round(at[i] * video[i]), video[i] - 1) for i in (0, 1))
    pressure = 0 if action == UP else 0xFFFF
    return struct.pack(">BBqiiHHHII", 2, action, _FINGER, x, y, *video, pressure, 0, 0)


class ScrcpyTouch:
    slow = False

    def __init__(self, server: Scrcpy) -> None:
        self._server = server
        self._changed = threading.Condition()
        self._events: deque[_Event] = deque()
        self._channel: Channel | None = None
        self._finger: XY | None = None
        self._screen: Size = (0, 0)
        self._closed = False
        threading.Thread(target=self._pace, name="scrcpy touch", daemon=True).start()

    def can(self, kind: type[Gesture]) -> bool:
        return kind in ONE_FINGER

    def send(self, gesture: Gesture, viewport: Viewport) -> bool:
        if self._server.restarting:
            return False  # by the time that it is back, this gesture would be out of date
        channel = self._server.channel()
        self._check(channel)
        with self._changed:
            now_s = time.perf_counter()
            if self._events and self._events[-1].due_s - now_s > HURRY_S:
                return False
            self._write_due(now_s + HURRY_S)
            self._move_to(channel)
            self._screen = viewport.touch
            self._events.extend(self._plan(gesture, viewport, now_s))
            self._write_due(now_s)
            self._changed.notify_all()
        return True

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._events)
        if self._channel:
            self._check(self._channel)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._events.clear()
            if self._finger:
                with contextlib.suppress(DeviceError):
                    self._move_to(self._server.channel())
                self._lift()
            if self._finger:  # the server is gone for good
                x, y = (round(a * b) for a, b in zip(self._finger, self._screen, strict=True))
                lift_finger(self._server.phone, (x, y))
            self._changed.notify_all()

    def _move_to(self, channel: Channel) -> None:
        """A finger that was down when the last server died is still down on the phone."""
        if channel is not self._channel:
            self._channel = channel
            self._lift()

    def _lift(self) -> None:
        if self._finger:
            self._events.appendleft(_Event(0, UP, self._finger))
            self._write_due(0)

    def _plan(self, gesture: Gesture, viewport: Viewport, now_s: float) -> list[_Event]:
        def share(point: XY) -> XY:
            x, y = viewport.touch_px(point)
            return x / viewport.touch[0], y / viewport.touch[1]

        lift = [_Event(now_s, UP, self._finger)] if self._finger else []
        match gesture:
            case Hold(centre, at) if not self._finger:
                down = _Event(now_s, DOWN, share(centre))
                return [down, _Event(now_s + _MOVE_EVERY_S, MOVE, share(at))]
            case Hold(_, at):
                return [_Event(now_s, MOVE, share(at))]
            case Lift():
                return lift
            case Tap(at):
                start, end, lasts_s = at, at, _TAP_S
            case Press(at, duration_ms):
                start, end, lasts_s = at, at, duration_ms / 1000
            case Swipe(start, end, duration_ms):
                lasts_s = duration_ms / 1000
            case _:
                raise DeviceError("scrcpy cannot tilt a phone. Choose touch actions.")
        (x0, y0), (x1, y1) = share(start), share(end)
        moves = max(1, round(lasts_s / _MOVE_EVERY_S)) if start != end else 0
        events = [*lift, _Event(now_s, DOWN, (x0, y0))]
        for part in ((i + 1) / moves for i in range(moves)):
            at = x0 + part * (x1 - x0), y0 + part * (y1 - y0)
            events.append(_Event(now_s + part * lasts_s, MOVE, at))
        return [*events, _Event(now_s + lasts_s, UP, (x1, y1))]

    def _pace(self) -> None:
        with self._changed:
            while not self._closed:
                self._write_due(time.perf_counter())
                if not self._events:
                    self._changed.notify_all()
                wait_s = self._events[0].due_s - time.perf_counter() if self._events else None
                self._changed.wait(wait_s)

    def _write_due(self, until_s: float) -> None:
        while self._channel and self._events and self._events[0].due_s <= until_s:
            _, action, at = self._events.popleft()
            with contextlib.suppress(OSError):  # the stream notices a dead server, and restarts it
                self._channel.socket.sendall(touch_message(action, at, self._channel.video))
                self._finger, self._channel.touched = None if action == UP else at, True

    def _check(self, channel: Channel) -> None:
        """A refusal shows only in the server's log."""
        if any("INJECT_EVENTS" in line for line in list(channel.server.log)):
            raise Refused(injection_refused(self._server.phone.serial))
