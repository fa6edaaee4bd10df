"""The baseline: uniformly random actions, and no learning."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np

from agents.core import Actor, Settings, Task, Transition, Weights


class RandomSettings(Settings):
    pass


class RandomAgent:
    def __init__(self, task: Task, settings: RandomSettings, seed: int, device: object) -> None:
        self._space = copy.deepcopy(task.action_space)
        self._space.seed(seed)

    def actor(self, explore: bool, weights: Weights | None = None) -> Actor:
        return self

    def begin_episode(self) -> None:
        """It remembers nothing."""

    def act(self, observation: np.ndarray) -> Any:
        return self._space.sample()

    def observe(self, transition: Transition) -> None:
        """It keeps nothing."""

    def study(self, transitions: Iterable[Transition], demonstrated: bool) -> None:
        """It keeps nothing."""

    def idle(self) -> None:
        """It owes nothing."""

    def weights(self) -> Weights:
        return {}

    def start_from(self, weights: Weights) -> None:
        """It has no weights."""

    def publish(self) -> None:
        """It has no weights."""

    def learn(self, most: int | None = None) -> dict[str, float]:
        return {}

    def state(self) -> dict[str, Any]:
        return {}

    def load_state(self, state: dict[str, Any]) -> None:
        """It has no weights."""
