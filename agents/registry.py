"""The agents by name. Looking one up does not import torch; building one does."""

import importlib
from dataclasses import dataclass

from agents.core import Agent, Settings, Task


@dataclass(frozen=True)
class Kind:
    module: str
    prefix: str
    continuous: bool

    def settings_class(self) -> type[Settings]:
        return getattr(importlib.import_module(self.module), f"{self.prefix}Settings")

    def build(self, task: Task, settings: Settings, seed: int) -> Agent:
        agent_class = getattr(importlib.import_module(self.module), f"{self.prefix}Agent")
        return agent_class(task, settings, seed)


AGENTS = {
    "dqn": Kind("agents.dqn", "Dqn", continuous=False),
    "ddpg": Kind("agents.ddpg", "Ddpg", continuous=True),
    "random": Kind("agents.random_play", "Random", continuous=False),
}
