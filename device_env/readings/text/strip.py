"""Cuts a line of text out of a frame at one size."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from device_env.common.geometry import Box, Size
from device_env.common.pixels import resized

HEIGHT = 24  # of a digit in a strip, in pixels
MARGIN = 12  # above the digits, and below

_BORDER = 7  # the first and last rows, which show the background


class Place(NamedTuple):
    """Where digits stand in the game area, in pixels."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def moved(self, across: float, down: float) -> "Place":
        return Place(self.left + across, self.top + down, self.right + across, self.bottom + down)


@dataclass(frozen=True)
class Strip:
    """The rows of `place`, upright and scaled, with `room` digit heights on either side."""

    area: np.ndarray
    place: Place
    slant: float = 0
    room: float = 4

    @cached_property
    def zoom(self) -> float:
        return HEIGHT / self.place.height

    @cached_property
    def left(self) -> float:
        """Its first column, in the area's pixels."""
        return max(0.0, self.place.left - self.room * self.place.height)

    @cached_property
    def right(self) -> float:
        return min(self.area.shape[1], self.place.right + self.room * self.place.height)

    @cached_property
    def image(self) -> np.ndarray:
        top, spare = self.place.top - MARGIN / self.zoom, self.place.height
        x, y = max(0, int(self.left - spare)), min(max(0, int(top) - 1), len(self.area) - 1)
        part = self.area[y : max(y, int(top + 2 * spare)) + 3, x : int(self.right + spare) + 1]
        across = down = 1.0
        if self.zoom < 0.7:  # a warp alone would skip pixels
            small = resized(part, part.shape[1] * self.zoom, len(part) * self.zoom)
            across, down, part = small.shape[1] / part.shape[1], len(small) / len(part), small
        step, middle = 1 / self.zoom, MARGIN + HEIGHT / 2 - 0.5
        start = self.left - x + step * (0.5 + self.slant * middle)
        matrix = [
            [across * step, -across * step * self.slant, across * start - 0.5],
            [0, down * step, down * (top - y + step / 2) - 0.5],
        ]
        size = max(1, round((self.right - self.left) * self.zoom)), HEIGHT + 2 * MARGIN
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(part, np.array(matrix), size, None, flags, cv2.BORDER_REPLICATE)

    @cached_property
    def span(self) -> tuple[int, int]:
        """The columns of `place`."""
        first, last = (round((x - self.left) * self.zoom) for x in self.place[::2])
        width = self.image.shape[1]
        return min(max(first, 0), width - 1), min(max(last, first + 1, 1), width)

    def place_of(self, left: float, right: float) -> Place:
        """That of some of its columns."""
        left, right = (self.left + column / self.zoom for column in (left, right))
        return self.place._replace(left=left, right=right)

    def background(self, left: int, right: int) -> np.ndarray:
        """Pixels from above and below those columns."""
        part = self.image[:, max(left, 0) : right]
        return np.concatenate([part[:_BORDER], part[-_BORDER:]])


def place_of(box: Box, size: Size) -> Place:
    """As `Box.rect`, but not rounded: digits may be only a few pixels high."""
    across, down = size if box.stretch else (min(size), min(size))
    x, y = box.anchor[0] * size[0], box.anchor[1] * size[1]
    left, top, right, bottom = np.multiply(box.edges, (across, down) * 2).tolist()
    left = min(max(x + left, 0), size[0] - 2)
    return Place(left, y + top, max(x + right, left + 1), y + max(bottom, top + 2))
