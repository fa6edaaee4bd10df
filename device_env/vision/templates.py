"""Looks for one template near its box, at a range of scales."""

import math

import cv2
import numpy as np

from device_env.geometry import size_of
from device_env.profile import Template
from device_env.vision.pixels import Ink, resized, zoomed

_WORKING_PIXELS = 1300  # the template's area when it is compared
_SHIFT = 0.06  # how far, in units, it may lie from its box
# Every second scale comes first; those between are tried only if one of them came close.
_STEPS = (0, -2, 2, -4, 4, -6, 6, -8, -1, 1, -3, 3, -5, 5, -7, -9)
_SCALES = [1.045**step for step in _STEPS]
_COARSE = 8
_BLUR = 0.9
_PARTS = 3
_SURE = 0.88


class TemplateMatcher:
    def __init__(self, spec: Template, image: np.ndarray) -> None:
        self._spec = spec
        self._ink = Ink(spec.ink) if spec.ink else None
        left, top, right, bottom = spec.box.edges
        self._px_per_unit = math.sqrt(_WORKING_PIXELS / ((right - left) * (bottom - top)))
        width, height = (right - left) * self._px_per_unit, (bottom - top) * self._px_per_unit
        self._margin = _SHIFT + (max(_SCALES) - 1) / 2 * max(right - left, bottom - top)
        self._patterns = [self._features(resized(image, width * s, height * s)) for s in _SCALES]
        self._ink_px = self._count_ink(resized(image, width, height))

    @property
    def blank(self) -> bool:
        """A template with nothing in it would match anything."""
        return float(self._patterns[0].std()) < 0.02

    def score(self, area: np.ndarray) -> float:
        """From 0 to 1: how alike the template and the best place near its box are."""
        region = self._spec.box.rect(size_of(area), self._margin).crop(area)
        zoom = self._px_per_unit / min(size_of(area))
        stride = max(1, int(1 / zoom))
        if self._count_ink(region[::stride, ::stride]) * (zoom * stride) ** 2 < 0.2 * self._ink_px:
            return 0.0
        features = self._features(zoomed(region, zoom))
        # A flat window has no variance to divide by, and would score at random.
        dithered = features.copy()
        dithered[::2, ::2] += 0.04
        best = 0.0
        for tried, pattern in enumerate(self._patterns):
            if tried == _COARSE and best < self._spec.threshold - 0.2:
                break
            height, width = pattern.shape
            if height > features.shape[0] or width > features.shape[1]:
                continue
            scores = cv2.matchTemplate(dithered, pattern, cv2.TM_CCOEFF_NORMED)
            _, whole, _, (x, y) = cv2.minMaxLoc(scores)
            if best < whole < self._spec.threshold - 0.15:
                best = whole
            elif whole > best:
                found = features[y : y + height, x : x + width]
                best = max(best, min(whole, _detail(found, pattern)))
            if best > max(_SURE, self._spec.threshold):
                break
        return best

    def _count_ink(self, image: np.ndarray) -> int:
        return cv2.countNonZero(self._ink.mask(image, 60)) if self._ink else 0

    def _features(self, image: np.ndarray) -> np.ndarray:
        if self._ink:
            plain = self._ink.likeness(image)
        else:
            plain = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32) / 255
        return cv2.GaussianBlur(plain, (0, 0), _BLUR)


def _detail(found: np.ndarray, pattern: np.ndarray) -> float:
    """The likeness of the least alike third, once each row's mean is taken away.

    Any two titles correlate well as bright bands, and "GAME OVER" shares half of "GAME SCORE".
    """
    if found.std() < 0.25 * pattern.std():
        return 0.0
    found, pattern = (a - a.mean(axis=1, keepdims=True) for a in (found, pattern))
    likeness = [1.0]
    for a, b in zip(*(np.array_split(x, _PARTS, axis=1) for x in (found, pattern)), strict=True):
        if np.vdot(b, b) > 0.1 * np.vdot(pattern, pattern):
            likeness.append(float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6)))
    return min(likeness)
