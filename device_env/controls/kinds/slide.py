"""A finger that stays down, and slides within a box."""

from typing import Literal

from pydantic import Field

from device_env.common.geometry import Size
from device_env.controls.base import CANNOT_HOLD, GridControl
from device_env.controls.gestures import Gesture, Hold, Lift


class SlideControl(GridControl):
    """Discrete: lift, then the middle of each cell, row by row. Continuous: x and y."""

    needs, release, if_unsupported = Hold, Lift(), CANNOT_HOLD
    kind: Literal["slide"]
    columns: int = Field(7, ge=1, le=64)
    rows: int = Field(1, ge=1, le=64)

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        at = self._point(action, area)
        return Hold(at, at)

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        return self._numbers_at(gesture.at, area) if isinstance(gesture, Hold) else None
