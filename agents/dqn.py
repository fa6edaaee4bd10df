"""DQN (Mnih et al., 2015), double and dueling, with n-step returns. See docs/agents.md."""

import copy

import gymnasium
import numpy as np
import torch
from pydantic import Field
from torch import nn

from agents.core import Actor, Task, linear
from agents.networks import Encoder, follow
from agents.off_policy import OffPolicyAgent, OffPolicySettings, Tensors


class DqnSettings(OffPolicySettings):
    epsilon_start: float = Field(1.0, ge=0, le=1)
    epsilon_end: float = Field(0.03, ge=0, le=1)
    epsilon_steps: int = Field(2000, ge=0)


class QNetwork(nn.Module):
    def __init__(self, shape: tuple[int, ...], actions: int, settings: DqnSettings) -> None:
        super().__init__()
        self.encoder = Encoder(shape, settings.features)
        self.head = nn.Linear(settings.features, 1 + actions)
        with torch.no_grad():
            self.head.weight *= 0.1
            # Optimism: untried places look good, so the agent does not settle for standing still.
            self.head.bias[0] = settings.initial_value

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        outputs = self.head(self.encoder(observations))
        value, advantages = outputs[:, :1], outputs[:, 1:]
        return value + advantages - advantages.mean(dim=1, keepdim=True)


class DqnAgent(OffPolicyAgent[QNetwork]):
    def __init__(self, task: Task, settings: DqnSettings, seed: int) -> None:
        super().__init__(task, settings, seed)
        assert isinstance(task.action_space, gymnasium.spaces.Discrete)
        self.settings, self.actions = settings, int(task.action_space.n)
        self.online = self.acting = QNetwork(self.views.shape, self.actions, settings).to(
            self.device
        )
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.optimizer = torch.optim.Adam(
            self.online.parameters(), settings.learning_rate, fused=True
        )
        self.parts = {"online": self.online, "target": self.target, "optimizer": self.optimizer}

    def actor(self, explore: bool) -> Actor:
        return EpsilonGreedy(self, explore)

    def update(self, batch: Tensors) -> dict[str, float]:
        with torch.no_grad():
            # Double DQN: the online network chooses the next action, and the target one values it.
            best = self.online(batch.next_observations).argmax(dim=1, keepdim=True)
            next_values = self.target(batch.next_observations).gather(1, best).squeeze(1)
            targets = batch.returns + batch.discounts * next_values
        values = self.online(batch.observations).gather(1, batch.actions[:, None]).squeeze(1)
        loss = nn.functional.huber_loss(values, targets)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        follow(self.target, self.online, self.settings.tau)
        return {"loss": loss.item()}


class EpsilonGreedy:
    """A random action is held for a few steps, since one push alone takes a ball nowhere."""

    def __init__(self, agent: DqnAgent, explore: bool) -> None:
        self._agent, self._explore = agent, explore
        self._rng = agent.rng.spawn(1)[0]
        self._held, self._steps_left = 0, 0

    def begin_episode(self) -> None:
        self._steps_left = 0

    def act(self, observation: np.ndarray) -> int:
        agent, s = self._agent, self._agent.settings
        epsilon = linear(s.epsilon_start, s.epsilon_end, s.epsilon_steps, agent.steps)
        if self._explore and not self._steps_left and self._rng.random() < epsilon:
            self._held = int(self._rng.integers(agent.actions))
            self._steps_left = int(self._rng.integers(1, s.longest_hold + 1))
        if self._steps_left:
            self._steps_left -= 1
            return self._held
        with torch.inference_mode():
            return int(agent.acting(agent.views.middle(observation[None])).argmax())
