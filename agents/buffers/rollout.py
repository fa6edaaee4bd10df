"""Play that an on-policy learner has yet to use: unbroken stretches, kept apart by source."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agents.core import Transition
from agents.nn.observations import ObservationSpec, Stacks


@dataclass
class Trajectory:
    """`pixels` and `numbers` have one row more than the rest: what the last action led to."""

    source: int
    pixels: list[np.ndarray]
    numbers: list[np.ndarray]
    samples: list[np.ndarray] = field(default_factory=list)
    logs: list[float] = field(default_factory=list)
    memories: list[np.ndarray] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminated: bool = False

    def __len__(self) -> int:
        return len(self.rewards)


def stacked(trajectories: Sequence[Trajectory]) -> Stacks:
    """Every observation of each trajectory in turn, its last one too."""
    return Stacks(
        np.stack([row for trajectory in trajectories for row in trajectory.pixels]),
        np.stack([row for trajectory in trajectories for row in trajectory.numbers]),
    )


class RolloutBuffer:
    """Transitions that the policy did not sample, as in evaluation, are left out."""

    def __init__(self, spec: ObservationSpec) -> None:
        self._spec = spec
        self._all: list[Trajectory] = []
        self._open: dict[int, Trajectory] = {}
        self.steps = 0

    def add(self, transition: Transition) -> None:
        trajectory, extras = self._open.pop(transition.source, None), transition.extras
        if "sample" not in extras:
            return
        if trajectory is None or transition.first:
            pixels, numbers = self._spec.cropped(transition.observation[None])
            self._all.append(trajectory := Trajectory(transition.source, [pixels[0]], [numbers[0]]))
        pixels, numbers = self._spec.cropped(transition.next_observation[None])
        trajectory.pixels.append(pixels[0])
        trajectory.numbers.append(numbers[0])
        trajectory.samples.append(extras["sample"])
        trajectory.logs.append(float(extras["log"]))
        trajectory.memories.append(extras["memory"])
        trajectory.rewards.append(float(transition.reward))
        trajectory.terminated = bool(transition.terminated)
        self._open[transition.source], self.steps = trajectory, self.steps + 1

    @property
    def sources(self) -> int:
        return len(self._open)

    def take(self) -> list[Trajectory]:
        trajectories, self._all, self._open, self.steps = self._all, [], {}, 0
        return trajectories

    def state(self) -> list[dict[str, Any]]:
        return [{k: np.array(v) for k, v in vars(trajectory).items()} for trajectory in self._all]

    def load_state(self, state: list[dict[str, Any]]) -> None:
        self._all = []
        for saved in state:
            fields: dict[str, Any] = {k: list(v) if v.ndim else v.item() for k, v in saved.items()}
            self._all.append(Trajectory(**fields))
        self._open = {trajectory.source: trajectory for trajectory in self._all}
        self.steps = sum(map(len, self._all))
