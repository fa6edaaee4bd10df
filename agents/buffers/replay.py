"""Experience replay that stores each frame once, and samples returns of several steps."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agents.buffers.novelty import Novelty
from agents.buffers.priorities import Priorities
from agents.core import Help, Task, Transition
from agents.nn.observations import ObservationSpec, Stacks

_STRETCH = 32  # steps of one source that are gathered before it takes its turn


@dataclass(frozen=True)
class Returns:
    """How a return is made: of at most `steps` rewards, each put through `scale`.

    With a `trace`, it is Peng's λ-return over the values that are stored with the slots.
    """

    steps: int
    gamma: float
    trace: float | None = None
    scale: Callable[[np.ndarray], np.ndarray] = np.asarray


@dataclass(frozen=True)
class Batch:
    """The target of a row is `returns + discounts * value(later)`, or with a trace just `returns`.
    Pictures are cropped.

    `chances` are those of drawing each row, up to a common factor.
    """

    now: Stacks
    actions: np.ndarray
    returns: np.ndarray
    discounts: np.ndarray
    later: Stacks | None
    slots: np.ndarray
    chances: np.ndarray


class Replay:
    """A ring of slots. Each holds a frame, and the action and reward that led to that frame.

    Stacks are put together again when sampled, so a stretch of play opens with slots that have no
    action, for the frames of its first stack. Several sources take turns, in stretches.

    `values` has each slot's value, as of the last time that the learner saw it. That stands in for
    a target network, and gives every step of a return its value for nothing.
    """

    def __init__(
        self,
        task: Task,
        spec: ObservationSpec,
        capacity: int,
        priority: float = 0,
        novelty: Novelty | None = None,
    ) -> None:
        self._spec, self.capacity = spec, capacity
        self._pixels = np.zeros((capacity, *spec.frame_shape), np.uint8)
        self._crops = sliding_window_view(self._pixels, spec.size, axis=(2, 3))
        self._numbers = np.zeros((capacity, spec.frame_numbers), np.float32)
        action_shape = task.action_space.shape or ()
        self._actions = np.zeros((capacity, *action_shape), task.action_space.dtype)
        self._rewards = np.zeros(capacity, np.float32)
        self._terminated = np.zeros(capacity, bool)
        self._ages = np.zeros(capacity, np.int64)  # slots since the stretch began
        self._acted = np.zeros(capacity, bool)
        self._help = np.zeros(capacity, np.uint8)
        self._helped: list[int] = []  # the transitions to imitate, by their count
        self.values, self._valued = np.zeros(capacity, np.float32), 0
        self._source: int | None = None  # whose stretch is open
        self._waiting: dict[int, list[dict[str, Any]]] = {}
        self.written = 0
        self.priorities = Priorities(capacity, priority) if priority else None
        self.novelty = novelty

    @classmethod
    def holding(cls, task: Task, spec: ObservationSpec, transitions: Sequence[Transition]) -> Self:
        openings = spec.frames * (sum(t.first for t in transitions) + 2)
        replay = cls(task, spec, len(transitions) + openings)
        for transition in transitions:
            replay.add(transition)
        return replay

    def __len__(self) -> int:
        return min(self.written, self.capacity)

    @property
    def bytes_per_step(self) -> int:
        return sum(column[0].nbytes for column in self._columns().values())

    def add(self, transition: Transition) -> None:
        source, later = transition.source, self._spec.split(transition.next_observation[None])
        entry = {
            "later": [part[0, -1] for part in later], "action": transition.action,
            "reward": transition.reward, "terminated": transition.terminated,
            "help": int(transition.help),
        }  # fmt: skip
        waiting = self._waiting.setdefault(source, [])
        if transition.first or not (waiting or source == self._source):
            entry["opening"] = [part[0] for part in self._spec.split(transition.observation[None])]
        waiting.append(entry)
        if self._source in (None, source) or len(waiting) >= _STRETCH:
            self._source = source
            for entry in self._waiting.pop(source):
                self._append(**entry)

    @property
    def rewards(self) -> np.ndarray:
        return self._rewards[self._acted]

    @property
    def helped(self) -> int:
        """How many transitions of a person's it holds."""
        del self._helped[: bisect_left(self._helped, self._oldest)]
        return len(self._helped)

    def sample(
        self, size: int, returns: Returns, rng: np.random.Generator, helped: bool = False
    ) -> Batch:
        """If `helped`, of a person's transitions only."""
        if helped:
            picks = rng.integers(self.helped, size=size)
            chosen, chances = np.array([self._helped[pick] for pick in picks]), np.ones(size)
        else:
            chosen, chances = self._draw(size, rng)
        ahead = chosen[:, None] + np.arange(returns.steps)
        slots, gamma = ahead % self.capacity, returns.gamma
        counted = np.logical_and.accumulate((ahead < self.written) & self._acted[slots], axis=1)
        steps = counted.sum(axis=1)
        last = chosen + steps - 1
        # Only the game's own end stops the bootstrap; an episode that was cut off does not.
        discounts = gamma**steps * ~self._terminated[last % self.capacity]
        rewards = returns.scale(self._rewards[slots])
        if self.novelty and self.novelty.weight:
            rewards = rewards + self.novelty.bonuses(slots)
        if (trace := returns.trace) is not None:
            shares = np.where(ahead < last[:, None], 1 - trace, 1) * ~self._terminated[slots]
            rewards, gamma = rewards + gamma * shares * self.values[slots], gamma * trace
        weights = counted * gamma ** np.arange(returns.steps)
        return Batch(
            now=self._stacks(chosen - 1, rng),
            actions=self._actions[chosen % self.capacity],
            returns=(weights * rewards).sum(axis=1, dtype=np.float32),
            discounts=discounts.astype(np.float32),
            later=self._stacks(last, rng) if trace is None else None,
            slots=chosen % self.capacity,
            chances=chances,
        )

    def unvalued(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, Stacks]:
        """Slots whose values no batch would bring up to date: the new ones, and then those at
        which an episode was cut off. Also returns their pictures."""
        counts = np.arange(max(self._valued, self._oldest), self.written)[:size]
        self._valued = int(counts[-1]) + 1 if len(counts) else self._valued
        goes_on = np.roll(self._acted, -1)
        ends = np.flatnonzero(self._acted & ~goes_on & ~self._terminated)
        ends = rng.permutation(ends)[: min(size - len(counts), size // 4)]
        slots = np.append(counts % self.capacity, ends)
        return slots, self._stacks(slots, rng)

    def state(self) -> dict[str, Any]:
        """All but the slots, which are too many to save each time: see `slots` and `restore`."""
        aids = {"priorities": self.priorities, "novelty": self.novelty}
        turns = {"written": self.written, "source": self._source, "waiting": self._waiting}
        return (
            turns
            | {"values": self.values, "valued": self._valued}
            | {k: aid.state() for k, aid in aids.items() if aid}
        )

    def load_state(self, state: Mapping[str, Any]) -> None:
        self.written, self._source = int(state["written"]), state["source"]
        self._waiting, self._valued = state["waiting"], state.get("valued", 0)
        self.values[:] = state.get("values", 0)
        for name, aid in (("priorities", self.priorities), ("novelty", self.novelty)):
            if aid:
                aid.load_state(state[name])

    def slots(self, start: int, stop: int) -> dict[str, np.ndarray]:
        """Copies of slots that are still held, by their count since the very first."""
        places = np.arange(start, stop) % self.capacity
        return {name: column[places] for name, column in self._columns().items()}

    def restore(self, pieces: Iterable[tuple[int, Mapping[str, np.ndarray]]]) -> None:
        """Follows `load_state`. Takes each start with its `slots`, in order; any may be missing."""
        reached = 0
        self._acted[:] = False
        for start, piece in pieces:
            counts = start + np.arange(len(piece["ages"]))
            wanted = (counts >= self.written - self.capacity) & (counts < self.written)
            places = counts[wanted] % self.capacity
            for name, column in self._columns().items():
                column[places] = 0 if name == "help" and name not in piece else piece[name][wanted]
            if start > reached:  # the frames before these are lost
                self._acted[places[: self._spec.frames]] = False
            reached = start + len(counts)
        self._acted[np.arange(self.written - len(self), self._oldest) % self.capacity] = False
        held = np.arange(self._oldest, self.written)
        self._helped = held[
            (self._acted & (self._help == Help.ACTED))[held % self.capacity]
        ].tolist()
        if self.priorities:
            self.priorities.keep_only(self._acted)
        if not self._acted.any():
            self.written, self._source, self._valued = 0, None, 0

    def _columns(self) -> dict[str, np.ndarray]:
        names = ("pixels", "numbers", "actions", "rewards", "terminated", "ages", "acted", "help")
        return {name: getattr(self, f"_{name}") for name in names}

    @property
    def _oldest(self) -> int:
        """Older slots are left out, since the frames before them have been overwritten."""
        return max(0, self.written - self.capacity + self._spec.frames)

    def _draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Transitions, by their count since the very first."""
        if self.priorities:
            slots, chances = self.priorities.draw(size, rng)
            return self._oldest + (slots - self._oldest) % self.capacity, chances
        chosen = rng.integers(self._oldest, self.written, size)
        while (opening := ~self._acted[chosen % self.capacity]).any():
            chosen[opening] = rng.integers(self._oldest, self.written, int(opening.sum()))
        return chosen, np.ones(size)

    def _append(
        self,
        later: Sequence[np.ndarray],
        action: Any,
        reward: float,
        terminated: bool,
        opening: Sequence[np.ndarray] = (),
        help: int = 0,
    ) -> None:
        if opening:
            pixels, numbers = opening
            repeats = (pixels == pixels[-1]).all() and (numbers == numbers[-1]).all()
            for age, frame in enumerate([-1] if repeats else range(len(pixels))):
                self._put(pixels[frame], numbers[frame], age, acted=False)
        age = self._ages[(self.written - 1) % self.capacity] + 1
        slot = self._put(later[0], later[1], age, acted=True)
        self._actions[slot], self._rewards[slot] = action, reward
        self._terminated[slot], self._help[slot] = terminated, help
        if help == Help.ACTED:  # so the rests before it were meant
            first = self.written - 1
            while first > self._oldest and self._help[(first - 1) % self.capacity] == Help.RESTED:
                first -= 1
            self._help[np.arange(first, self.written) % self.capacity] = Help.ACTED
            self._helped += range(first, self.written)

    def _put(self, pixels: np.ndarray, numbers: np.ndarray, age: int, acted: bool) -> int:
        slot = self.written % self.capacity
        self._pixels[slot], self._numbers[slot] = pixels, numbers
        self._ages[slot], self._acted[slot] = age, acted
        self._terminated[slot], self._help[slot] = False, Help.NONE
        self.values[slot] = self.values[slot - 1]  # until it has its own
        self.written += 1
        if self.novelty:
            self.novelty.visit(slot, pixels)
        if self.priorities:
            (self.priorities.open if acted else self.priorities.close)(slot)
            if self._oldest:
                self.priorities.close((self._oldest - 1) % self.capacity)
        return slot

    def _stacks(self, newest: np.ndarray, rng: np.random.Generator) -> Stacks:
        ages = self._ages[newest % self.capacity, None]
        back = np.minimum(np.arange(self._spec.frames)[::-1], ages)
        slots = (newest[:, None] - back) % self.capacity
        top, left = rng.integers(0, 2 * self._spec.shift_px + 1, (2, len(newest), 1))
        return Stacks(self._crops[slots, :, top, left], self._numbers[slots])
