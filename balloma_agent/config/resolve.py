"""Completes the settings that were given. From here on they are frozen, and only handed down."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import OF_GAMES, RunSettings
from device_env import make
from device_env.backends.choice import choose_device
from device_env.common.errors import InputError
from device_env.profiles.games import Game
from device_env.reward import RewardFunction


def resolve_game(
    given: RunSettings,
    terminal: Terminal,
    changes: Mapping[str, Any] | None = None,
    shelf: make.GameHost | None = None,
) -> tuple[RunSettings, Game]:
    """Chooses the device, the game and the seed. Its notice is the first line printed."""
    host, notice = (shelf, None) if shelf else choose_device(given)
    if notice:
        terminal.say(notice)
    return make.resolve(_seeded(given), changes, host)


def resolve(
    given: RunSettings,
    terminal: Terminal,
    changes: Mapping[str, Any] | None = None,
    shelf: make.GameHost | None = None,
) -> tuple[RunSettings, Game | None]:
    """As `resolve_game`; but a Gymnasium task has no game."""
    if not given.env:
        return resolve_game(given, terminal, changes, shelf)
    if shelf:
        raise InputError("A shelf is for games on phones. For copies of a task, give --envs N.")
    plain = RunSettings(continuous=given.continuous)
    for key in (key for key in OF_GAMES if getattr(given, key) != getattr(plain, key)):
        raise InputError(f"'{key}' is for games on a screen. Leave it out, or leave out --env.")
    return _seeded(given), None


def _seeded(settings: RunSettings) -> RunSettings:
    seed = secrets.randbelow(2**31) if settings.seed is None else settings.seed
    return settings.model_copy(update={"seed": seed})


def with_reward_function(
    settings: RunSettings, game: Game | None, function: RewardFunction | None, shelf: bool
) -> tuple[RunSettings, Game | None]:
    """A run folder holds only the function's name, since loading it must run no code."""
    if function is None:
        if settings.reward_function:
            raise InputError(
                f"This run was paid by the Python function {settings.reward_function}. Give that "
                "to balloma_agent.train as reward, or else use --set reward_function=null."
            )
        return settings, game
    if game is None or shelf or (settings.workers or 1) > 1:
        raise InputError(
            "A reward function is for a game in this process. Give one device and no env, and "
            "for a3c give workers=1."
        )
    name = getattr(function, "__qualname__", type(function).__name__)
    named = settings.model_copy(update={"reward_function": name})
    return named, replace(game, reward_function=function)
