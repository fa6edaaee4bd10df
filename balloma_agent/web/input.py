"""A person who plays in the browser. Their mouse and keys become the agent's own actions."""

import threading
import time
from typing import Any

import numpy as np

from agents.core import Actor
from balloma_agent.common.signals import Stop
from balloma_agent.rollout.driver import Logger
from balloma_agent.rollout.step import Step
from balloma_agent.web import INPUT_JS, PAGES
from balloma_agent.web.observing import PageInput
from calibration.web.server import PAGE_CSS, PAGE_JS, Site
from calibration.web.view import data_url
from device_env.common import schema
from device_env.controls.person import PersonInput
from device_env.env import GameEnv
from device_env.vision.perception import Snapshot

_HELP = (
    "The arrow keys steer, as do W, A, S and D. At each step, what you did becomes the nearest of "
    "the agent's actions. The game is restarted for you."
)


class BrowserInput(Actor, Logger):
    """It keeps the pace of a device whose clock does not."""

    def __init__(self, env: GameEnv, stop: Stop) -> None:
        self._env, self._stop, self._person = env, stop, PersonInput(live=True)
        self._acted_s = time.monotonic()
        self.started, self._note = threading.Event(), ""
        files = PAGES / "record.html", PAGES / "record.js", INPUT_JS, PAGE_CSS, PAGE_JS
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
        return self._person.action(env.actions, size, since_s, self._acted_s)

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
        if given.do == "start" or given.do == "stop":
            self.started.set()
            self._stop.asked |= given.do == "stop"
        else:
            given.pass_to(self._person)
        return {}
