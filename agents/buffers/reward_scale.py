"""Brings rewards of any size to one scale, so that one set of defaults suits every game."""

import numpy as np

_NEGLIGIBLE = 0.05  # of the reward that splits the total in halves
_STEPS_PER_UNIT = 100  # of a running cost, until anything else has been paid
_ENOUGH_STEPS, _ENOUGH_REWARDS = 3000, 20


class RewardScale:
    """Counts rewards in `unit`s of a usual one, and lets larger ones grow only by their root.

    The unit is `settled` once there is enough to go by, since values are learned in it. One that is
    `inherited` with another run's weights holds until then.
    """

    def __init__(self) -> None:
        self.unit, self.settled, self.inherited = 1.0, False, False

    def fit(self, rewards: np.ndarray) -> None:
        """Losses count only until there is a gain, or the unit would depend on how well the first
        steps went. A small cost or gain that most steps have is no usual reward."""
        if self.settled or not rewards.any():
            return
        cost = max(0.0, -float(np.median(rewards)))
        sizes = np.sort(np.abs(rewards[rewards > 0 if rewards.max() > 0 else rewards < -4 * cost]))
        if len(sizes) > len(rewards) / 2:
            totals = sizes.cumsum(dtype=np.float64)
            sizes = sizes[sizes > _NEGLIGIBLE * sizes[totals.searchsorted(totals[-1] / 2)]]
        self.settled = len(rewards) >= _ENOUGH_STEPS and len(sizes) >= _ENOUGH_REWARDS
        if self.settled or not self.inherited:
            usual = float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else _STEPS_PER_UNIT * cost
            self.unit = max(usual, cost)

    def __call__(self, rewards: np.ndarray) -> np.ndarray:
        sizes = np.abs(rewards) / np.float32(self.unit)
        return np.sign(rewards) * np.minimum(sizes, 2 * np.sqrt(np.maximum(sizes, 1)) - 1)
