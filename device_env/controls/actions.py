"""A control as a Gymnasium space: from an agent's action to a gesture that is safe to make."""

import math
from collections.abc import Iterable
from typing import Any

import cv2
import gymnasium
import numpy as np

from device_env.common.display import Viewport
from device_env.common.errors import InputError
from device_env.common.geometry import Box, Size
from device_env.controls.gestures import Gesture, Hold, Press, Tap, paths
from device_env.controls.registry import Control

# Shares of the screen's short side, which is about 400 dp. The back gesture takes up to 30 of them.
_DRAG_EDGE, _TAP_EDGE = 0.09, 0.03


class ActionMap:
    """One form of one control, as a Gymnasium space. Continuous actions run from -1 to 1."""

    def __init__(self, control: Control, continuous: bool, no_touch: Iterable[Box] = ()) -> None:
        self.control = control
        self._continuous = continuous
        self._no_touch = list(no_touch)
        self._choices, numbers = control.sizes()
        self.space: gymnasium.Space[Any] = (
            gymnasium.spaces.Box(-1, 1, (numbers,), np.float32)
            if continuous
            else gymnasium.spaces.Discrete(self._choices)
        )

    def gesture(self, action: Any, area: Size) -> Gesture | None:
        """None for resting, and for a touch that would cross a no-touch zone."""
        match self._parsed(action):
            case int(index):
                gesture = self.control.discrete(index, area)
            case list(numbers):
                gesture = self.control.continuous(numbers, area)
            case _:
                raise InputError(f"The action {action!r} is not in {self.space}.")
        return None if gesture and _crosses(gesture, self._no_touch, area) else gesture

    def numbers(self, action: Any) -> list[float]:
        """The action as three numbers from -1 to 1; zeros for rest, and for one that is unknown."""
        parsed = self._parsed(action)
        numbers = self.control.numbers(parsed) if isinstance(parsed, int) else parsed or []
        return [*numbers, 0, 0, 0][:3]

    def nearest(self, gesture: Gesture | None, area: Size) -> Any:
        """The action that comes nearest to a gesture that someone else made; None if none does."""
        control = self.control
        if gesture is None and not control.can_rest:
            return None
        wanted = control.action_for(gesture, area)
        if self._continuous:
            return None if wanted is None else np.array(wanted, np.float32)
        if wanted is None:
            return 0
        gestures = (control.discrete(index, area) for index in range(self._choices))
        choices, kept = (control.action_for(each, area) for each in gestures), control.compared
        distances = [math.dist(c[:kept], wanted[:kept]) if c else math.inf for c in choices]
        return int(np.argmin(distances))

    def _parsed(self, action: Any) -> int | list[float] | None:
        numbers = np.asarray(action, np.float64).ravel()
        if self._continuous:
            valid = numbers.shape == self.space.shape and bool(np.isfinite(numbers).all())
            return numbers.clip(-1, 1).tolist() if valid else None
        valid = numbers.size == 1 and numbers[0].item() in range(self._choices)
        return int(numbers[0]) if valid else None


def at_an_edge(gesture: Gesture, viewport: Viewport) -> bool:
    """Whether Android could take it for going back or home, or for opening the notifications."""
    width, height = viewport.touch
    stays = isinstance(gesture, Tap | Press) or (isinstance(gesture, Hold) and gesture.anew)
    margin = (_TAP_EDGE if stays else _DRAG_EDGE) * min(width, height)
    starts = (viewport.touch_px(start) for start, _ in paths(gesture))
    return any(min(x, y, width - x, height - y) < margin for x, y in starts)


def _crosses(gesture: Gesture, zones: Iterable[Box], area: Size) -> bool:
    lines = [[(round(x * area[0]), round(y * area[1])) for x, y in p] for p in paths(gesture)]
    rects = (zone.rect(area) for zone in zones)
    return any(cv2.clipLine((r.left, r.top, *r.size), a, b)[0] for r in rects for a, b in lines)
