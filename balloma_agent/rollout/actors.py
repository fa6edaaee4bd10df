"""Stand-ins for an agent: a no-op actor, the practice game's script, and a collector."""

import math
from typing import Any

import numpy as np

from agents.core import Actor, Transition
from device_env.common.errors import InputError
from device_env.controls.kinds.swipe import SwipeControl
from device_env.env import GameEnv


class NoOpActor(Actor):
    """Does nothing, while a person plays or a recording runs."""

    def act(self, observation: np.ndarray) -> Any:
        return None


class ScriptedActor(Actor):
    """Swipes the way that the practice game's true state calls for; it ignores the picture."""

    def __init__(self, env: GameEnv) -> None:
        script, control = env.navigator.device.script, env.actions.control
        if not (
            script and isinstance(control, SwipeControl) and control.rest and not control.polar
        ):
            raise InputError(
                "The script needs --device virtual and --actions swipe. Use --agent random or none."
            )
        self._script, self._control = script, control
        self._continuous = bool(env.action_space.shape)

    def act(self, observation: np.ndarray) -> Any:
        push = self._script()
        if self._continuous:
            right, down = push or (0, 0)
            return np.array([right, down, 0], np.float32) / max(1.0, math.hypot(right, down))
        return 0 if push is None else self._control.towards(*push)


class Collector:
    """A learner that only keeps what it is shown."""

    def __init__(self) -> None:
        self._kept: list[Transition] = []

    def observe(self, transition: Transition) -> None:
        self._kept.append(transition)

    def learn(self, most: int | None = None) -> dict[str, float]:
        return {}

    def take(self) -> list[Transition]:
        taken, self._kept = self._kept, []
        return taken
