"""Brings rewards of any size to one scale, so that one set of defaults suits every game."""

import numpy as np

_RUNNING_COST = 0.05  # of the reward that splits the total in halves
_ENOUGH_STEPS, _ENOUGH_REWARDS = 3000, 20


class RewardScale:
    """Counts rewards in `unit`s of a usual one, and lets larger ones grow only by their root.

    The unit is `settled` once there is enough to go by, since values are learned in it.
    """

    def __init__(self) -> None:
        self.unit, self.settled = 1.0, False

    def fit(self, rewards: np.ndarray) -> None:
        """A small cost that every step has is no usual reward."""
        sizes = np.sort(np.abs(rewards[rewards != 0]))
        if self.settled or not len(sizes):
            return
        totals = sizes.cumsum(dtype=np.float64)
        events = sizes[sizes > _RUNNING_COST * sizes[totals.searchsorted(totals[-1] / 2)]]
        self.unit = float(events[(len(events) - 1) // 2])
        self.settled = len(rewards) >= _ENOUGH_STEPS and len(events) >= _ENOUGH_REWARDS

    def __call__(self, rewards: np.ndarray) -> np.ndarray:
        sizes = np.abs(rewards) / np.float32(self.unit)
        return np.sign(rewards) * np.minimum(sizes, 2 * np.sqrt(np.maximum(sizes, 1)) - 1)
