"""TD3 (Fujimoto et al., 2018), and DDPG (Lillicrap et al., 2016): TD3 without its additions."""

import torch
from pydantic import Field
from torch import nn

from agents.base.continuous import ContinuousAgent, ContinuousSettings, Networks
from agents.base.network_agent import linear
from agents.base.off_policy import Tensors, Update
from agents.base.presets import CONTINUOUS_GYMNASIUM, LARGE, TEXTBOOK
from agents.core import Task
from agents.nn.networks import follow

_GYMNASIUM = CONTINUOUS_GYMNASIUM | {
    "noise_steps": 3000,
    "noise_end": 0.1,
    "saturation_penalty": 1e-3,
}


class Td3Settings(ContinuousSettings):
    noise_start: float = Field(1.0, ge=0)
    noise_informed: float = Field(0.3, ge=0)
    noise_end: float = Field(0.25, ge=0)
    noise_steps: int = Field(8000, ge=0)
    saturation_penalty: float = Field(3e-3, ge=0)
    policy_every: int = Field(2, ge=1)
    target_noise: float = Field(0.2, ge=0)
    target_noise_clip: float = Field(0.5, ge=0)

    unscaled = ContinuousSettings.unscaled | {"saturation_penalty": 1e-3}
    presets = {"gymnasium": _GYMNASIUM | {"tau": 0.02}, "large": LARGE}


class DdpgSettings(Td3Settings):
    critics: int = Field(1, ge=1, le=10)
    policy_every: int = Field(1, ge=1)
    target_noise: float = Field(0, ge=0)

    presets = {
        "gymnasium": _GYMNASIUM | {"gamma": 0.99, "n_step": 2},
        "large": LARGE,
        "textbook": TEXTBOOK | {
            "learning_rate": 1e-3, "actor_learning_rate": 1e-4, "updates_per_step": 1, "tau": 0.001,
            "noise_start": 0.2, "noise_end": 0.2, "noise_informed": 0.2, "noise_memory": 0.85,
            "saturation_penalty": 0,
        },
    }  # fmt: skip


class Td3Agent(ContinuousAgent):
    def __init__(self, task: Task, settings: Td3Settings, seed: int, device: torch.device) -> None:
        super().__init__(task, settings, seed, device)
        self.settings = settings
        self.build(settings, stochastic=False)

    def explored(self, net: Networks, features: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        s = self.settings
        start = s.noise_informed if self.informed else s.noise_start
        spread = linear(start, s.noise_end, s.noise_steps, self.steps)
        return (net.usual_action(features) + spread * noise).clamp(-1, 1)

    def update(self, batch: Tensors) -> Update:
        s, online, target = self.settings, self.online, self.target
        with torch.no_grad():
            assert batch.later
            later = target.encoder(batch.later)
            actions = target.usual_action(later)
            if s.target_noise:  # so that the policy cannot settle on a narrow peak of a critic
                noise = s.target_noise * self.noise(actions)
                actions += noise.clamp(-s.target_noise_clip, s.target_noise_clip)
            next_values = target.values(later, actions.clamp(-1, 1)).amin(0)
            targets = batch.returns + batch.discounts * next_values
        features = online.encoder(batch.now)
        values = online.values(features, self.taken(batch))
        losses = nn.functional.huber_loss(values, targets.expand_as(values), reduction="none")
        critic_loss = (batch.weights * losses).mean()
        self.step_critics(critic_loss, features, batch)
        metrics = {"loss": critic_loss.item()}

        if self.updates % s.policy_every == 0:
            features = features.detach()
            unsquashed = online.policy(features)
            # Deep in tanh's flat ends the policy gets no gradient, and stays there for good.
            saturation = s.saturation_penalty * unsquashed.square().mean()
            actor_loss = saturation - online.values(features, unsquashed.tanh())[0].mean()
            self.add_actor_gradients(actor_loss)
            self.step_actor()
            follow(target, online, s.tau)
            metrics["actor_loss"] = actor_loss.item()
        return Update(metrics, (targets - values.detach()).abs().mean(0))


class DdpgAgent(Td3Agent):
    """Its settings are all that differs."""
