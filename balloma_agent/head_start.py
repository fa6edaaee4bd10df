"""What an agent can learn before it touches the device: another run's weights, and recordings."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from agents.core import Agent, Settings, Transition
from balloma_agent.checkpoints import load_weights
from balloma_agent.loop import Ledger, play_steps
from balloma_agent.players import Watcher
from balloma_agent.run_folder import RunFolder
from balloma_agent.settings import FIXED_BY_WEIGHTS, RunSettings
from balloma_agent.terminal import Terminal
from device_env import footage, make
from device_env.errors import InputError
from device_env.games import Game
from device_env.replay_device import NO_LIMIT_S, REPLAY
from device_env.replay_env import ReplayEnv

_UPDATES_AT_ONCE = 50
_MOST_DEMONSTRATED = 40_000  # they are all held in memory


def shaped_like_init(settings: RunSettings) -> Settings:
    """The learner's settings, with the network's shape taken from the run that it starts from."""
    mine = settings.learner_settings()
    if not settings.init:
        return mine
    run = RunFolder.around(Path(settings.init)).settings()
    _check_alike(run, settings, "agent")
    theirs = run.learner_settings().model_dump(include=set(mine.shaping))
    for key in sorted(mine.model_fields_set & theirs.keys()):
        if getattr(mine, key) != theirs[key]:
            raise InputError(
                f"The weights of {settings.init} need learner.{key} to be {theirs[key]}, and this "
                f"run has {getattr(mine, key)}. Use the same, or leave out --init."
            )
    return mine.model_copy(update=theirs)


def head_start(agent: Agent, settings: RunSettings, game: Game | None, terminal: Terminal) -> None:
    if settings.init:
        _check_alike(RunFolder.around(Path(settings.init)).settings(), settings, *FIXED_BY_WEIGHTS)
        checkpoint, steps = load_weights(agent, Path(settings.init))
        terminal.say(f"Starting from {checkpoint}, of step {steps:,}.")
    for paths, demonstrated in ((settings.pretrain, False), (settings.demos, True)):
        if paths and game:
            agent.study(_transitions(paths, settings, game, terminal), demonstrated)
    if settings.pretrain or settings.demos:
        terminal.say("Learning from them before play.")
        while agent.learn(most=_UPDATES_AT_ONCE):
            pass


def study_again(agent: Agent, settings: RunSettings, game: Game | None, terminal: Terminal) -> None:
    """A checkpoint does not hold the demonstrations."""
    if settings.demos and game:
        agent.study(_transitions(settings.demos, settings, game, terminal), demonstrated=True)


def _check_alike(theirs: RunSettings, mine: RunSettings, *keys: str) -> None:
    for key in keys:
        if key != "env" and getattr(theirs, key) != getattr(mine, key):
            raise InputError(
                f"{mine.init} was trained with {key} '{getattr(theirs, key)}', and this run has "
                f"'{getattr(mine, key)}'. Use the same, or leave out --init."
            )


def recordings_in(path: Path) -> list[Path]:
    """A recording itself, a run's own, or those in a folder."""
    if footage.is_recording(path):
        return [path]
    found = sorted(filter(footage.is_recording, path.iterdir())) if path.is_dir() else []
    if not found:
        raise InputError(f"{path} holds no recording. Make one with 'balloma-agent record'.")
    return found


class _Collector:
    """A learner that only keeps what it is shown."""

    def __init__(self) -> None:
        self.transitions: list[Transition] = []

    def observe(self, transition: Transition) -> None:
        self.transitions.append(transition)

    def learn(self, most: int | None = None) -> dict[str, float]:
        return {}


def _transitions(
    paths: Sequence[str], settings: RunSettings, game: Game, terminal: Terminal
) -> Iterator[Transition]:
    """Frames go through the reader and the reward again, as this run's profile has them."""
    total, most = 0, _MOST_DEMONSTRATED if paths is settings.demos else None
    for folder in [found for path in paths for found in recordings_in(Path(path))]:
        stored = settings.model_copy(update={"device": f"{REPLAY}{folder}", "seconds": NO_LIMIT_S})
        with closing(make.open_env(stored, game)) as env:
            assert isinstance(env, ReplayEnv) and env.tape.header
            header, collector, count, episodes = env.tape.header, _Collector(), 0, 0
            if not env.knows_actions:
                raise InputError(
                    f"{folder} holds no actions that '{settings.actions}' can make. Record with "
                    "the same --actions, on a phone's own screen or with --web."
                )
            if not 0.8 < header.rate_hz / env.rate_hz < 1.25:
                raise InputError(
                    f"{folder} was recorded at {header.rate_hz:g} steps/s, and this run makes "
                    f"{env.rate_hz:g}. Give --rate {header.rate_hz:g}, or record again."
                )
            for step in play_steps(env, env.player.device.clock, Watcher(), collector, Ledger()):
                count, episodes = count + len(collector.transitions), step.episode
                if most and (total := total + len(collector.transitions)) > most:
                    raise InputError(
                        f"The demonstrations have over {most:,} steps. Give the best few with "
                        "--demos, and the rest with --pretrain."
                    )
                yield from collector.transitions
                collector.transitions.clear()
        if not count:
            raise InputError(
                f"{folder} shows no play of '{game.name}'. Check the path, and --game."
            )
        terminal.say(f"Read {count:,} steps in {episodes:,} episodes from {folder}.")
