"""A game on a device as a Gymnasium environment."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import gymnasium
import numpy as np

from device_env.common.display import Viewport
from device_env.common.errors import DeviceError, InputError
from device_env.controls.actions import ActionMap, at_an_edge
from device_env.controls.gestures import (
    Fingers,
    Gesture,
    Hold,
    Keys,
    KeyTap,
    Press,
    Swipe,
    Tap,
    Tilt,
)
from device_env.limits import Limits
from device_env.observation import Observer
from device_env.profiles.profile import FAIL, PLAYING, SUCCESS
from device_env.recording.storage import RecordingWriter, Row
from device_env.recovery.health import HealthLimits
from device_env.recovery.machine import ENDING_S, Recovery
from device_env.recovery.menus import MenuNavigator
from device_env.reward import FUNCTION, Progress, paid_by, reward_terms, score
from device_env.step_info import INTERRUPTED, TIME_UP, StepInfo
from device_env.vision.perception import Snapshot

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
    is missed is not made up. The action None only watches, and `watched_action` may say what a
    person did between two times.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}
    knows_actions = True  # which stored frames may not

    def __init__(
        self,
        navigator: MenuNavigator,
        actions: ActionMap,
        observer: Observer,
        seconds: float,
        rate_hz: float,
        care: HealthLimits,
        render_mode: str | None = None,
    ) -> None:
        self.recovery = Recovery(navigator, care, rate_hz, actions.control.release)
        self._stalls = self.recovery.stalls
        self.gesture: Gesture | None = None  # the newest that was sent
        self.navigator, self.actions, self.observer = navigator, actions, observer
        self.seconds, self.rate_hz, self.render_mode = seconds, rate_hz, render_mode
        self.metadata = {**self.metadata, "render_fps": rate_hz}
        self.action_space, self.observation_space = actions.space, observer.space
        self.recorder: RecordingWriter | None = None
        self.watched_action: Callable[[float, float], Any] = lambda since_s, until_s: None
        self._device, self.reward = navigator.device, navigator.game.profile.reward
        self._reward_function = navigator.game.reward_function
        self._snapshot: Snapshot | None = None
        self.waiting = self.break_off = False
        self.episodes = 0
        self._progress, self._limits = Progress(), Limits(navigator.game.profile.limits)
        self._touched = False
        self._earlier = 0.0  # what a game that goes on had scored before this episode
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
        self._snapshot = snapshot = self._begin()
        self.waiting = False
        self.episodes += 1
        self._started_s = self._due_s = snapshot.frame.time_s
        self._sent = None
        self._stalls.begin(snapshot)
        went_on = self._touched and self.navigator.went_on
        self._earlier = score(self.reward, Progress(0, self._progress.values)) if went_on else 0.0
        anew = Progress(jumps=self._progress.jumps if seed is None else {})
        self._progress = anew.after(self.reward, 0, snapshot.reading.values)
        self._limits.begin(snapshot.reading.values)
        self._record(None, {})
        return self.observer.first(snapshot.area), _alike_in_type(self._info(snapshot))

    def act_now(self, action: Any) -> None:
        """Sends the coming `step`'s action at once, so that the caller's chores can follow it."""
        if self._snapshot is None:
            raise InputError("The episode has not begun. Call reset() before step().")
        last, clock = self._snapshot, self._device.clock
        gesture = None
        # A caller that steps on after the end must not press a menu's buttons.
        if action is not None and last.screen == PLAYING and not self._stalls.stalled:
            gesture = self.actions.gesture(action, last.viewport.area.size)
        if gesture and (self.is_unsafe(gesture) or not self.recovery.send(gesture, last)):
            gesture = None
        now_s, self.gesture = clock.now(), gesture
        since = {"late_ms": self._due_s, "frame_age_ms": last.frame.arrived_s or last.frame.time_s}
        timing = {name: round(1000 * (now_s - then_s), 2) + 0.0 for name, then_s in since.items()}
        self._sent = Sent(action, gesture_columns(gesture, last.viewport), timing)
        # After a hitch a stream could answer at once, before the gesture has had any time.
        room_s = 0.5 / self.rate_hz if last.frame.arrived_s else 0
        self._due_s = max(self._due_s + 1 / self.rate_hz, now_s + room_s)
        self._flush_recording()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.advance(action)
        return observation, reward, terminated, truncated, _alike_in_type(vars(info))

    def advance(self, action: Any) -> tuple[np.ndarray, float, bool, bool, StepInfo]:
        """As `step`, with a typed `info`."""
        if self._sent is None:
            self.act_now(action)
        assert self._sent is not None
        pending, self._sent = self._sent, None
        snapshot, sent, spoiled = self._outcome_of(pending)
        self._snapshot, self._touched = snapshot, True
        elapsed_s = round(snapshot.frame.time_s - self._started_s, 6)
        # On an end screen, anything may lie in the HUD's boxes.
        values = snapshot.reading.values if snapshot.screen == PLAYING else {}
        before = self._progress
        self._progress = before.after(self.reward, elapsed_s, values)
        ended = snapshot.screen if snapshot.screen in (SUCCESS, FAIL) else self._limits.take(values)
        outcome = ended or (INTERRUPTED if snapshot.screen != PLAYING or self.break_off else None)
        if outcome is None and self._time_is_up(elapsed_s):
            outcome = TIME_UP
        if outcome:
            self._progress = self._progress.settled(self.reward, snapshot.reading.final)
        if function := self._reward_function:
            terms = {FUNCTION: paid_by(function, before, self._progress, outcome)}
        else:
            terms = reward_terms(self.reward, before, self._progress, ended)
        broken = spoiled or outcome == INTERRUPTED
        self._record(None if broken or self._stalls.stalled else sent.action, sent.gesture)
        info = StepInfo(
            outcome=outcome, terms=terms, broken=broken, unsure=self.recovery.unsure_steps,
            **vars(sent), **self._info(snapshot),
        )  # fmt: skip
        # A dropped gesture shows as rest. Keys have no columns, and are seldom dropped.
        made = sent.action if sent.gesture or self.actions.control.needs in (Keys, KeyTap) else None
        if spoiled:
            observation = self.observer.first(snapshot.area)
        else:
            observation = self.observer.next(snapshot.area, self.actions.numbers(made))
        truncated = outcome is not None and ended is None
        return observation, sum(terms.values()), bool(ended), truncated, info

    def is_unsafe(self, gesture: Gesture) -> bool:
        """Whether the device's system could take it for a gesture of its own."""
        edges = self._device.capabilities.edge_gestures
        return edges and at_an_edge(gesture, self.snapshot.viewport)

    @property
    def snapshot(self) -> Snapshot:
        """The newest, once an episode has begun."""
        assert self._snapshot is not None
        return self._snapshot

    def render(self) -> Any:
        if self.render_mode is None or self._snapshot is None:
            return None
        return cv2.cvtColor(self._snapshot.area, cv2.COLOR_BGR2RGB)

    def close(self) -> None:
        with contextlib.ExitStack() as stack:  # each is done, whichever fails
            if self.recorder:
                stack.callback(self.recorder.close)
            stack.callback(self._keep_learned)
            for closing in (self._flush_recording, self._device.close, self.recovery.close):
                stack.callback(closing)

    def _begin(self) -> Snapshot:
        self._flush_recording()
        if self._limits.reached:  # the game's own end screen may be about to follow
            with contextlib.suppress(DeviceError):
                self.navigator.look_until(lambda now: now.screen != PLAYING, ENDING_S)
        return self.recovery.begin_episode(self._snapshot if self._touched else None)

    def _keep_learned(self) -> None:
        if self._device.capabilities.live:
            with contextlib.suppress(OSError):  # they are learned again next time
                self.navigator.perception.reader.keep_learned()

    def _outcome_of(self, sent: Sent) -> tuple[Snapshot, Sent, bool]:
        """What followed, what was done, and whether a passing fault spoiled the step."""
        snapshot, spoiled = self.recovery.observe(self.snapshot, self._due_s, bool(sent.gesture))
        if self.navigator.game.profile.turn_based:  # the next turn is due, however long this took
            self._due_s = self._device.clock.now()
        if sent.action is None:
            action = self.watched_action(self.snapshot.frame.time_s, snapshot.frame.time_s)
            sent = Sent(action, self._columns_of(action), sent.timing)
        return snapshot, sent, spoiled

    def _columns_of(self, action: Any) -> dict[str, float]:
        viewport = self.snapshot.viewport
        made = None if action is None else self.actions.gesture(action, viewport.area.size)
        return gesture_columns(made, viewport)

    def _time_is_up(self, elapsed_s: float) -> bool:
        """A stall is seen out first: the buttons that restart may be gone from the true screen."""
        return elapsed_s >= self.seconds and not self._stalls.stalled

    def _info(self, snapshot: Snapshot) -> Info:
        return {
            "screen": snapshot.screen,
            "values": dict(snapshot.reading.values),
            "known": dict(self._progress.values),
            "misreads": self._progress.misreads,
            "elapsed_s": self._progress.elapsed_s,
            "score": score(self.reward, self._progress) - self._earlier,
        }

    def _record(self, action: Any, gesture: dict[str, float]) -> None:
        if self.recorder:
            self._flush_recording()
            row = Row(self.episodes, self.snapshot.frame.time_s, action, gesture)
            self._unrecorded = self.snapshot.area, row

    def _flush_recording(self) -> None:
        """Encoding waits until the next touch has gone out."""
        frame, self._unrecorded = self._unrecorded, None
        if self.recorder and frame:
            self.recorder.add(*frame)


class _Whole(int):
    """Gymnasium's vector environments keep any type but the plain ones in an array of objects."""


def _alike_in_type(info: Info) -> Info:
    """Gymnasium's vector environments give each key the type that it has in their first copy. An
    array of integers would refuse None, and cut the fraction off a float."""

    def joinable(value: Any) -> Any:
        return _Whole(value) if isinstance(value, int | np.integer) else value

    parts = {k: {n: joinable(x) for n, x in v.items()} for k, v in info.items() if type(v) is dict}
    return info | parts | {key: float(info[key]) for key in ("elapsed_s", "score")}


def gesture_columns(gesture: Gesture | None, viewport: Viewport) -> dict[str, float]:
    """The gesture as steps.csv logs it, in the phone's own pixels."""
    match gesture:
        case Swipe(start, end, duration_ms):
            dx, dy = (
                (end[i] - start[i]) * viewport.area.size[i] * viewport.scale[i] for i in (0, 1)
            )
            angle = round(math.degrees(math.atan2(dy, dx)) % 360, 2) % 360
            length = round(math.hypot(dx, dy), 2)
            return {"vector_size": length, "angle": angle, "speed": duration_ms}
        case Press(at, duration_ms):
            return gesture_columns(Tap(at), viewport) | {"speed": duration_ms}
        case Tap(at) | Hold(_, at):
            return dict(zip(("tap_x", "tap_y"), viewport.touch_px(at), strict=True))
        case Fingers(points) if first := next(filter(None, points), None):
            return gesture_columns(Tap(first), viewport)
        case Tilt(right, down):
            return {"tilt_right": round(right, 3), "tilt_down": round(down, 3)}
    return {}
