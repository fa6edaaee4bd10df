"""The agents by name. Looking one up does not import torch; building one does."""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agents.core import Agent, Settings, Task

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Kind:
    module: str
    prefix: str
    continuous: bool | None  # None if it takes either kind of action

    def settings_class(self) -> type[Settings]:
        return getattr(importlib.import_module(self.module), f"{self.prefix}Settings")

    def build(self, task: Task, settings: Settings, seed: int, device: "torch.device") -> Agent:
        agent_class = getattr(importlib.import_module(self.module), f"{self.prefix}Agent")
        return agent_class(task, settings, seed, device)


AGENTS = {
    "dqn": Kind("agents.dqn", "Dqn", continuous=False),
    "ddpg": Kind("agents.ddpg", "Ddpg", continuous=True),
    "bc": Kind("agents.bc", "Bc", continuous=None),
    "random": Kind("agents.random_play", "Random", continuous=None),
}
