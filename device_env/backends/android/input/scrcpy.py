"""Touch and keys through the scrcpy server's control socket. The phone stamps events as they come,
so the pace of a swipe is ours to keep."""

import contextlib
import struct
import threading
import time
from collections import deque

from device_env.backends.android.adb import injection_refused
from device_env.backends.android.capture.scrcpy import Channel, Scrcpy
from device_env.backends.android.input.keycodes import KEYCODES
from device_env.backends.android.input.shell_input import lift_finger
from device_env.backends.base import HURRY_S
from device_env.common.display import Viewport
from device_env.common.errors import DeviceError, Refused
from device_env.common.geometry import XY, Size
from device_env.controls.events import EventPlanner, KeyEvent, Timed, TouchEvent
from device_env.controls.gestures import Gesture, Tilt

DOWN, UP, MOVE = 0, 1, 2
_ACTIONS = {"down": DOWN, "up": UP, "move": MOVE}
_FIRST_FINGER = -2  # scrcpy's generic one; the server takes any other id but -1 for a finger too


def touch_message(action: int, at: XY, video: Size, finger: int = 0) -> bytes:
    """`at` is in shares of the whole screen."""
    x, y = (min(round(at[i] * video[i]), video[i] - 1) for i in (0, 1))
    pressure = 0 if action == UP else 0xFFFF
    pointer = finger or _FIRST_FINGER
    return struct.pack(">BBqiiHHHII", 2, action, pointer, x, y, *video, pressure, 0, 0)


def key_message(event: KeyEvent) -> bytes:
    return struct.pack(">BBIII", 0, DOWN if event.down else UP, KEYCODES[event.key], 0, 0)


class ScrcpyTouch:
    slow = False

    def __init__(self, server: Scrcpy) -> None:
        self._server = server
        self._changed = threading.Condition()
        self._planner = EventPlanner(tap_s=0.04, moves_per_s=60, stick_s=1 / 60)
        self._events: deque[Timed] = deque()
        self._channel: Channel | None = None
        self._fingers: dict[int, XY] = {}  # these two have been written, and are down on the phone
        self._keys: set[str] = set()
        self._screen: Size = (0, 0)
        self._closed = False
        threading.Thread(target=self._pace, name="scrcpy touch", daemon=True).start()

    def can(self, kind: type[Gesture]) -> bool:
        return kind is not Tilt

    def send(self, gesture: Gesture, viewport: Viewport) -> bool:
        def share(point: XY) -> XY:
            x, y = viewport.touch_px(point)
            return x / viewport.touch[0], y / viewport.touch[1]

        if isinstance(gesture, Tilt):
            raise DeviceError("scrcpy cannot tilt a phone. Choose touch actions.")
        if self._server.restarting:
            return False  # by the time that it is back, this gesture would be out of date
        channel = self._server.channel()
        self._check(channel)
        with self._changed:
            now_s = time.perf_counter()
            if self._events and self._events[-1][0] - now_s > HURRY_S:
                return False
            self._write_due(now_s + HURRY_S)
            self._move_to(channel)
            self._screen = viewport.touch
            self._events.extend(self._planner.plan(gesture, share, now_s))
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
            if self._fingers or self._keys:
                with contextlib.suppress(DeviceError):
                    self._move_to(self._server.channel())
                self._release_all()
            for at in self._fingers.values():  # the server is gone for good
                x, y = (round(a * b) for a, b in zip(at, self._screen, strict=True))
                lift_finger(self._server.phone, (x, y))
            self._changed.notify_all()

    def _move_to(self, channel: Channel) -> None:
        """What was down when the last server died is still down on the phone."""
        if channel is not self._channel:
            self._channel = channel
            self._release_all()

    def _release_all(self) -> None:
        self._planner.forget()
        self._events.extend((0, TouchEvent("up", at, n)) for n, at in self._fingers.items())
        self._events.extend((0, KeyEvent(key, False)) for key in self._keys)
        self._write_due(0)

    def _pace(self) -> None:
        with self._changed:
            while not self._closed:
                self._write_due(time.perf_counter())
                if not self._events:
                    self._changed.notify_all()
                wait_s = self._events[0][0] - time.perf_counter() if self._events else None
                self._changed.wait(wait_s)

    def _write_due(self, until_s: float) -> None:
        while (channel := self._channel) and self._events and self._events[0][0] <= until_s:
            _, event = self._events.popleft()
            with contextlib.suppress(OSError):  # the stream notices a dead server, and restarts it
                if isinstance(event, KeyEvent):
                    channel.socket.sendall(key_message(event))
                    (self._keys.add if event.down else self._keys.discard)(event.key)
                else:
                    action = _ACTIONS[event.phase]
                    channel.socket.sendall(
                        touch_message(action, event.at, channel.video, event.finger)
                    )
                    self._fingers[event.finger] = event.at
                    if action == UP:
                        del self._fingers[event.finger]
                channel.touched = True

    def _check(self, channel: Channel) -> None:
        """A refusal shows only in the server's log."""
        if any("INJECT_EVENTS" in line for line in list(channel.server.log)):
            raise Refused(injection_refused(self._server.phone.serial))
