"""Finds the game area in each frame, and reads it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from device_env.common.display import Viewport
from device_env.common.frame import Frame
from device_env.common.geometry import Rect, Size, size_of
from device_env.common.pixels import resized
from device_env.profiles.fit import Fit
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.readings.text.line import TextLine
from device_env.vision.area import find_area
from device_env.vision.reader import Reader, Reading

_BLINK_S = 1.0
_SAME_COLOURS = 0.9


@dataclass(frozen=True)
class Snapshot:
    frame: Frame
    viewport: Viewport
    reading: Reading

    @property
    def screen(self) -> str:
        return self.reading.screen

    @property
    def is_unknown(self) -> bool:
        """False while another window covers the game, which says nothing of its screen."""
        return self.screen == UNKNOWN and self.frame.in_front

    @property
    def area(self) -> np.ndarray:
        """The picture of the game area."""
        return self.viewport.area.crop(self.frame.image)

    @cached_property
    def thumbnail(self) -> np.ndarray:
        """Of the whole screen."""
        return resized(np.ascontiguousarray(self.frame.image), 96, 48)


class Perception:
    """Remembers the game area from frame to frame, since a dark scene can look like a bar."""

    def __init__(self, game: Game, fit: Fit | None = None) -> None:
        self.reader = Reader(game)
        self._fit = fit
        self._areas: dict[Size, Rect] = {}
        shown = (game.profile.numbers[name] for name in game.profile.screens[PLAYING].shows)
        self._may_blink = any(isinstance(line, TextLine) for line in shown)
        self._play: Snapshot | None = None  # the newest that showed a number

    def see(self, frame: Frame) -> Snapshot:
        size = size_of(frame.image)
        seen = find_area(frame.image)
        known = self._areas.get(size) or (self._fit and self._fit.area_in(size))
        candidates = [seen]
        if known:
            slack = max(2, min(size) // 150)
            same_place = all(abs(a - b) <= slack for a, b in zip(known, seen, strict=True))
            # Turning the phone over moves the area; and what is lit is no bar.
            as_large = all(b >= a - slack for a, b in zip(known.size, seen.size, strict=True))
            candidates = [known] if same_place else [seen, known] if as_large else [known, seen]
        elif seen.size != size:
            candidates.append(Rect(0, 0, *size))
        if not known:
            candidates.sort(key=lambda area: not self.reader.knows_shape(area.size))
        for area in candidates:
            reading = self.reader.read(area.crop(frame.image))
            if reading.screen != UNKNOWN:
                self._areas[size] = area
                break
        else:
            area = candidates[0]
        self.reader.in_order = True
        snapshot = Snapshot(frame, Viewport(area, size, frame.touch_size), reading)
        if reading.screen != UNKNOWN and not self.reader.is_bare(reading.seen):
            self._play = snapshot if reading.screen == PLAYING and self._may_blink else None
        elif self._play and _goes_on(self._play, snapshot):
            return replace(snapshot, reading=replace(reading, screen=PLAYING, seen=PLAYING))
        return snapshot

    def forget(self) -> None:
        """Call this between pictures that are in no order, or may come from different phones."""
        self._areas.clear()
        self.reader.in_order = False
        self._play = None


def _goes_on(play: Snapshot, later: Snapshot) -> bool:
    """Whether a frame that shows no number is still play: it is soon after, in the same colours."""
    if not 0 <= later.frame.time_s - play.frame.time_s <= _BLINK_S:
        return False
    before, now = (
        cv2.calcHist([s.thumbnail], [0, 1, 2], None, [6] * 3, [0, 256] * 3) for s in (play, later)
    )
    return bool(np.minimum(before, now).sum() > _SAME_COLOURS * now.sum())
