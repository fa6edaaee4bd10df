"""What learners from replay share: the buffers, the pace of updates, and saving their state."""

import copy
import sys
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pydantic import Field

from agents.base.network_agent import Network, NetworkAgent, NetworkSettings
from agents.buffers.replay import Replay
from agents.core import Task, Transition
from agents.nn.networks import follow
from agents.nn.observations import NetworkInput, Stacks

_SMALL_SHARE, _AVERAGE_EVERY = 0.02, 8  # small moves of an average are made several at once
_MOST_OWED_STEPS = 1000  # a learner that cannot keep up with its phones lets the rest go


class OffPolicySettings(NetworkSettings):
    gamma: float = Field(0.95, ge=0, le=1)
    n_step: int = Field(3, ge=1, le=100)
    batch_size: int = Field(32, ge=1, le=16_384)
    updates_per_step: float = Field(1, gt=0)
    warmup_steps: int = Field(300, ge=20)
    replay_size: int = Field(100_000, ge=200)
    priority: float = Field(0.5, ge=0, le=1)
    priority_correction: float = Field(0.5, ge=0, le=1)
    tau: float = Field(0.02, gt=0, le=1)
    averaging: float = Field(0.005, gt=0, le=1)
    initial_value: float = 1.0
    curiosity: float = Field(0.6, ge=0)
    longest_hold: int = Field(4, ge=1)
    demo_share: float = Field(0.25, ge=0, lt=1)
    pretrain_updates: int = Field(1000, ge=0)


@dataclass(frozen=True)
class Tensors:
    """A batch on the learner's device. The actions of its last `shown` rows are to be imitated."""

    now: NetworkInput
    actions: torch.Tensor
    returns: torch.Tensor
    discounts: torch.Tensor
    later: NetworkInput
    weights: torch.Tensor
    shown: int


@dataclass(frozen=True)
class Update:
    """`errors` has each row's temporal-difference error."""

    metrics: dict[str, float]
    errors: torch.Tensor


class OffPolicyAgent(NetworkAgent[Network]):
    """A subclass hands its network to `adopt`, adds its optimisers to `parts`, and writes `update`.

    `shown` says that it has demonstrations, which a copy in another process is only told.
    """

    replay: Replay

    def __init__(
        self, task: Task, settings: OffPolicySettings, seed: int, device: torch.device
    ) -> None:
        super().__init__(task, settings, seed, device)
        s = self._common = settings
        self.replay = Replay(task, self.spec, s.replay_size, s.priority, s.curiosity)
        self.demos: Replay | None = None
        self._updates_owed, self.shown = 0.0, False

    def adopt(self, network: Network) -> None:
        self.online = self.acting = network.to(self.device)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.steady = copy.deepcopy(self.target)
        self.parts = {"online": self.online, "target": self.target, "steady": self.steady}

    @abstractmethod
    def update(self, batch: Tensors) -> Update: ...

    def observe(self, transition: Transition) -> None:
        super().observe(transition)
        self.replay.add(transition)
        self.idle()

    def idle(self) -> None:
        s = self._common
        if self.demos or len(self.replay) >= min(s.warmup_steps, s.replay_size):
            most = max(self._updates_owed, _MOST_OWED_STEPS * s.updates_per_step)
            self._updates_owed = min(self._updates_owed + s.updates_per_step, most)

    def learn_offline(self, transitions: Iterable[Transition], demonstrated: bool) -> None:
        if demonstrated:
            self.demos = Replay.holding(self.task, self.spec, list(transitions))
            self.shown, self.replay.novelty = True, None  # it need not look for the way
        else:
            for transition in transitions:
                self.replay.add(transition)
        self.informed, self._updates_owed = True, self._common.pretrain_updates

    def learn(self, most: int | None = None) -> dict[str, float]:
        metrics: dict[str, float] = {}
        for _ in range(min(int(self._updates_owed), most or sys.maxsize)):
            self._updates_owed -= 1
            self.begin_update()
            metrics = self._update_once()
            # The greedy policy changes with every batch; an average of its weights plays better.
            share = max(self._common.averaging, 5 / (self.updates + 4))
            every = 1 if share > _SMALL_SHARE else _AVERAGE_EVERY
            if self.updates % every == 0:
                with self.averaging:
                    follow(self.steady, self.online, 1 - (1 - share) ** every)
        return metrics

    def actor_state(self) -> dict[str, Any]:
        return super().actor_state() | {"shown": self.shown}

    def load_actor_state(self, actor_state: dict[str, Any]) -> None:
        super().load_actor_state(actor_state)
        self.shown = actor_state["shown"]

    def state(self) -> dict[str, Any]:
        return super().state() | {"owed": self._updates_owed, "replay": self.replay.state()}

    def load_state(self, state: dict[str, Any]) -> None:
        super().load_state(state)
        self._updates_owed = state["owed"]
        self.replay.load_state(state["replay"])

    def _update_once(self) -> dict[str, float]:
        s = self._common
        demo_share = s.demo_share if len(self.replay) > s.batch_size else 1
        shown = round(demo_share * s.batch_size) if self.demos else 0
        sources = ((self.replay, s.batch_size - shown), (self.demos, shown))
        parts = [b.sample(size, s.n_step, s.gamma, self.rng) for b, size in sources if b and size]
        # Rows that are drawn more often count for less.
        weights = [(part.chances.min() / part.chances) ** s.priority_correction for part in parts]

        def joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
            return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

        def tensor(name: str) -> torch.Tensor:
            return torch.from_numpy(joined([getattr(part, name) for part in parts])).to(self.device)

        now, later = (
            self.spec.seen(Stacks(*map(joined, zip(*stacks, strict=True))))
            for stacks in ([part.now for part in parts], [part.later for part in parts])
        )
        scaled = torch.from_numpy(joined([w / w.mean() for w in weights])).float().to(self.device)
        # Before any play, nothing can correct the value of an action that was never tried.
        imitated = shown if self.steps or self.demos else s.batch_size
        batch = Tensors(
            now, tensor("actions"), tensor("returns"), tensor("discounts"), later, scaled, imitated
        )
        update = self.update(batch)
        if self.replay.priorities and shown < s.batch_size:
            slots = parts[0].slots
            self.replay.priorities.update(slots, update.errors[: len(slots)].cpu().numpy())
        return update.metrics
