"""Several on-screen buttons, one at a time."""

import math
from collections.abc import Set
from typing import Literal

from pydantic import Field

from device_env.common.geometry import XY, Point, Size
from device_env.controls.base import CANNOT_HOLD, BaseControl, apart, direction, share_at
from device_env.controls.gestures import Gesture, Hold, Lift, Tap, paths

_RADIUS = 0.15  # in units; a touch that is further from every button presses none


class ButtonsControl(BaseControl):
    """Discrete: rest, then each button. Continuous: a number for each; the highest above 0 counts.

    A button is tapped, or if `held` stays down until another action.
    """

    if_unsupported = CANNOT_HOLD
    kind: Literal["buttons"]
    buttons: dict[str, Point] = Field(min_length=1, max_length=32)
    held: bool = False

    @property
    def needs(self) -> type[Gesture]:  # type: ignore[override]
        return Hold if self.held else Tap

    @property
    def release(self) -> Gesture | None:  # type: ignore[override]
        return Lift() if self.held else None

    def sizes(self) -> tuple[int, int]:
        return len(self.buttons) + 1, len(self.buttons)

    def numbers(self, index: int) -> list[float]:
        return direction(index, len(self.buttons))

    def discrete(self, index: int, area: Size) -> Gesture | None:
        if not index:
            return self.release
        at = share_at(list(self.buttons.values())[index - 1], area)
        return Hold(at, at, anew=True) if self.held else Tap(at)

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        return self.discrete(action.index(max(action)) + 1 if max(action) > 0 else 0, area)

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        return pressed(self.buttons, next((end for _, end in paths(gesture)), None), area)

    def number_names(self) -> list[str]:
        return list(self.buttons)

    def action_names(self) -> list[str]:
        return ["rest", *self.buttons]

    def from_keys(self, held: Set[str], way: XY, area: Size) -> Gesture | None:
        names = list(self.buttons)
        return next((self.discrete(names.index(k) + 1, area) for k in held if k in names), None)

    def places(self) -> dict[str, Point]:
        return self.buttons


def pressed(buttons: dict[str, Point], at: XY | None, area: Size) -> list[float]:
    """1 for the button that a finger is on, and -1 for the others."""
    points = (share_at(point, area) for point in buttons.values())
    off = [math.hypot(*apart(at, point, area)) if at else math.inf for point in points]
    return [1.0 if one == min(off) < _RADIUS else -1.0 for one in off]
