"""Play that an on-policy learner has yet to use: unbroken stretches, kept apart by source."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agents.core import Transition
from agents.nn.observations import Stacks, Views


@dataclass
class Trail:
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


def stacked(trails: Sequence[Trail]) -> Stacks:
    """Every observation of each trail in turn, its last one too."""
    return Stacks(
        np.stack([row for trail in trails for row in trail.pixels]),
        np.stack([row for trail in trails for row in trail.numbers]),
    )


class Trails:
    """Transitions that the policy did not sample, as in evaluation, are left out."""

    def __init__(self, views: Views) -> None:
        self._views = views
        self._all: list[Trail] = []
        self._open: dict[int, Trail] = {}
        self.steps = 0

    def add(self, transition: Transition) -> None:
        trail, memo = self._open.pop(transition.source, None), transition.memo
        if "sample" not in memo:
            return
        if trail is None or transition.first:
            pixels, numbers = self._views.cropped(transition.observation[None])
            self._all.append(trail := Trail(transition.source, [pixels[0]], [numbers[0]]))
        pixels, numbers = self._views.cropped(transition.next_observation[None])
        trail.pixels.append(pixels[0])
        trail.numbers.append(numbers[0])
        trail.samples.append(memo["sample"])
        trail.logs.append(float(memo["log"]))
        trail.memories.append(memo["memory"])
        trail.rewards.append(float(transition.reward))
        trail.terminated = bool(transition.terminated)
        self._open[transition.source], self.steps = trail, self.steps + 1

    @property
    def sources(self) -> int:
        return len(self._open)

    def take(self) -> list[Trail]:
        trails, self._all, self._open, self.steps = self._all, [], {}, 0
        return trails

    def state(self) -> list[dict[str, Any]]:
        return [{k: np.array(v) for k, v in vars(trail).items()} for trail in self._all]

    def load_state(self, state: list[dict[str, Any]]) -> None:
        self._all = []
        for saved in state:
            fields: dict[str, Any] = {k: list(v) if v.ndim else v.item() for k, v in saved.items()}
            self._all.append(Trail(**fields))
        self._open = {trail.source: trail for trail in self._all}
        self.steps = sum(map(len, self._all))
