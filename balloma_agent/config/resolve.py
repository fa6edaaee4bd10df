"""Settles what a run depends on, and builds its session and its agent."""

import secrets
from collections.abc import Mapping
from typing import Any

from agents.core import Agent, Task, UnfitTask
from agents.registry import AGENTS
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import OF_GAMES, RunSettings
from balloma_agent.distributed.shelf import Shelf
from balloma_agent.rollout.game_session import GameSession, game_task
from balloma_agent.rollout.gym_session import GymSession
from balloma_agent.rollout.session import Session
from device_env import make
from device_env.backends import connect
from device_env.common.errors import InputError
from device_env.profiles.games import Game


def settle_game(
    settings: RunSettings,
    terminal: Terminal,
    changes: Mapping[str, Any] | None = None,
    shelf: Shelf | None = None,
) -> tuple[RunSettings, Game]:
    """Chooses the device, the game and the seed. Its notice is the first line printed."""
    if shelf:
        tilts, least_able = min((shelf.can_tilt(phone), phone.serial) for phone in shelf.usable)
        settings = _seeded(settings).model_copy(update={"game": settings.game or shelf.game()})
        settings, game = make.resolve_on(least_able, settings, changes, tilts)
        return settings.model_copy(update={"device": shelf.device}), game
    choice = connect.choose_device(settings.device)
    if choice.notice:
        terminal.say(choice.notice)
    return make.resolve_on(choice.name, _seeded(settings), changes)


def settle(
    settings: RunSettings,
    terminal: Terminal,
    changes: Mapping[str, Any] | None = None,
    shelf: Shelf | None = None,
) -> tuple[RunSettings, Game | None]:
    """As `settle_game`; but a Gymnasium task has no game."""
    if not settings.env:
        return settle_game(settings, terminal, changes, shelf)
    if shelf:
        raise InputError("A shelf is for games on phones. For copies of a task, give --envs N.")
    plain = RunSettings(continuous=settings.continuous)
    if given := [key for key in OF_GAMES if getattr(settings, key) != getattr(plain, key)]:
        raise InputError(
            f"'{given[0]}' is for games on a screen. Leave it out, or leave out --env."
        )
    return _seeded(settings), None


def open_session(settings: RunSettings, game: Game | None, terminal: Terminal) -> Session:
    """`settings` and `game` come from `settle`."""
    return GameSession(settings, game, terminal) if game else GymSession(settings, terminal)


def task_of(settings: RunSettings, game: Game | None) -> Task:
    """Without opening a device."""
    if game:
        return game_task(settings, game)
    with GymSession(settings, Terminal(quiet=True)) as session:
        return session.task


def build_agent(task: Task, settings: RunSettings, threaded: bool = False) -> Agent:
    """If `threaded`, it will act and learn at the same time."""
    from agents.nn.networks import accelerator, tune_process

    learner, kind = settings.learner_settings(), AGENTS[settings.agent]
    if not kind.fits(task.action_space):
        fitting = [name for name, k in AGENTS.items() if k.fits(task.action_space) and name != "bc"]
        fix = f"Give --agent one of: {', '.join(fitting)}."
        raise InputError(
            f"{settings.agent} does not fit the actions of {settings.env}, which are "
            f"{task.action_space}. {fix if fitting else 'No agent does; wrap it to take a Box.'}"
        )
    tune_process()
    assert settings.seed is not None
    try:
        return kind.build(task, learner, settings.seed, accelerator(settings.accelerator, threaded))
    except UnfitTask as error:
        raise InputError(str(error)) from error
    except (MemoryError, ValueError) as error:  # numpy's, for a size past all memory
        raise InputError(
            "The replay buffer does not fit in memory. Use --set learner.replay_size=N."
        ) from error


def _seeded(settings: RunSettings) -> RunSettings:
    seed = secrets.randbelow(2**31) if settings.seed is None else settings.seed
    return settings.model_copy(update={"seed": seed})
