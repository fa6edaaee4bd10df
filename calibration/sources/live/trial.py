"""Checks a new profile by playing a few rounds with it at random."""

import contextlib
import random
from dataclasses import dataclass, field

from calibration.sources.live.camera import Camera
from calibration.sources.live.guard import Guard
from device_env.backends.base import Device
from device_env.common.errors import DeviceError, Refused
from device_env.common.pixels import shrunk
from device_env.controls.actions import ActionMap
from device_env.env import GameEnv
from device_env.observation import Observer
from device_env.profiles.games import Game
from device_env.recovery.health import HealthLimits
from device_env.recovery.menus import MenuNavigator
from device_env.step_info import INTERRUPTED, TIME_UP

ROUNDS = 3
_MOST_STEPS, _MOST_TURNS = 200, 30
_LEAST_READ, _SCAN_EVERY_S = 0.85, 6


@dataclass
class Trial:
    """Each round has its outcome and its score. It is `lost` if it met a screen that it could not
    read or leave."""

    rounds: list[tuple[str, float | None]] = field(default_factory=list)
    steps: int = 0
    read: int = 0
    lost: str | None = None
    interrupted: bool = False

    @property
    def saw_no_end(self) -> bool:
        return all(outcome == TIME_UP for outcome, _ in self.rounds)

    @property
    def problems(self) -> list[str]:
        found = [f"In the check, {self.lost}"] if self.lost else []
        if self.read < _LEAST_READ * self.steps:
            found.append(
                f"In the check, the score was read in only {self.read / self.steps:.0%} of steps."
            )
        return found


def try_out(device: Device, game: Game, care: HealthLimits, seed: int | None) -> Trial:
    profile, trial, rng = game.profile, Trial(), random.Random(seed)
    actions = ActionMap(next(iter(profile.actions.values())), False, profile.no_touch.values())
    observer = Observer(next(iter(profile.observations.values())))
    care = care.model_copy(update={"patience_s": 0})
    env = GameEnv(MenuNavigator(device, game), actions, observer, 1e9, profile.rate_hz, care)
    env.recovery.on_event = lambda event: None
    try:
        while len(trial.rounds) < ROUNDS and not trial.lost:
            _play_a_round(env, trial, rng, _MOST_TURNS if profile.turn_based else _MOST_STEPS)
    except Refused:
        raise
    except DeviceError as error:
        trial.lost = f"play could not be started. {str(error).partition(' Open a level')[0]}"
    finally:
        with contextlib.suppress(DeviceError):
            if actions.control.release and env.episodes:
                env.navigator.do(actions.control.release, env.snapshot)
        env.recovery.close()
    return trial


def _play_a_round(env: GameEnv, trial: Trial, rng: random.Random, most: int) -> None:
    env.reset()
    guard = Guard(camera := Camera(env.navigator.device, None, HealthLimits()))
    choices, action = env.actions.control.sizes()[0], 0
    for _ in range(most):
        action = (
            rng.randrange(choices)
            if rng.random() < 0.6 or not env.actions.control.release
            else action
        )
        snapshot = env.snapshot
        camera.image, camera.viewport = shrunk(snapshot.area, 540), snapshot.viewport
        camera.time_s = snapshot.frame.time_s
        if camera.time_s - guard.scanned_s > _SCAN_EVERY_S:
            guard.scan()
        gesture = env.actions.gesture(action, snapshot.viewport.area.size)
        rest = 0 if env.actions.control.can_rest else None
        info = env.advance(action if not gesture or guard.allows(gesture) else rest)[4]
        if info.outcome:
            break
        trial.steps += 1
        trial.read += info.values["score"] is not None
    trial.rounds.append((info.outcome or TIME_UP, info.known.get("score")))
    if info.outcome == INTERRUPTED:
        trial.lost = f"a round ended on the screen '{info.screen}', which is no end screen."
