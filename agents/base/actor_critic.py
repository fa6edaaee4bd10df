"""What PPO and A3C share: the network, its two kinds of policy, and the actor that samples them."""

import math
from typing import Any

import gymnasium
import numpy as np
import torch
from pydantic import Field
from torch import nn

from agents.base.network_agent import NetworkActor, NetworkAgent, NetworkSettings
from agents.buffers.rollout import RolloutBuffer
from agents.core import Actor, Task, Transition, Weights
from agents.nn.networks import Encoder, Moments
from agents.nn.observations import NetworkInput, ObservationSpec

_HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)


class ActorCriticSettings(NetworkSettings):
    shift_px: int = Field(0, ge=0, le=8)
    gamma: float = Field(0.95, ge=0, le=1)
    shared: bool = True
    normalise: bool = True
    entropy: float = Field(0.005, ge=0)
    entropy_end: float | None = Field(None, ge=0)
    value_weight: float = Field(0.5, ge=0)
    largest_gradient: float = Field(0.5, gt=0)


class Tower(nn.Module):
    """Observations to features, through a GRU of `memory` units if there are any."""

    def __init__(self, spec: ObservationSpec, s: ActorCriticSettings, memory: int) -> None:
        super().__init__()
        self.encoder = Encoder(spec, s.features, s.channels)
        self.gru = nn.GRU(s.features, memory, batch_first=True) if memory else None

    def forward(
        self, seen: NetworkInput, memory: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The rows of `seen` are equally long sequences, one for each row of `memory`."""
        features = self.encoder(seen)
        if self.gru is None:
            return features, memory
        sequences = features.unflatten(0, (memory.shape[0], -1))
        recalled, memory = self.gru(sequences, memory[None].contiguous())
        return torch.cat([features, recalled.flatten(0, 1)], dim=1), memory[0]


class ActorCritic(nn.Module):
    """Its policy's outputs are a categorical's logits, or a Gaussian's means from -1 to 1."""

    middle: torch.Tensor
    reach: torch.Tensor
    limit: torch.Tensor

    def __init__(
        self, task: Task, spec: ObservationSpec, s: ActorCriticSettings, memory: int
    ) -> None:
        super().__init__()
        space = task.action_space
        self.discrete = isinstance(space, gymnasium.spaces.Discrete)
        # Beside a picture, a game's numbers are the agent's own actions, which are in range.
        normalised = s.normalise and not task.stripes and spec.frame_numbers
        self.moments = Moments(spec.frames * spec.frame_numbers) if normalised else None
        self.towers = nn.ModuleList(Tower(spec, s, memory) for _ in range(1 if s.shared else 2))
        self.memory, features = memory * len(self.towers), s.features + memory
        self.policy = nn.Linear(features, gymnasium.spaces.flatdim(space))
        self.value = nn.Linear(features, 1)
        with torch.no_grad():
            self.policy.weight *= 0.01
            self.policy.bias.zero_()
            self.value.weight *= 0.1
        if isinstance(space, gymnasium.spaces.Box):
            self.log_spreads = nn.Parameter(torch.full(space.shape, -0.5))
            bounded = space.bounded_below & space.bounded_above
            low, high = np.where(bounded, space.low, -1), np.where(bounded, space.high, 1)
            buffers = (high + low) / 2, (high - low) / 2, np.stack([space.low, space.high])
            for name, array in zip(("middle", "reach", "limit"), buffers, strict=True):
                self.register_buffer(name, torch.tensor(array, dtype=torch.float32))

    def run(self, seen: NetworkInput, memory: torch.Tensor, values: bool = True) -> tuple[Any, ...]:
        """The policy's outputs, the values if they are wanted, and the memory that follows."""
        if self.moments:
            seen = NetworkInput(seen.patches, self.moments(seen.numbers))
        towers = self.towers if values or self.memory else [self.towers[0]]
        share = self.memory // len(self.towers)
        results = [
            tower(seen, memory[:, i * share : (i + 1) * share]) for i, tower in enumerate(towers)
        ]
        following = torch.cat([kept for _, kept in results], dim=1) if self.memory else memory
        valued = self.value(results[-1][0]).squeeze(1) if values else None
        return self.policy(results[0][0]), valued, following

    def evaluate_actions(
        self, outputs: torch.Tensor, samples: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        """The log probability of each sample, and the entropy of each row's policy."""
        if self.discrete:
            logs = outputs.log_softmax(1)
            return logs.gather(1, samples[:, None]).squeeze(1), -(logs.exp() * logs).sum(1)
        noise = (samples - outputs) / self.log_spreads.exp()
        logs = (-0.5 * noise.square() - self.log_spreads - _HALF_LOG_2PI).sum(1)
        return logs, (self.log_spreads + 0.5 + _HALF_LOG_2PI).sum().expand(len(logs))

    def scaled(self, samples: torch.Tensor) -> torch.Tensor:
        return (self.middle + self.reach * samples).clamp(self.limit[0], self.limit[1])

    def forward(
        self, seen: NetworkInput, memory: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        outputs, _, memory = self.run(seen, memory, values=False)
        return outputs if self.discrete else self.scaled(outputs), memory


class ActorCriticAgent(NetworkAgent[ActorCritic]):
    def __init__(
        self, task: Task, s: ActorCriticSettings, seed: int, device: torch.device, memory: int = 0
    ) -> None:
        super().__init__(task, s, seed, device)
        net = ActorCritic(task, self.spec, s, memory).to(device)
        self.online = self.acting = self.steady = net
        self.parts, self.rollouts = {"online": net}, RolloutBuffer(self.spec)

    def actor(self, explore: bool, weights: Weights | None = None) -> Actor:
        return Sampler(self, explore, weights)

    def observe(self, transition: Transition) -> None:
        super().observe(transition)
        self.rollouts.add(transition)

    def state(self) -> dict[str, Any]:
        return super().state() | {"trails": self.rollouts.state()}

    def load_state(self, state: dict[str, Any]) -> None:
        super().load_state(state)
        self.rollouts.load_state(state["trails"])


class Sampler(NetworkActor[ActorCriticAgent, ActorCritic]):
    """While it explores, its extras have the sample before clipping, and its log probability.

    They are kept because the learner may have moved on by the time that it sees them.
    """

    def begin_episode(self) -> None:
        self._memory = torch.zeros(1, self.agent.online.memory, device=self.agent.device)

    @torch.inference_mode()
    def act(self, observation: np.ndarray) -> Any:
        agent, net, before = self.agent, self.network(), self._memory
        outputs, _, self._memory = net.run(agent.spec.middle(observation[None]), before, False)
        scores = (outputs.softmax(1) if net.discrete else outputs)[0].cpu().numpy()
        self.extras = {"scores": scores}
        if not self.explore:
            return int(scores.argmax()) if net.discrete else net.scaled(outputs)[0].cpu().numpy()
        if net.discrete:
            ends = scores.cumsum()
            action: Any = int(ends.searchsorted(agent.acting_rng.random() * float(ends[-1])))
            sample, log = np.array(action), np.log(scores[action])
        else:
            noise = agent.acting_rng.standard_normal(len(scores), np.float32)
            log_spreads = net.log_spreads.cpu().numpy()
            sample = scores + np.exp(log_spreads) * noise
            log = (-0.5 * noise**2 - log_spreads - _HALF_LOG_2PI).sum()
            action = net.scaled(torch.from_numpy(sample).to(agent.device)).cpu().numpy()
        memory = before[0].cpu().numpy()
        self.extras = {"scores": scores, "sample": sample, "log": np.array(log), "memory": memory}
        return action
