"""DDPG (Lillicrap et al., 2016) from pixels, in the manner of DrQ-v2. See docs/agents.md."""

import copy
from collections.abc import Callable

import gymnasium
import numpy as np
import torch
from pydantic import Field
from torch import nn

from agents.core import Actor, Task, Weights, linear
from agents.networks import Encoder, follow, mlp
from agents.off_policy import TEXTBOOK, OffPolicyAgent, OffPolicySettings, Tensors, Update
from agents.views import Views


class DdpgSettings(OffPolicySettings):
    updates_per_step: float = Field(0.5, gt=0)
    priority: float = Field(0, ge=0, le=1)
    actor_learning_rate: float = Field(5e-4, gt=0)
    hidden: int = Field(128, ge=1, le=8192)
    noise_start: float = Field(1.0, ge=0)
    noise_informed: float = Field(0.3, ge=0)
    noise_memory: float = Field(0, ge=0, lt=1)
    noise_end: float = Field(0.25, ge=0)
    noise_steps: int = Field(8000, ge=0)
    imitation_weight: float = Field(0.3, ge=0)
    saturation_penalty: float = Field(1e-3, ge=0)

    presets = {
        "textbook": TEXTBOOK | {
            "learning_rate": 1e-3, "actor_learning_rate": 1e-4, "updates_per_step": 1, "tau": 0.001,
            "noise_start": 0.2, "noise_end": 0.2, "noise_informed": 0.2, "noise_memory": 0.85,
            "saturation_penalty": 0,
        },
    }  # fmt: skip


class Networks(nn.Module):
    """One encoder, trained by the critic and by cloning. Actions here run from -1 to 1."""

    def __init__(self, views: Views, actions: int, settings: DdpgSettings) -> None:
        super().__init__()
        self.encoder = Encoder(views, settings.features, settings.channels)
        self.policy = mlp(settings.features, settings.hidden, actions)
        # A few actions would be lost among hundreds of features, so they get a layer of their own.
        self.embed = nn.Linear(actions, settings.features // 2 + 1)
        inputs = settings.features + self.embed.out_features
        self.critic = mlp(inputs, settings.hidden, 1, bias=settings.initial_value)

    def value(self, features: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        return self.critic(torch.cat([features, self.embed(actions)], dim=1)).squeeze(1)


class DdpgAgent(OffPolicyAgent[Networks]):
    def __init__(self, task: Task, settings: DdpgSettings, seed: int, device: torch.device) -> None:
        super().__init__(task, settings, seed, device)
        space = task.action_space
        assert isinstance(space, gymnasium.spaces.Box)
        self.settings = settings
        self.middle, self.reach = (space.high + space.low) / 2, (space.high - space.low) / 2
        self._middle, self._reach = (
            torch.tensor(a, device=device) for a in (self.middle, self.reach)
        )
        self.online = self.acting = net = Networks(self.views, space.shape[0], settings).to(
            self.device
        )
        self.target = copy.deepcopy(net).requires_grad_(False)
        self.steady = copy.deepcopy(self.target)
        critic = [*net.encoder.parameters(), *net.embed.parameters(), *net.critic.parameters()]
        self.critic_optimizer = torch.optim.Adam(critic, settings.learning_rate, fused=True)
        self.actor_optimizer = torch.optim.Adam(
            net.policy.parameters(), settings.actor_learning_rate, fused=True
        )
        self.parts = {
            "online": self.online,
            "target": self.target,
            "steady": self.steady,
            "critic_optimizer": self.critic_optimizer,
            "actor_optimizer": self.actor_optimizer,
        }

    def actor(self, explore: bool, weights: Weights | None = None) -> Actor:
        return NoisyPolicy(self, explore, self.policy(explore, weights))

    def update(self, batch: Tensors) -> Update:
        taken = (batch.actions - self._middle) / self._reach
        with torch.no_grad():
            later = self.target.encoder(batch.later)
            next_values = self.target.value(later, self.target.policy(later).tanh())
            targets = batch.returns + batch.discounts * next_values
        features = self.online.encoder(batch.now)
        values = self.online.value(features, taken)
        losses = nn.functional.huber_loss(values, targets, reduction="none")
        critic_loss = (batch.weights * losses).mean()
        self.critic_optimizer.zero_grad()
        self.actor_optimizer.zero_grad()
        cloning = torch.zeros((), device=self.device)
        if batch.shown:
            # Cloning shapes the encoder too: a few demonstrations say little about values.
            actions = self.online.policy(features[-batch.shown :]).tanh()
            cloning = (actions - taken[-batch.shown :]).square().sum() / len(taken)
        (critic_loss + self.settings.imitation_weight * cloning).backward()
        self.critic_optimizer.step()

        features = features.detach()
        unsquashed = self.online.policy(features)
        # Deep in tanh's flat ends the policy gets no gradient, and stays at its limits for good.
        saturation = self.settings.saturation_penalty * unsquashed.square().mean()
        actor_loss = saturation - self.online.value(features, unsquashed.tanh()).mean()
        actor_loss.backward(inputs=list(self.online.policy.parameters()))
        self.actor_optimizer.step()

        follow(self.target, self.online, self.settings.tau)
        metrics = {"loss": critic_loss.item(), "actor_loss": actor_loss.item()}
        return Update(metrics, (targets - values).detach())


class NoisyPolicy:
    """Gaussian noise, each draw held for a few steps so that it moves something with inertia.

    With `noise_memory` it is an Ornstein-Uhlenbeck process, whose theta is 1 less that.
    """

    def __init__(self, agent: DdpgAgent, explore: bool, policy: Callable[[], Networks]) -> None:
        self._agent, self._explore, self._policy = agent, explore, policy
        self._rng = agent.rng.spawn(1)[0]
        self._noise, self._steps_left = np.zeros_like(agent.middle), 0

    def begin_episode(self) -> None:
        self._noise, self._steps_left = np.zeros_like(self._noise), 0

    def act(self, observation: np.ndarray) -> np.ndarray:
        agent, s = self._agent, self._agent.settings
        with torch.inference_mode():
            net = self._policy()
            features = net.encoder(agent.views.middle(observation[None]))
            action = net.policy(features).tanh()[0].cpu().numpy()
        if self._explore:
            if not self._steps_left:
                start = s.noise_informed if agent.informed else s.noise_start
                spread = linear(start, s.noise_end, s.noise_steps, agent.steps)
                self._noise = s.noise_memory * self._noise + self._rng.normal(
                    0, spread, action.shape
                )
                self._steps_left = int(self._rng.integers(1, s.longest_hold + 1))
            self._steps_left -= 1
            action = np.clip(action + self._noise, -1, 1)
        return (agent.middle + agent.reach * action).astype(np.float32)
