"""Experience replay that stores each frame once, and samples n-step returns."""

from dataclasses import dataclass

import numpy as np

from agents.core import Task, Transition


@dataclass(frozen=True)
class Batch:
    """The target of a row is `returns + discounts * value(next_observations)`."""

    observations: np.ndarray
    actions: np.ndarray
    returns: np.ndarray
    discounts: np.ndarray
    next_observations: np.ndarray


class Replay:
    """A ring of slots. Each holds a frame, and the action and reward that led to that frame.

    An episode's first slot has no action. Stacks are put together again when sampled.
    """

    def __init__(self, task: Task, capacity: int, n_step: int, gamma: float) -> None:
        space = task.observation_space
        self._stack, self._n_step, self._gamma = task.frames, n_step, gamma
        self._shape, self._capacity = space.shape, capacity
        self._depth = space.shape[0] // task.frames
        self._frames = np.zeros((capacity, self._depth, *space.shape[1:]), space.dtype)
        action_shape = task.action_space.shape or ()
        self._actions = np.zeros((capacity, *action_shape), task.action_space.dtype)
        self._rewards = np.zeros(capacity, np.float32)
        self._terminated = np.zeros(capacity, bool)
        self._ages = np.zeros(capacity, np.int64)  # steps since the episode began
        self._written = 0

    def __len__(self) -> int:
        return min(self._written, self._capacity)

    @property
    def nbytes(self) -> int:
        return self._frames.nbytes

    def add(self, transition: Transition) -> None:
        if transition.first or not self._written:
            self._put(transition.observation, age=0)
        age = self._ages[(self._written - 1) % self._capacity] + 1
        slot = self._put(transition.next_observation, age)
        self._actions[slot] = transition.action
        self._rewards[slot] = transition.reward
        self._terminated[slot] = transition.terminated

    def sample(self, size: int, rng: np.random.Generator) -> Batch:
        # The oldest slots are left out, since the frames before them have been overwritten.
        oldest = max(0, self._written - self._capacity + self._stack)
        chosen = rng.integers(oldest, self._written, size)
        while (opening := self._ages[chosen % self._capacity] == 0).any():
            chosen[opening] = rng.integers(oldest, self._written, int(opening.sum()))
        ahead = chosen[:, None] + np.arange(self._n_step)
        goes_on = (ahead < self._written) & (self._ages[ahead % self._capacity] > 0)
        counted = np.logical_and.accumulate(goes_on, axis=1)
        weights = counted * self._gamma ** np.arange(self._n_step)
        steps = counted.sum(axis=1)
        last = chosen + steps - 1
        # Only the game's own end stops the bootstrap; an episode that was cut off does not.
        discounts = self._gamma**steps * ~self._terminated[last % self._capacity]
        return Batch(
            observations=self._stacks(chosen - 1),
            actions=self._actions[chosen % self._capacity],
            returns=(weights * self._rewards[ahead % self._capacity]).sum(axis=1, dtype=np.float32),
            discounts=discounts.astype(np.float32),
            next_observations=self._stacks(last),
        )

    def _put(self, observation: np.ndarray, age: int) -> int:
        slot = self._written % self._capacity
        self._frames[slot], self._ages[slot] = observation[-self._depth :], age
        self._written += 1
        return slot

    def _stacks(self, newest: np.ndarray) -> np.ndarray:
        back = np.minimum(np.arange(self._stack)[::-1], self._ages[newest % self._capacity, None])
        return self._frames[(newest[:, None] - back) % self._capacity].reshape(-1, *self._shape)
