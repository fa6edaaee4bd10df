"""Works out how a place moves with the screen's shape, from where it lies on several screens."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from device_env.common.geometry import XY, Box, Point, Rect, Size

_OTHER_SHAPE = 0.04  # screens whose proportions differ by less tell nothing new
_SHAPES = (4 / 3, 21 / 9)


@dataclass(frozen=True)
class Layout:
    """`edges` has a row for each detection. On other screens it may lie `doubt` units off."""

    anchor: XY
    edges: np.ndarray
    doubt: XY

    def box(self, margins: Sequence[float] = (0, 0, 0, 0)) -> Box:
        """Around every detection, with room at the left, top, right and bottom."""
        top_left = self.edges[:, :2].min(axis=0) - margins[:2]
        bottom_right = self.edges[:, 2:].max(axis=0) + margins[2:]
        return Box(anchor=self.anchor, edges=np.round([*top_left, *bottom_right], 4).tolist())

    def point(self) -> Point:
        """In the middle of the detections."""
        middle = self.edges.reshape(-1, 2).mean(axis=0).round(4).tolist()
        return Point(anchor=self.anchor, offset=middle)


def fit_layout(detections: Sequence[tuple[Rect, Size]]) -> Layout:
    """Each axis gets the anchor from which an edge, or the middle, lies alike on every screen."""
    units = np.array([[min(size)] for _, size in detections])
    rects = np.array([rect for rect, _ in detections]) / units
    sizes = np.array([size for _, size in detections]) / units
    (x, across), (y, down) = (_anchor(rects[:, i], rects[:, i + 2], sizes[:, i]) for i in (0, 1))
    return Layout((x, y), rects - np.tile(sizes * (x, y), 2), (across, down))


def point_at(at_px: Iterable[float], size: Size) -> dict[str, Any]:
    """A profile's point for a place on one screen."""
    x, y = (round(place) for place in at_px)
    return fit_layout([(Rect(x, y, x, y), size)]).point().model_dump()


def _anchor(first: np.ndarray, last: np.ndarray, length: np.ndarray) -> tuple[float, float]:
    """The anchor along one axis, and the doubt that is left."""
    places = first, last, (first + last) / 2
    share = float(np.mean(places[2] / length))
    by_place = min(int(3 * share), 2) / 2
    if np.ptp(length) < _OTHER_SHAPE:
        longest = max(abs(shape - length.mean()) for shape in _SHAPES)
        return by_place, round(min(0.5 * longest, 0.3), 2) if length.mean() > 1 else 0.0
    # A share of the length is likelier than an anchor that happens to fit.
    penalties = dict.fromkeys([by_place, 0, 0.5, 1], 0.0) | {round(share, 3): 0.004}
    costs = {a: p + min(np.ptp(x - a * length) for x in places) for a, p in penalties.items()}
    return min(costs, key=costs.__getitem__), 0.0
