"""Captures a person's play, from a live device or from stored frames."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from calibration.learn.play.timeline import Capture
from calibration.sources.live.camera import STEP_S, Camera
from device_env.backends.base import TouchSource
from device_env.backends.replay.sequence import FrameSequence
from device_env.common.errors import RecordingEnded
from device_env.recording import storage

_MOST_FRAMES = 6000


def watch(
    camera: Camera,
    source: TouchSource | None,
    seconds: float,
    is_over: Callable[[], bool],
    say: Callable[[str], None],
) -> None:
    """Time in which the game lacks the screen does not count, and nothing of it is kept."""
    capture, left_s, said_s, away = camera.capture, seconds, seconds, False
    while left_s > 0 and len(capture.times) < _MOST_FRAMES and not is_over():
        before_s, fault = camera.time_s, camera.look()
        touches = source.touches(camera.viewport) if source else []
        if fault and not away:
            say(f"{fault} Waiting for the game.")
        if not (away := fault is not None):
            capture.touches += touches
            left_s -= min(camera.time_s - before_s, 2)
        if 0 < left_s < said_s - 30:
            say(f"{(said_s := said_s - 30):.0f} s to go.")


def stored_play(path: Path) -> Capture:
    """Of a long video, the first ten minutes. A recording holds no menus, but may hold touches."""
    capture, frames = Capture(), FrameSequence(path, 1 / STEP_S)
    with contextlib.suppress(RecordingEnded), contextlib.closing(frames):
        while len(capture.times) < _MOST_FRAMES:
            frame = frames.grab()
            if not capture.times or frame.time_s > capture.times[-1]:
                capture.add(frame.time_s, frame.image)
    capture.touches = [*storage.each_touch(path)] if frames.header else []
    return capture
