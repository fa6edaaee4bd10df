"""Actors that do not learn: the practice game's script, and one that only watches."""

import math
from typing import Any

import numpy as np

from agents.core import Actor
from device_env.backends.virtual.device import VirtualDevice
from device_env.common.errors import InputError
from device_env.controls.kinds import SwipeControl
from device_env.env import GameEnv
from device_env.simulator.game.script import wanted_push


class NoOpActor(Actor):
    """Keeps its hands off, while a person plays or a recording runs."""

    def act(self, observation: np.ndarray) -> Any:
        return None


class ScriptedActor(Actor):
    """Swipes the way that the practice game's true state calls for; it ignores the picture."""

    def __init__(self, env: GameEnv) -> None:
        link, control = env.navigator.device.source, env.actions.control
        if not (
            isinstance(link, VirtualDevice)
            and isinstance(control, SwipeControl)
            and control.rest
            and not control.polar
        ):
            raise InputError(
                "The script needs --device virtual and --actions swipe. Use --agent random or none."
            )
        self._game, self._control = link.game, control
        self._continuous = bool(env.action_space.shape)

    def act(self, observation: np.ndarray) -> Any:
        push = wanted_push(self._game.world)
        if self._continuous:
            right, down = push or (0, 0)
            return np.array([right, down, 0], np.float32) / max(1.0, math.hypot(right, down))
        return 0 if push is None else self._control.towards(*push)
