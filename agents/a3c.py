"""A3C (Mnih et al., 2016). Copies in other processes work out gradients, and this one applies
them as they come. With no copies it does both."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from pydantic import Field

from agents.base.actor_critic import ActorCriticAgent, ActorCriticSettings
from agents.buffers.rollout import Trajectory, stacked
from agents.core import Task, Transition
from agents.nn.learned_optimizer import LearnedOptimizer
from agents.nn.toy_problems import meta_train


class A3cSettings(ActorCriticSettings):
    """A learned optimiser first practises on `meta_problems` toy problems."""

    rollout_steps: int = Field(10, ge=1, le=10_000)
    reward_scale: float = Field(1, gt=0)
    optimizer: Literal["adam", "rmsprop", "learned"] = "adam"
    learning_rate: float = Field(2e-4, gt=0)
    largest_gradient: float = Field(5, gt=0)
    meta_problems: int = Field(100, ge=0, le=100_000)
    meta_learning_rate: float = Field(1e-4, ge=0)

    presets = {
        "gymnasium": {
            "gamma": 0.99, "features": 64, "shared": False, "reward_scale": 0.1,
            "learning_rate": 3e-4,
        },
    }  # fmt: skip


@dataclass(frozen=True)
class Gradients:
    """Of `steps` steps, as one flat array; None if none was the policy's own sample."""

    steps: int
    flat: np.ndarray | None = None
    numbers: np.ndarray | None = None
    metrics: dict[str, float] | None = None


def n_step_returns(rewards: Sequence[float], last_value: float, gamma: float) -> list[float]:
    """Each step's return runs to the end of its stretch, and there takes `last_value`."""
    returns = [last_value]
    for reward in reversed(rewards):
        returns.append(reward + gamma * returns[-1])
    return returns[:0:-1]


class A3cAgent(ActorCriticAgent):
    def __init__(self, task: Task, settings: A3cSettings, seed: int, device: torch.device) -> None:
        super().__init__(task, settings, seed, device)
        self.settings, self.steps_per_batch = settings, settings.rollout_steps
        self._waiting = deque[Gradients]()
        self._parameters = list(self.online.parameters())
        critic = ("value.", "towers.1.")
        groups = [
            {"params": [p for n, p in self.online.named_parameters() if n.startswith(critic) == c]}
            for c in (False, True)
        ]
        rate = settings.learning_rate
        self.optimizer: torch.optim.Optimizer
        if settings.optimizer == "learned":
            self.optimizer = LearnedOptimizer(groups, rate, settings.meta_learning_rate)
        elif settings.optimizer == "rmsprop":
            self.optimizer = torch.optim.RMSprop(groups, rate, eps=1e-5, foreach=True)
        else:
            self.optimizer = torch.optim.Adam(groups, rate, fused=True)
        self.parts["optimizer"] = self.optimizer

    def pack(self, transitions: Sequence[Transition]) -> Gradients:
        for transition in transitions:
            self.rollouts.add(transition)
        return self._gradients(self.rollouts.take(), len(transitions))

    def receive(self, pack: Gradients) -> None:
        self.steps += pack.steps
        self._waiting.append(pack)

    def learn(self, most: int | None = None) -> dict[str, float]:
        if self.rollouts.steps >= self.settings.rollout_steps * max(1, self.rollouts.sources):
            self._waiting.append(self._gradients(self.rollouts.take(), 0))
        metrics: dict[str, float] = {}
        while self._waiting:
            metrics = self._apply(self._waiting.popleft()) or metrics
        return metrics

    def _gradients(self, trajectories: Sequence[Trajectory], steps: int) -> Gradients:
        if not trajectories:
            return Gradients(steps)
        s, net, stacks = self.settings, self.online, stacked(trajectories)
        outputs, values, _ = net.run(self.spec.seen(stacks), torch.zeros(1, 0))
        acted: list[int] = []
        returns: list[float] = []
        for count, trajectory in enumerate(trajectories):
            start = len(acted) + count
            acted += range(start, start + len(trajectory))
            last_value = 0 if trajectory.terminated else values[start + len(trajectory)].item()
            rewards = [s.reward_scale * float(reward) for reward in trajectory.rewards]
            returns += n_step_returns(rewards, last_value, s.gamma)
        samples = torch.from_numpy(np.stack([x for one in trajectories for x in one.samples]))
        logs, entropies = net.evaluate_actions(outputs[acted], samples.to(self.device))
        advantages = torch.tensor(returns, device=self.device) - values[acted]
        actor_loss, value_loss = -(logs * advantages.detach()).mean(), advantages.square().mean()
        entropy = entropies.mean()
        bonus = self.decayed(s.entropy, s.entropy_end) * entropy
        loss = actor_loss + s.value_weight * value_loss - bonus

        flat = torch.cat([g.flatten() for g in torch.autograd.grad(loss, self._parameters)])
        flat *= (s.largest_gradient / flat.norm()).clamp(max=1)
        metrics = {"loss": loss.item(), "value_loss": value_loss.item(), "entropy": entropy.item()}
        numbers = stacks.numbers[acted].reshape(len(acted), -1)
        return Gradients(steps, flat.cpu().numpy(), numbers, metrics)

    def _apply(self, gradients: Gradients) -> dict[str, float] | None:
        if gradients.flat is None or gradients.numbers is None:
            return None
        if isinstance(self.optimizer, LearnedOptimizer) and not self.updates:
            self.optimizer.learn_from(meta_train(self.settings.meta_problems, self.rng))
        self.begin_update()
        flat = torch.tensor(gradients.flat, device=self.device)
        parts = flat.split([parameter.numel() for parameter in self._parameters])
        for parameter, part in zip(self._parameters, parts, strict=True):
            # The fused optimisers need a gradient to lie in memory as its parameter does.
            parameter.grad = torch.empty_like(parameter).copy_(part.view(parameter.shape))
        self.optimizer.step()
        if self.online.moments:
            self.online.moments.add(gradients.numbers)
        return gradients.metrics
