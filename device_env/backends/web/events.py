"""The input that a page is given. Points are in CSS pixels of the viewport."""

from dataclasses import dataclass
from typing import Literal

from device_env.common.geometry import XY

Phase = Literal["down", "move", "up"]


@dataclass(frozen=True)
class TouchEvent:
    phase: Phase
    at: XY
    finger: int = 0


@dataclass(frozen=True)
class KeyEvent:
    """`key` is named as in a profile."""

    key: str
    down: bool


InputEvent = TouchEvent | KeyEvent
Timed = tuple[float, InputEvent]  # with its time on the device's clock, in seconds
