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
        self._frames: list[tuple[float, np.ndarray]] = []
        stride = 1
        for count, shot in enumerate(footage.shots(path)):
            if count % stride == 0:
                small = shrunk(shot.image, _SHORT_SIDE_PX)
                self._frames.append((shot.time_s or 0, cv2.imencode(".png", small)[1]))
            if len(self._frames) > _MOST_FRAMES:
                self._frames, stride = self._frames[::2], 2 * stride
        if not self._frames:
            raise InputError(f"{path} holds no frames. Record it again.")
        self.position = 0

    def __len__(self) -> int:
        return len(self._frames)

    def frame(self) -> Frame:
        time_s, packed = self._frames[min(self.position, len(self) - 1)]
        image = cv2.imdecode(packed, cv2.IMREAD_COLOR)
        assert image is not None
        return Frame(image, time_s, size_of(image))
