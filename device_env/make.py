"""Builds the environment from settings."""

import logging
import os
from collections.abc import Mapping
from typing import Any, TypeVar

import cv2
from pydantic import Field

from device_env.backends import connect
from device_env.backends.replay.device import REPLAY
from device_env.backends.virtual.device import VIRTUAL, VirtualSettings
from device_env.common.errors import InputError
from device_env.common.schema import Model, suggest
from device_env.controls.actions import ActionMap
from device_env.env import GameEnv
from device_env.observation import Observer
from device_env.profiles.fit import CaptureMethod, ControlMethod, load_fit
from device_env.profiles.games import Game, load_game
from device_env.recovery.health import HealthLimits
from device_env.recovery.menus import MenuNavigator
from device_env.replay_env import ReplayEnv


class EnvSettings(Model):
    """What is left as None comes from the device or from the game's profile."""

    device: str | None = None
    game: str | None = None
    seconds: float = Field(45, gt=0)
    rate: float | None = Field(None, gt=0, le=120)
    capture: CaptureMethod | None = None
    control: ControlMethod | None = None
    actions: str | None = None
    continuous: bool = False
    observation: str | None = None
    reward: dict[str, Any] = {}
    virtual: VirtualSettings = VirtualSettings()
    care: HealthLimits = HealthLimits()


S = TypeVar("S", bound=EnvSettings)


def resolve(settings: S, changes: Mapping[str, Any] | None = None) -> tuple[S, Game]:
    """Fills in every setting, so that the result says all that a run depends on.

    `changes` are laid over the game's profile.
    """
    return resolve_on(connect.choose_device(settings.device).name, settings, changes)


def resolve_on(
    device: str, settings: S, changes: Mapping[str, Any] | None, tilts: bool | None = None
) -> tuple[S, Game]:
    """As `resolve`, for a device that is known to be there, and perhaps whether it `tilts`."""
    name = connect.default_game(device) if settings.game is None else settings.game
    game = load_game(name, {**(changes or {}), "reward": settings.reward})
    profile = game.profile
    if device == VIRTUAL and not _could_be_practice(game):
        raise InputError(
            f"The virtual phone runs only the practice game, not '{game.name}'. Plug in a phone "
            "(see 'balloma-agent devices'), or use --game practice."
        )
    actions = _choose("actions", settings.actions or profile.default_actions, profile.actions, game)
    control = profile.actions[actions]
    instead = control.touch_alternative if control.kind == "tilt" else None
    if instead and not (connect.can_tilt(device) if tilts is None else tilts):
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
    assert settings.device and settings.rate
    fit = load_fit(game, settings.device) if fitted else None
    capture = settings.capture or (fit.capture if fit else None)
    control = settings.control or (fit.control if fit else None)
    device = connect.open_device(
        settings.device, settings.rate, capture, control, settings.virtual, game.profile.window
    )
    if device.reseed and seed is not None:
        device.reseed(seed)
    try:
        return MenuNavigator(device, game, fit)
    except InputError:
        device.close()
        raise


def open_env(settings: EnvSettings, game: Game, render_mode: str | None = None) -> GameEnv:
    """`settings` and `game` come from `resolve`."""
    assert settings.actions and settings.observation and settings.rate
    if "OPENCV_FOR_THREADS_NUM" not in os.environ:
        cv2.setNumThreads(1)  # on pictures this small its threads cost more than they save
    profile, navigator = game.profile, open_navigator(settings, game)
    control = profile.actions[settings.actions]
    if not navigator.device.controller.can(control.needs):
        controller = navigator.device.controller
        others = [name for name, other in profile.actions.items() if controller.can(other.needs)]
        navigator.device.close()
        lacks = "cannot hold a finger down without scrcpy or Android 10. Install scrcpy"
        if control.kind == "tilt":
            lacks = "cannot be tilted: only an emulator's console can. Use one, or --device virtual"
        elif control.kind == "keys":
            lacks = "has no keys. Use --device desktop"
        fix = f", or give --actions one of: {', '.join(others)}" if others else ""
        raise InputError(f"{navigator.device.name} {lacks}{fix}.")
    kind = ReplayEnv if navigator.device.name.startswith(REPLAY) else GameEnv
    actions = ActionMap(control, settings.continuous, profile.no_touch.values())
    observer = Observer(profile.observations[settings.observation])
    return kind(
        navigator, actions, observer, settings.seconds, settings.rate, settings.care, render_mode
    )


def _could_be_practice(game: Game) -> bool:
    profile = game.profile
    return profile.app == load_game("practice").profile.app or not (profile.app or profile.window)


def _choose(flag: str, wanted: str | None, offered: dict[str, Any], game: Game) -> str:
    if wanted is not None and wanted not in offered:
        raise InputError(
            f"'{game.name}' has no {flag} named '{wanted}'{suggest(wanted, offered)}. "
            f"Give --{flag} one of: {', '.join(offered)}."
        )
    return wanted or next(iter(offered))
