"""What every control offers: a discrete and a continuous form, and the gesture for each action.

Angles are in degrees, in the screen's own axes: 0 is right and 90 is down. Lengths are in units
(see geometry.py).
"""

import math
from abc import abstractmethod
from collections.abc import Sequence, Set
from typing import ClassVar

from pydantic import Field

from device_env.common.geometry import XY, Box, Point, Size
from device_env.common.schema import Model
from device_env.controls.gestures import Gesture

CANNOT_HOLD = "cannot hold a finger down without scrcpy or Android 10. Install scrcpy"
_EDGE = 0.01  # the share of the area, at each side, that no finger goes into


class BaseControl(Model):
    """Discrete action 0 is rest. Continuous actions run from -1 to 1."""

    needs: ClassVar[type[Gesture]]
    release: ClassVar[Gesture | None] = None  # ends an effect that lasts from step to step
    place_key: ClassVar[str | None] = None  # its key that says where the finger goes
    if_unsupported: ClassVar[str] = "cannot make that gesture. Use another --device"
    compared: ClassVar[int | None] = None  # how many of the numbers tell discrete actions apart

    @abstractmethod
    def sizes(self) -> tuple[int, int]:
        """The count of discrete actions, and the count of numbers in a continuous one."""

    @abstractmethod
    def numbers(self, index: int) -> list[float]:
        """A discrete action as up to three numbers from -1 to 1, for the agent to see."""

    @abstractmethod
    def continuous(self, action: list[float], area: Size) -> Gesture | None: ...

    @abstractmethod
    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        """The continuous action that comes nearest to `gesture`; None if none is like it."""

    def discrete(self, index: int, area: Size) -> Gesture | None:
        return self.continuous(self.numbers(index), area) if index else self.release

    def number_names(self) -> list[str]:
        return ["right", "down"]

    def action_names(self) -> list[str]:
        """Of the discrete actions, where their gestures would not tell them apart."""
        return []

    def places(self) -> dict[str, Point]:
        """Its named buttons."""
        return {}

    def from_keys(self, held: Set[str], way: XY, area: Size) -> Gesture | None:
        """What a person's keys mean, if anything. The arrows among them add up to `way`."""
        reach = math.hypot(*way)
        return self.continuous([way[0] / reach, way[1] / reach], area) if reach else None

    def longest_ms(self, continuous: bool) -> int:
        """Of a gesture that is meant to be over within a step."""
        return 0

    @property
    def can_rest(self) -> bool:
        return True

    @property
    def alternative(self) -> str | None:
        """The name of the control to use instead, on a device that cannot be tilted."""
        return None


class LeaningControl(BaseControl):
    """Discrete: rest, then `directions` full leans. Continuous: right and down."""

    directions: int = Field(8, ge=2, le=360)

    def sizes(self) -> tuple[int, int]:
        return self.directions + 1, 2

    def numbers(self, index: int) -> list[float]:
        return direction(index, self.directions)

    def _lean(self, action: list[float], most: float) -> XY:
        right, down = action[:2] or (0, 0)
        scale = most / max(1.0, math.hypot(right, down))
        return right * scale, down * scale


class GridControl(BaseControl):
    """A control within a box. Two numbers from -1 to 1 give a place in it."""

    place_key = "box"
    box: Box
    columns: int = Field(3, ge=1, le=64)
    rows: int = Field(3, ge=1, le=64)

    def sizes(self) -> tuple[int, int]:
        return self.columns * self.rows + 1, 2

    def numbers(self, index: int) -> list[float]:
        return [*self._middle(index - 1), 1] if index else []

    def _middle(self, cell: int) -> list[float]:
        row, column = divmod(cell, self.columns)
        return [(2 * column + 1) / self.columns - 1, (2 * row + 1) / self.rows - 1]

    def _point(self, numbers: list[float], area: Size) -> XY:
        rect = self.box.rect(area)
        x, y = (between(rect[i::2], (numbers[i] + 1) / 2) / area[i] for i in (0, 1))
        return inside((x, y))

    def _numbers_at(self, at: XY, area: Size) -> list[float]:
        rect = self.box.rect(area)
        return [2 * share_of(rect[i::2], at[i] * area[i]) - 1 for i in (0, 1)]


def share_at(point: Point, area: Size) -> XY:
    x, y = point.pixel(area)
    return inside((x / area[0], y / area[1]))


def direction(index: int, directions: int) -> list[float]:
    """Index 0 is rest; the others go clockwise from the right."""
    angle = math.tau * (index - 1) / directions
    return [math.cos(angle), math.sin(angle), 1] if index else []


def between(ends: Sequence[float], share: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * share


def share_of(ends: Sequence[float], value: float) -> float:
    """The inverse of `between`, held between 0 and 1."""
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0), 1) if ends[1] != ends[0] else 0.5


def apart(start: XY, end: XY, area: Size) -> XY:
    """In units."""
    return (end[0] - start[0]) * area[0] / min(area), (end[1] - start[1]) * area[1] / min(area)


def inside(point: XY) -> XY:
    return min(max(point[0], _EDGE), 1 - _EDGE), min(max(point[1], _EDGE), 1 - _EDGE)
