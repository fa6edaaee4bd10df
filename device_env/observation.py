"""What the agent sees: a small stack of the newest frames."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import cv2
import gymnasium
import numpy as np
from pydantic import Field

from device_env.common.geometry import Box, Rect, size_of
from device_env.common.pixels import resized
from device_env.common.schema import Model


class ObservationSettings(Model):
    box: Box
    width: int = Field(48, ge=16, le=512)
    height: int = Field(48, ge=16, le=512)
    frames: int = Field(3, ge=1, le=16)
    colour: bool = True
    actions: bool = True
    hide: tuple[Box, ...] = ()


class Observer:
    """Observations are uint8, channels first, oldest frame first; a frame is RGB or grey.

    With `actions`, each frame has one more channel, for the action sent just before it, whose
    effect the picture may not show yet: three stripes, one for each of the action's numbers.
    """

    def __init__(self, settings: ObservationSettings) -> None:
        self.settings = settings
        channels = settings.frames * ((3 if settings.colour else 1) + settings.actions)
        shape = (channels, settings.height, settings.width)
        self.space = gymnasium.spaces.Box(0, 255, shape, np.uint8)
        self._stack: deque[np.ndarray] = deque(maxlen=settings.frames)
        self._stripes = np.broadcast_to(np.arange(settings.width) * 3 // settings.width, shape[1:])

    def first(self, area: np.ndarray) -> np.ndarray:
        """Starts an episode from a picture of the game area, repeated to fill the stack."""
        self._stack.extend([self._frame(area, (0, 0, 0))] * self.settings.frames)
        return np.concatenate(self._stack)

    def next(self, area: np.ndarray, action: Sequence[float]) -> np.ndarray:
        """`action` is three numbers from -1 to 1."""
        self._stack.append(self._frame(area, action))
        return np.concatenate(self._stack)

    def _frame(self, area: np.ndarray, action: Sequence[float]) -> np.ndarray:
        view, size = self.settings, size_of(area)
        rect = view.box.rect(size)
        part = rect.crop(area).copy() if view.hide else rect.crop(area)
        for box in view.hide:
            edges = (max(0, edge - rect[i % 2]) for i, edge in enumerate(box.rect(size)))
            Rect(*edges).crop(part)[:] = 0
        bgr = resized(part, view.width, view.height)
        planes = [*cv2.split(bgr)[::-1]] if view.colour else [cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)]
        if view.actions:
            planes.append(np.array([round(128 + 127 * n) for n in action], np.uint8)[self._stripes])
        return np.stack(planes)


def with_channels_last(env: gymnasium.Env[np.ndarray, Any]) -> gymnasium.Env[np.ndarray, Any]:
    """As Gymnasium's wrappers for pictures expect them."""
    channels, *size = env.observation_space.shape or ()
    space = gymnasium.spaces.Box(0, 255, (*size, channels), np.uint8)
    return gymnasium.wrappers.TransformObservation(env, _channels_last, space)


def _channels_last(observation: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(observation, 0, 2))
