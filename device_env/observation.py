"""What the agent sees: a small stack of the newest frames."""

from collections import deque

import cv2
import gymnasium
import numpy as np
from pydantic import Field

from device_env.files import Model
from device_env.geometry import Box, size_of
from device_env.vision.pixels import resized


class ObservationSettings(Model):
    box: Box
    width: int = Field(48, ge=16, le=512)
    height: int = Field(48, ge=16, le=512)
    frames: int = Field(3, ge=1, le=16)
    colour: bool = True


class Observer:
    """Observations are uint8, channels first, oldest frame first; a frame is RGB or grey."""

    def __init__(self, settings: ObservationSettings) -> None:
        self.settings = settings
        channels = settings.frames * (3 if settings.colour else 1)
        shape = (channels, settings.height, settings.width)
        self.space = gymnasium.spaces.Box(0, 255, shape, np.uint8)
        self._stack: deque[np.ndarray] = deque(maxlen=settings.frames)

    def first(self, area: np.ndarray) -> np.ndarray:
        """Starts an episode from a picture of the game area, repeated to fill the stack."""
        self._stack.extend([self._shrink(area)] * self.settings.frames)
        return np.concatenate(self._stack)

    def next(self, area: np.ndarray) -> np.ndarray:
        self._stack.append(self._shrink(area))
        return np.concatenate(self._stack)

    def _shrink(self, area: np.ndarray) -> np.ndarray:
        part = self.settings.box.rect(size_of(area)).crop(area)
        small = resized(part, self.settings.width, self.settings.height)
        if self.settings.colour:
            return np.stack(cv2.split(small)[::-1])
        return cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)[None]
