"""An on-screen stick under one finger, and buttons under another."""

import math
from collections.abc import Set
from typing import Literal

from pydantic import Field

from device_env.common.geometry import XY, Point, Size
from device_env.controls.base import LeaningControl, apart, direction, inside, share_at
from device_env.controls.gestures import Fingers, Gesture
from device_env.controls.kinds.buttons import pressed


class GamepadControl(LeaningControl):
    """Discrete: rest and each direction, first alone and then with each button held.

    Continuous: right, down, and a number for each button, of which the highest above 0 is held.
    """

    needs, release, place_key = Fingers, Fingers(), "centre"
    if_unsupported = "cannot use two fingers: only scrcpy and web pages can. Install scrcpy"
    kind: Literal["gamepad"]
    centre: Point
    reach: float = Field(0.12, gt=0, le=1)
    buttons: dict[str, Point] = Field({}, max_length=8)

    def sizes(self) -> tuple[int, int]:
        return (self.directions + 1) * (len(self.buttons) + 1), 2 + len(self.buttons)

    def numbers(self, index: int) -> list[float]:
        button, way = divmod(index, self.directions + 1)
        lean = direction(way, self.directions)[:2] or [0, 0]
        return [*lean, button / max(len(self.buttons), 1)]

    def discrete(self, index: int, area: Size) -> Gesture | None:
        button = index // (self.directions + 1)
        held = [1.0 if n + 1 == button else -1.0 for n in range(len(self.buttons))]
        return self.continuous([*self.numbers(index)[:2], *held], area)

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        centre, (dx, dy) = share_at(self.centre, area), self._lean(action, self.reach * min(area))
        stick = inside((centre[0] + dx / area[0], centre[1] + dy / area[1])) if dx or dy else None
        wanted = action[2:]
        # Each button has a finger of its own, so that none slides from one to the next.
        held = [
            share_at(point, area) if max(wanted) > 0 and n == wanted.index(max(wanted)) else None
            for n, point in enumerate(self.buttons.values())
        ]
        return Fingers((stick, *held), (centre,))

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        stick, *others = gesture.at if isinstance(gesture, Fingers) and gesture.at else [None]
        offset = apart(share_at(self.centre, area), stick, area) if stick else (0, 0)
        lean = self._lean([way / self.reach for way in offset], 1)
        return [*lean, *pressed(self.buttons, next(filter(None, others), None), area)]

    def number_names(self) -> list[str]:
        return ["right", "down", *self.buttons]

    def action_names(self) -> list[str]:
        ways = ["", *(f"{360 * n / self.directions:.0f}°" for n in range(self.directions))]
        names = (filter(None, (way, button)) for button in ("", *self.buttons) for way in ways)
        return [" + ".join(parts) or "rest" for parts in names]

    def from_keys(self, held: Set[str], way: XY, area: Size) -> Gesture | None:
        """The space bar is the first button."""
        reach = math.hypot(*way) or 1
        buttons = [1.0 if "space" in held and not n else -1.0 for n in range(len(self.buttons))]
        return self.continuous([way[0] / reach, way[1] / reach, *buttons], area)

    def places(self) -> dict[str, Point]:
        return self.buttons
