"""DQN (Mnih et al., 2015), dueling, with λ-returns. See docs/agents.md."""

import math
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import gymnasium
import numpy as np
import torch
from pydantic import Field
from torch import nn

from agents.base.network_agent import NetworkActor, linear
from agents.base.off_policy import OffPolicyAgent, OffPolicySettings, Tensors, Update, encoder_for
from agents.base.presets import GYMNASIUM, LARGE, TEXTBOOK
from agents.core import Actor, Task, Weights
from agents.nn.networks import follow
from agents.nn.observations import NetworkInput, ObservationSpec
from agents.nn.values import Values

_REVALUE_EVERY = 8  # updates
_TRACE_LENGTHS = 5  # after which a return has no weight left to speak of
_FIXED_CAMERA_SHARE = 0.4  # of `epsilon_stalled`


class DqnSettings(OffPolicySettings):
    """`stalled_steps` overrides `stalled_s`. `tau`, `target_every` and `double` are for a target
    network, which takes the place of `stored_values`."""

    learning_rate: float = Field(1e-3, gt=0)
    matrix_learning_rate: float = Field(2e-4, gt=0)
    return_s: float = Field(0.3, gt=0)
    hold_s: float = Field(2, gt=0)
    even_holds: bool = False
    encoder: Literal["flat", "pooled"] = "pooled"
    channels: int = Field(32, ge=1, le=1024)
    features: int = Field(128, ge=1, le=8192)
    stored_values: bool = True
    epsilon_start: float = Field(1.0, ge=0, le=1)
    epsilon_informed: float = Field(0.05, ge=0, le=1)
    epsilon_end: float = Field(0.01, ge=0, le=1)
    epsilon_steps: int = Field(800, ge=0)
    epsilon_stalled: float = Field(0.12, ge=0, le=1)
    stalled_s: float = Field(6, gt=0)
    stalled_steps: int | None = Field(None, ge=1)
    double: bool = False
    margin: float = Field(0.1, ge=0)
    imitation_weight: float = Field(1, ge=0)
    bins: Literal[0] | Annotated[int, Field(ge=2, le=1000)] = 65
    lowest_value: float = Field(-60, lt=0)
    highest_value: float = Field(200, gt=0)
    trim: float = Field(0.2, ge=0, le=0.9)
    dueling: bool = True
    target_every: int = Field(1, ge=1)

    first_release = OffPolicySettings.first_release | {"stored_values": False, "trim": 0}
    implied = {
        **{key: {"stored_values": False} for key in ("tau", "target_every", "double")},
        **{key: {"scale_rewards": False} for key in ("lowest_value", "highest_value")},
    }
    presets = {
        "gymnasium": GYMNASIUM | {
            "bins": 0, "features": 128, "double": True, "batch_size": 64, "updates_per_step": 0.125,
            "n_step": 5, "learning_rate": 1e-3, "epsilon_steps": 10_000, "epsilon_stalled": 0,
            "epsilon_end": 0.03, "epsilon_informed": 0.1, "stored_values": False,
        },
        "textbook": TEXTBOOK | {
            "dueling": False, "bins": 0, "learning_rate": 1e-4, "updates_per_step": 0.25,
            "tau": 1, "target_every": 250, "epsilon_end": 0.1, "epsilon_steps": 20_000,
            "epsilon_stalled": 0, "epsilon_informed": 0.1, "stored_values": False,
        },
        "large": LARGE,
        "default": {},
        # For a game that can be won, where a way must be found and followed.
        "goal": {
            "encoder": "flat", "channels": 16, "features": 256, "learning_rate": 5e-4,
            "stored_values": False, "return_s": 0.6, "priority": 0.5, "hold_s": 0.8,
            "even_holds": True, "epsilon_end": 0.03, "epsilon_steps": 2000,
        },
        "compact": {
            "encoder": "flat", "channels": 16, "features": 256, "scale_rewards": False,
            "stored_values": False, "gamma": 0.95, "n_step": 3, "priority": 0.5, "curiosity": 0.6,
            "curious_anywhere": True, "longest_hold": 4, "epsilon_informed": 0.1,
            "epsilon_end": 0.03, "epsilon_steps": 2000, "epsilon_stalled": 0.12,
            "stalled_steps": 30, "bins": 51, "lowest_value": -3, "highest_value": 20,
            "learning_rate": 5e-4, "trim": 0, "initial_value": 1,
        },
    }  # fmt: skip


class QNetwork(nn.Module):
    def __init__(self, spec: ObservationSpec, actions: int, s: DqnSettings) -> None:
        super().__init__()
        self.encoder = encoder_for(spec, s, layers=2)
        self.values = Values(s.bins, s.lowest_value, s.highest_value, s.trim)
        self.dueling = s.dueling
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
        value, advantages = outputs.split_with_sizes((1, outputs.shape[1] - 1), dim=1)
        return advantages + (value - advantages.mean(dim=1, keepdim=True))

    def forward(self, seen: NetworkInput) -> torch.Tensor:
        return self.values(self.outputs(seen))


class DqnAgent(OffPolicyAgent[QNetwork]):
    def __init__(self, task: Task, settings: DqnSettings, seed: int, device: torch.device) -> None:
        super().__init__(task, settings, seed, device)
        assert isinstance(task.action_space, gymnasium.spaces.Discrete)
        self.settings, self.actions = settings, int(task.action_space.n)
        self.adopt(net := QNetwork(self.spec, self.actions, settings))
        self.optimizer = self.adam_for(net.parameters())
        self.parts["optimizer"] = self.optimizer
        self.stalled_steps = settings.stalled_steps or self.steps_in(settings.stalled_s)
        if settings.stored_values:
            steps = settings.n_step or min(self.steps_in(_TRACE_LENGTHS * settings.return_s), 100)
            trace = math.exp(-task.step_s / settings.return_s)
            self.returns = replace(self.returns, steps=steps, trace=trace)
            self.replay.values[:] = settings.initial_value

    def actor(self, explore: bool, weights: Weights | None = None) -> Actor:
        return EpsilonGreedy(self, explore, weights)

    def overlapping(self) -> AbstractContextManager[None]:
        worthwhile = self.spec.pictures and self.device.type == "cpu"
        return self.deferred.in_thread() if worthwhile else super().overlapping()

    def update(self, batch: Tensors) -> Update:
        s, taken = self.settings, batch.actions[:, None]
        later_values = None
        if batch.later:
            later_values = self.deferred.meanwhile(partial(self._target_values, batch.later))
        elif self.updates % _REVALUE_EVERY == 1:
            self._revalue()
        outputs = self.online.outputs(batch.now)
        targets = (
            batch.returns + batch.discounts * later_values() if later_values else batch.returns
        )
        taken_outputs = outputs.gather(1, taken[..., None].expand(-1, 1, outputs.shape[2]))[:, 0]
        loss = batch.weights @ self.online.values.losses(taken_outputs, targets) / len(taken)
        all_values = self.online.values(outputs if batch.shown else outputs.detach())
        values = all_values.gather(1, taken).squeeze(1)
        if batch.shown:
            # A demonstrated action must lead every other by a margin (Hester et al., 2018).
            # Where rewards are frequent, values are large, and a fixed one is lost in their noise.
            sizes = values.detach().abs().clamp(min=1)[:, None] if s.scale_rewards else 1
            rivals = (all_values + s.margin * sizes).scatter(1, taken, values[:, None])
            shortfall = (rivals.max(dim=1).values - values)[-batch.shown :]
            loss = loss + s.imitation_weight * shortfall.sum() / len(values)
        # Freeing the graph takes Python's lock many times, so that is left to this thread.
        self.deferred.add(partial(self.descend, loss, self.optimizer, keep_graph=True))
        if batch.later and self.updates % s.target_every == 0:
            self.deferred.add(partial(follow, self.target, self.online, s.tau))
        best = all_values.detach().amax(dim=1) if s.stored_values else None
        return Update({"loss": loss.item()}, (targets - values).detach(), best)

    @torch.inference_mode()
    def _target_values(self, seen: NetworkInput) -> torch.Tensor:
        """Double DQN: the online network chooses the action, and the target one values it."""
        values = self.target(seen)
        if not self.settings.double:
            return values.amax(dim=1)
        return values.gather(1, self.online(seen).argmax(dim=1, keepdim=True)).squeeze(1)

    @torch.no_grad()
    def _revalue(self) -> None:
        size = max(
            self.settings.batch_size, round(2 * _REVALUE_EVERY / self.settings.updates_per_step)
        )
        for buffer in self.buffers:
            slots, stacks = buffer.unvalued(size, self.rng)
            if len(slots):
                buffer.values[slots] = self.online(self.spec.seen(stacks)).amax(dim=1).cpu().numpy()


class EpsilonGreedy(NetworkActor[DqnAgent, QNetwork]):
    """A random action is held for a few steps, since one push alone takes a ball nowhere. Most
    holds are short and a few are long (Dabney et al., 2021), unless `even_holds` or `longest_hold`
    is set.

    An episode that has stalled has little to lose, so there it explores more often and for longer.
    That counts most where the camera moves, since there is then a way to be found.
    """

    def begin_episode(self) -> None:
        self._held = self._steps_left = self._unrewarded_steps = 0
        self.greedy = True  # it learns from whichever action is made, and may seldom explore

    def observe_reward(self, reward: float) -> None:
        self._unrewarded_steps = 0 if reward > 0 else self._unrewarded_steps + 1

    def act(self, observation: np.ndarray) -> int:
        agent, s, rng = self.agent, self.agent.settings, self.agent.acting_rng
        start = s.epsilon_informed if agent.informed else s.epsilon_start
        epsilon = linear(start, s.epsilon_end, s.epsilon_steps, agent.steps)
        longest = agent.longest_hold
        if s.epsilon_stalled and self._unrewarded_steps >= agent.stalled_steps and not agent.shown:
            share = _FIXED_CAMERA_SHARE + (1 - _FIXED_CAMERA_SHARE) * agent.camera_motion
            epsilon, longest = max(epsilon, share * s.epsilon_stalled), 2 * longest
        if self.explore and not self._steps_left and rng.random() < epsilon:
            self._held = int(rng.integers(agent.actions))
            even = s.even_holds or s.longest_hold
            steps = rng.integers(1, longest + 1) if even else min(rng.zipf(2), longest)
            self._steps_left = int(steps)
        if self._steps_left:
            self._steps_left -= 1
            return self._held
        with torch.inference_mode():
            values = self.network()(agent.spec.middle(observation[None]))[0].cpu().numpy()
        self.extras = {"scores": values}
        return int(values.argmax())
