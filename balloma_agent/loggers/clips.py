"""Keeps two clips of a run: its best episode, and its last fail."""

import math
from contextlib import suppress
from pathlib import Path

from balloma_agent.rollout.driver import Logger
from balloma_agent.rollout.step import Step
from device_env.common import files
from device_env.profiles.profile import FAIL
from device_env.recording.clip import Clip
from device_env.step_info import INTERRUPTED

FOLDER, BEST, LAST_FAIL = "clips", "best", "last-fail"


class Clips(Logger):
    def __init__(self, best_return: float = -math.inf) -> None:
        self._best_return = best_return
        self._unwritten: dict[str, Clip] = {}

    def names_for(self, step: Step) -> list[str]:
        """What that step's clip is worth keeping as. It counts towards the best."""
        if step.clip is None or step.info.outcome == INTERRUPTED:
            return []
        best = step.episode_return > self._best_return
        self._best_return = max(self._best_return, step.episode_return)
        return [BEST] * best + [LAST_FAIL] * (step.info.outcome == FAIL)

    def log_step(self, step: Step) -> None:
        if step.clip:
            self._unwritten |= dict.fromkeys(self.names_for(step), step.clip)

    def write(self, run: Path) -> None:
        for name, clip in list(self._unwritten.items()):
            with suppress(OSError):  # on Windows a player may have it open; it is tried again
                files.write_atomically(run / FOLDER / f"{name}.mp4", clip.video())
                if self._unwritten[name] is clip:
                    del self._unwritten[name]
