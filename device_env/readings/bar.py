"""A bar, such as health or fuel, read as the share of it that is filled."""

from collections.abc import Callable
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from device_env.common.geometry import size_of
from device_env.common.lighting import relit
from device_env.common.pixels import Ink, bgr_of, distance
from device_env.readings.base import Assets, Measurement, NamedReading
from device_env.readings.settings import PlainColour

Direction = Literal["right", "left", "up", "down"]

_TURNS = {"right": 0, "down": 1, "left": 2, "up": 3}
_SAMPLES = (200, 8)
_NEAR = 45  # grey levels
_VIVID = 70


class Bar(NamedReading):
    """Its `box` is the inside of the full bar, which `fills` from one end towards the other."""

    kind: Literal["bar"]
    fill: tuple[PlainColour, ...] = Field(min_length=1, max_length=16)
    empty: tuple[PlainColour, ...] = Field((), max_length=16)
    fills: Direction = "right"

    def decimals(self, name: str) -> int:
        return 2

    def reader(self, assets: Assets) -> Callable[[np.ndarray], Measurement]:
        return self.read

    def read(self, area: np.ndarray) -> Measurement:
        rect, share = self.box.rect(size_of(area)), None
        for lit in relit(area, rect, Ink(self.fill[0])):
            better = self._share(along(rect.crop(lit), self.fills))
            share = share if better is None else better
        return Measurement({self.name: share}, present=bool(share))

    def _share(self, pixels: np.ndarray) -> float | None:
        fill, empty = ([bgr_of(colour) for colour in each] for each in (self.fill, self.empty))
        from_empty = _nearest(pixels, empty)
        # A bar often changes colour as it empties, from green to red.
        start = np.median(pixels[:, 1:5], axis=(0, 1))
        vivid = np.ptp(start) > _VIVID and start.max() > 0.7 * max(map(max, fill))
        if vivid and np.median(from_empty[:, 1:5]) > _NEAR:
            fill.append(tuple(start))
        from_fill = _nearest(pixels, fill)
        # Lettering may stand on it, so a column counts by any part that shows.
        filled = ((from_fill < _NEAR) & (from_fill < from_empty)).mean(axis=0) > 0.2
        bare = ((from_empty < _NEAR).mean(axis=0) > 0.2) & ~filled
        votes = np.where(filled, 1, np.where(bare, -1, -0.15))
        end = int(np.concatenate([[0], votes.cumsum()]).argmax())
        if end and filled[:end].mean() < 0.6:
            return None
        if end > 0.97 * len(filled):
            return round(end / len(filled), 2)
        # The empty part may be see-through. If it is not, it must begin where the fill ends.
        see_through = end > 0 and bare[end:].mean() < 0.1
        shows = bare[end:].mean() > 0.5 and bare[end : end + 8].any()
        return round(end / len(filled), 2) if see_through or shows else None


def along(inside: np.ndarray, fills: Direction) -> np.ndarray:
    """The bar's pixels at one size, turned so that it fills to the right."""
    turned = np.ascontiguousarray(np.rot90(inside, _TURNS[fills]))
    return cv2.resize(turned, _SAMPLES, interpolation=cv2.INTER_AREA)


def _nearest(pixels: np.ndarray, colours: list) -> np.ndarray:
    return np.min([np.full(pixels.shape[:2], 255), *(distance(pixels, c) for c in colours)], axis=0)
