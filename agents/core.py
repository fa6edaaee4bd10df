"""What every agent offers. Acting is apart from learning, so that one loop serves them all."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import gymnasium
import numpy as np
import pydantic

Weights = dict[str, Any]  # tensors by name


class UnfitTask(Exception):
    """The agent, as it is set, cannot work on this task. The message has the fix."""


class Settings(pydantic.BaseModel):
    """A `preset` changes the defaults; settings that are given still win.

    Weights fit only a network whose `shaping` settings are the same.
    """

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    shaping: ClassVar[tuple[str, ...]] = (
        "channels", "features", "shift_px", "hidden",
        "dueling", "bins", "lowest_value", "highest_value",
    )  # fmt: skip

    @pydantic.model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and cls.presets and "preset" in given):
            return given
        if not isinstance(name := given["preset"], str) or name not in cls.presets:
            raise ValueError(f"preset must be one of: {', '.join(cls.presets)}")
        return cls.presets[name] | {key: value for key, value in given.items() if key != "preset"}


@dataclass(frozen=True)
class Task:
    """Observations are uint8 pictures, channels first, or vectors of floats.

    The first axis stacks `frames` frames, oldest first; an episode opens with one repeated. With
    `stripes`, the last channel of each frame is no picture, but that many numbers side by side.
    """

    observation_space: gymnasium.spaces.Box
    action_space: gymnasium.Space[Any]
    frames: int = 1
    stripes: int = 0


@dataclass(frozen=True)
class Transition:
    """`terminated` says that nothing follows, unlike a time limit. `first` opens an episode."""

    observation: np.ndarray
    action: Any
    reward: float
    next_observation: np.ndarray
    terminated: bool
    first: bool


class Actor(Protocol):
    def begin_episode(self) -> None: ...

    def act(self, observation: np.ndarray) -> Any: ...


class Learner(Protocol):
    def observe(self, transition: Transition) -> None:
        """Takes transitions in the order of play. An episode may break off at any of them."""

    def learn(self, most: int | None = None) -> dict[str, float]:
        """Makes up to `most` updates that are due. Returns metrics, with `loss`; {} if none."""


class Agent(Learner, Protocol):
    def actor(self, explore: bool, weights: Weights | None = None) -> Actor:
        """An actor on `weights`; else on the learner's own, or their last published copy."""

    def weights(self) -> Weights:
        """A copy of all that acting needs, as it is now."""

    def start_from(self, weights: Weights) -> None:
        """Takes another run's weights, and explores less for it."""

    def study(self, transitions: Iterable[Transition], demonstrated: bool) -> None:
        """Takes recorded play, and owes updates on it. If `demonstrated`, it is always imitated."""

    def idle(self) -> None:
        """Owes the updates of one step, for a step's time that passed in a reset or a menu."""

    def publish(self) -> None:
        """Gives actors a copy of the weights, which learning in another thread cannot disturb."""

    def state(self) -> dict[str, Any]:
        """Tensors and plain values only, so that loading them never runs code."""

    def load_state(self, state: dict[str, Any]) -> None: ...


def linear(start: float, end: float, steps: int, step: int) -> float:
    return start + (end - start) * min(1.0, step / max(steps, 1))
