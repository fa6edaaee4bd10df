"""What agents with a network share: its copies, their random numbers, decay, and saving."""

import copy
import threading
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from pydantic import Field

from agents.base.deferred import DeferredWork
from agents.core import Actor, Agent, Settings, Task, Weights
from agents.nn.observations import ObservationSpec
from agents.nn.optimizers import Optimizer

Network = TypeVar("Network", bound=torch.nn.Module)
Owner = TypeVar("Owner", bound="NetworkAgent[Any]")


class NetworkSettings(Settings):
    """A setting with an `_end` moves to it in a line, over `decay_steps` or else the whole run."""

    learning_rate: float = Field(5e-4, gt=0)
    learning_rate_end: float | None = Field(None, ge=0)
    decay_steps: int | None = Field(None, ge=1)
    shift_px: int = Field(2, ge=0, le=8)
    channels: int = Field(16, ge=1, le=1024)
    features: int = Field(256, ge=1, le=8192)


def linear(start: float, end: float, steps: int, step: int) -> float:
    return start + (end - start) * min(1.0, step / max(steps, 1))


class NetworkAgent(Agent, Generic[Network]):
    """A subclass builds `online`, points `acting` at it, and names all that is saved in `parts`.

    `steady` is the policy that is evaluated and played: `online` itself, or an average of it. Its
    `forward` gives a score for each discrete action, or else the action itself.
    """

    online: Network
    acting: Network
    steady: Network
    parts: dict[str, torch.nn.Module | Optimizer | torch.optim.Optimizer]
    informed = False  # by demonstrations, recordings or another run

    def __init__(
        self, task: Task, settings: NetworkSettings, seed: int, device: torch.device
    ) -> None:
        torch.manual_seed(seed)
        self.task, self.device, self._rates = task, device, settings
        self.spec = ObservationSpec(task, settings.shift_px, device)
        self.rng = np.random.default_rng(seed)
        self.acting_rng = self.rng.spawn(1)[0]
        self.averaging = threading.Lock()  # held while `steady` changes
        self.updates, self.deferred = 0, DeferredWork()

    def decayed(self, start: float, end: float | None) -> float:
        steps = self._rates.decay_steps
        share = min(1.0, self.steps / steps if steps else self.progress)
        return start if end is None else start + (end - start) * share

    def begin_update(self) -> None:
        """Counts it, and lowers every learning rate in proportion."""
        self.updates, s = self.updates + 1, self._rates
        if s.learning_rate_end is not None:
            share = self.decayed(s.learning_rate, s.learning_rate_end) / s.learning_rate
            for part in self.parts.values():
                for group in getattr(part, "param_groups", ()):
                    group["lr"] = share * group.setdefault("initial_lr", group["lr"])

    def publish(self) -> None:
        self.deferred.wait()
        self.acting = copy.deepcopy(self.online)

    def weights(self) -> Weights:
        self.deferred.wait()
        with self.averaging:
            return _copied(self.acting if self.steady is self.online else self.steady)

    def start_from(self, weights: Weights) -> None:
        self.deferred.wait()
        for part in self.parts.values():
            if type(part) is type(self.online):
                part.load_state_dict(weights)
        self.informed = True

    def actor_state(self) -> dict[str, Any]:
        self.deferred.wait()
        # Arrays, since torch would send each tensor through a file of shared memory.
        weights = {name: tensor.numpy() for name, tensor in _copied(self.acting).items()}
        return super().actor_state() | {"informed": self.informed, "weights": weights}

    def load_actor_state(self, actor_state: dict[str, Any]) -> None:
        self.deferred.wait()
        super().load_actor_state(actor_state)
        self.informed = actor_state["informed"]
        for name, tensor in self.online.state_dict().items():
            tensor.copy_(torch.tensor(actor_state["weights"][name]))

    def state(self) -> dict[str, Any]:
        self.deferred.wait()
        return super().state() | {
            "informed": self.informed,
            "updates": self.updates,
            "random": [rng.bit_generator.state for rng in (self.rng, self.acting_rng)],
            "parts": {name: part.state_dict() for name, part in self.parts.items()},
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self.deferred.wait()
        super().load_state(state)
        self.informed, self.updates = state["informed"], state["updates"]
        self.rng.bit_generator.state, self.acting_rng.bit_generator.state = state["random"]
        for name, part in self.parts.items():
            rates = [group["lr"] for group in getattr(part, "param_groups", ())]
            part.load_state_dict(state["parts"][name])
            for group, rate in zip(getattr(part, "param_groups", ()), rates, strict=True):
                group["lr"] = group["initial_lr"] = rate  # today's settings win


class NetworkActor(Actor, Generic[Owner, Network]):
    def __init__(self, agent: Owner, explore: bool, weights: Weights | None) -> None:
        self.agent, self.explore, self._own = agent, explore, None
        self.greedy = not explore
        if weights is not None:
            agent.deferred.wait()
            self._own = copy.deepcopy(agent.acting)
            self._own.load_state_dict(weights)
        self.begin_episode()

    def network(self) -> Network:
        """Its own, if it was given weights; else the one that its agent has at this moment."""
        if self._own:
            return self._own
        self.agent.deferred.wait()
        return self.agent.acting if self.explore else self.agent.steady


def _copied(network: torch.nn.Module) -> Weights:
    return {name: tensor.to("cpu", copy=True) for name, tensor in network.state_dict().items()}
