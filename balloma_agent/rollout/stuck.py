"""Notices a policy that repeats one action on a picture that does not change, or goes round in a
short loop of pictures and actions, and frees it."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from agents.core import Task

_LEAST_STEPS, _LEAST_S = 20, 5
_STEPS_ONCE_STUCK = 2
_LONGEST_LOOP = 16  # steps
_NOISE = 6  # grey levels


class StuckPolicy:
    """`report` is called once an episode. If it `frees` the policy, it then steps in sooner."""

    def __init__(
        self, task: Task, seed: int | None, report: Callable[[str], None], frees: bool
    ) -> None:
        self._frees = frees
        self._space, self._report = task.action_space, report
        self._rng, self._pictures = np.random.default_rng(seed), task.blank().ndim == 3
        self._most = max(_LEAST_STEPS, round(_LEAST_S / task.step_s))
        self.begin_episode()

    def begin_episode(self) -> None:
        self._first: tuple[np.ndarray, Any] | None = None
        self._recent: deque[int] = deque(maxlen=_LONGEST_LOOP)
        self._steps, self._reported = 0, False

    def checked(self, observation: np.ndarray, action: Any) -> Any:
        """That action, or another if the policy is stuck on it."""
        if not self._pictures:
            return action
        choice = hash((observation.tobytes(), np.asarray(action).tobytes()))
        if not self._repeats(observation, action):
            self._first = observation.astype(np.int16), action
            if choice not in self._recent:
                self._steps = 0
        self._recent.append(choice)
        self._steps += 1
        if self._steps <= (_STEPS_ONCE_STUCK if self._reported else self._most):
            return action
        if not self._reported:
            self._report(
                f"For {self._most} steps the agent repeated itself, last with action {action}, and "
                "the picture showed nothing new."
                + " Other actions are tried whenever that happens in this episode."
                * self._frees
            )
        self._steps, self._reported = 0, True
        if not self._frees:
            return action
        if isinstance(space := self._space, spaces.Discrete):
            return int(action + self._rng.integers(1, max(space.n, 2))) % int(space.n)
        assert isinstance(space, spaces.Box)
        return self._rng.uniform(space.low.clip(-1e3), space.high.clip(max=1e3)).astype(space.dtype)

    def _repeats(self, observation: np.ndarray, action: Any) -> bool:
        if self._first is None or not np.allclose(action, self._first[1], atol=0.02):
            return False
        return bool(np.abs(observation - self._first[0]).max() <= _NOISE)
