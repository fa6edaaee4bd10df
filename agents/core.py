"""What every agent offers. Acting is apart from learning, so that one loop serves them all."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, ClassVar, Protocol

import gymnasium
import numpy as np
import pydantic

Weights = dict[str, Any]  # tensors by name
Extras = Mapping[str, np.ndarray]


class UnfitTask(Exception):
    """The agent, as it is set, cannot work on this task. The message has the fix."""


_IN_STEPS = {
    "horizon_s": "gamma", "return_s": "n_step", "hold_s": "longest_hold",
    "stalled_s": "stalled_steps",
}  # fmt: skip


def layered(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """A setting in seconds also clears its form in steps, which would win if it were inherited."""
    cleared = [key for seconds, key in _IN_STEPS.items() if seconds in upper and key in lower]
    return {**lower, **dict.fromkeys(cleared), **upper}


class Settings(pydantic.BaseModel):
    """A `preset` changes the defaults; settings that are given still win.

    Weights fit only a network whose `shaping` settings are the same.
    """

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    # What a run of the first release had in effect, of settings that did not exist then.
    first_release: ClassVar[dict[str, Any]] = {}
    # Settings that have an effect only with others, and so bring those with them.
    implied: ClassVar[dict[str, dict[str, Any]]] = {}
    # The defaults that differ where `scale_rewards` is off.
    unscaled: ClassVar[dict[str, Any]] = {}
    shaping: ClassVar[tuple[str, ...]] = (
        "channels", "features", "shift_px", "hidden", "dueling", "bins", "lowest_value",
        "highest_value", "critics", "value_network", "shared", "memory", "normalise", "encoder",
    )  # fmt: skip

    @pydantic.model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given.keys() & cls.implied.keys():
            given = cls.implied[key] | given
        if cls.presets and "preset" in given:
            if not isinstance(name := given["preset"], str) or name not in cls.presets:
                raise ValueError(f"preset must be one of: {', '.join(cls.presets)}")
            own = {key: value for key, value in given.items() if key != "preset"}
            given = layered(cls.presets[name], own)
        return given if given.get("scale_rewards", True) else cls.unscaled | given


@dataclass(frozen=True)
class Task:
    """Observations are uint8 pictures, channels first; vectors of floats; or, for a `Dict` space,
    numpy records that have both, as `pixels` and `numbers`.

    The first axis stacks `frames` frames, oldest first; an episode opens with one repeated. With
    `stripes`, the last channel of each frame is no picture, but that many numbers side by side.
    A step lasts `step_s` in the game, which gives settings in seconds their meaning.
    """

    observation_space: gymnasium.spaces.Box | gymnasium.spaces.Dict
    action_space: gymnasium.Space[Any]
    frames: int = 1
    stripes: int = 0
    step_s: float = 0.1

    @property
    def pictures(self) -> bool:
        blank = self.blank()
        return blank.ndim == 3 or bool(blank.dtype.names)

    def blank(self) -> np.ndarray:
        """An observation of zeros."""
        space = self.observation_space
        if isinstance(space, gymnasium.spaces.Dict):
            return np.zeros((), [(name, part.dtype, part.shape) for name, part in space.items()])
        return np.zeros(space.shape, space.dtype)


class Help(IntEnum):
    """What a person who has taken over did in a step. A rest is worth imitating only if they act
    again, since the last ones are just the wait until the agent has the game back."""

    NONE, RESTED, ACTED = range(3)


@dataclass(frozen=True)
class Transition:
    """`terminated` says that nothing follows, unlike a time limit. Unless `first`, it follows the
    last one from its `source`. `extras` is the actor's, from when it chose the action."""

    observation: np.ndarray
    action: Any
    reward: float
    next_observation: np.ndarray
    terminated: bool
    first: bool
    source: int = 0
    extras: Extras = field(default_factory=dict)
    help: Help = Help.NONE


class Actor(ABC):
    """`extras` is what it knew as it last acted: `scores` for people, and the rest for learning.

    It is `greedy` if it would make the same choice for ever, and no learning depends on that.
    """

    extras: Extras = {}
    greedy = False

    def begin_episode(self) -> None:  # noqa: B027
        """Forgets the last one."""

    @abstractmethod
    def act(self, observation: np.ndarray) -> Any: ...

    def warm_up(self, blank: np.ndarray) -> None:
        """A first action is slow, and would make a step late."""
        self.act(blank)

    def observe_reward(self, reward: float) -> None:  # noqa: B027
        """Takes what its last action earned."""


class Learner(Protocol):
    def observe(self, transition: Transition) -> None:
        """Takes transitions in the order of play. An episode may break off at any of them."""

    def learn(self, most: int | None = None) -> dict[str, float]:
        """Makes up to `most` updates that are due. Returns metrics, with `loss`; {} if none."""


class StoredReplay(Protocol):
    """A replay buffer, as checkpoints store it: in pieces, by the count of slots ever `written`."""

    capacity: int
    written: int

    @property
    def bytes_per_step(self) -> int: ...

    def __len__(self) -> int: ...

    def slots(self, start: int, stop: int) -> dict[str, np.ndarray]: ...

    def restore(self, pieces: Iterable[tuple[int, Mapping[str, np.ndarray]]]) -> None: ...


class Agent(ABC):
    """A `Learner`, and the maker of its actors. By itself it keeps and learns nothing.

    `progress` is the share of the run that is done. A copy that plays in another process sends
    `steps_per_batch` steps at a time. With `short_updates`, `learn(most=1)` takes only one batch.
    """

    short_updates = False
    steps = 0
    progress = 0.0
    steps_per_batch = 16
    replay: StoredReplay | None = None

    @abstractmethod
    def actor(self, explore: bool, weights: Weights | None = None) -> Actor:
        """An actor on `weights`; else on the learner's own, or their last published copy."""

    def observe(self, transition: Transition) -> None:
        self.steps += 1

    def learn(self, most: int | None = None) -> dict[str, float]:
        return {}

    def overlapping(self) -> AbstractContextManager[None]:
        """Within it, `learn` may return while a second thread ends the update. The results are the
        same, since its own methods and its actors wait for the weights."""
        return nullcontext()

    def idle(self) -> None:  # noqa: B027
        """Owes the updates of one step, for a step's time that passed in a reset or a menu."""

    def learn_offline(self, transitions: Iterable[Transition], demonstrated: bool) -> None:
        """Takes recorded play, and owes updates on it. If `demonstrated`, it is always imitated."""
        raise UnfitTask("This agent cannot learn from recordings.")

    def weights(self) -> Weights:
        """A copy of all that playing needs, as it is now."""
        return {}

    def start_from(self, weights: Weights) -> None:  # noqa: B027
        """Takes another run's weights, and explores less for it."""

    def publish(self) -> None:  # noqa: B027
        """Gives actors a copy of the weights, which learning in another thread cannot disturb."""

    def pack(self, transitions: Sequence[Transition]) -> Any:
        """What a copy in another process makes of its play, for `receive`."""
        return transitions

    def receive(self, pack: Any) -> None:
        for transition in pack:
            self.observe(transition)

    def actor_state(self) -> dict[str, Any]:
        """All that a copy in another process needs in order to explore, for `load_actor_state`."""
        return {"steps": self.steps, "progress": self.progress}

    def load_actor_state(self, actor_state: dict[str, Any]) -> None:
        self.steps, self.progress = actor_state["steps"], actor_state["progress"]

    def state(self) -> dict[str, Any]:
        """All that learning needs but the slots of `replay`: tensors, arrays and plain values."""
        return {"steps": self.steps, "progress": self.progress}

    def load_state(self, state: dict[str, Any]) -> None:
        self.steps, self.progress = state["steps"], state["progress"]
