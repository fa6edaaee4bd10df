"""A training run, as its parts share it."""

from dataclasses import dataclass

from balloma_agent.common.signals import Stop
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import RunSettings
from balloma_agent.rollout.step import RunBudget
from balloma_agent.runs.folder import RunFolder
from balloma_agent.runs.stats import EpisodeStats
from device_env.profiles.games import Game


@dataclass
class Run:
    """A Gymnasium task has no `game`."""

    settings: RunSettings
    game: Game | None
    folder: RunFolder
    resumed: bool
    budget: RunBudget
    stats: EpisodeStats
    stop: Stop
    terminal: Terminal
