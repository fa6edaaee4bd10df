"""Tilting the phone."""

import math
from typing import Literal

from pydantic import Field

from device_env.common.geometry import Size
from device_env.controls.base import LeaningControl
from device_env.controls.gestures import Gesture, Tilt


class TiltControl(LeaningControl):
    """`touch_alternative` names the control to use on a phone that cannot be tilted."""

    needs, release = Tilt, Tilt(0.0, 0.0)
    if_unsupported = (
        "cannot be tilted: only an emulator's console can. Use one, or --device virtual"
    )
    kind: Literal["tilt"]
    max_deg: float = Field(30, gt=0, le=90)
    touch_alternative: str | None = None

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        return Tilt(*self._lean(action, 9.81 * math.sin(math.radians(self.max_deg))))

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        pull = (gesture.right, gesture.down) if isinstance(gesture, Tilt) else (0, 0)
        steepest = math.sin(math.radians(self.max_deg))
        return list(self._lean([way / 9.81 / steepest for way in pull], 1))

    @property
    def alternative(self) -> str | None:
        return self.touch_alternative
