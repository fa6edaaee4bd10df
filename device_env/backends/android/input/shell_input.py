"""Touch by Android's `input` command: slow, but on every phone."""

import contextlib
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

from device_env.backends.android.adb import AdbPhone, injection_refused
from device_env.backends.android.input.keycodes import KEYCODES
from device_env.common.display import Viewport
from device_env.common.errors import DeviceError, Refused
from device_env.controls.gestures import (
    ONE_FINGER,
    Fingers,
    Gesture,
    Hold,
    Keys,
    KeyTap,
    Press,
    Swipe,
    Tap,
    Tilt,
)

_TIMEOUT_S = 15


def lift_finger(phone: AdbPhone, at: tuple[int, int]) -> None:
    """On the way out, when nothing can be done about a failure."""
    with contextlib.suppress(DeviceError):
        phone.run(["input", "motionevent", "UP", *map(str, at)])


class ShellInput:
    """`input` blocks for as long as the gesture lasts, so it runs in a thread."""

    slow = True

    def __init__(self, phone: AdbPhone) -> None:
        self._phone = phone
        self._thread = ThreadPoolExecutor(1, "input")
        self._running: Future[None] | None = None
        self._finger: tuple[int, int] | None = None

    def can(self, kind: type[Gesture]) -> bool:
        return self._has_motionevent if kind is Hold else kind in (*ONE_FINGER, KeyTap)

    @cached_property
    def _has_motionevent(self) -> bool:
        """From about Android 10; an older `input` would ignore it and exit with 0."""
        return "motionevent" in self._phone.run(["input"]).text

    def send(self, gesture: Gesture, viewport: Viewport) -> bool:
        if self._running and not self._running.done():
            return False
        self.wait()
        finger, self._finger, px = self._finger, None, viewport.touch_px
        commands: list[tuple[object, ...]] = [("motionevent", "UP", *finger)] if finger else []
        match gesture:
            case Hold() if not self._has_motionevent:
                raise DeviceError(f"{self._phone.serial} needs scrcpy to hold a finger down.")
            case Hold(centre, at, anew):
                self._finger = px(at)
                if finger and (finger == px(at) or not anew):
                    commands = []
                else:
                    commands.append(("motionevent", "DOWN", *(finger := px(centre))))
                commands += [("motionevent", "MOVE", *px(at))] * (finger != px(at))
            case KeyTap(keys):
                commands += [("keyevent", KEYCODES[key]) for key in keys]
            case Keys() | Fingers():
                raise DeviceError(f"{self._phone.serial} needs scrcpy for keys and two fingers.")
            case Tap(at):
                commands.append(("tap", *px(at)))
            case Press(at, duration_ms):
                commands.append(("swipe", *px(at), *px(at), duration_ms))
            case Swipe(start, end, duration_ms):
                commands.append(("swipe", *px(start), *px(end), duration_ms))
            case Tilt():
                raise DeviceError(f"{self._phone.serial} cannot be tilted. Choose touch actions.")
        lasts_s = gesture.duration_ms / 1000 if isinstance(gesture, Press | Swipe) else 0
        self._running = self._thread.submit(self._run_all, commands, lasts_s)
        return True

    def wait(self) -> None:
        running, self._running = self._running, None
        if running:
            running.result()

    def close(self) -> None:
        self._thread.shutdown()
        finger, self._finger = self._finger, None
        if finger:
            lift_finger(self._phone, finger)

    def _run_all(self, commands: list[tuple[object, ...]], lasts_s: float) -> None:
        for command in commands:
            self._run(["input", *map(str, command)], lasts_s)

    def _run(self, words: list[str], lasts_s: float) -> None:
        result = self._phone.run(words, _TIMEOUT_S + lasts_s)
        if "INJECT_EVENTS" in result.text:
            raise Refused(injection_refused(self._phone.serial))
        # Old versions exit with 0 after printing an error, and some phones print harmless noise.
        if result.status or any(sign in result.text for sign in ("Error", "Exception", "Usage:")):
            said = result.text.strip().splitlines()[:1] or [f"exit status {result.status}"]
            raise DeviceError(
                f"'{' '.join(words)}' failed on {self._phone.serial}: {said[0]}. "
                "Unlock the phone and check its Developer options."
            )
