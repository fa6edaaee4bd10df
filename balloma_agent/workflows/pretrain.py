"""What an agent can learn before it touches the device: another run's weights, and recordings."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from agents.core import Agent, Transition
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import FIXED_BY_WEIGHTS, RunSettings
from balloma_agent.config.stored import check_like_init
from balloma_agent.rollout.recorded import transitions
from balloma_agent.runs.checkpoints import load_weights
from device_env.common.errors import InputError
from device_env.profiles.games import Game

_UPDATES_AT_ONCE = 50
_MOST_DEMONSTRATED = 40_000  # they are all held in memory


def pretrain(agent: Agent, settings: RunSettings, game: Game | None, terminal: Terminal) -> None:
    if settings.init:
        check_like_init(settings, *FIXED_BY_WEIGHTS)
        checkpoint, steps = load_weights(agent, Path(settings.init))
        terminal.say(f"Starting from {checkpoint}, of step {steps:,}.")
    for paths, demonstrated in ((settings.pretrain, False), (settings.demos, True)):
        if paths and game:
            agent.learn_offline(_read(paths, settings, game, terminal, demonstrated), demonstrated)
    if settings.pretrain or settings.demos:
        terminal.say("Learning from them before play.")
        while agent.learn(most=_UPDATES_AT_ONCE):
            pass


def reload_demos(
    agent: Agent, settings: RunSettings, game: Game | None, terminal: Terminal
) -> None:
    """A checkpoint does not hold the demonstrations."""
    if settings.demos and game:
        agent.learn_offline(
            _read(settings.demos, settings, game, terminal, True), demonstrated=True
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
