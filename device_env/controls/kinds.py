"""The controls that a profile can offer, and the gesture for each of their actions.

Each control has a discrete and a continuous form. Angles are in degrees, in the screen's own axes:
0 is right and 90 is down. Lengths are in units (see geometry.py).
"""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveInt

from device_env.common.geometry import Box, Point, Size
from device_env.common.schema import Model
from device_env.controls.gestures import XY, Gesture, Hold, Keys, Lift, Press, Swipe, Tap, Tilt

_EDGE = 0.01  # the share of the area, at each side, that no finger goes into
# No Ctrl, Alt or system key: a profile must not be able to reach the desktop's shortcuts.
_NAMED_KEYS = ("up", "down", "left", "right", "space", "enter", "esc", "backspace", "shift")


def _key(name: object) -> str:
    key = str(name).lower()
    key = {"return": "enter", "escape": "esc"}.get(key, key)
    if not (key in _NAMED_KEYS or (len(key) == 1 and key.isascii() and key.isalnum())):
        raise ValueError(f"must be a letter, a digit or one of: {', '.join(_NAMED_KEYS)}")
    return key


Key = Annotated[str, BeforeValidator(_key)]
Chord = Annotated[
    tuple[Key, ...],
    BeforeValidator(lambda keys: keys if isinstance(keys, list | tuple) else [keys]),
    Field(min_length=1),
]


class SwipeControl(Model):
    """Discrete: rest, then `directions` swipes. Continuous: three numbers.

    They are the swipe's x and y and its duration, or with `polar` its length, angle and duration.
    Polar is harder to learn, since its angle jumps where -1 meets 1.
    """

    needs: ClassVar[type[Gesture]] = Swipe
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

    def numbers(self, index: int) -> list[float]:
        """A discrete action as up to three numbers from -1 to 1, for the agent to see."""
        return _direction(index + 1 - self.rest, self.directions)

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
        length = _between(self.length_range, reach)
        # Android takes a very short swipe for a tap.
        if self.rest and length < 0.025:
            return None
        duration_ms = round(_between(self.duration_range_ms, (slowness + 1) / 2))
        return self._swipe(length, angle_deg, duration_ms, area)

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        """The continuous action that comes nearest to `gesture`; None if none is like it."""
        dx = dy = slowness = 0.0
        if isinstance(gesture, Swipe):
            dx, dy = _apart(gesture.start, gesture.end, area)
            slowness = 2 * _share(self.duration_range_ms, gesture.duration_ms) - 1
        reach, angle = _share(self.length_range, math.hypot(dx, dy)), math.atan2(dy, dx)
        if self.polar:
            return [2 * reach - 1, 2 * _share((0, 359), math.degrees(angle) % 360) - 1, slowness]
        return [reach * math.cos(angle), reach * math.sin(angle), slowness]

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

    needs: ClassVar[type[Gesture]] = Tap
    kind: Literal["tap"]
    box: Box
    columns: int = Field(3, ge=1, le=64)
    rows: int = Field(3, ge=1, le=64)

    def sizes(self) -> tuple[int, int]:
        return self.columns * self.rows + 1, 2

    def numbers(self, index: int) -> list[float]:
        row, column = divmod(index - 1, self.columns)
        return (
            [(2 * column + 1) / self.columns - 1, (2 * row + 1) / self.rows - 1, 1] if index else []
        )

    def discrete(self, index: int, area: Size) -> Gesture | None:
        return self.continuous(self.numbers(index), area) if index else None

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        return self._tap((action[0] + 1) / 2, (action[1] + 1) / 2, area)

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        if not isinstance(gesture, Tap):
            return None
        rect = self.box.rect(area)
        return [2 * _share(rect[i::2], gesture.at[i] * area[i]) - 1 for i in (0, 1)]

    def _tap(self, across: float, down: float, area: Size) -> Tap:
        left, top, right, bottom = self.box.rect(area)
        x, y = _between((left, right), across), _between((top, bottom), down)
        return Tap(_inside((x / area[0], y / area[1])))


class PressControl(Model):
    """Discrete: rest, then presses of `lengths` even lengths. Continuous: the length."""

    needs: ClassVar[type[Gesture]] = Press
    kind: Literal["press"]
    at: Point
    lengths: int = Field(10, ge=2, le=1000)
    duration_range_ms: tuple[PositiveInt, PositiveInt] = (50, 1000)

    def sizes(self) -> tuple[int, int]:
        return self.lengths + 1, 1

    def numbers(self, index: int) -> list[float]:
        return [2 * (index - 1) / (self.lengths - 1) - 1, 0, 1] if index else []

    def discrete(self, index: int, area: Size) -> Gesture | None:
        return self.continuous(self.numbers(index), area) if index else None

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        x, y = self.at.pixel(area)
        duration_ms = round(_between(self.duration_range_ms, (action[0] + 1) / 2))
        return Press(_inside((x / area[0], y / area[1])), duration_ms)

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        held = isinstance(gesture, Press) and gesture
        return [2 * _share(self.duration_range_ms, held.duration_ms) - 1] if held else None


class _Leaning(Model):
    """Discrete: rest, then `directions` full leans. Continuous: right and down."""

    directions: int = Field(8, ge=2, le=360)

    def sizes(self) -> tuple[int, int]:
        return self.directions + 1, 2

    def numbers(self, index: int) -> list[float]:
        return _direction(index, self.directions)

    def _lean(self, action: list[float], most: float) -> XY:
        right, down = action[:2] or (0, 0)
        scale = most / max(1.0, math.hypot(right, down))
        return right * scale, down * scale


class JoystickControl(_Leaning):
    """A finger that stays down, up to `reach` from `centre`. Resting lifts it."""

    needs: ClassVar[type[Gesture]] = Hold
    kind: Literal["joystick"]
    centre: Point
    reach: float = Field(0.12, gt=0, le=1)

    def discrete(self, index: int, area: Size) -> Gesture | None:
        return self.continuous(self.numbers(index), area) if index else Lift()

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        (x, y), (dx, dy) = self.centre.pixel(area), self._lean(action, self.reach * min(area))
        centre, at = ((x + n * dx) / area[0] for n in (0, 1))
        return Hold(_inside((centre, y / area[1])), _inside((at, (y + dy) / area[1])))

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        apart = _apart(gesture.centre, gesture.at, area) if isinstance(gesture, Hold) else (0, 0)
        return list(self._lean([way / self.reach for way in apart], 1))


class TiltControl(_Leaning):
    """`touch_alternative` names the control to use on a phone that cannot be tilted."""

    needs: ClassVar[type[Gesture]] = Tilt
    kind: Literal["tilt"]
    max_deg: float = Field(30, gt=0, le=90)
    touch_alternative: str | None = None

    def discrete(self, index: int, area: Size) -> Gesture | None:
        return self.continuous(self.numbers(index), area)

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        return Tilt(*self._lean(action, 9.81 * math.sin(math.radians(self.max_deg))))

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        pull = (gesture.right, gesture.down) if isinstance(gesture, Tilt) else (0, 0)
        return list(
            self._lean([way / 9.81 / math.sin(math.radians(self.max_deg)) for way in pull], 1)
        )


class KeysControl(Model):
    """Discrete: rest, then each of `choices`. Continuous: a number for each key, down above 0."""

    needs: ClassVar[type[Gesture]] = Keys
    kind: Literal["keys"]
    choices: tuple[Chord, ...] = Field(min_length=1, max_length=64)

    @property
    def each_key(self) -> list[str]:
        return list(dict.fromkeys(key for chord in self.choices for key in chord))

    def sizes(self) -> tuple[int, int]:
        return len(self.choices) + 1, len(self.each_key)

    def numbers(self, index: int) -> list[float]:
        return _direction(index, len(self.choices))

    def discrete(self, index: int, area: Size) -> Gesture | None:
        return Keys(self.choices[index - 1] if index else ())

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        return Keys(tuple(key for key, n in zip(self.each_key, action, strict=True) if n > 0))

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        held = gesture.held if isinstance(gesture, Keys) else ()
        return [1.0 if key in held else -1.0 for key in self.each_key]


Control = Annotated[
    SwipeControl | TapControl | PressControl | JoystickControl | TiltControl | KeysControl,
    Field(discriminator="kind"),
]


def _direction(index: int, directions: int) -> list[float]:
    """Index 0 is rest; the others go clockwise from the right."""
    angle = math.tau * (index - 1) / directions
    return [math.cos(angle), math.sin(angle), 1] if index else []


def _between(ends: tuple[float, float], share: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * share


def _share(ends: Sequence[float], value: float) -> float:
    """The inverse of `_between`, held between 0 and 1."""
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0), 1) if ends[1] != ends[0] else 0.5


def _apart(start: XY, end: XY, area: Size) -> XY:
    """In units."""
    return (end[0] - start[0]) * area[0] / min(area), (end[1] - start[1]) * area[1] / min(area)


def _inside(point: XY) -> XY:
    return min(max(point[0], _EDGE), 1 - _EDGE), min(max(point[1], _EDGE), 1 - _EDGE)
