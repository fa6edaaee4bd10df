"""What the page's edits share: the places that the user drew, and what comes of an edit."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from calibration.learn.labels import Example
from calibration.learn.layout import fit_layout, point_at
from calibration.web.requests import Answer, Drag
from device_env.common.errors import InputError
from device_env.common.geometry import Rect, size_of
from device_env.profiles.games import Game

Examples = tuple[Example, ...]


class Change(NamedTuple):
    """`message` tells the user all that it did."""

    game: Game
    examples: Examples
    message: str


class Question(InputError):
    """The edit would undo earlier work. `choices` has a button's text for each answer."""

    def __init__(self, text: str, choices: Mapping[Answer, str]) -> None:
        super().__init__(text)
        self.choices = choices


def same_picture(one: Example, other: Example) -> bool:
    return np.array_equal(one.area, other.area)


def rect_of(drag: Drag, area: np.ndarray) -> Rect:
    width, height = size_of(area)
    (left, right), (top, bottom) = sorted(drag[::2]), sorted(drag[1::2])
    rect = Rect(*map(round, (left * width, top * height, right * width, bottom * height)))
    if min(rect.size) < max(4, 0.01 * min(width, height)):
        raise InputError("Drag in the picture to draw a box.")
    return rect


def box_of(drag: Drag, area: np.ndarray) -> dict[str, Any]:
    return fit_layout([(rect_of(drag, area), size_of(area))]).box().model_dump()


def point_of(drag: Drag, area: np.ndarray) -> dict[str, Any]:
    size = size_of(area)
    return point_at(((drag[i] + drag[i + 2]) / 2 * size[i] for i in (0, 1)), size)
