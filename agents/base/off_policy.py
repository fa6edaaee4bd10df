"""What learners from replay share: the buffers, the pace of updates, and saving their state."""

import copy
import math
import sys
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field

from agents.base.network_agent import Network, NetworkAgent, NetworkSettings
from agents.buffers.novelty import Novelty
from agents.buffers.replay import Replay, Returns
from agents.buffers.reward_scale import RewardScale
from agents.core import Task, Transition, Weights
from agents.nn.muon import Muon
from agents.nn.networks import Encoder, follow
from agents.nn.observations import NetworkInput, ObservationSpec, Stacks
from agents.nn.optimizers import Adam
from agents.nn.pooled import PooledEncoder

_SMALL_SHARE, _AVERAGE_EVERY = 0.02, 8  # small moves of an average are made several at once
_FIT_EVERY, _WHITENED_ON = 500, 256  # updates, and pictures
_HELPED_PER_ROW = 15
_MOST_OWED_STEPS = 1000  # a learner that cannot keep up with its phones lets the rest go


class OffPolicySettings(NetworkSettings):
    """`gamma`, `n_step` and `longest_hold` are in steps, and override their settings in seconds."""

    horizon_s: float = Field(3.9, gt=0)
    gamma: float | None = Field(None, ge=0, le=1)
    return_s: float = Field(0.6, gt=0)
    n_step: int | None = Field(None, ge=1, le=100)
    hold_s: float = Field(0.8, gt=0)
    longest_hold: int | None = Field(None, ge=1)
    scale_rewards: bool = True
    encoder: Literal["flat", "pooled"] = "flat"
    matrix_learning_rate: float = Field(1e-4, gt=0)
    weight_decay: float = Field(2e-4, ge=0, lt=1)
    batch_size: int = Field(32, ge=1, le=16_384)
    updates_per_step: float = Field(1, gt=0)
    warmup_steps: int = Field(300, ge=20)
    replay_size: int = Field(100_000, ge=200)
    priority: float = Field(0, ge=0, le=1)
    priority_correction: float = Field(0.5, ge=0, le=1)
    tau: float = Field(0.02, gt=0, le=1)
    averaging: float = Field(0.005, gt=0, le=1)
    initial_value: float = 3.0
    curiosity: float = Field(2, ge=0)
    curious_anywhere: bool = False
    demo_share: float = Field(0.25, ge=0, lt=1)
    pretrain_updates: int = Field(1000, ge=0)

    shaping = (*NetworkSettings.shaping, "scale_rewards")
    first_release = {"scale_rewards": False, "encoder": "flat", "curious_anywhere": True}
    unscaled = {"initial_value": 1, "curiosity": 0.6}


def encoder_for(
    spec: ObservationSpec, s: OffPolicySettings, layers: int
) -> Encoder | PooledEncoder:
    """`layers` is for a task without pictures."""
    if spec.pictures and s.encoder == "pooled":
        return PooledEncoder(spec, s.features, s.channels)
    return Encoder(spec, s.features, s.channels, layers)


@dataclass(frozen=True)
class Tensors:
    """A batch on the learner's device. The actions of its last `shown` rows are to be imitated."""

    now: NetworkInput
    actions: torch.Tensor
    returns: torch.Tensor
    discounts: torch.Tensor
    later: NetworkInput | None
    weights: torch.Tensor
    shown: int


@dataclass(frozen=True)
class Update:
    """`errors` has each row's temporal-difference error, and `values` its observation's value."""

    metrics: dict[str, float]
    errors: torch.Tensor
    values: torch.Tensor | None = None


class OffPolicyAgent(NetworkAgent[Network]):
    """A subclass hands its network to `adopt`, adds its optimisers to `parts`, and writes `update`.

    `shown` says that it has demonstrations, and `camera_motion` is that of its `Novelty`. A copy in
    another process is only told both.
    """

    replay: Replay
    short_updates = True

    def __init__(
        self, task: Task, settings: OffPolicySettings, seed: int, device: torch.device
    ) -> None:
        super().__init__(task, settings, seed, device)
        s = self._common = settings
        novelty = None
        if s.curiosity and self.spec.pictures:
            novelty = Novelty(self.spec.frame_shape, s.replay_size, s.curiosity, s.curious_anywhere)
        self.replay = Replay(task, self.spec, s.replay_size, s.priority, novelty)
        self.demos: Replay | None = None
        self._updates_owed, self.shown, self.camera_motion = 0.0, False, 1.0
        self.reward_scale, self._muon = RewardScale(), list[Muon]()
        gamma = math.exp(-task.step_s / s.horizon_s) if s.gamma is None else s.gamma
        steps = s.n_step or min(self.steps_in(s.return_s), 100)
        self.returns = Returns(
            steps, gamma, None, self.reward_scale if s.scale_rewards else np.asarray
        )
        self.longest_hold = s.longest_hold or self.steps_in(s.hold_s)

    def steps_in(self, seconds: float) -> int:
        return max(1, round(seconds / self.task.step_s))

    def adopt(self, network: Network) -> None:
        if self._common.scale_rewards:  # it goes wherever the weights go
            network.register_buffer("reward_unit", torch.ones(()))
        self.online = self.acting = network.to(self.device)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.steady = copy.deepcopy(self.target)
        self.parts = {"online": self.online, "target": self.target, "steady": self.steady}

    def adam_for(self, parameters: Iterable[torch.nn.Parameter]) -> Adam:
        """But a pooled encoder's matrices go to Muon. `descend` moves both."""
        s, matrices = self._common, []
        for encoder in self._pooled(self.online):
            matrices = encoder.matrices()
            self._muon.append(Muon(matrices, s.matrix_learning_rate, s.weight_decay))
            self.parts["muon"] = self._muon[-1]
        rest = [p for p in parameters if not any(p is matrix for matrix in matrices)]
        return Adam(rest, s.learning_rate)

    def descend(self, loss: torch.Tensor, adam: Adam, keep_graph: bool = False) -> None:
        for optimizer in (adam, *self._muon):
            optimizer.zero_grad()
        loss.backward(retain_graph=keep_graph)
        for optimizer in (adam, *self._muon):
            optimizer.step()

    @abstractmethod
    def update(self, batch: Tensors) -> Update: ...

    def observe(self, transition: Transition) -> None:
        super().observe(transition)
        self.replay.add(transition)
        self._note_camera()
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
            if self.updates % _FIT_EVERY == 0:
                self.deferred.finish()
                self._fit_to_experience()
            metrics = self._update_once()
            # The greedy policy changes with every batch; an average of its weights plays better.
            share = max(self._common.averaging, 5 / (self.updates + 4))
            every = 1 if share > _SMALL_SHARE else _AVERAGE_EVERY
            if self.updates % every == 0:
                self.deferred.add(partial(self._average, 1 - (1 - share) ** every))
        self.deferred.start()
        return metrics

    def start_from(self, weights: Weights) -> None:
        super().start_from(weights)
        if "reward_unit" in weights:
            self.reward_scale.unit, self.reward_scale.inherited = (
                float(weights["reward_unit"]),
                True,
            )

    def actor_state(self) -> dict[str, Any]:
        return super().actor_state() | {"shown": self.shown, "camera_motion": self.camera_motion}

    def load_actor_state(self, actor_state: dict[str, Any]) -> None:
        super().load_actor_state(actor_state)
        self.shown, self.camera_motion = actor_state["shown"], actor_state["camera_motion"]

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "owed": self._updates_owed,
            "replay": self.replay.state(),
            "reward_scale": vars(self.reward_scale).copy(),
            "demo_values": self.demos.values if self.demos else (),
        }

    def load_state(self, state: dict[str, Any]) -> None:
        super().load_state(state)
        self._updates_owed = state["owed"]
        self.replay.load_state(state["replay"])
        self._note_camera()
        if scale := state.get("reward_scale"):
            vars(self.reward_scale).update({key: scale[key] for key in vars(self.reward_scale)})
        if self.demos and len(values := state.get("demo_values", ())) == len(self.demos.values):
            self.demos.values[:] = values

    @property
    def buffers(self) -> list[Replay]:
        """Those that hold anything."""
        return [buffer for buffer in (self.replay, self.demos) if buffer]

    def _average(self, share: float) -> None:
        with self.averaging:
            follow(self.steady, self.online, share)

    def _note_camera(self) -> None:
        if self.replay.novelty:
            self.camera_motion = self.replay.novelty.camera_motion

    def _pooled(self, network: torch.nn.Module) -> list[PooledEncoder]:
        return [part for part in network.modules() if isinstance(part, PooledEncoder)]

    def _fit_to_experience(self) -> None:
        self.reward_scale.fit(np.concatenate([buffer.rewards for buffer in self.buffers]))
        for network in (self.online, self.target, self.steady) * self._common.scale_rewards:
            network.get_buffer("reward_unit").fill_(self.reward_scale.unit)
        if all(encoder.fitted for encoder in self._pooled(self.online)):
            return
        sample = self.buffers[-1].sample(_WHITENED_ON, Returns(1, 0, 0), self.rng)
        seen = self.spec.seen(sample.now)
        with self.averaging:
            for network in (self.online, self.target, self.steady):
                self._pooled(network)[0].fit(seen)

    def _update_once(self) -> dict[str, float]:
        s = self._common
        demo_share = s.demo_share if len(self.replay) > s.batch_size else 1
        shown = round(demo_share * s.batch_size) if self.demos else 0
        # A few stray touches must not fill a share of every batch.
        helped = min(self.replay.helped // _HELPED_PER_ROW, int(s.demo_share * s.batch_size))
        helped //= 1 + bool(shown)
        shown -= min(helped, shown)
        own = s.batch_size - shown - helped
        sources = (
            (self.replay, own, False),
            (self.replay, helped, True),
            (self.demos, shown, False),
        )
        drawn = [
            (b, b.sample(size, self.returns, self.rng, h)) for b, size, h in sources if b and size
        ]
        parts = [part for _, part in drawn]
        # Rows that are drawn more often count for less.
        weights = [(part.chances.min() / part.chances) ** s.priority_correction for part in parts]

        def joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
            return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

        def tensor(name: str) -> torch.Tensor:
            return torch.from_numpy(joined([getattr(part, name) for part in parts])).to(self.device)

        def seen(stacks: Sequence[Stacks]) -> NetworkInput:
            return self.spec.seen(Stacks(*map(joined, zip(*stacks, strict=True))))

        now, ahead = seen([p.now for p in parts]), [p.later for p in parts if p.later]
        scaled = torch.from_numpy(joined([w / w.mean() for w in weights])).float().to(self.device)
        # Before any play, nothing can correct the value of an action that was never tried.
        imitated = shown + helped if self.steps or self.demos else s.batch_size
        rows = tensor("actions"), tensor("returns"), tensor("discounts")
        batch = Tensors(now, *rows, seen(ahead) if ahead else None, scaled, imitated)
        self.deferred.finish()
        self.begin_update()
        update = self.update(batch)
        if not update.errors.isfinite().all():  # they must not reach what is stored
            return update.metrics | {"loss": float("nan")}
        if self.replay.priorities and own:
            self.replay.priorities.update(parts[0].slots, update.errors[:own].cpu().numpy())
        if update.values is not None:
            sizes = [len(part.slots) for part in parts]
            for (buffer, part), values in zip(drawn, update.values.cpu().split(sizes), strict=True):
                buffer.values[part.slots - 1] = values.numpy()
        return update.metrics
