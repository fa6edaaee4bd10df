"""A bonus for places that have seldom been seen, by counting hashed pictures (Tang et al., 2017).

Without it, an agent that has learned to fear falling stays where it is safe.
"""

import numpy as np

_CELLS = 6  # a picture is averaged down to this many a side, which hides small animations
_TABLES, _PROJECTIONS = 4, 6
_BUCKET = 24.0  # in grey levels; pictures that differ by much less tend to count as one place
_COUNTERS = 1 << 18


class Novelty:
    """Keeps a code for each slot of a replay buffer. A bonus goes by the counts as they are now."""

    def __init__(self, frame_shape: tuple[int, ...], capacity: int, weight: float) -> None:
        rng, inputs = np.random.default_rng(0), frame_shape[0] * _CELLS**2
        self._weight = weight
        self._directions = rng.normal(0, inputs**-0.5 / _BUCKET, (_TABLES, _PROJECTIONS, inputs))
        self._offsets = rng.random((_TABLES, _PROJECTIONS))
        self._mixers = rng.integers(1, _COUNTERS, (_TABLES, _PROJECTIONS))
        self._counts = np.zeros(_COUNTERS, np.float32)
        self._codes = np.zeros((capacity, _TABLES), np.int32)

    def visit(self, slot: int, frame: np.ndarray) -> None:
        channels, (height, width) = len(frame), (side // _CELLS for side in frame.shape[1:])
        cells = frame[:, : height * _CELLS, : width * _CELLS]
        means = cells.reshape(channels, _CELLS, height, _CELLS, width).mean(axis=(2, 4))
        buckets = np.floor(self._directions @ means.ravel() + self._offsets).astype(np.int64)
        self._codes[slot] = (buckets * self._mixers).sum(axis=1) % _COUNTERS
        self._counts[self._codes[slot]] += 1

    def bonuses(self, slots: np.ndarray) -> np.ndarray:
        return self._weight / np.sqrt(self._counts[self._codes[slots]].mean(axis=-1).clip(1))
