"""DQN (Mnih et al., 2015), dueling, with n-step returns. See docs/agents.md."""

from typing import Annotated, Literal

import gymnasium
import numpy as np
import torch
from pydantic import Field
from torch import nn

from agents.base.network_agent import NetworkActor, linear
from agents.base.off_policy import OffPolicyAgent, OffPolicySettings, Tensors, Update
from agents.base.presets import GYMNASIUM, TEXTBOOK
from agents.core import Actor, Task, Weights
from agents.nn.networks import Encoder, follow
from agents.nn.observations import NetworkInput, ObservationSpec
from agents.nn.values import Values


class DqnSettings(OffPolicySettings):
    epsilon_start: float = Field(1.0, ge=0, le=1)
    epsilon_informed: float = Field(0.1, ge=0, le=1)
    epsilon_end: float = Field(0.03, ge=0, le=1)
    epsilon_steps: int = Field(2000, ge=0)
    epsilon_stalled: float = Field(0.12, ge=0, le=1)
    stalled_steps: int = Field(30, ge=1)
    double: bool = False
    margin: float = Field(0.1, ge=0)
    imitation_weight: float = Field(1, ge=0)
    bins: Literal[0] | Annotated[int, Field(ge=2, le=1000)] = 51
    lowest_value: float = Field(-3, lt=0)
    highest_value: float = Field(20, gt=0)
    dueling: bool = True
    target_every: int = Field(1, ge=1)

    presets = {
        "gymnasium": GYMNASIUM | {
            "bins": 0, "features": 128, "double": True, "batch_size": 64, "updates_per_step": 0.125,
            "n_step": 5, "learning_rate": 1e-3, "epsilon_steps": 10_000, "epsilon_stalled": 0,
        },
        "textbook": TEXTBOOK | {
            "dueling": False, "bins": 0, "learning_rate": 1e-4, "updates_per_step": 0.25,
            "tau": 1, "target_every": 250, "epsilon_end": 0.1, "epsilon_steps": 20_000,
            "epsilon_stalled": 0,
        },
    }  # fmt: skip


class QNetwork(nn.Module):
    def __init__(self, spec: ObservationSpec, actions: int, s: DqnSettings) -> None:
        super().__init__()
        self.encoder = Encoder(spec, s.features, s.channels)
        self.values, self.dueling = Values(s.bins, s.lowest_value, s.highest_value), s.dueling
        self.head = nn.Linear(s.features, (s.dueling + actions) * self.values.outputs)
        with torch.no_grad():
            self.head.weight *= 0.1
            # Optimism: untried places look good, so the agent does not settle for standing still.
            optimistic = self.values.outputs_for(s.initial_value)
            self.head.bias.view(-1, self.values.outputs)[:] = optimistic

    def outputs(self, seen: NetworkInput) -> torch.Tensor:
        """By row, action and bin."""
        outputs = self.head(self.encoder(seen)).unflatten(1, (-1, self.values.outputs))
        if not self.dueling:
            return outputs
        value, advantages = outputs[:, :1], outputs[:, 1:]
        return value + advantages - advantages.mean(dim=1, keepdim=True)

    def forward(self, seen: NetworkInput) -> torch.Tensor:
        return self.values(self.outputs(seen))


class DqnAgent(OffPolicyAgent[QNetwork]):
    def __init__(self, task: Task, settings: DqnSettings, seed: int, device: torch.device) -> None:
        super().__init__(task, settings, seed, device)
        assert isinstance(task.action_space, gymnasium.spaces.Discrete)
        self.settings, self.actions = settings, int(task.action_space.n)
        self.adopt(net := QNetwork(self.spec, self.actions, settings))
        self.optimizer = torch.optim.Adam(net.parameters(), settings.learning_rate, fused=True)
        self.parts["optimizer"] = self.optimizer

    def actor(self, explore: bool, weights: Weights | None = None) -> Actor:
        return EpsilonGreedy(self, explore, weights)

    def update(self, batch: Tensors) -> Update:
        s, taken = self.settings, batch.actions[:, None]
        with torch.no_grad():
            later = self.target(batch.later)
            # Double DQN: the online network chooses the next action, and the target one values it.
            best = (self.online(batch.later) if s.double else later).argmax(dim=1, keepdim=True)
            targets = batch.returns + batch.discounts * later.gather(1, best).squeeze(1)
        outputs = self.online.outputs(batch.now)
        all_values = self.online.values(outputs)
        values = all_values.gather(1, taken).squeeze(1)
        taken_outputs = outputs[torch.arange(len(taken)), batch.actions]
        loss = (batch.weights * self.online.values.losses(taken_outputs, targets)).mean()
        if batch.shown:
            # A demonstrated action must lead every other by a margin (Hester et al., 2018).
            rivals = (all_values + s.margin).scatter(1, taken, values[:, None])
            shortfall = (rivals.max(dim=1).values - values)[-batch.shown :]
            loss = loss + s.imitation_weight * shortfall.sum() / len(values)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        if self.updates % s.target_every == 0:
            follow(self.target, self.online, s.tau)
        return Update({"loss": loss.item()}, (targets - values).detach())


class EpsilonGreedy(NetworkActor[DqnAgent, QNetwork]):
    """A random action is held for a few steps, since one push alone takes a ball nowhere.

    An episode that has stalled has little to lose, so there it explores more often and for longer.
    """

    def begin_episode(self) -> None:
        self._held = self._steps_left = self._unrewarded_steps = 0

    def observe_reward(self, reward: float) -> None:
        self._unrewarded_steps = 0 if reward > 0 else self._unrewarded_steps + 1

    def act(self, observation: np.ndarray) -> int:
        agent, s, rng = self.agent, self.agent.settings, self.agent.acting_rng
        start = s.epsilon_informed if agent.informed else s.epsilon_start
        epsilon = linear(start, s.epsilon_end, s.epsilon_steps, agent.steps)
        longest = s.longest_hold
        if s.epsilon_stalled and self._unrewarded_steps >= s.stalled_steps and not agent.shown:
            epsilon, longest = max(epsilon, s.epsilon_stalled), 2 * longest
        if self.explore and not self._steps_left and rng.random() < epsilon:
            self._held = int(rng.integers(agent.actions))
            self._steps_left = int(rng.integers(1, longest + 1))
        if self._steps_left:
            self._steps_left -= 1
            return self._held
        with torch.inference_mode():
            values = self.network()(agent.spec.middle(observation[None]))[0].cpu().numpy()
        self.extras = {"scores": values}
        return int(values.argmax())
