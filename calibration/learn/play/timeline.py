"""A stretch of play: its frames, what was touched, and the text that has been looked for."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from calibration.learn.text.spotting import Word
from device_env.common.errors import InputError
from device_env.common.geometry import XY, Rect, Size, size_of
from device_env.common.pixels import shrunk
from device_env.controls.base import apart
from device_env.controls.touches import Touch
from device_env.vision.area import find_area

_SHORT_SIDE_PX = 540
_MOST_PNG_BYTES = 150_000
_JPEG = (
    cv2.IMWRITE_JPEG_QUALITY, 95,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
)  # fmt: skip


@dataclass(frozen=True)
class Stroke:
    """A finger or a key, from down to up. `travel` is how far it strayed, in units."""

    start_s: float
    end_s: float
    start: XY
    end: XY
    travel: float
    key: str | None

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


@dataclass
class Capture:
    """Whole screens, as they come. Touches are in shares of the screen, and `scans` hold the text
    of some frames, by their index."""

    times: list[float] = field(default_factory=list)
    touches: list[Touch] = field(default_factory=list)
    scans: dict[int, list[Word]] = field(default_factory=dict)
    sizes: list[Size] = field(default_factory=list)
    _packed: list[np.ndarray] = field(default_factory=list)
    _lossless: bool = True

    def add(self, time_s: float, image: np.ndarray) -> np.ndarray:
        """Returns the picture at the size at which it is kept."""
        image = shrunk(image, _SHORT_SIDE_PX)
        packed = (
            cv2.imencode(".png", image) if self._lossless else cv2.imencode(".jpg", image, _JPEG)
        )
        self._lossless &= len(packed[1]) < _MOST_PNG_BYTES
        self.times.append(time_s)
        self.sizes.append(size_of(image))
        self._packed.append(packed[1])
        return image

    def forget_since(self, time_s: float) -> None:
        while self.times and self.times[-1] >= time_s:
            self.scans.pop(len(self.times) - 1, None)
            del self.times[-1], self.sizes[-1], self._packed[-1]
        self.touches = [t for t in self.touches if t.time_s < time_s or t.phase == "up"]

    def image(self, index: int) -> np.ndarray:
        return np.asarray(cv2.imdecode(self._packed[index], cv2.IMREAD_COLOR))


class Timeline:
    """The game area of a capture's frames. Those of a phone that was turned are left out."""

    def __init__(self, capture: Capture) -> None:
        if not capture.times:
            raise InputError("No frame of the game was seen. Bring it to the front, and play.")
        self._screen = screen = Counter(capture.sizes).most_common(1)[0][0]
        self._capture = capture
        self._kept = kept = [i for i, size in enumerate(capture.sizes) if size == screen]
        self.times = np.array(capture.times)[kept]
        # A dark scene can pass for a black bar, and a bar is never lit.
        areas = np.array([find_area(capture.image(i)) for i in kept[:: len(kept) // 20 + 1]])
        low, high = (np.quantile(areas, q, axis=0, method="nearest") for q in (0.2, 0.8))
        self.area = area = Rect(*low[:2].tolist(), *high[2:].tolist())
        self.size, self.unit = area.size, min(area.size)

        def within(at: XY) -> XY:
            x, y = ((at[i] * screen[i] - area[i]) / area.size[i] for i in (0, 1))
            return x, y

        touches = (replace(touch, at=within(touch.at)) for touch in capture.touches)
        self.touches = sorted(touches, key=lambda touch: touch.time_s)
        scanned = ((n, capture.scans[i]) for n, i in enumerate(kept) if i in capture.scans)
        self.scans = {n: [word.moved(-area.left, -area.top) for word in w] for n, w in scanned}

    def __len__(self) -> int:
        return len(self._kept)

    def image(self, index: int) -> np.ndarray:
        return self.area.crop(self._capture.image(self._kept[index]))

    def on_screen(self, at: XY) -> XY:
        """From shares of the game area to shares of the whole screen."""
        x, y = ((self.area[i] + at[i] * self.size[i]) / self._screen[i] for i in (0, 1))
        return x, y

    def at(self, time_s: float) -> int:
        """The newest frame by then."""
        return max(int(np.searchsorted(self.times, time_s, "right")) - 1, 0)

    @cached_property
    def strokes(self) -> list[Stroke]:
        down: dict[str | None, list[Touch]] = {}
        strokes = []
        for touch in self.touches:
            if touch.phase == "down":
                down[touch.key] = [touch]
            elif touch.key in down:
                down[touch.key].append(touch)
            if touch.phase == "up" and (path := down.pop(touch.key, None)):
                first = path[0]
                travel = max(math.hypot(*apart(first.at, on.at, self.size)) for on in path)
                ends = first.time_s, touch.time_s, first.at, touch.at
                strokes.append(Stroke(*ends, travel, touch.key))
        return sorted(strokes, key=lambda stroke: stroke.start_s)


def runs_of(flags: np.ndarray) -> list[tuple[int, int]]:
    """The first index of each stretch that is true, and the one after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [(first, last) for first, last in edges.reshape(-1, 2).tolist()]


def spread(indices: np.ndarray | list[int], most: int) -> list[int]:
    """At most so many of them, evenly spaced."""
    picks = np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(int)
    return [int(indices[pick]) for pick in picks]
