"""A game on a device as a Gymnasium environment."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import gymnasium
import numpy as np

from device_env.actions import ActionMap
from device_env.display import Viewport
from device_env.errors import InputError
from device_env.gestures import Gesture, Hold, Keys, Press, Swipe, Tap, Tilt
from device_env.observation import Observer
from device_env.player import Player
from device_env.profile import FAIL, PLAYING, SUCCESS, UNKNOWN
from device_env.recording import RecordingWriter, Row
from device_env.reward import Progress, reward_terms, score
from device_env.sight import Sight

TIME_UP, INTERRUPTED = "time", "interrupted"
PATIENCE_S = 4  # for the animation between the HUD going away and an end screen coming up

Info = dict[str, Any]


@dataclass(frozen=True)
class Sent:
    """An action that has gone out: its gesture's columns, and how punctual it was."""

    action: Any
    gesture: dict[str, float]
    timing: dict[str, float]


class GameEnv(gymnasium.Env[np.ndarray, Any]):
    """A win or a fail terminates an episode. Its time limit, or any other screen, truncates it.

    docs/environment.md lists the keys of `info`. Steps are due every 1 / `rate_hz`, and a step that
    is missed is not made up. The action None only watches.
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
        self._device, self.reward = player.device, player.game.profile.reward
        self._sight: Sight | None = None
        self.waiting = self.break_off = False
        self.episodes = 0
        self._touched = False
        self._sent: Sent | None = None
        self._unrecorded: tuple[np.ndarray, Row] | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        if seed is not None and self._device.reseed:
            self._device.reseed(seed)
            self._touched = False
        self.waiting, self.break_off = True, False
        self._sight = sight = self._begin()
        self.waiting = False
        self.episodes += 1
        self._started_s = self._due_s = sight.frame.time_s
        self._sent = None
        self._progress = Progress().after(self.reward, 0, sight.reading.values)
        self._record(sight, None, {})
        return self.observer.first(sight.area), self._info(sight)

    def act_now(self, action: Any) -> None:
        """Sends the coming `step`'s action at once, so that the caller's chores can follow it."""
        if self._sight is None:
            raise InputError("The episode has not begun. Call reset() before step().")
        last, clock = self._sight, self._device.clock
        gesture = None
        # A caller that steps on after the end must not press a menu's buttons.
        if action is not None and last.screen == PLAYING:
            gesture = self.actions.gesture(action, last.viewport.area.size)
        if gesture and not self._device.controller.send(gesture, last.viewport):
            gesture = None
        now_s = clock.now()
        since = {"late_ms": self._due_s, "frame_age_ms": last.frame.arrived_s or last.frame.time_s}
        timing = {name: round(1000 * (now_s - then_s), 2) + 0.0 for name, then_s in since.items()}
        self._sent = Sent(action, gesture_columns(gesture, last.viewport), timing)
        # After a hitch a stream could answer at once, before the gesture has had any time.
        room_s = 0.5 / self.rate_hz if last.frame.arrived_s else 0
        self._due_s = max(self._due_s + 1 / self.rate_hz, now_s + room_s)
        self._flush_recording()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        if self._sent is None:
            self.act_now(action)
        assert self._sent is not None
        pending, self._sent = self._sent, None
        sight, sent = self._outcome_of(pending)
        self._sight, self._touched = sight, True
        elapsed_s = round(sight.frame.time_s - self._started_s, 6)
        # An end screen's numbers may be anything that lies in the HUD's boxes.
        values = sight.reading.values if sight.screen == PLAYING else {}
        before, self._progress = (
            self._progress,
            self._progress.after(self.reward, elapsed_s, values),
        )
        ended = sight.screen if sight.screen in (SUCCESS, FAIL) else None
        terms = reward_terms(self.reward, before, self._progress, ended)
        outcome = ended or (INTERRUPTED if sight.screen != PLAYING or self.break_off else None)
        if outcome is None and self._time_is_up(elapsed_s):
            outcome = TIME_UP
        self._record(sight, sent.action, sent.gesture)
        info = self._info(sight) | {"terms": terms, "outcome": outcome} | vars(sent)
        # A dropped gesture shows as rest. Keys have no columns, and are never dropped.
        made = sent.action if sent.gesture or self.actions.control.needs is Keys else None
        observation = self.observer.next(sight.area, self.actions.numbers(made))
        truncated = outcome is not None and ended is None
        return observation, sum(terms.values()), bool(ended), truncated, info

    @property
    def sight(self) -> Sight:
        """The newest, once an episode has begun."""
        assert self._sight is not None
        return self._sight

    def render(self) -> Any:
        if self.render_mode is None or self._sight is None:
            return None
        return cv2.cvtColor(self._sight.area, cv2.COLOR_BGR2RGB)

    def close(self) -> None:
        self._device.close()
        self._flush_recording()
        if self.recorder:
            self.recorder.close()

    def _begin(self) -> Sight:
        self._flush_recording()
        if self._touched and self._sight and (rest := self.actions.letting_go()):
            self.player.do(rest, self._sight)
        return self.player.restart(untouched=not self._touched)

    def _outcome_of(self, sent: Sent) -> tuple[Sight, Sent]:
        if sent.gesture and self._device.controller.slow:
            self._device.controller.wait()
        sight = self.player.look(self._due_s)
        if sight.screen == UNKNOWN and sight.frame.in_front:
            sight = self.player.look_until(
                lambda sight: sight.screen != UNKNOWN or not sight.frame.in_front, PATIENCE_S
            )
            sight = self.player.try_to_meet(sight, self.player.game.profile.endings)
        return sight, sent

    def _time_is_up(self, elapsed_s: float) -> bool:
        return elapsed_s >= self.seconds

    def _info(self, sight: Sight) -> Info:
        return {
            "screen": sight.screen,
            "values": dict(sight.reading.values),
            "known": dict(self._progress.values),
            "misreads": self._progress.misreads,
            "elapsed_s": self._progress.elapsed_s,
            "score": score(self.reward, self._progress),
        }

    def _record(self, sight: Sight, action: Any, gesture: dict[str, float]) -> None:
        if self.recorder:
            self._flush_recording()
            self._unrecorded = sight.area, Row(self.episodes, sight.frame.time_s, action, gesture)

    def _flush_recording(self) -> None:
        """Encoding waits until the next touch has gone out."""
        frame, self._unrecorded = self._unrecorded, None
        if self.recorder and frame:
            self.recorder.add(*frame)


def gesture_columns(gesture: Gesture | None, viewport: Viewport) -> dict[str, float]:
    """The gesture as steps.csv logs it, in the phone's own pixels."""
    match gesture:
        case Swipe(start, end, duration_ms):
            dx, dy = (
                (end[i] - start[i]) * viewport.area.size[i] * viewport.scale[i] for i in (0, 1)
            )
            angle = round(math.degrees(math.atan2(dy, dx)), 2) % 360
            return {
                "vector_size": round(math.hypot(dx, dy), 2),
                "angle": angle,
                "speed": duration_ms,
            }
        case Press(at, duration_ms):
            return gesture_columns(Tap(at), viewport) | {"speed": duration_ms}
        case Tap(at) | Hold(_, at):
            return dict(zip(("tap_x", "tap_y"), viewport.touch_px(at), strict=True))
        case Tilt(right, down):
            return {"tilt_right": round(right, 3), "tilt_down": round(down, 3)}
    return {}
