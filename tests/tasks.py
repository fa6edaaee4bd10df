"""Small Gymnasium tasks. Give them as --env tests.tasks:NAME."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Recall(gymnasium.Env):
    """A cue is shown at the first step only. The last action pays 1 if it names it, or else -1."""

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)

    def __init__(self, steps=8):
        self._steps = steps

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self._cue, self._left = int(self.np_random.integers(2)), self._steps
        return np.array([2 * self._cue - 1, 0], np.float32), {}

    def step(self, action):
        self._left -= 1
        reward = 0 if self._left else 1 if action == self._cue else -1
        return np.array([0, self._left == 1], np.float32), reward, not self._left, False, {}


class PictureAndNumber(gymnasium.Env):
    """One step, whose right action needs both the picture and the number. Actions count from 5."""

    action_space = spaces.Discrete(4, start=5)
    observation_space = spaces.Dict(
        camera=spaces.Box(0, 255, (20, 24, 3), np.uint8), switch=spaces.Discrete(2)
    )

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        lit, switch = self.np_random.integers(2, size=2)
        self._right = 5 + 2 * lit + switch
        self._seen = {"camera": np.full((20, 24, 3), 255 * lit, np.uint8), "switch": switch}
        return self._seen, {}

    def step(self, action):
        won = action == self._right
        return self._seen, float(won), True, False, {"is_success": won}


class Buttons(Recall):
    action_space = spaces.MultiBinary(3)


class Door(gymnasium.Env):
    """The picture stays the same until the action is the one that opens it, which ends the game."""

    observation_space, action_space = spaces.Box(0, 255, (16, 16, 3), np.uint8), spaces.Discrete(2)

    def __init__(self, opens=0):
        self._opens, self._seen = opens, np.zeros((16, 16, 3), np.uint8)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self._seen, {}

    def step(self, action):
        return self._seen, 0, action == self._opens, False, {}


for task in (Recall, PictureAndNumber, Buttons, Door):
    gymnasium.register(f"{task.__name__}-v0", task)
