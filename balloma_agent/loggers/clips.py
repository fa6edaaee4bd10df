"""Short videos of episodes. A run keeps two: its best episode, and its last fail."""

import io
import math
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import av
import cv2
import numpy as np

from device_env.common import files
from device_env.env import INTERRUPTED
from device_env.profiles.profile import FAIL

if TYPE_CHECKING:
    from balloma_agent.rollout.loop import Step

FOLDER, BEST, LAST_FAIL = "clips", "best", "last-fail"
MOST_FRAMES = 300  # the end of a longer episode is kept
_LONG_SIDE_PX = 320


def small(area: np.ndarray) -> np.ndarray:
    zoom = _LONG_SIDE_PX / max(area.shape)
    return cv2.resize(area, [max(2, round(side * zoom / 2) * 2) for side in area.shape[1::-1]])


def mp4(frames: Iterable[np.ndarray], rate_hz: float, quality: int = 23) -> bytes:
    """In the form that browsers play. Frames are BGR, and take the first one's size."""
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp4") as container:
        options = {"crf": str(quality), "preset": "superfast", "threads": "1"}
        stream = container.add_stream("libx264", Fraction(rate_hz).limit_denominator(100), options)
        for count, frame in enumerate(frames):
            if not count:
                stream.height, stream.width = (side // 2 * 2 for side in frame.shape[:2])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        container.mux(stream.encode())
    return buffer.getvalue()


class Clip:
    """It is encoded only if it is kept, or sent to another process."""

    def __init__(self, frames: list[np.ndarray], rate_hz: float, video: bytes = b"") -> None:
        self._frames, self._rate_hz, self._video = frames, rate_hz, video

    def video(self) -> bytes:
        self._video = self._video or mp4(self._frames, self._rate_hz, quality=29)
        return self._video

    def __reduce__(self) -> tuple[Any, ...]:
        return Clip, ([], self._rate_hz, self.video())


class Clips:
    def __init__(self, best_return: float = -math.inf) -> None:
        self._best_return = best_return
        self._unwritten: dict[str, Clip] = {}

    def names_for(self, step: "Step") -> list[str]:
        """What that step's clip is worth keeping as. It counts towards the best."""
        if step.clip is None or step.info["outcome"] == INTERRUPTED:
            return []
        best = step.episode_return > self._best_return
        self._best_return = max(self._best_return, step.episode_return)
        return [BEST] * best + [LAST_FAIL] * (step.info["outcome"] == FAIL)

    def add(self, step: "Step") -> None:
        if step.clip:
            self._unwritten |= dict.fromkeys(self.names_for(step), step.clip)

    def write(self, run: Path) -> None:
        for name, clip in list(self._unwritten.items()):
            with suppress(OSError):  # on Windows a player may have it open; it is tried again
                files.write_atomically(run / FOLDER / f"{name}.mp4", clip.video())
                if self._unwritten[name] is clip:
                    del self._unwritten[name]
