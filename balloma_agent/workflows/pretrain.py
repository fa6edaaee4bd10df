"""What an agent can learn before it touches the device: another run's weights, and recordings."""

from itertools import islice
from pathlib import Path

from agents.core import Agent
from balloma_agent.config.settings import FIXED_BY_WEIGHTS
from balloma_agent.config.stored import check_like_init
from balloma_agent.rollout.recorded import transitions
from balloma_agent.runs.checkpoints import load_weights
from balloma_agent.runs.run import Run
from device_env.common.errors import InputError

_UPDATES_AT_ONCE = 50
_MOST_DEMONSTRATED = 40_000  # they are all held in memory


def pretrain(agent: Agent, run: Run) -> None:
    settings = run.settings
    if settings.init:
        check_like_init(settings, *FIXED_BY_WEIGHTS)
        checkpoint, steps = load_weights(agent, Path(settings.init))
        run.terminal.say(f"Starting from {checkpoint}, of step {steps:,}.")
    if settings.pretrain and run.game:
        agent.learn_offline(transitions(settings.pretrain, settings, run.game, run.terminal), False)
    load_demos(agent, run)
    if settings.pretrain or settings.demos:
        run.terminal.say("Learning from them before play.")
        while agent.learn(most=_UPDATES_AT_ONCE):
            pass


def load_demos(agent: Agent, run: Run) -> None:
    """A resumed run does this too, since a checkpoint does not hold the demonstrations."""
    if run.settings.demos and run.game:
        steps = transitions(run.settings.demos, run.settings, run.game, run.terminal)
        agent.learn_offline(islice(steps, _MOST_DEMONSTRATED), demonstrated=True)
        if next(steps, None):
            raise InputError(
                f"The demonstrations have over {_MOST_DEMONSTRATED:,} steps. Give the best few "
                "with --demos, and the rest with --pretrain."
            )
