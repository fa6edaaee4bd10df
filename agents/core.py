"""What every agent offers. Acting is apart from learning, so that one loop serves them all."""

from dataclasses import dataclass
from typing import Any, Protocol

import gymnasium
import numpy as np
import pydantic


class UnfitTask(Exception):
    """The agent, as it is set, cannot work on this task. The message has the fix."""


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Task:
    """Observations are uint8 pictures, channels first, or vectors of floats.

    The first axis stacks `frames` frames, oldest first; an episode opens with one repeated.
    """

    observation_space: gymnasium.spaces.Box
    action_space: gymnasium.Space[Any]
    frames: int = 1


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
    def actor(self, explore: bool) -> Actor:
        """An actor on the learner's own weights, or once `publish` is used, on the last copy."""

    def publish(self) -> None:
        """Gives actors a copy of the weights, which learning in another thread cannot disturb."""

    def state(self) -> dict[str, Any]:
        """Tensors and plain values only, so that loading them never runs code."""

    def load_state(self, state: dict[str, Any]) -> None: ...


def linear(start: float, end: float, steps: int, step: int) -> float:
    return start + (end - start) * min(1.0, step / max(steps, 1))
