"""A row of icons, such as lives, read as their count."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from device_env.common.geometry import Rect, Size, size_of
from device_env.common.lighting import relit
from device_env.common.pixels import Ink, resized, zoomed
from device_env.readings.base import Assets, Measurement, NamedReading
from device_env.readings.ocr.marks import Blob, blobs_of
from device_env.readings.settings import LocalPath, PlainColour

TOLERANCE = 55  # grey levels

_WORKING_PX = 24
_SIZES = (0.6, 1.6)
_ALIKE = 0.62  # intersection over union


class Icons(NamedReading):
    """It counts the shapes that have its `ink` and are like the mask in `image`: those in its
    `box`, and those that continue their row."""

    kind: Literal["icons"]
    image: LocalPath
    ink: PlainColour
    height: float = Field(gt=0.005, le=0.5)

    def pictures(self) -> list[str]:
        return [self.image]

    def reader(self, assets: Assets) -> Callable[[np.ndarray], Measurement]:
        picture = assets.picture(self.image)
        return partial(self.read, None if picture is None else picture[..., 1])

    def read(self, mask: np.ndarray | None, area: np.ndarray) -> Measurement:
        rect, ink, count = self.box.rect(size_of(area)), Ink(self.ink), None
        zoom = _WORKING_PX / (self.height * min(size_of(area)))
        for lit in relit(area, rect, ink) if mask is not None else ():
            assert mask is not None
            count = _count(lit, rect, ink, zoom, mask)
        return Measurement({self.name: count}, present=bool(count))


def is_like(blob: Blob, mask: np.ndarray) -> bool:
    height, width = blob.mask.shape
    shape = resized(mask, width, height) > 127
    overlap = np.sum((blob.mask > 0) & shape) / np.sum((blob.mask > 0) | shape)
    return bool(overlap > _ALIKE and 0.7 < width / height * len(mask) / mask.shape[1] < 1.4)


def _count(area: np.ndarray, box: Rect, ink: Ink, zoom: float, mask: np.ndarray) -> int | None:
    """None if other ink in the box is large enough to be a partly covered icon, or to hide one."""
    rect, icons, others = None, list[Rect](), list[Rect]()
    while rect != (rect := _with_room(rect or box, icons, size_of(area))):
        icons, others = _shapes(area, rect, ink, zoom, mask)
    covered = any(box.holds(np.mean([other[:2], other[2:]], axis=0)) for other in others)
    return None if covered else len(icons)


def _with_room(rect: Rect, icons: list[Rect], size: Size) -> Rect:
    """Grown, if need be, to hold one more icon at either end of their row or column."""
    if not icons:
        return rect
    edges, grown = np.array(icons), list(rect)
    axis = int(np.ptp(edges[:, 1]) > np.ptp(edges[:, 0]))
    room = round(1.8 * icons[0].size[axis])
    first, last = edges[:, axis].min() - room, edges[:, axis + 2].max() + room
    if first < rect[axis] - 2 or last > rect[axis + 2] + 2:
        grown[axis] = int(max(min(first, rect[axis]), 0))
        grown[axis + 2] = int(min(max(last, rect[axis + 2]), size[axis]))
    return Rect(*grown)


def _shapes(
    area: np.ndarray, rect: Rect, ink: Ink, zoom: float, mask: np.ndarray
) -> tuple[list[Rect], list[Rect]]:
    """Where the icons are, and where other large patches of their ink are."""
    blobs = blobs_of(ink.mask(zoomed(rect.crop(area), zoom), TOLERANCE))
    usual = cv2.countNonZero(mask) * (_WORKING_PX / len(mask)) ** 2
    sized = (blob for blob in blobs if _SIZES[0] < len(blob.mask) / _WORKING_PX < _SIZES[1])
    icons = [blob for blob in sized if is_like(blob, mask)]
    # The outline of a life that has been lost is large too, but mostly empty.
    fullness = cv2.countNonZero(mask) / mask.size
    others = (b for b in blobs if b not in icons and b.pixels > 0.6 * fullness * b.mask.size)

    def placed(blob: Blob) -> Rect:
        return Rect(*(round(edge / zoom + rect[i % 2]) for i, edge in enumerate(blob.rect)))

    return list(map(placed, icons)), [placed(b) for b in others if b.pixels > 0.25 * usual]
