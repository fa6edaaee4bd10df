"""What a person does with a finger or with keys, as the nearest of an agent's actions."""

import math
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np

from device_env.common.geometry import Size
from device_env.controls.actions import ActionMap
from device_env.controls.touches import Strokes, Touch

_ARROWS = {"up": (0, -1), "left": (-1, 0), "down": (0, 1), "right": (1, 0)}
_WAYS = _ARROWS | dict(zip("wasd", _ARROWS.values(), strict=True))


class PersonInput:
    """Any thread may add to it. It is `live` if its actions are yet to be sent to the game."""

    def __init__(self, live: bool) -> None:
        self._live, self._strokes, self._lock = live, Strokes(), threading.Lock()
        self._held: set[str] = set()
        self._tapped: set[str] = set()  # a key that is down for less than a step still counts
        self._down, self._last_s = False, -math.inf

    def add(self, touch: Touch) -> None:
        with self._lock:
            self._strokes.add(touch)
            self._down, self._last_s = touch.phase != "up", touch.time_s

    def hold_keys(self, keys: Iterable[str], time_s: float) -> None:
        with self._lock:
            before, self._held = self._held, set(keys)
            self._tapped |= self._held - before
            if before != self._held:
                self._last_s = time_s

    def idle_s(self, now_s: float) -> float:
        """For how long nothing has been held."""
        return 0 if self._down or self._held else now_s - self._last_s

    def action(self, actions: ActionMap, area: Size, since_s: float, until_s: float) -> Any:
        control = actions.control
        with self._lock:
            keys, self._tapped = self._held | self._tapped, set()
            gesture = self._strokes.gesture(control.needs, since_s, until_s, self._live)
            self._strokes.forget(since_s)
        right, down = np.sum([_WAYS.get(key, (0, 0)) for key in keys] or [(0, 0)], axis=0).tolist()
        return actions.nearest(control.from_keys(keys, (right, down), area) or gesture, area)
