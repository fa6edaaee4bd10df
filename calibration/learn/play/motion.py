"""Where and when the picture moves."""

from collections.abc import Sequence

import numpy as np

from calibration.learn.play.lettering import blobs, content_of
from calibration.learn.play.timeline import Timeline, spread
from device_env.common.geometry import Rect
from device_env.vision.change import changed, thumbnail

_SETTLED_S = 0.9  # after a touch


class Motion:
    """A frame is `still` if it is like the one before. `usual` is the median picture."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._changes = timeline, []
        before = thumbnail(timeline.image(0))
        self._shape = before.shape[:2]
        for index in range(len(timeline)):
            now = thumbnail(timeline.image(index))
            self._changes.append(np.packbits(changed(before, now)))
            before = now
        self.still = np.array([not change.any() for change in self._changes])
        sample = [timeline.image(index) for index in spread(np.arange(len(timeline)), 15)]
        self.usual = np.median(sample, axis=0).astype(np.uint8)

    def is_turn_based(self, playing: np.ndarray) -> bool:
        """Whether play stands still when it is left alone."""
        times, touched = self._timeline.times, [t.time_s for t in self._timeline.touches]
        idle = np.zeros_like(playing)
        if touched:
            newest = np.searchsorted(touched, times) - 1
            idle = playing & (newest >= 0) & (times - np.take(touched, newest) > _SETTLED_S)
        if idle.sum() >= 8:
            return bool(self.still[idle].mean() > 0.75 and self.still[playing].mean() > 0.1)
        return bool(self.still[playing].mean() > 0.35)

    def moving_area(self, playing: np.ndarray, numbers: Sequence[Rect]) -> Rect:
        """Things may go further than they were seen to, so it takes in all that is within plain
        margins, unless that is far more."""
        zoom, counts = self._shape[1] / self._timeline.size[0], np.zeros(np.prod(self._shape))
        for index in np.flatnonzero(playing[1:] & playing[:-1]) + 1:
            counts += np.unpackbits(self._changes[index], count=len(counts))
        moves = counts.reshape(self._shape) > 1
        for rect in numbers:
            edges = zoom * np.add(rect, np.multiply(rect.size[1], (-2, -3, 2, 1)))
            Rect(*edges.clip(0).round().astype(int).tolist()).crop(moves)[:] = False
        parts, content = blobs(moves, 9, 9), content_of(self.usual)
        if not parts:
            return content
        largest = max(_pixels(part) for part in parts)
        kept = np.array([part for part in parts if _pixels(part) > 0.1 * largest]) / zoom
        seen = Rect(*np.round([*kept.min(axis=0)[:2], *kept.max(axis=0)[2:]]).astype(int).tolist())
        framed = _pixels(content) < 0.7 * np.prod(self._timeline.size)
        if _pixels(content) > (8 if framed else 1.5) * _pixels(seen):
            return seen
        return Rect(
            *np.minimum(seen, content)[:2].tolist(), *np.maximum(seen, content)[2:].tolist()
        )


def _pixels(rect: Rect) -> int:
    return rect.size[0] * rect.size[1]
