"""A page on which a person plays a game that has no window of its own, such as a web page."""

import queue
import threading
import time
from typing import Any, Literal

from pydantic import Field

from balloma_agent.web import INPUT_JS, PAGES
from calibration.sources.live.camera import Camera
from calibration.web.server import PAGE_CSS, PAGE_JS, Site
from calibration.web.view import data_url
from device_env.common import schema
from device_env.common.display import Viewport
from device_env.common.geometry import Share
from device_env.controls.gestures import Hold, Keys, Lift
from device_env.controls.kinds.keys import is_key
from device_env.controls.person import PersonInput
from device_env.controls.touches import Phase, Touch


class PageInput(schema.Model):
    do: Literal["start", "stop", "keys"] | Phase
    at: tuple[Share, Share] = (0, 0)
    keys: tuple[str, ...] = Field((), max_length=16)

    def pass_to(self, person: PersonInput) -> None:
        if self.do == "keys":
            person.hold_keys(self.keys, time.monotonic())
        elif self.do != "start" and self.do != "stop":
            person.add(Touch(time.monotonic(), self.do, self.at))


class PagePlayer:
    """Passes the mouse and the keys on to the device at once, and notes them as touches."""

    def __init__(self, camera: Camera, game: str) -> None:
        self._camera, self._game = camera, game
        self._queue, self._lock = queue.SimpleQueue[Touch](), threading.Lock()
        self._held: set[str] = set()
        self._down = False
        self.started, self.stopped = threading.Event(), threading.Event()
        files = PAGES / "record.html", PAGES / "record.js", INPUT_JS, PAGE_CSS, PAGE_JS
        self.site = Site(files, self._state, self._command)

    def touches(self, viewport: Viewport) -> list[Touch]:
        return [self._queue.get() for _ in range(self._queue.qsize())]

    def close(self) -> None:
        self._command({"do": "up"})
        self._command({"do": "keys"})
        self.stopped.set()

    def _state(self) -> dict[str, Any]:
        times = self._camera.capture.times
        return {
            "game": self._game,
            "picture": data_url(self._camera.image),
            "reading": {"seconds watched": round(times[-1] - times[0]) if times else 0},
            "note": "",
            "help": "Play a few rounds, score, and lose at least twice. Start each one yourself.",
        }

    def _command(self, data: dict[str, Any]) -> dict[str, Any]:
        given, device = schema.validate(PageInput, data, "the request"), self._camera.device
        with self._lock:
            now_s, viewport = device.clock.now(), self._camera.viewport
            if given.do == "start" or given.do == "stop":
                self.started.set()
                if given.do == "stop":
                    self.stopped.set()
            elif self.stopped.is_set():
                return {}
            elif given.do == "keys":
                before, self._held = self._held, set(filter(is_key, given.keys))
                if before != self._held and device.controller.can(Keys):
                    device.controller.send(Keys(tuple(self._held)), viewport)
                for key in before ^ self._held:
                    self._queue.put(Touch(now_s, "up" if key in before else "down", (0, 0), key))
            elif self._down or given.do == "down":
                self._down = given.do != "up"
                device.controller.send(Hold(given.at, given.at) if self._down else Lift(), viewport)
                self._queue.put(Touch(now_s, given.do, given.at))
        return {}
