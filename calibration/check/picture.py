"""Draws a fit for the user to check: each screen, with its boxes and tap points on it."""

from collections.abc import Mapping

import cv2
import numpy as np

from calibration.check.places import places
from device_env.common.geometry import Box, Point, Rect
from device_env.common.pixels import zoomed
from device_env.profiles.profile import PLAYING, Profile
from device_env.vision.perception import Snapshot

_SHORT_SIDE_PX = 540
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_AREA, _TOUCH = (255, 255, 255), (255, 255, 0)
_COLOURS = {"read": (80, 255, 80), "touch": _TOUCH, "seen": (255, 170, 120), "never": (255, 0, 255)}


def draw_fit(profile: Profile, seen: Mapping[str, Snapshot]) -> np.ndarray:
    """`seen` must hold the playing screen. One that was not seen is drawn on grey."""
    panels = []
    for name in profile.screens:
        panel = _Panel(name, seen.get(name, seen[PLAYING]), blank=name not in seen)
        for use, label, place in places(profile, name):
            if isinstance(place, Box):
                panel.box(place, label, _COLOURS[use])
            else:
                panel.point(place, label)
        panels.append(panel.image)
    height, width = panels[0].shape[:2]
    across = min(len(panels), 4) if height > width else 2
    panels += [np.zeros_like(panels[0])] * (-len(panels) % across)
    panels = [cv2.resize(panel, (width, height)) for panel in panels]
    return np.vstack([np.hstack(panels[i : i + across]) for i in range(0, len(panels), across)])


class _Panel:
    def __init__(self, name: str, snapshot: Snapshot, blank: bool) -> None:
        zoom = _SHORT_SIDE_PX / min(snapshot.viewport.frame)
        self.image = zoomed(snapshot.frame.image, zoom).copy()
        self._labels: list[tuple[int, int, int]] = []  # each one's left, right and baseline
        if blank:
            self.image[:] = 60
        self._area = area = Rect(*(round(edge * zoom) for edge in snapshot.viewport.area))
        cv2.rectangle(self.image, area[:2], (area.right - 1, area.bottom - 1), _AREA, 2)
        self._label(f"{name} (not seen)" if blank else name, area.left + 8, area.top + 22, _AREA)

    def box(self, box: Box, label: str, colour: tuple[int, int, int]) -> None:
        rect = Rect(*(edge + self._area[i % 2] for i, edge in enumerate(box.rect(self._area.size))))
        cv2.rectangle(self.image, rect[:2], rect[2:], colour, 2)
        self._label(label, rect.left + 3, rect.bottom + 20, colour)

    def point(self, point: Point, label: str) -> None:
        x, y = (round(at + self._area[i]) for i, at in enumerate(point.pixel(self._area.size)))
        for colour, thickness in (((0, 0, 0), 5), (_TOUCH, 2)):
            cv2.drawMarker(self.image, (x, y), colour, cv2.MARKER_CROSS, 26, thickness)
        self._label(label, x - 24, y + 34, _TOUCH)

    def _label(self, text: str, x: int, y: int, colour: tuple[int, int, int]) -> None:
        (width, height), _ = cv2.getTextSize(text, _FONT, 0.55, 1)
        x, y = min(x, self.image.shape[1] - width - 6), min(y, self.image.shape[0] - 9)
        while any(a < x + width and x < b and abs(y - at) < 22 for a, b, at in self._labels):
            y -= 24
        self._labels.append((x, x + width, y))
        cv2.rectangle(self.image, (x - 3, y - height - 3), (x + width + 3, y + 5), (0, 0, 0), -1)
        cv2.putText(self.image, text, (x, y), _FONT, 0.55, colour, 1, cv2.LINE_AA)
