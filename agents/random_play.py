"""The baseline: uniformly random actions, and no learning."""

import copy
from typing import Any

import numpy as np

from agents.core import Actor, Agent, Settings, Task, Weights


class RandomSettings(Settings):
    pass


class RandomAgent(Agent, Actor):
    def __init__(self, task: Task, settings: RandomSettings, seed: int, device: object) -> None:
        self._space = copy.deepcopy(task.action_space)
        self._space.seed(seed)

    def actor(self, explore: bool, weights: Weights | None = None) -> Actor:
        return self

    def act(self, observation: np.ndarray) -> Any:
        return self._space.sample()

    def state(self) -> dict[str, Any]:
        return super().state() | {"random": self._space.np_random.bit_generator.state}

    def load_state(self, state: dict[str, Any]) -> None:
        super().load_state(state)
        self._space.np_random.bit_generator.state = state["random"]
