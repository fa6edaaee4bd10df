"""Taps within a box."""

from typing import Literal

from pydantic import Field

from device_env.common.geometry import Box, Size
from device_env.controls.base import BaseControl, between, inside, share_of
from device_env.controls.gestures import Gesture, Tap


class TapControl(BaseControl):
    """Discrete: rest, then the middle of each cell of a grid, row by row. Continuous: x and y."""

    needs, place_key = Tap, "box"
    kind: Literal["tap"]
    box: Box
    columns: int = Field(3, ge=1, le=64)
    rows: int = Field(3, ge=1, le=64)

    def sizes(self) -> tuple[int, int]:
        return self.columns * self.rows + 1, 2

    def numbers(self, index: int) -> list[float]:
        row, column = divmod(index - 1, self.columns)
        middle = (2 * column + 1) / self.columns - 1, (2 * row + 1) / self.rows - 1
        return [*middle, 1] if index else []

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        rect = self.box.rect(area)
        x, y = (between(rect[i::2], (action[i] + 1) / 2) / area[i] for i in (0, 1))
        return Tap(inside((x, y)))

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        if not isinstance(gesture, Tap):
            return None
        rect = self.box.rect(area)
        return [2 * share_of(rect[i::2], gesture.at[i] * area[i]) - 1 for i in (0, 1)]
