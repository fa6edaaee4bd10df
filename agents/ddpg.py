"""DDPG (Lillicrap et al., 2016) from pixels, in the manner of DrQ-v2. See docs/agents.md."""

import copy
import dataclasses

import gymnasium
import numpy as np
import torch
from pydantic import Field
from torch import nn

from agents.core import Actor, Task, Transition, linear
from agents.networks import Encoder, follow, mlp
from agents.off_policy import OffPolicyAgent, OffPolicySettings, Tensors


class DdpgSettings(OffPolicySettings):
    actor_learning_rate: float = Field(5e-4, gt=0)
    hidden: int = Field(128, ge=1)
    noise_start: float = Field(1.0, ge=0)
    noise_end: float = Field(0.25, ge=0)
    noise_steps: int = Field(8000, ge=0)
    saturation_penalty: float = Field(1e-3, ge=0)


class Networks(nn.Module):
    """One encoder, trained by the critic alone. Actions here run from -1 to 1."""

    def __init__(self, shape: tuple[int, ...], actions: int, settings: DdpgSettings) -> None:
        super().__init__()
        self.encoder = Encoder(shape, settings.features)
        self.policy = mlp(settings.features, settings.hidden, actions)
        # A few actions would be lost among hundreds of features, so they get a layer of their own.
        self.embed = nn.Linear(actions, settings.features // 2 + 1)
        inputs = settings.features + self.embed.out_features
        self.critic = mlp(inputs, settings.hidden, 1, bias=settings.initial_value)

    def value(self, features: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        return self.critic(torch.cat([features, self.embed(actions)], dim=1)).squeeze(1)


class DdpgAgent(OffPolicyAgent[Networks]):
    def __init__(self, task: Task, settings: DdpgSettings, seed: int) -> None:
        super().__init__(task, settings, seed)
        space = task.action_space
        assert isinstance(space, gymnasium.spaces.Box)
        self.settings = settings
        self.middle, self.reach = (space.high + space.low) / 2, (space.high - space.low) / 2
        self.online = self.acting = net = Networks(self.views.shape, space.shape[0], settings).to(
            self.device
        )
        self.target = copy.deepcopy(net).requires_grad_(False)
        critic = [*net.encoder.parameters(), *net.embed.parameters(), *net.critic.parameters()]
        self.critic_optimizer = torch.optim.Adam(critic, settings.learning_rate, fused=True)
        self.actor_optimizer = torch.optim.Adam(
            net.policy.parameters(), settings.actor_learning_rate, fused=True
        )
        self.parts = {
            "online": self.online,
            "target": self.target,
            "critic_optimizer": self.critic_optimizer,
            "actor_optimizer": self.actor_optimizer,
        }

    def actor(self, explore: bool) -> Actor:
        return NoisyPolicy(self, explore)

    def observe(self, transition: Transition) -> None:
        action = (np.asarray(transition.action) - self.middle) / self.reach
        super().observe(dataclasses.replace(transition, action=action))

    def update(self, batch: Tensors) -> dict[str, float]:
        with torch.no_grad():
            later = self.target.encoder(batch.next_observations)
            next_values = self.target.value(later, self.target.policy(later).tanh())
            targets = batch.returns + batch.discounts * next_values
        features = self.online.encoder(batch.observations)
        critic_loss = nn.functional.huber_loss(self.online.value(features, batch.actions), targets)
        self.critic_optimizer.zero_grad()
        critic_loss.backward()
        self.critic_optimizer.step()

        features = features.detach()
        unsquashed = self.online.policy(features)
        # Deep in tanh's flat ends the policy gets no gradient, and stays at its limits for good.
        saturation = self.settings.saturation_penalty * unsquashed.square().mean()
        actor_loss = saturation - self.online.value(features, unsquashed.tanh()).mean()
        self.actor_optimizer.zero_grad()
        actor_loss.backward(inputs=list(self.online.policy.parameters()))
        self.actor_optimizer.step()

        follow(self.target, self.online, self.settings.tau)
        return {"loss": critic_loss.item(), "actor_loss": actor_loss.item()}


class NoisyPolicy:
    """Gaussian noise, each draw held for a few steps so that it moves something with inertia."""

    def __init__(self, agent: DdpgAgent, explore: bool) -> None:
        self._agent, self._explore = agent, explore
        self._rng = agent.rng.spawn(1)[0]
        self._noise, self._steps_left = np.zeros_like(agent.middle), 0

    def begin_episode(self) -> None:
        self._steps_left = 0

    def act(self, observation: np.ndarray) -> np.ndarray:
        agent, s = self._agent, self._agent.settings
        with torch.inference_mode():
            net = agent.acting
            features = net.encoder(agent.views.middle(observation[None]))
            action = net.policy(features).tanh()[0].cpu().numpy()
        if self._explore:
            if not self._steps_left:
                spread = linear(s.noise_start, s.noise_end, s.noise_steps, agent.steps)
                self._noise = self._rng.normal(0, spread, action.shape)
                self._steps_left = int(self._rng.integers(1, s.longest_hold + 1))
            self._steps_left -= 1
            action = np.clip(action + self._noise, -1, 1)
        return (agent.middle + agent.reach * action).astype(np.float32)
