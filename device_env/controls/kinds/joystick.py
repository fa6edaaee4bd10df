"""An on-screen stick."""

from typing import Literal

from pydantic import Field

from device_env.common.geometry import Point, Size
from device_env.controls.base import CANNOT_HOLD, LeaningControl, apart, inside
from device_env.controls.gestures import Gesture, Hold, Lift


class JoystickControl(LeaningControl):
    """A finger that stays down, up to `reach` from `centre`. Resting lifts it."""

    needs, release, place_key = Hold, Lift(), "centre"
    if_unsupported = CANNOT_HOLD
    kind: Literal["joystick"]
    centre: Point
    reach: float = Field(0.12, gt=0, le=1)

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        (x, y), (dx, dy) = self.centre.pixel(area), self._lean(action, self.reach * min(area))
        centre, at = ((x + n * dx) / area[0] for n in (0, 1))
        return Hold(inside((centre, y / area[1])), inside((at, (y + dy) / area[1])))

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        offset = apart(gesture.centre, gesture.at, area) if isinstance(gesture, Hold) else (0, 0)
        return list(self._lean([way / self.reach for way in offset], 1))
