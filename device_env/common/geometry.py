"""Places on a game's screen, in terms that hold on any phone.

The *game area* is the screen less any black bars. A place is an *anchor*, given as shares of the
area's width and height, plus an *offset* in *units*. One unit is the area's shorter side, which is
what games scale their HUD by.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np
import pydantic

from device_env.common.schema import Model

_NAMED_ANCHORS = {
    "top-left": (0, 0), "top": (0.5, 0), "top-right": (1, 0),
    "left": (0, 0.5), "centre": (0.5, 0.5), "center": (0.5, 0.5), "right": (1, 0.5),
    "bottom-left": (0, 1), "bottom": (0.5, 1), "bottom-right": (1, 1),
}  # fmt: skip


def _named_anchor(anchor: object) -> object:
    if isinstance(anchor, str) and anchor.lower() not in _NAMED_ANCHORS:
        raise ValueError(f"use [x, y] or one of {', '.join(_NAMED_ANCHORS)}")
    return _NAMED_ANCHORS[anchor.lower()] if isinstance(anchor, str) else anchor


Share = Annotated[float, pydantic.Field(ge=0, le=1)]
Units = Annotated[float, pydantic.Field(ge=-5, le=5)]
Reach = Annotated[float, pydantic.Field(ge=0, le=2)]
Anchor = Annotated[tuple[Share, Share], pydantic.BeforeValidator(_named_anchor)]
Size = tuple[int, int]  # width, height
XY = tuple[float, float]


class Rect(NamedTuple):
    """Whole pixels; `right` and `bottom` lie just outside."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def size(self) -> Size:
        return self.right - self.left, self.bottom - self.top

    def holds(self, point: Sequence[float]) -> bool:
        return self.left <= point[0] < self.right and self.top <= point[1] < self.bottom

    def crop(self, image: np.ndarray) -> np.ndarray:
        return image[self.top : self.bottom, self.left : self.right]


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


class Point(Model):
    anchor: Anchor
    offset: tuple[Units, Units] = (0, 0)

    def pixel(self, area: Size) -> tuple[float, float]:
        (x, y), (right, down), unit = self.anchor, self.offset, min(area)
        return x * area[0] + right * unit, y * area[1] + down * unit


class Box(Model):
    """`edges` are left, top, right and bottom, from the anchor.

    With `stretch`, they are shares of the area's width and height instead of units.
    """

    anchor: Anchor
    edges: tuple[Units, Units, Units, Units]
    stretch: bool = False

    @pydantic.model_validator(mode="after")
    def _has_an_inside(self) -> Self:
        left, top, right, bottom = self.edges
        if right - left < 0.005 or bottom - top < 0.005:
            raise ValueError("edges must be [left, top, right, bottom], with room between them")
        return self

    def rect(self, area: Size, margin: float | tuple[float, float] = 0) -> Rect:
        """Its pixels, grown by `margin` units, kept inside the area and never empty."""
        width, height = area
        unit = min(area)
        across, down = area if self.stretch else (unit, unit)
        x, y = self.anchor[0] * width, self.anchor[1] * height
        wider, taller = (unit * m for m in (margin if isinstance(margin, tuple) else [margin] * 2))
        left = min(max(round(x + self.edges[0] * across - wider), 0), width - 1)
        top = min(max(round(y + self.edges[1] * down - taller), 0), height - 1)
        right = min(max(round(x + self.edges[2] * across + wider), left + 1), width)
        bottom = min(max(round(y + self.edges[3] * down + taller), top + 1), height)
        return Rect(left, top, right, bottom)

    @classmethod
    def around(cls, edges_px: Sequence[float], area: Size, anchor: tuple[float, float]) -> Self:
        """The box whose pixels these are."""
        edges = [(px - anchor[i % 2] * area[i % 2]) / min(area) for i, px in enumerate(edges_px)]
        return cls.model_validate({"anchor": anchor, "edges": [round(e, 4) for e in edges]})
