"""Taps within a box."""

from typing import Literal

from device_env.common.geometry import Size
from device_env.controls.base import GridControl
from device_env.controls.gestures import Gesture, Tap


class TapControl(GridControl):
    """Discrete: rest, then the middle of each cell of a grid, row by row. Continuous: x and y."""

    needs = Tap
    kind: Literal["tap"]

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        return Tap(self._point(action, area))

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        return self._numbers_at(gesture.at, area) if isinstance(gesture, Tap) else None
