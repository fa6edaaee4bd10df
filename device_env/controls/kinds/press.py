"""Presses of a chosen length, at one place."""

from collections.abc import Set
from typing import Literal

from pydantic import Field, PositiveInt

from device_env.common.geometry import XY, Point, Size
from device_env.controls.base import BaseControl, between, share_at, share_of
from device_env.controls.gestures import Gesture, Press


class PressControl(BaseControl):
    """Discrete: rest, then presses of `lengths` even lengths. Continuous: the length."""

    needs, place_key = Press, "at"
    kind: Literal["press"]
    at: Point
    lengths: int = Field(10, ge=2, le=1000)
    duration_range_ms: tuple[PositiveInt, PositiveInt] = (50, 1000)

    def sizes(self) -> tuple[int, int]:
        return self.lengths + 1, 1

    def numbers(self, index: int) -> list[float]:
        return [2 * (index - 1) / (self.lengths - 1) - 1, 0, 1] if index else []

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        duration_ms = round(between(self.duration_range_ms, (action[0] + 1) / 2))
        return Press(share_at(self.at, area), duration_ms)

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        held = isinstance(gesture, Press) and gesture
        return [2 * share_of(self.duration_range_ms, held.duration_ms) - 1] if held else None

    def number_names(self) -> list[str]:
        return ["duration"]

    def from_keys(self, held: Set[str], way: XY, area: Size) -> Gesture | None:
        return None
