"""What learners from replay share: the buffer, the pace of updates, and saving their state."""

import copy
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from pydantic import Field

from agents.core import Settings, Task, Transition
from agents.networks import Views, best_device
from agents.replay import Replay

Network = TypeVar("Network", bound=torch.nn.Module)


class OffPolicySettings(Settings):
    gamma: float = Field(0.95, ge=0, le=1)
    n_step: int = Field(3, ge=1, le=100)
    learning_rate: float = Field(5e-4, gt=0)
    batch_size: int = Field(32, ge=1)
    updates_per_step: float = Field(0.5, gt=0)
    warmup_steps: int = Field(300, ge=20)
    replay_size: int = Field(100_000, ge=200)
    tau: float = Field(0.02, gt=0, le=1)
    shift_px: int = Field(2, ge=0, le=8)
    features: int = Field(256, ge=1)
    initial_value: float = 1.0
    longest_hold: int = Field(4, ge=1)


@dataclass(frozen=True)
class Tensors:
    """A `replay.Batch`, augmented and on the learner's device."""

    observations: torch.Tensor
    actions: torch.Tensor
    returns: torch.Tensor
    discounts: torch.Tensor
    next_observations: torch.Tensor


class OffPolicyAgent(ABC, Generic[Network]):
    """A subclass builds its networks, names them in `parts`, and writes `update`."""

    online: Network
    acting: Network
    parts: dict[str, torch.nn.Module | torch.optim.Optimizer]

    def __init__(self, task: Task, settings: OffPolicySettings, seed: int) -> None:
        torch.manual_seed(seed)
        self.device = best_device()
        self.rng = np.random.default_rng(seed)
        self.replay = Replay(task, settings.replay_size, settings.n_step, settings.gamma)
        self.views = Views(task.observation_space, settings.shift_px, self.device)
        self.steps = 0
        self._common = settings
        self._updates_owed = 0.0

    @abstractmethod
    def update(self, batch: Tensors) -> dict[str, float]: ...

    def observe(self, transition: Transition) -> None:
        self.replay.add(transition)
        self.steps += 1
        if len(self.replay) >= min(self._common.warmup_steps, self._common.replay_size):
            self._updates_owed += self._common.updates_per_step

    def learn(self, most: int | None = None) -> dict[str, float]:
        metrics: dict[str, float] = {}
        for _ in range(min(int(self._updates_owed), most or sys.maxsize)):
            self._updates_owed -= 1
            metrics = self.update(self._sample())
        return metrics

    def publish(self) -> None:
        self.acting = copy.deepcopy(self.online)

    def state(self) -> dict[str, Any]:
        return {"steps": self.steps} | {
            name: part.state_dict() for name, part in self.parts.items()
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        for name, part in self.parts.items():
            part.load_state_dict(state[name])

    def _sample(self) -> Tensors:
        batch = self.replay.sample(self._common.batch_size, self.rng)
        actions, returns, discounts = (
            torch.from_numpy(array).to(self.device)
            for array in (batch.actions, batch.returns, batch.discounts)
        )
        now = self.views.shifted(batch.observations, self.rng)
        later = self.views.shifted(batch.next_observations, self.rng)
        return Tensors(now, actions, returns, discounts, later)
