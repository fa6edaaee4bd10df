"""What an agent can learn before it touches the device: another run's weights, and recordings."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from agents.core import Agent, Settings, Transition
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import FIXED_BY_WEIGHTS, RunSettings
from balloma_agent.rollout.recorded import transitions
from balloma_agent.runs.checkpoints import load_weights
from balloma_agent.runs.folder import RunFolder
from device_env.common.errors import InputError
from device_env.profiles.games import Game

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
            agent.learn_offline(_read(paths, settings, game, terminal, demonstrated), demonstrated)
    if settings.pretrain or settings.demos:
        terminal.say("Learning from them before play.")
        while agent.learn(most=_UPDATES_AT_ONCE):
            pass


def study_again(agent: Agent, settings: RunSettings, game: Game | None, terminal: Terminal) -> None:
    """A checkpoint does not hold the demonstrations."""
    if settings.demos and game:
        agent.learn_offline(
            _read(settings.demos, settings, game, terminal, True), demonstrated=True
        )


def _check_alike(theirs: RunSettings, mine: RunSettings, *keys: str) -> None:
    for key in keys:
        if key != "env" and getattr(theirs, key) != getattr(mine, key):
            raise InputError(
                f"{mine.init} was trained with {key} '{getattr(theirs, key)}', and this run has "
                f"'{getattr(mine, key)}'. Use the same, or leave out --init."
            )


def _read(
    paths: Sequence[str], settings: RunSettings, game: Game, terminal: Terminal, demonstrated: bool
) -> Iterator[Transition]:
    for count, transition in enumerate(transitions(paths, settings, game, terminal)):
        if demonstrated and count >= _MOST_DEMONSTRATED:
            raise InputError(
                f"The demonstrations have over {_MOST_DEMONSTRATED:,} steps. Give the best few "
                "with --demos, and the rest with --pretrain."
            )
        yield transition
