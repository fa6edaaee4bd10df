"""Builds the environment from settings."""

import logging
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import cv2
import pydantic
from pydantic import Field

from device_env.backends.base import DeviceSettings
from device_env.backends.choice import choose_device
from device_env.backends.registry import BACKENDS, backend_of
from device_env.common.errors import InputError
from device_env.common.schema import suggest
from device_env.controls.actions import ActionMap
from device_env.env import GameEnv
from device_env.observation import Observer
from device_env.profiles.fit import load_fit
from device_env.profiles.games import DEFAULT_GAME, Game, load_game
from device_env.recovery.health import HealthLimits
from device_env.recovery.menus import MenuNavigator
from device_env.replay_env import ReplayEnv

if TYPE_CHECKING:
    from device_env.backends.base import DeviceSettings as _WithSections
else:
    _models = {prefix: entry.load().Settings for prefix, entry in BACKENDS.items()}
    _sections = {prefix: (model, model()) for prefix, model in _models.items() if model}
    _WithSections = pydantic.create_model("_WithSections", __base__=DeviceSettings, **_sections)


class EnvSettings(_WithSections):
    """It also has a section for each back end that has settings, such as `virtual`."""

    game: str | None = None
    seconds: float = Field(45, gt=0)
    actions: str | None = None
    continuous: bool = False
    observation: str | None = None
    reward: dict[str, Any] = {}
    care: HealthLimits = HealthLimits()


S = TypeVar("S", bound=EnvSettings)


class GameHost(Protocol):
    """What `resolve` asks of a `Backend`, or of a shelf of them."""

    name: str

    def default_game(self) -> str | None: ...

    def check_game(self, game: Game) -> None: ...

    def can_tilt(self) -> bool: ...


def resolve(
    settings: S, changes: Mapping[str, Any] | None = None, backend: GameHost | None = None
) -> tuple[S, Game]:
    """Fills in every setting, so that the result says all that a run depends on.

    `changes` are laid over the game's profile. The device is chosen, unless its `backend` is given.
    """
    backend = backend or choose_device(settings)[0]
    name = (backend.default_game() or DEFAULT_GAME) if settings.game is None else settings.game
    game = load_game(name, {**(changes or {}), "reward": settings.reward})
    backend.check_game(game)
    profile, device = game.profile, backend.name
    actions = _choose("actions", settings.actions or profile.default_actions, profile.actions, game)
    if (instead := profile.actions[actions].alternative) and not backend.can_tilt():
        actions = instead
        logging.getLogger(__name__).warning("%s cannot be tilted; using '%s'.", device, actions)
    filled = {
        "device": device,
        "game": game.reference,
        "rate": settings.rate or profile.rate_hz,
        "actions": actions,
        "observation": _choose("observation", settings.observation, profile.observations, game),
        "reward": profile.reward.model_dump(),
    }
    return settings.model_copy(update=filled), game


def open_navigator(
    settings: EnvSettings, game: Game, fitted: bool = True, seed: int | None = None
) -> MenuNavigator:
    """`settings` and `game` come from `resolve`. Unless `fitted`, a saved fit is not read."""
    if fit := load_fit(game, str(settings.device)) if fitted else None:
        capture, control = settings.capture or fit.capture, settings.control or fit.control
        settings = settings.model_copy(update={"capture": capture, "control": control})
    device = backend_of(settings).open(game)
    try:
        if device.reseed and seed is not None:
            device.reseed(seed)
        return MenuNavigator(device, game, fit)
    except BaseException:
        device.close()
        raise


def open_env(settings: EnvSettings, game: Game, render_mode: str | None = None) -> GameEnv:
    """`settings` and `game` come from `resolve`."""
    assert settings.actions and settings.observation and settings.rate
    if "OPENCV_FOR_THREADS_NUM" not in os.environ:
        cv2.setNumThreads(1)  # on pictures this small its threads cost more than they save
    profile, navigator = game.profile, open_navigator(settings, game)
    control, controller = profile.actions[settings.actions], navigator.device.controller
    if not controller.can(control.needs):
        others = [name for name, other in profile.actions.items() if controller.can(other.needs)]
        navigator.device.close()
        fix = f", or give --actions one of: {', '.join(others)}" if others else ""
        raise InputError(f"{navigator.device.name} {control.if_unsupported}{fix}.")
    kind = GameEnv if navigator.device.capabilities.live else ReplayEnv
    actions = ActionMap(control, settings.continuous, profile.no_touch.values())
    observer = Observer(profile.observations[settings.observation])
    return kind(
        navigator, actions, observer, settings.seconds, settings.rate, settings.care, render_mode
    )


def _choose(flag: str, wanted: str | None, offered: dict[str, Any], game: Game) -> str:
    if wanted is not None and wanted not in offered:
        raise InputError(
            f"'{game.name}' has no {flag} named '{wanted}'{suggest(wanted, offered)}. "
            f"Give --{flag} one of: {', '.join(offered)}."
        )
    return wanted or next(iter(offered))
