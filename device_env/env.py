"""A game on a device as a Gymnasium environment."""

import math
from typing import Any

import cv2
import gymnasium
import numpy as np

from device_env.actions import ActionMap
from device_env.display import Viewport
from device_env.errors import InputError
from device_env.gestures import Gesture, Swipe, Tap, Tilt
from device_env.observation import Observer
from device_env.player import Player
from device_env.profile import FAIL, PLAYING, SUCCESS, UNKNOWN
from device_env.recording import RecordingWriter, Row
from device_env.replay_device import Tape
from device_env.reward import Progress, reward_terms, score
from device_env.sight import Sight

TIME_UP, INTERRUPTED = "time", "interrupted"
_PATIENCE_S = 4  # for the animation between the HUD going away and an end screen coming up
_JITTER = 0.25  # the share of a step that may be made up in the next

Info = dict[str, Any]


class GameEnv(gymnasium.Env[np.ndarray, Any]):
    """A win or a fail terminates an episode. Its time limit, or any other screen, truncates it.

    docs/environment.md lists the keys of `info`. A step lasts 1 / `rate_hz`, or as long as its
    gesture and capture take if that is longer. The action None only watches.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}

    def __init__(
        self,
        player: Player,
        actions: ActionMap,
        observer: Observer,
        seconds: float,
        rate_hz: float,
        render_mode: str | None = None,
    ) -> None:
        self.player, self.actions, self.observer = player, actions, observer
        self.seconds, self.rate_hz, self.render_mode = seconds, rate_hz, render_mode
        self.metadata = {**self.metadata, "render_fps": rate_hz}
        self.action_space, self.observation_space = actions.space, observer.space
        self.recorder: RecordingWriter | None = None
        self._device, self._reward = player.device, player.game.profile.reward
        self._sight: Sight | None = None
        self.resetting = False
        self._episodes = 0
        self._touched = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        if seed is not None and self._device.reseed:
            self._device.reseed(seed)
            self._touched = False
        self.resetting = True
        self._sight = sight = self._begin()
        self.resetting = False
        self._episodes += 1
        self._started_s = sight.frame.time_s
        self._deadline_s = self._started_s
        self._progress = Progress().after(self._reward, 0, sight.reading.values)
        self._record(sight, None, {})
        return self.observer.first(sight.area), self._info(sight)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        if self._sight is None:
            raise InputError("The episode has not begun. Call reset() before step().")
        sight, taken, gesture = self._advance(action, self._sight)
        self._sight, self._touched = sight, True
        elapsed_s = round(sight.frame.time_s - self._started_s, 6)
        # An end screen's numbers may be anything that lies in the HUD's boxes.
        values = sight.reading.values if sight.screen == PLAYING else {}
        before, self._progress = (
            self._progress,
            self._progress.after(self._reward, elapsed_s, values),
        )
        ended = sight.screen if sight.screen in (SUCCESS, FAIL) else None
        terms = reward_terms(self._reward, before, self._progress, ended)
        outcome = ended or (INTERRUPTED if sight.screen != PLAYING else None)
        if outcome is None and self._time_is_up(elapsed_s):
            outcome = TIME_UP
        self._record(sight, taken, gesture)
        info = self._info(sight) | {
            "terms": terms, "outcome": outcome, "action": taken, "gesture": gesture
        }  # fmt: skip
        truncated = outcome is not None and ended is None
        return self.observer.next(sight.area), sum(terms.values()), bool(ended), truncated, info

    def render(self) -> Any:
        if self.render_mode is None or self._sight is None:
            return None
        return cv2.cvtColor(self._sight.area, cv2.COLOR_BGR2RGB)

    def close(self) -> None:
        if self.recorder:
            self.recorder.close()
        self._device.close()

    def _begin(self) -> Sight:
        if self._touched and self._sight and self.actions.control.kind == "tilt":
            self.player.do(Tilt(0, 0), self._sight)
        return self.player.restart(untouched=not self._touched)

    def _advance(self, action: Any, last: Sight) -> tuple[Sight, Any, dict[str, float]]:
        """Acts and looks. Returns the sight, the action taken, and its gesture's columns."""
        gesture = None
        # A caller that steps on after the end must not press a menu's buttons.
        if action is not None and last.screen == PLAYING:
            gesture = self.actions.gesture(action, last.viewport.area.size)
        clock = self._device.clock
        # From the last deadline, so that small delays do not add up; but lost time is not made up.
        self._deadline_s = max(self._deadline_s + 1 / self.rate_hz, clock.now())
        if gesture:
            self.player.do(gesture, last)
        clock.wait_until(self._deadline_s)
        sight = self.player.look_until(lambda sight: sight.screen != UNKNOWN, _PATIENCE_S)
        self._deadline_s = max(self._deadline_s, sight.frame.time_s - _JITTER / self.rate_hz)
        return sight, action, _columns(gesture, last.viewport)

    def _time_is_up(self, elapsed_s: float) -> bool:
        return elapsed_s >= self.seconds

    def _info(self, sight: Sight) -> Info:
        return {
            "screen": sight.screen,
            "values": dict(sight.reading.values),
            "known": dict(self._progress.values),
            "elapsed_s": self._progress.elapsed_s,
            "score": score(self._reward, self._progress),
        }

    def _record(self, sight: Sight, action: Any, gesture: dict[str, float]) -> None:
        if self.recorder:
            self.recorder.add(sight.area, Row(self._episodes, sight.frame.time_s, action, gesture))


class ReplayEnv(GameEnv):
    """Steps through stored frames whatever action is given; `info["action"]` is the recorded one.

    `reset` raises `RecordingEnded` once no play is left.
    """

    @property
    def tape(self) -> Tape:
        assert isinstance(self._device.source, Tape)
        return self._device.source

    def _begin(self) -> Sight:
        while (sight := self.player.look()).screen != PLAYING or self.tape.episode_over:
            pass
        return sight

    def _advance(self, action: Any, last: Sight) -> tuple[Sight, Any, dict[str, float]]:
        tape = self.tape
        sight = self.player.look_until(
            lambda sight: sight.screen != UNKNOWN or tape.episode_over, _PATIENCE_S
        )
        return (sight, tape.row.action, tape.row.gesture) if tape.row else (sight, None, {})

    def _time_is_up(self, elapsed_s: float) -> bool:
        return self.tape.episode_over or super()._time_is_up(elapsed_s)


def _columns(gesture: Gesture | None, viewport: Viewport) -> dict[str, float]:
    """The gesture as steps.csv logs it, in the phone's own pixels."""
    match gesture:
        case Swipe(start, end, duration_ms):
            dx, dy = ((end[i] - start[i]) * viewport.area.size[i] * viewport.scale for i in (0, 1))
            angle = round(math.degrees(math.atan2(dy, dx)), 2) % 360
            return {
                "vector_size": round(math.hypot(dx, dy), 2),
                "angle": angle,
                "speed": duration_ms,
            }
        case Tap(at):
            return dict(zip(("tap_x", "tap_y"), viewport.touch_px(at), strict=True))
        case Tilt(right, down):
            return {"tilt_right": round(right, 3), "tilt_down": round(down, 3)}
    return {}
