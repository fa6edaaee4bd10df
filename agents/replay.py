"""Experience replay that stores each frame once, and samples n-step returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agents.core import Task, Transition
from agents.novelty import Novelty
from agents.priorities import Priorities
from agents.views import Stacks, Views


@dataclass(frozen=True)
class Batch:
    """The target of a row is `returns + discounts * value(later)`. Pictures are cropped.

    `chances` are those of drawing each row, up to a common factor.
    """

    now: Stacks
    actions: np.ndarray
    returns: np.ndarray
    discounts: np.ndarray
    later: Stacks
    slots: np.ndarray
    chances: np.ndarray


class Replay:
    """A ring of slots. Each holds a frame, and the action and reward that led to that frame.

    An episode's first slot has no action. Stacks are put together again when sampled.
    """

    def __init__(
        self, task: Task, views: Views, capacity: int, priority: float = 0, curiosity: float = 0
    ) -> None:
        self._views, self._capacity = views, capacity
        self._pixels = np.zeros((capacity, *views.frame_shape), np.uint8)
        self._crops = sliding_window_view(self._pixels, views.size, axis=(2, 3))
        self._numbers = np.zeros((capacity, views.frame_numbers), np.float32)
        action_shape = task.action_space.shape or ()
        self._actions = np.zeros((capacity, *action_shape), task.action_space.dtype)
        self._rewards = np.zeros(capacity, np.float32)
        self._terminated = np.zeros(capacity, bool)
        self._ages = np.zeros(capacity, np.int64)  # steps since the episode began
        self._written = 0
        self.priorities = Priorities(capacity, priority) if priority else None
        curious = curiosity and views.pictures
        self.novelty = Novelty(views.frame_shape, capacity, curiosity) if curious else None

    @classmethod
    def holding(cls, task: Task, views: Views, transitions: Sequence[Transition]) -> Self:
        replay = cls(
            task, views, len(transitions) + sum(t.first for t in transitions) + views.frames + 1
        )
        for transition in transitions:
            replay.add(transition)
        return replay

    def __len__(self) -> int:
        return min(self._written, self._capacity)

    def add(self, transition: Transition) -> None:
        if transition.first or not self._written:
            self._put(transition.observation, age=0)
        age = self._ages[(self._written - 1) % self._capacity] + 1
        slot = self._put(transition.next_observation, age)
        self._actions[slot] = transition.action
        self._rewards[slot] = transition.reward
        self._terminated[slot] = transition.terminated

    def sample(self, size: int, n_step: int, gamma: float, rng: np.random.Generator) -> Batch:
        chosen, chances = self._draw(size, rng)
        ahead = chosen[:, None] + np.arange(n_step)
        goes_on = (ahead < self._written) & (self._ages[ahead % self._capacity] > 0)
        counted = np.logical_and.accumulate(goes_on, axis=1)
        weights = counted * gamma ** np.arange(n_step)
        steps = counted.sum(axis=1)
        last = chosen + steps - 1
        # Only the game's own end stops the bootstrap; an episode that was cut off does not.
        discounts = gamma**steps * ~self._terminated[last % self._capacity]
        rewards = self._rewards[ahead % self._capacity]
        if self.novelty:
            rewards = rewards + self.novelty.bonuses(ahead % self._capacity)
        return Batch(
            now=self._stacks(chosen - 1, rng),
            actions=self._actions[chosen % self._capacity],
            returns=(weights * rewards).sum(axis=1, dtype=np.float32),
            discounts=discounts.astype(np.float32),
            later=self._stacks(last, rng),
            slots=chosen % self._capacity,
            chances=chances,
        )

    @property
    def _oldest(self) -> int:
        """Older slots are left out, since the frames before them have been overwritten."""
        return max(0, self._written - self._capacity + self._views.frames)

    def _draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Transitions, by their count since the very first."""
        if self.priorities:
            slots, chances = self.priorities.draw(size, rng)
            return self._oldest + (slots - self._oldest) % self._capacity, chances
        chosen = rng.integers(self._oldest, self._written, size)
        while (opening := self._ages[chosen % self._capacity] == 0).any():
            chosen[opening] = rng.integers(self._oldest, self._written, int(opening.sum()))
        return chosen, np.ones(size)

    def _put(self, observation: np.ndarray, age: int) -> int:
        slot = self._written % self._capacity
        pixels, numbers = self._views.split(observation[None])
        self._pixels[slot], self._numbers[slot], self._ages[slot] = (
            pixels[0, -1],
            numbers[0, -1],
            age,
        )
        self._written += 1
        if self.novelty:
            self.novelty.visit(slot, pixels[0, -1])
        if self.priorities:
            (self.priorities.open if age else self.priorities.close)(slot)
            if self._oldest:
                self.priorities.close((self._oldest - 1) % self._capacity)
        return slot

    def _stacks(self, newest: np.ndarray, rng: np.random.Generator) -> Stacks:
        ages = self._ages[newest % self._capacity, None]
        slots = (
            newest[:, None] - np.minimum(np.arange(self._views.frames)[::-1], ages)
        ) % self._capacity
        top, left = rng.integers(0, 2 * self._views.shift_px + 1, (2, len(newest), 1))
        return Stacks(self._crops[slots, :, top, left], self._numbers[slots])
