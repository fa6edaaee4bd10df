"""Swipes from one place."""

import math
from collections.abc import Set
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from device_env.common.geometry import XY, Point, Size
from device_env.controls.base import BaseControl, apart, between, direction, inside, share_of
from device_env.controls.gestures import Gesture, Swipe


class SwipeControl(BaseControl):
    """Discrete: rest, then `directions` swipes. Continuous: three numbers.

    They are the swipe's x and y and its duration, or with `polar` its length, angle and duration.
    Polar is harder to learn, since its angle jumps where -1 meets 1.
    """

    needs, place_key = Swipe, "start"
    compared = 2  # they all take equally long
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
        return self.directions + self.rest, 3

    def numbers(self, index: int) -> list[float]:
        return direction(index + 1 - self.rest, self.directions)

    def towards(self, right: float, down: float) -> int:
        """The discrete action whose direction is nearest to this one."""
        turn = round(math.atan2(down, right) / math.tau * self.directions)
        return self.rest + turn % self.directions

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
        length = between(self.length_range, reach)
        # Android takes a very short swipe for a tap.
        if self.rest and length < 0.025:
            return None
        duration_ms = round(between(self.duration_range_ms, (slowness + 1) / 2))
        return self._swipe(length, angle_deg, duration_ms, area)

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        dx = dy = slowness = 0.0
        if isinstance(gesture, Swipe):
            dx, dy = apart(gesture.start, gesture.end, area)
            slowness = 2 * share_of(self.duration_range_ms, gesture.duration_ms) - 1
        reach, angle = share_of(self.length_range, math.hypot(dx, dy)), math.atan2(dy, dx)
        if self.polar:
            return [2 * reach - 1, 2 * share_of((0, 359), math.degrees(angle) % 360) - 1, slowness]
        return [reach * math.cos(angle), reach * math.sin(angle), slowness]

    def number_names(self) -> list[str]:
        return ["length", "angle", "duration"] if self.polar else ["right", "down", "duration"]

    def from_keys(self, held: Set[str], way: XY, area: Size) -> Gesture | None:
        return self.discrete(self.towards(*way), area) if any(way) else None

    def longest_ms(self, continuous: bool) -> int:
        return self.duration_range_ms[1] if continuous else self.duration_ms

    @property
    def can_rest(self) -> bool:
        return self.rest

    def _swipe(self, length: float, angle_deg: float, duration_ms: int, area: Size) -> Swipe:
        x, y = self.start.pixel(area)
        dx = length * min(area) * math.cos(math.radians(angle_deg)) / area[0]
        dy = length * min(area) * math.sin(math.radians(angle_deg)) / area[1]
        # A swipe that would leave the area is moved back in, so that it keeps its direction.
        x, y = inside((x / area[0] + dx, y / area[1] + dy))
        start = inside((x - dx, y - dy))
        return Swipe(start, (x, y), duration_ms)
