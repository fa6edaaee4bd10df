"""A recording as frames that can be gone back and forth in."""

from pathlib import Path

import cv2
import numpy as np

from device_env.common.errors import InputError
from device_env.common.frame import Frame
from device_env.common.geometry import size_of
from device_env.common.pixels import shrunk
from device_env.recording import footage

_MOST_FRAMES = 400
_SHORT_SIDE_PX = 720


class FrameCursor:
    """Keeps a few hundred frames, evenly spread, however long the recording is."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._frames: list[tuple[float, np.ndarray, str]] = []
        stride, self.screenshots = 1, False
        for count, shot in enumerate(footage.shots(path)):
            self.screenshots = shot.time_s is None
            if count % stride == 0:
                small = shrunk(shot.image, _SHORT_SIDE_PX)
                self._frames.append((shot.time_s or 0, cv2.imencode(".png", small)[1], _name(shot)))
            if len(self._frames) > _MOST_FRAMES:
                self._frames, stride = self._frames[::2], 2 * stride
        if not self._frames:
            raise InputError(f"{path} holds no frames. Record it again.")
        self.position = 0

    def __len__(self) -> int:
        return len(self._frames)

    @property
    def name(self) -> str:
        """Of the frame at `position`: its file, and its number and time if that is a video."""
        return self._frames[self.position][2]

    def seek(self, position: int) -> None:
        self.position = min(position, len(self) - 1)

    def frame(self, position: int | None = None) -> Frame:
        time_s, packed, _ = self._frames[self.position if position is None else position]
        image = cv2.imdecode(packed, cv2.IMREAD_COLOR)
        assert image is not None
        return Frame(image, time_s, size_of(image))


def _name(shot: footage.Shot) -> str:
    name = shot.source.resolve().name if shot.source.is_dir() else shot.source.name
    return name if shot.time_s is None else f"{name}, frame {shot.index}, {shot.time_s:.1f} s"
