"""Stored frames as a frame source. Its clock follows the frames, and gestures go nowhere."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from device_env.common.clock import FastClock
from device_env.common.display import Viewport
from device_env.common.errors import InputError, RecordingEnded
from device_env.common.frame import Frame
from device_env.common.geometry import size_of
from device_env.controls.gestures import Gesture
from device_env.recording import footage, storage


class _FootageClock(FastClock):
    def wait_until(self, time_s: float) -> None:
        """Waiting changes nothing: the next frame comes when it was recorded."""

    def move_to(self, time_s: float) -> None:
        super().wait_until(time_s)


class FrameSequence:
    """Gives each frame once. A video is thinned to `rate_hz`; screenshots are so spaced."""

    slow = False

    def __init__(self, path: Path, rate_hz: float) -> None:
        self.path = path
        self.header = storage.read_header(path) if footage.is_recording(path) else None
        self.strokes = storage.read_touches(path) if self.header else None
        self.row: storage.Row | None = None
        self.clock = _FootageClock(self.header.started_unix_s if self.header else None)
        self._shots = _paced(footage.shots(path), 1 / rate_hz)
        self._coming = next(self._shots, None)
        if self._coming is None:
            raise InputError(f"{path} holds no frames. Record it again.")

    @property
    def episode_over(self) -> bool:
        """Whether the frame last given is the final one of its recorded episode, or of all."""
        if self._coming is None:
            return True
        return bool(self.row and self._coming.row and self._coming.row.episode != self.row.episode)

    def grab(self, due_s: float | None = None) -> Frame:
        if self._coming is None:
            raise RecordingEnded(f"{self.path} has no more play in it.")
        shot, self._coming = self._coming, next(self._shots, None)
        self.row = shot.row
        self.clock.move_to(shot.time_s or 0)
        return Frame(shot.image, self.clock.now(), size_of(shot.image))

    def can(self, kind: type[Gesture]) -> bool:
        return True

    def send(self, gesture: Gesture, viewport: Viewport) -> bool:
        return False

    def wait(self) -> None:
        """Nothing was sent."""

    def close(self) -> None:
        self._coming, self._shots = None, iter(())


def _paced(shots: Iterator[footage.Shot], period_s: float) -> Iterator[footage.Shot]:
    """Of a video, the newest frame at each step: a still end screen may have only one."""
    held, held_step = None, 0
    for count, shot in enumerate(shots):
        if shot.time_s is None:
            yield replace(shot, time_s=count * period_s)
        elif shot.row:
            yield shot
        else:
            step = math.ceil(shot.time_s / period_s - 0.01)
            if held and step > held_step:
                yield held
            held, held_step = shot, step
    if held:
        yield held
