"""Recordings as transitions, for agents and for datasets."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from agents.core import Transition
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import RunSettings
from balloma_agent.rollout.actors import Collector, NoOpActor
from balloma_agent.rollout.game_session import GameSession
from balloma_agent.rollout.loop import run_episodes
from balloma_agent.rollout.step import RunBudget
from balloma_agent.rollout.supervisor import Supervisor
from device_env.backends.replay.backend import replay_settings
from device_env.common.errors import InputError
from device_env.profiles.games import Game
from device_env.recording import footage
from device_env.replay_env import ReplayEnv


def recordings_in(path: Path) -> list[Path]:
    """A recording itself, a run's own, or those in a folder."""
    if footage.is_recording(path):
        return [path]
    found = sorted(filter(footage.is_recording, path.iterdir())) if path.is_dir() else []
    if not found:
        raise InputError(f"{path} holds no recording. Make one with 'balloma-agent record'.")
    return found


def transitions(
    paths: Sequence[str | Path], settings: RunSettings, game: Game, terminal: Terminal
) -> Iterator[Transition]:
    """Frames go through the reader and the reward again, as this run's profile has them."""
    for folder in [found for path in paths for found in recordings_in(Path(path))]:
        stored = settings.model_copy(update=replay_settings(folder))
        with GameSession(stored, game, Terminal(quiet=True)) as session:
            env = session.env
            assert isinstance(env, ReplayEnv) and env.sequence.header
            header, collector, count, episodes = env.sequence.header, Collector(), 0, 0
            if not env.knows_actions:
                raise InputError(
                    f"{folder} holds no actions that '{settings.actions}' can make. Record with "
                    "the same --actions, on a phone's own screen or with --web."
                )
            if not header.suits(env.rate_hz):
                raise InputError(
                    f"{folder} was recorded at {header.rate_hz:g} steps/s, and this run makes "
                    f"{env.rate_hz:g}. Give --rate {header.rate_hz:g}, or record again."
                )
            for step in run_episodes(session, NoOpActor(), RunBudget(), Supervisor(), collector):
                count, episodes = count + len(taken := collector.take()), step.episode
                yield from taken
        if not count:
            raise InputError(
                f"{folder} shows no play of '{game.name}'. Check the path, and --game."
            )
        terminal.say(f"Read {count:,} steps in {episodes:,} episodes from {folder}.")
