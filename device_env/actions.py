"""The controls that a profile can offer, and how an agent's action becomes a gesture.

Each control has a discrete and a continuous form. Angles are in degrees, in the screen's own axes:
0 is right and 90 is down. Lengths are in units (see geometry.py).
"""

import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import cv2
import gymnasium
import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from device_env.errors import InputError
from device_env.files import Model
from device_env.geometry import Box, Point, Size
from device_env.gestures import XY, Gesture, Swipe, Tap, Tilt

_EDGE = 0.01  # the share of the area, at each side, that no finger goes into


class SwipeControl(Model):
    """Discrete: rest, then `directions` swipes. Continuous: three numbers.

    They are the swipe's x and y and its duration, or with `polar` its length, angle and duration.
    Polar is harder to learn, since its angle jumps where -1 meets 1.
    """

    kind: Literal["swipe"]
    start: Point
    directions: int = Field(8, ge=2, le=360)
    rest: bool = True
    length: float = Field(0.15, gt=0, le=2)
    duration_ms: int = Field(100, ge=1, le=10_000)
    length_range: tuple[NonNegativeFloat, NonNegativeFloat] = (0, 0.15)
    duration_range_ms: tuple[PositiveInt, PositiveInt] = (50, 150)
    polar: bool = False

    def sizes(self) -> tuple[int, int]:
        """The count of discrete actions, and the count of numbers in a continuous one."""
        return self.directions + self.rest, 3

    def discrete(self, index: int, area: Size) -> Gesture | None:
        if self.rest and index == 0:
            return None
        angle_deg = 360 * (index - self.rest) / self.directions
        return self._swipe(self.length, angle_deg, self.duration_ms, area)

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        first, second, slowness = action
        if self.polar:
            reach, angle_deg = (first + 1) / 2, (second + 1) / 2 * 359
        else:
            reach = min(1.0, math.hypot(first, second))
            angle_deg = math.degrees(math.atan2(second, first))
        length = _between(self.length_range, reach)
        # Android takes a very short swipe for a tap.
        if self.rest and length < 0.025:
            return None
        duration_ms = round(_between(self.duration_range_ms, (slowness + 1) / 2))
        return self._swipe(length, angle_deg, duration_ms, area)

    def _swipe(self, length: float, angle_deg: float, duration_ms: int, area: Size) -> Swipe:
        x, y = self.start.pixel(area)
        dx = length * min(area) * math.cos(math.radians(angle_deg)) / area[0]
        dy = length * min(area) * math.sin(math.radians(angle_deg)) / area[1]
        # A swipe that would leave the area is moved back in, so that it keeps its direction.
        x, y = _inside((x / area[0] + dx, y / area[1] + dy))
        start = _inside((x - dx, y - dy))
        return Swipe(start, (x, y), duration_ms)


class TapControl(Model):
    """Discrete: rest, then the middle of each cell of a grid, row by row. Continuous: x and y."""

    kind: Literal["tap"]
    box: Box
    columns: int = Field(3, ge=1, le=64)
    rows: int = Field(3, ge=1, le=64)

    def sizes(self) -> tuple[int, int]:
        return self.columns * self.rows + 1, 2

    def discrete(self, index: int, area: Size) -> Gesture | None:
        if index == 0:
            return None
        row, column = divmod(index - 1, self.columns)
        return self._tap((column + 0.5) / self.columns, (row + 0.5) / self.rows, area)

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        return self._tap((action[0] + 1) / 2, (action[1] + 1) / 2, area)

    def _tap(self, across: float, down: float, area: Size) -> Tap:
        left, top, right, bottom = self.box.rect(area)
        x, y = _between((left, right), across), _between((top, bottom), down)
        return Tap(_inside((x / area[0], y / area[1])))


class TiltControl(Model):
    """Discrete: level, then `directions` full tilts. Continuous: right and down."""

    kind: Literal["tilt"]
    directions: int = Field(8, ge=2, le=360)
    max_deg: float = Field(30, gt=0, le=90)

    def sizes(self) -> tuple[int, int]:
        return self.directions + 1, 2

    def discrete(self, index: int, area: Size) -> Gesture | None:
        angle = math.tau * (index - 1) / self.directions
        return self.continuous([math.cos(angle), math.sin(angle)] if index else [0, 0], area)

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        pull = 9.81 * math.sin(math.radians(self.max_deg)) / max(1.0, math.hypot(*action))
        return Tilt(pull * action[0], pull * action[1])


Control = Annotated[SwipeControl | TapControl | TiltControl, Field(discriminator="kind")]


class ActionMap:
    """One form of one control, as a Gymnasium space. Continuous actions run from -1 to 1."""

    def __init__(self, control: Control, continuous: bool, no_touch: Iterable[Box] = ()) -> None:
        self.control = control
        self._continuous = continuous
        self._no_touch = list(no_touch)
        choices, numbers = control.sizes()
        self.space: gymnasium.Space[Any] = (
            gymnasium.spaces.Box(-1, 1, (numbers,), np.float32)
            if continuous
            else gymnasium.spaces.Discrete(choices)
        )

    def gesture(self, action: Any, area: Size) -> Gesture | None:
        """None for resting, and for a touch that would cross a no-touch zone."""
        numbers = np.asarray(action, np.float64).ravel()
        whole = numbers.size == 1 and numbers[0] in range(self.control.sizes()[0])
        if self._continuous and numbers.shape == self.space.shape and np.isfinite(numbers).all():
            gesture = self.control.continuous(numbers.clip(-1, 1).tolist(), area)
        elif not self._continuous and whole:
            gesture = self.control.discrete(int(numbers[0]), area)
        else:
            raise InputError(f"The action {action!r} is not in {self.space}.")
        return None if gesture and crosses(gesture, self._no_touch, area) else gesture


def crosses(gesture: Gesture, zones: Iterable[Box], area: Size) -> bool:
    if isinstance(gesture, Tilt):
        return False
    ends = (gesture.at,) * 2 if isinstance(gesture, Tap) else (gesture.start, gesture.end)
    start, end = ((round(x * area[0]), round(y * area[1])) for x, y in ends)
    rects = (zone.rect(area) for zone in zones)
    return any(cv2.clipLine((r.left, r.top, *r.size), start, end)[0] for r in rects)


def _between(ends: tuple[float, float], share: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * share


def _inside(point: XY) -> XY:
    return min(max(point[0], _EDGE), 1 - _EDGE), min(max(point[1], _EDGE), 1 - _EDGE)
