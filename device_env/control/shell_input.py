"""Touch by Android's `input` command: slow, but on every phone."""

from concurrent.futures import Future, ThreadPoolExecutor

from device_env.adb import AdbPhone
from device_env.display import Viewport
from device_env.errors import DeviceError
from device_env.gestures import Gesture, Swipe, Tap

_TIMEOUT_S = 15


class ShellInput:
    """`input` blocks for as long as the gesture lasts, so it runs in a thread."""

    can_tilt = False

    def __init__(self, phone: AdbPhone) -> None:
        self._phone = phone
        self._thread = ThreadPoolExecutor(1, "input")
        self._running: Future[None] | None = None

    def send(self, gesture: Gesture, viewport: Viewport) -> None:
        self.wait()
        match gesture:
            case Tap(at):
                words, lasts_s = ["tap", *viewport.touch_px(at)], 0.0
            case Swipe(start, end, duration_ms):
                words = ["swipe", *viewport.touch_px(start), *viewport.touch_px(end), duration_ms]
                lasts_s = duration_ms / 1000
            case _:
                raise DeviceError(f"{self._phone.serial} cannot be tilted. Choose touch actions.")
        self._running = self._thread.submit(self._run, ["input", *map(str, words)], lasts_s)

    def wait(self) -> None:
        running, self._running = self._running, None
        if running:
            running.result()

    def close(self) -> None:
        self._thread.shutdown()

    def _run(self, words: list[str], lasts_s: float) -> None:
        result = self._phone.run(words, _TIMEOUT_S + lasts_s)
        if "INJECT_EVENTS" in result.text:
            raise DeviceError(
                f"{self._phone.serial} refuses touches (INJECT_EVENTS). In Developer options, turn "
                'on "USB debugging (Security settings)", then restart the phone.'
            )
        # Old versions exit with 0 after printing an error, and some phones print harmless noise.
        if result.status or any(sign in result.text for sign in ("Error", "Exception", "Usage:")):
            said = result.text.strip().splitlines()[:1] or [f"exit status {result.status}"]
            raise DeviceError(
                f"'{' '.join(words)}' failed on {self._phone.serial}: {said[0]}. "
                "Unlock the phone and check its Developer options."
            )
