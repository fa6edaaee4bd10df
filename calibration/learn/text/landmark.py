"""Learns what stays beside a number in play, such as its caption, for when the number blinks."""

from collections.abc import Sequence

import cv2
import numpy as np

from calibration.learn.labels import Example
from device_env.common.geometry import Box, Rect
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING, Template
from device_env.readings.text.line import TextLine
from device_env.vision.templates import TemplateMatcher

_IMAGE = "playing-landmark.png"
_NEAR = 2.5  # digit heights
_THRESHOLD = 0.8


def add_landmark(
    game: Game, line: TextLine, playing: Sequence[Example], others: Sequence[Example]
) -> Game:
    """One that is far from the number may stay on a menu too, so that is taken only for pictures
    of play that lack the number. None of `others` may show it."""
    alike = [example for example in playing if example.size == playing[0].size]
    blank = [example for example in playing if not (example.numbers or example.untyped)]
    number = line.box.rect(alike[0].size)
    for gap, rect in sorted(_steady_details(alike, number))[:8] if len(alike) > 1 else ():
        if gap > _NEAR * number.size[1] and not blank:
            break
        box = Box.around(rect, alike[0].size, line.box.anchor)
        template = Template(image=_IMAGE, box=box, threshold=_THRESHOLD, reach=(0.03, 0.03))
        matcher = TemplateMatcher(template, picture := rect.crop(alike[0].area))
        shown = [matcher.score(example.area) > _THRESHOLD for example in (*alike, *blank)]
        if matcher.blank or np.mean(shown) < 0.7 or not all(shown[len(alike) :]):
            continue
        if all(matcher.score(example.area) < _THRESHOLD - 0.1 for example in others):
            changes = {"screens": {PLAYING: {"landmark": template.model_dump()}}}
            return game.draft(changes, {_IMAGE: picture})
    return game


def _steady_details(alike: Sequence[Example], number: Rect) -> list[tuple[float, Rect]]:
    """Groups of edges that most of the pictures share, each with its distance from the number."""
    height = number.size[1]
    greys = [cv2.cvtColor(example.area, cv2.COLOR_BGR2GRAY) for example in alike[:12]]
    edges = [cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 50 for grey in greys]
    steady = ((np.mean(edges, axis=0) > 0.74) & edges[0]).astype(np.uint8)
    pad = height // 4 + 1
    steady[
        max(number.top - pad, 0) : number.bottom + pad,
        max(number.left - pad, 0) : number.right + pad,
    ] = 0
    joined = cv2.dilate(steady, np.ones((3, height // 2 + 1), np.uint8))
    details = []
    for x, y, across, down, _ in cv2.connectedComponentsWithStats(joined)[2][1:].tolist():
        rect = Rect(x, max(y - 1, 0), x + across, y + down + 1)
        if (
            0.4 * height < down < 3 * height
            and height < across < 12 * height
            and rect.crop(steady).mean() > 0.2
        ):
            apart = [max(rect[i] - number[i + 2], number[i] - rect[i + 2], 0) for i in (0, 1)]
            details.append((float(np.linalg.norm(apart)), rect))
    return details
