"""One finger at one place, which stays down or up between steps."""

from collections.abc import Set
from typing import Literal

from device_env.common.geometry import XY, Point, Size
from device_env.controls.base import CANNOT_HOLD, BaseControl, share_at
from device_env.controls.gestures import Gesture, Hold, Lift


class HoldControl(BaseControl):
    """Discrete: up, then down. Continuous: one number, down above 0."""

    needs, release, place_key, if_unsupported = Hold, Lift(), "at", CANNOT_HOLD
    kind: Literal["hold"]
    at: Point

    def sizes(self) -> tuple[int, int]:
        return 2, 1

    def numbers(self, index: int) -> list[float]:
        return [1, 0, 1] if index else []

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        at = share_at(self.at, area)
        return Hold(at, at) if action[0] > 0 else Lift()

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        return [1.0 if isinstance(gesture, Hold) else -1.0]

    def number_names(self) -> list[str]:
        return ["down"]

    def action_names(self) -> list[str]:
        return ["up", "down"]

    def from_keys(self, held: Set[str], way: XY, area: Size) -> Gesture | None:
        return self.discrete(1, area) if held else None
