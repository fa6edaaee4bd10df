"""Template matching: looks for one template near its box, at a range of scales."""

import math
from difflib import SequenceMatcher
from typing import NamedTuple

import cv2
import numpy as np

from device_env.common.geometry import Rect, size_of
from device_env.common.lighting import is_filter, relit
from device_env.common.pixels import Ink, distance, resized, zoomed
from device_env.profiles.profile import Template
from device_env.readings.text import recogniser

_WORKING_PIXELS = 1300  # the template's area when it is compared
_FINER = 2.6  # how much larger a template without ink is compared again
# Every second scale comes first; those between are tried only if one of them came close.
_STEPS = (0, -2, 2, -4, 4, -6, 6, -8, -1, 1, -3, 3, -5, 5, -7, -9)
_SCALES = [1.045**step for step in _STEPS]
_COARSE = 8
_BLUR = 0.9
_PARTS = 3
NEAR_MISS, _SURE = 0.4, 0.88
_HUE_SLACK = 45  # grey levels


class Match(NamedTuple):
    """`score` runs from 0 to 1. `shift` is from the template's box to where it is, in units."""

    score: float
    shift: tuple[float, float] = (0, 0)


class TemplateMatcher:
    def __init__(self, spec: Template, image: np.ndarray) -> None:
        self._spec, self._image = spec, image
        self._ink = Ink(spec.ink) if spec.ink else None
        left, top, right, bottom = spec.box.edges
        self._px_per_unit = math.sqrt(_WORKING_PIXELS / ((right - left) * (bottom - top)))
        width, height = (right - left) * self._px_per_unit, (bottom - top) * self._px_per_unit
        swell = (max(_SCALES) - 1) / 2 * max(right - left, bottom - top)
        self._margin = (spec.reach[0] + swell, spec.reach[1] + swell)
        self._patterns = [self._features(resized(image, width * s, height * s)) for s in _SCALES]
        small = resized(image, width, height)
        self._ink_px = self._count_ink(small)
        unlike = distance(small, np.median(small, axis=(0, 1)))
        rank = 255 - self._ink.distance(small) if self._ink else unlike
        self._lettering, self._ground = rank >= np.percentile(rank, 90), rank <= np.median(rank)

    @property
    def blank(self) -> bool:
        """A template with nothing in it would match anything."""
        return float(self._patterns[0].std()) < 0.02

    def score(self, area: np.ndarray) -> float:
        return self.find(area).score

    def find(self, area: np.ndarray) -> Match:
        """The place near the template's box that is most like it."""
        rect, best = self._spec.box.rect(size_of(area), self._margin), Match(0.0)
        for lit in relit(area, rect, self._ink) if self._ink else [area]:
            if (best := max(best, self._find(lit, rect))).score >= self._spec.threshold:
                break
        return best

    def _find(self, area: np.ndarray, rect: Rect) -> Match:
        size, box = size_of(area), self._spec.box
        region, zoom = rect.crop(area), self._px_per_unit / min(size)
        stride = max(1, int(1 / zoom))
        if self._count_ink(region[::stride, ::stride]) * (zoom * stride) ** 2 < 0.2 * self._ink_px:
            return Match(0.0)
        best, place = self._search(self._features(zoomed(region, zoom)))
        if place is None:
            return Match(best)
        left, top, right, bottom = (edge / zoom for edge in place)
        found = Rect(*(round(edge) for edge in (left, top, right, bottom))).crop(region)
        if best > self._spec.threshold - 0.15:
            seen, usual_colours = self._colours(found), self._colours(self._image)
            gains = (seen + 20) / (usual_colours + 20)
            filtered = not self._ink and is_filter(gains[usual_colours.sum(axis=1).argmax()], area)
            if not self._ink:
                edges = left, top, right, bottom
                best = min(best, self._fine_score(region, edges, zoom, filtered))
            if filtered:
                seen /= gains[usual_colours.sum(axis=1).argmax()]
            best *= _hue_likeness(seen[0], usual_colours[0])
        if NEAR_MISS < best < self._spec.threshold and self._reads_right(found):
            best = self._spec.threshold
        usual = box.rect(size)
        across = rect.left + (left + right - usual.left - usual.right) / 2
        down = rect.top + (top + bottom - usual.top - usual.bottom) / 2
        return Match(best, (across / min(size), down / min(size)))

    def _search(self, features: np.ndarray) -> tuple[float, Rect | None]:
        best, place = 0.0, None
        dithered = _dithered(features)
        for tried, pattern in enumerate(self._patterns):
            if tried == _COARSE and best < self._spec.threshold - 0.2:
                break
            score, rect = _place(pattern, dithered)
            if self._ink and self._spec.cluttered:
                # Clutter draws the peak away, so at its own size either end is tried too.
                places = [rect] * (score > 0.3) + ([] if tried else _by_its_ends(pattern, dithered))
                scored = ((_through_clutter(at.crop(features), pattern), at) for at in places)
                score, rect = max(scored, default=(score, rect))
            elif score > max(best, self._spec.threshold - 0.15):
                score = min(score, _detail(rect.crop(features), pattern))
            if score > best:
                best, place = score, rect
            if best > max(_SURE, self._spec.threshold):
                break
        return best, place

    def _reads_right(self, found: np.ndarray) -> bool:
        if not (self._spec.says and recogniser.is_installed()):
            return False
        read = "".join(char.text for char in recogniser.recognise(found))
        return SequenceMatcher(None, read.casefold(), self._spec.says.casefold()).ratio() > 0.85

    def _colours(self, picture: np.ndarray) -> np.ndarray:
        """Those that it has where the template has its lettering, and where it has not."""
        small = resized(picture, *self._lettering.shape[::-1])
        return np.array(
            [np.median(small[where], axis=0) for where in (self._lettering, self._ground)]
        )

    def _fine_score(
        self, region: np.ndarray, edges: tuple[float, ...], zoom: float, filtered: bool
    ) -> float:
        """Two buttons of one shape differ only in lettering, which the search is too coarse for."""
        left, top, right, bottom = edges
        zoom = min(zoom * _FINER, self._image.shape[1] / (right - left))
        slack = 0.09 * (right - left), 0.09 * (bottom - top)
        rows = slice(max(0, int(top - slack[1]) - 2), int(bottom + slack[1]) + 3)
        columns = slice(max(0, int(left - slack[0]) - 2), int(right + slack[0]) + 3)
        features = self._features(zoomed(region[rows, columns], zoom))
        dithered, best = _dithered(features), 0.0
        for scale in (1, 0.975, 1.025, 0.95, 1.05, 0.925, 1.075):
            factor = scale * zoom * (right - left) / self._image.shape[1]
            pattern = self._features(zoomed(self._image, factor))
            score, rect = _place(pattern, dithered)
            if score > best:
                found = rect.crop(features)
                # Correlation cannot see that a dialog has dimmed what lies behind it.
                bright = (
                    1 if filtered else min(1.0, float(found.mean() / pattern.mean()) / 0.85) ** 2
                )
                best = max(best, min(score, _detail(found, pattern)) * bright)
        return best

    def _count_ink(self, image: np.ndarray) -> int:
        return cv2.countNonZero(self._ink.mask(image, 60)) if self._ink else 0

    def _features(self, image: np.ndarray) -> np.ndarray:
        if self._ink:
            plain = self._ink.likeness(image)
        else:
            plain = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32) / 255
        return cv2.GaussianBlur(plain, (0, 0), _BLUR)


def _hue_likeness(seen: np.ndarray, usual: np.ndarray) -> float:
    """Correlation sees only shapes, and a green title is not the red one. Blur pales a colour,
    so it counts as the same until half of it is gone."""
    seen, usual = seen - seen.mean(), usual - usual.mean()
    allowed = max(_HUE_SLACK, 0.55 * max(np.linalg.norm(usual), np.linalg.norm(seen)))
    return float(np.clip(2.5 - 1.5 * np.linalg.norm(seen - usual) / allowed, 0.3, 1))


def _dithered(features: np.ndarray) -> np.ndarray:
    """A flat window has no variance to divide by, and would score at random."""
    dithered = features.copy()
    dithered[::2, ::2] += 0.04
    return dithered


def _place(pattern: np.ndarray, features: np.ndarray) -> tuple[float, Rect]:
    height, width = pattern.shape
    if height > features.shape[0] or width > features.shape[1]:
        return 0.0, Rect(0, 0, width, height)
    _, score, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(features, pattern, cv2.TM_CCOEFF_NORMED))
    return score, Rect(x, y, x + width, y + height)


def _by_its_ends(pattern: np.ndarray, features: np.ndarray) -> list[Rect]:
    """Where the pattern would lie, going by its first third alone, and by its last."""
    width, third = pattern.shape[1], pattern.shape[1] // 3
    rest = width - third
    if features.shape[1] < width:
        return []
    first = _place(pattern[:, :third], features[:, :-rest])[1]
    last = _place(pattern[:, rest:], features[:, rest:])[1]
    return [rect._replace(right=rect.left + width) for rect in (first, last)]


def _detail(found: np.ndarray, pattern: np.ndarray) -> float:
    """The likeness of the least alike third.

    Any two titles correlate well as bright bands, and "GAME OVER" shares half of "GAME SCORE".
    """
    return min(_likeness_of_parts(found, pattern, _PARTS))


def _through_clutter(found: np.ndarray, pattern: np.ndarray) -> float:
    """The likeness of the best third, provided that no part lacks any strokes."""
    if found.shape != pattern.shape or not pattern.std():
        return 0.0
    thirds = zip(*(np.array_split(x, _PARTS, axis=1) for x in (found, pattern)), strict=True)
    likeness = max(
        (_likeness_of_parts(a, b, 1)[0] for a, b in thirds if b.std() > 0.5 * pattern.std()),
        default=0,
    )
    strokes = pattern * (pattern > 0.6 * pattern.max())
    parts = (np.array_split(x, 2 * _PARTS, axis=1) for x in (np.minimum(found, strokes), strokes))
    inked = min((a.sum() + 1) / (b.sum() + 1) for a, b in zip(*parts, strict=True))
    return float(likeness * np.clip((inked - 0.62) / 0.28, 0, 1))


def _likeness_of_parts(found: np.ndarray, pattern: np.ndarray, count: int) -> list[float]:
    """From left to right, once each row's mean is taken away. Empty parts are left out."""
    if found.std() < 0.25 * pattern.std():
        return [0.0]
    found, pattern = (a - a.mean(axis=1, keepdims=True) for a in (found, pattern))
    likeness = []
    for a, b in zip(*(np.array_split(x, count, axis=1) for x in (found, pattern)), strict=True):
        if np.vdot(b, b) > 0.3 / count * np.vdot(pattern, pattern):
            likeness.append(float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6)))
    return likeness or [float(count > 1)]
