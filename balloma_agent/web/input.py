"""A person who plays in the browser. Their mouse and keys become the agent's own actions."""

import threading
import time
from typing import Any

import numpy as np

from agents.core import Actor
from balloma_agent.common.signals import Stop
from balloma_agent.rollout.driver import Logger
from balloma_agent.rollout.step import Step
from balloma_agent.web import PAGES
from balloma_agent.web.observing import PageInput
from calibration.web.server import PAGE_CSS, PAGE_JS, Site
from calibration.web.view import data_url
from device_env.common import schema
from device_env.controls.touches import Strokes, Touch
from device_env.env import GameEnv
from device_env.vision.perception import Snapshot

_ARROWS = {"up": (0, -1), "left": (-1, 0), "down": (0, 1), "right": (1, 0)}
_WAYS = _ARROWS | dict(zip("wasd", _ARROWS.values(), strict=True))
_HELP = (
    "The arrow keys steer, as do W, A, S and D. At each step, what you did becomes the nearest of "
    "the agent's actions. The game is restarted for you."
)


class BrowserInput(Actor, Logger):
    """It keeps the pace of a device whose clock does not."""

    def __init__(self, env: GameEnv, stop: Stop) -> None:
        self._env, self._stop, self._strokes = env, stop, Strokes()
        self._held: tuple[str, ...] = ()
        self._tapped: set[str] = set()  # a key that is down for less than a step still counts
        self._lock = threading.Lock()
        self._acted_s = time.monotonic()
        self.started, self._note = threading.Event(), ""
        files = PAGES / "record.html", PAGES / "record.js", PAGE_CSS, PAGE_JS
        self.site = Site(files, self._state, self._command)
        self._first = env.navigator.look()

    def log_step(self, step: Step) -> None:
        if step.last:
            self._note = f"Episode {step.episode}: {step.info.outcome}."

    def begin_episode(self) -> None:
        self._acted_s = time.monotonic()

    def act(self, observation: np.ndarray) -> Any:
        env, size = self._env, self._snapshot.viewport.area.size
        if not env.navigator.device.real_time:
            time.sleep(max(0, self._acted_s + 1 / env.rate_hz - time.monotonic()))
        since_s, self._acted_s = self._acted_s, time.monotonic()
        control = env.actions.control
        with self._lock:
            keys, self._tapped = {*self._held, *self._tapped}, set()
            gesture = self._strokes.gesture(control.needs, since_s, self._acted_s, live=True)
        right, down = np.sum([_WAYS.get(key, (0, 0)) for key in keys] or [(0, 0)], axis=0).tolist()
        return env.actions.nearest(control.from_keys(keys, (right, down), size) or gesture, size)

    @property
    def _snapshot(self) -> Snapshot:
        return self._env.snapshot if self._env.episodes else self._first

    def _state(self) -> dict[str, Any]:
        snapshot, episode = self._snapshot, self._env.episodes
        return {
            "game": self._env.navigator.game.name,
            "picture": data_url(snapshot.area),
            "reading": {"episode": episode, "screen": snapshot.screen, **snapshot.reading.values},
            "note": self._note,
            "help": _HELP,
        }

    def _command(self, data: dict[str, Any]) -> dict[str, Any]:
        given = schema.validate(PageInput, data, "the request")
        with self._lock:
            if given.do == "keys":
                self._tapped |= set(given.keys) - set(self._held)
                self._held = given.keys
            elif given.do == "start" or given.do == "stop":
                self.started.set()
                self._stop.asked |= given.do == "stop"
            else:
                self._strokes.add(Touch(time.monotonic(), given.do, given.at))
        return {}
