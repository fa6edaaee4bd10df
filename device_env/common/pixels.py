"""Small picture operations that the rest of the reader shares."""

from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from device_env.common.geometry import Rect

_CORE_PX = 30  # about the middle of one glyph's strokes

Function = TypeVar("Function", bound=Callable[..., Any])


def cached_by_pixels(pictures: int) -> Callable[[Function], Function]:
    """Like `lru_cache`, for positional arguments of which the first is a picture. The function
    gets a read-only copy of it."""

    def decorate(function: Any) -> Any:
        @lru_cache(pictures)
        def of_bytes(pixels: bytes, shape: tuple[int, ...], kind: np.dtype, *more: Any) -> Any:
            return function(np.frombuffer(pixels, kind).reshape(shape), *more)

        @wraps(function)
        def cached(image: np.ndarray, *more: Any) -> Any:
            return of_bytes(image.tobytes(), image.shape, image.dtype, *more)

        return cached

    return decorate


def resized(image: np.ndarray, width: float, height: float) -> np.ndarray:
    """Scales without aliasing. Halving first is several times faster than averaging at once."""
    size = (max(1, round(width)), max(1, round(height)))
    while image.shape[1] >= 4 * size[0] and image.shape[0] >= 4 * size[1]:
        even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
        image = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    shrinking = image.shape[1] > size[0] * 1.2 or image.shape[0] > size[1] * 1.2
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def zoomed(image: np.ndarray, factor: float) -> np.ndarray:
    return resized(image, image.shape[1] * factor, image.shape[0] * factor)


def shrunk(image: np.ndarray, short_side_px: int) -> np.ndarray:
    """With its shorter side at most that long."""
    return zoomed(image, min(1.0, short_side_px / min(image.shape[:2])))


class Same:
    """Lets a picture be the key of a cache, by its identity."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image

    def __hash__(self) -> int:
        return id(self.image)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and other.image is self.image


class Ink:
    """The colour that text is drawn in, as #rrggbb; or the two ends of a gradient."""

    def __init__(self, colours: str | Sequence[str]) -> None:
        ends = [colours] if isinstance(colours, str) else colours
        first, last = (np.array(bgr_of(ends[i]), float) for i in (0, -1))
        self._bgr, self._run = first, last - first
        self._vivid = all(end.min() < 40 and end.max() > 160 for end in (first, last))

    @property
    def middle(self) -> np.ndarray:
        return (self._bgr + self._run / 2).round().astype(np.uint8)

    def bounds(self, low: ArrayLike, high: ArrayLike, slack: float) -> list[np.ndarray]:
        """The darkest and the lightest that it may be, if scaled by between these."""
        ends = self._bgr, self._bgr + self._run
        return [np.minimum(*ends) * low - slack, np.maximum(*ends) * high + slack]

    def mask(self, image: np.ndarray, tolerance: float) -> np.ndarray:
        """255 where no channel is further than `tolerance` from the ink, else 0."""
        if self._run.any():
            return (self.distance(image) <= tolerance) * np.uint8(255)
        return cv2.inRange(image, self._bgr - tolerance, self._bgr + tolerance)

    def distance(self, image: np.ndarray) -> np.ndarray:
        """How far from the ink each pixel's furthest channel is, from 0 to 255."""
        nearest = np.append(self._bgr, 0)
        if self._run.any():
            along = np.append(self._run, -self._run @ self._bgr) * 255 / (self._run @ self._run)
            shares = cv2.transform(image, along[None])  # bytes, so held between the two ends
            colours = np.column_stack([np.diag(self._run / 255), self._bgr])
            nearest = cv2.transform(cv2.merge([shares] * 3), colours)
        blue, green, red = cv2.split(cv2.absdiff(image, nearest))
        return cv2.max(cv2.max(blue, green), red)

    def coverage(
        self, image: np.ndarray, box: Rect, widest_px: int, furthest: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """How much of each pixel is ink, from 0 to 255, judged against the background beside it.

        Strokes are at most `widest_px` across. Thin ones never reach the ink's own colour, so the
        nearest colour in `box` counts as whole, unless it is further than `furthest`. Also returns
        each pixel's distance from that colour.
        """
        if self._vivid:  # black, grey and white are then all equally unlike it
            blue, green, red = cv2.split(image)
            image = cv2.subtract(image, cv2.merge([cv2.min(cv2.min(blue, green), red)] * 3))
        distance = self.distance(image)
        inside = box.crop(distance).ravel()
        nearest = int(np.partition(inside, _CORE_PX)[_CORE_PX]) if inside.size > _CORE_PX else 255
        if nearest > furthest:
            return np.zeros_like(distance), distance
        kernel = np.ones((widest_px | 1,) * 2, np.uint8)
        behind = np.maximum(cv2.morphologyEx(distance, cv2.MORPH_CLOSE, kernel), nearest + 28)
        cover = cv2.divide(cv2.subtract(behind, distance), behind - np.uint8(nearest), scale=255)
        return cover, np.maximum(distance, nearest) - np.uint8(nearest)

    def likeness(self, image: np.ndarray, near: float = 35, far: float = 150) -> np.ndarray:
        """1 where every channel is within `near` of the ink, falling to 0 at `far`."""
        return np.clip((far - self.distance(image).astype(np.float32)) / (far - near), 0, 1)


def colour_name(bgr: Sequence[float] | np.ndarray) -> str:
    return "#" + bytes(min(max(round(channel), 0), 255) for channel in bgr[::-1]).hex()


def bgr_of(colour: str) -> tuple[float, ...]:
    return tuple(bytes.fromhex(colour[1:])[::-1])


def distance(image: np.ndarray, bgr: Sequence[float] | np.ndarray) -> np.ndarray:
    """How far from the colour each pixel's furthest channel is."""
    blue, green, red = cv2.split(cv2.absdiff(image, np.array([*bgr, 0.0])))
    return cv2.max(cv2.max(blue, green), red)
