"""The agents by name. Looking one up does not import torch; building one does."""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import gymnasium

from agents.core import Agent, Settings, Task

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class AgentEntry:
    """`continuous` is None if it takes either kind of action. One that `learns_offline` can
    learn from actions that it did not choose."""

    module: str
    prefix: str
    continuous: bool | None
    learns_offline: bool = True

    def fits(self, actions: gymnasium.Space[Any]) -> bool:
        if isinstance(actions, gymnasium.spaces.Box):
            return self.continuous is None or (self.continuous and actions.is_bounded())
        return isinstance(actions, gymnasium.spaces.Discrete) and not self.continuous

    def settings_class(self) -> type[Settings]:
        return getattr(importlib.import_module(self.module), f"{self.prefix}Settings")

    def build(self, task: Task, settings: Settings, seed: int, device: "torch.device") -> Agent:
        agent_class = getattr(importlib.import_module(self.module), f"{self.prefix}Agent")
        return agent_class(task, settings, seed, device)


AGENTS = {
    "dqn": AgentEntry("agents.dqn", "Dqn", continuous=False),
    "ddpg": AgentEntry("agents.td3", "Ddpg", continuous=True),
    "td3": AgentEntry("agents.td3", "Td3", continuous=True),
    "sac": AgentEntry("agents.sac", "Sac", continuous=True),
    "sac-v": AgentEntry("agents.sac", "SacV", continuous=True),
    "ppo": AgentEntry("agents.ppo", "Ppo", continuous=None, learns_offline=False),
    "a3c": AgentEntry("agents.a3c", "A3c", continuous=None, learns_offline=False),
    "bc": AgentEntry("agents.bc", "Bc", continuous=None),
    "random": AgentEntry("agents.random_play", "Random", continuous=None, learns_offline=False),
}
