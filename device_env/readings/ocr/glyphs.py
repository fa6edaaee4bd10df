"""Tells which digit a blob of ink is, or that it is none of those with a mask."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from device_env.common.pixels import zoomed

DIGITS = "0123456789"
GLYPH_HEIGHT_PX = 32  # the height at which text is cut into glyphs

_GRID = (16, 24)
_NARROW = 0.6  # width over height
_SMALLEST_HOLE = 0.004  # of the glyph's box; anything less is noise
_HOLE_SHIFT = 0.12
_ASPECT_SLACK = 0.16
_MEAN_ERROR = 0.2
_LOCAL_ERROR = 0.65
_LEAD = 1.25  # how much worse the second-best digit must fit

_BLURRED_PX = 20
_BLUR_PX = 0.5  # of the screen; what scaling and anti-aliasing do
_LEAST_BLUR = 1.15  # of the comparison, so that thin strokes overlap
_BLURRED_ERROR = 0.09
# The worst error anywhere, and the lead. Tiny round digits are rough, and look much alike.
_BLURRED_LIMITS, _TINY_LIMITS, _TINY_PX = (0.5, 1.7), (0.62, 1.22), 12


@dataclass(frozen=True)
class Shape:
    """A glyph stretched onto a fixed grid, its width over height, and the heights of its holes."""

    grid: np.ndarray
    aspect: float
    holes: tuple[float, ...]

    @classmethod
    def of(cls, mask: np.ndarray) -> "Shape":
        """`mask` is 0 or 255, and cropped to its ink."""
        height, width = mask.shape
        contours, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        holes = []
        for contour, parent in zip(contours, tree[0, :, 3].tolist(), strict=True):
            if parent >= 0:
                _, y, w, h = cv2.boundingRect(contour)  # runs along the ink around the hole
                if (w - 2) * (h - 2) > _SMALLEST_HOLE * mask.size:
                    holes.append((y + h / 2) / height)
        if (spare := round(_NARROW * height) - width) > 0:
            # Stretching a 1 would magnify every error in its width, so it is centred instead.
            moments = cv2.moments(mask, binaryImage=True)
            left = round((width + spare - 1) / 2 - moments["m10"] / moments["m00"])
            left = min(max(left, 0), spare)
            mask = cv2.copyMakeBorder(mask, 0, 0, left, spare - left, cv2.BORDER_CONSTANT)
        grid = cv2.resize(mask, _GRID, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
        return cls(grid, width / height, tuple(sorted(holes)))


class DigitMasks:
    """The known digits of one font, each given as a white glyph on black of any size."""

    def __init__(self, masks: Mapping[str, np.ndarray]) -> None:
        self.digits = sorted(masks)
        self._masks = [standard(masks[digit]) for digit in self.digits]
        self._shapes = [Shape.of(mask) for mask in self._masks]
        self.stroke = min(map(_stroke, self._masks), default=0.0)  # in glyph heights
        self.in_pieces = any(map(_in_pieces, self._masks))
        self._patterns = cache(self._blurred_masks)
        self.widest = max((shape.aspect for shape in self._shapes), default=0.8)
        inks = [float(s.grid.mean()) * max(s.aspect, _NARROW) for s in self._shapes]
        self.least_ink = min([*inks, 0.28])  # in squared glyph heights

    def identify(self, mask: np.ndarray) -> str | None:
        """The digit, if one fits everywhere and clearly best.

        The nearest mask is not enough: without one for 8, that is 0 or 3. So the holes must agree,
        and no part of the glyph may differ by a whole stroke.
        """
        if not self.digits:
            return None
        shape = Shape.of(mask)
        ranked = sorted(
            (cv2.norm(known.grid, shape.grid, cv2.NORM_L1) / shape.grid.size, index)
            for index, known in enumerate(self._shapes)
            if abs(known.aspect - shape.aspect) < _ASPECT_SLACK
        )
        if not ranked or ranked[0][0] > _MEAN_ERROR:
            return None
        error, index = ranked[0]
        known = self._shapes[index]
        same_holes = len(known.holes) == len(shape.holes) and all(
            abs(a - b) < _HOLE_SHIFT for a, b in zip(known.holes, shape.holes, strict=True)
        )
        others = [e for e, i in ranked[1:] if len(self._shapes[i].holes) == len(shape.holes)]
        local = cv2.norm(cv2.blur(known.grid - shape.grid, (5, 5)), cv2.NORM_INF)
        clear = local < _LOCAL_ERROR and not (others and others[0] < _LEAD * error)
        return self.digits[index] if same_holes and clear else None

    def identify_blurred(self, cover: np.ndarray, height_px: float) -> str | None:
        """For a glyph that was only `height_px` high, and whose holes may have closed.

        `cover` is its share of ink, with a margin of an eighth of its height. This takes the
        nearest mask, so it needs all ten.
        """
        picture = zoomed(cover, _BLURRED_PX / (0.8 * cover.shape[0]))
        picture = cv2.copyMakeBorder(picture, 3, 3, 9, 9, cv2.BORDER_CONSTANT)
        if (more := _LEAST_BLUR**2 - (_BLUR_PX * _BLURRED_PX / height_px) ** 2) > 0.1:
            picture = cv2.GaussianBlur(picture, (0, 0), more**0.5)
        fits: dict[str, tuple[float, np.ndarray, tuple[int, ...]]] = {}
        patterns, energy = self._patterns(round(height_px)), cv2.norm(picture)

        def compare(digit: str, pattern: np.ndarray) -> None:
            if all(a <= b for a, b in zip(pattern.shape, picture.shape, strict=True)):
                products = cv2.matchTemplate(picture, pattern, cv2.TM_CCORR)
                _, product, _, place = cv2.minMaxLoc(products)
                misfit = 1 - product / (energy * cv2.norm(pattern))
                if digit not in fits or misfit < fits[digit][0]:
                    fits[digit] = misfit, pattern, tuple(place)

        for digit, sizes in patterns.items():
            compare(digit, sizes[0])
        for digit in sorted(fits, key=lambda digit: fits[digit][0])[:3]:
            for pattern in patterns[digit][1:]:
                compare(digit, pattern)
        if len(fits) < 2:
            return None
        best, second = sorted(fits, key=lambda digit: fits[digit][0])[:2]
        misfit, pattern, (x, y) = fits[best]
        rest = picture * np.float32(cv2.norm(pattern) / cv2.norm(picture))
        rest[y : y + pattern.shape[0], x : x + pattern.shape[1]] -= pattern
        local_error, lead = _BLURRED_LIMITS if height_px > _TINY_PX else _TINY_LIMITS
        whole = cv2.norm(rest, cv2.NORM_INF) < local_error * pattern.max()
        clear = misfit < _BLURRED_ERROR and fits[second][0] > lead * misfit
        return best if whole and clear else None

    def _blurred_masks(self, height_px: int) -> dict[str, list[np.ndarray]]:
        """Each digit as blurred as such a glyph, at its usual size and then at those nearby."""
        blur = max(_BLUR_PX * _BLURRED_PX / height_px, _LEAST_BLUR)
        patterns = {}
        for digit, mask in zip(self.digits, self._masks, strict=True):
            sizes = (zoomed(mask, (_BLURRED_PX + more) / len(mask)) for more in (0, -1, 1, -2, 2))
            patterns[digit] = [cv2.GaussianBlur(np.pad(size, 3), (0, 0), blur) for size in sizes]
        return patterns


def is_slash(mask: np.ndarray) -> bool:
    """One straight stroke of even width that leans to the right. It needs no mask."""
    height, width = mask.shape
    rows = mask[height // 10 : height - height // 10] > 0
    widths = rows.sum(axis=1)
    widest = np.count_nonzero(mask, axis=1).max()  # the bar of a thin 7 lies outside `rows`
    if width > 0.8 * height or widths.min() == 0 or widest > 0.36 * height:
        return False
    centres = rows @ np.arange(width) / widths
    half = len(rows) // 2
    slope = (centres[-half:].mean() - centres[:half].mean()) / (len(rows) - half)
    bends = centres - slope * np.arange(len(rows))
    straight = np.ptp(bends) < 0.11 * height and np.ptp(widths) < 0.16 * height
    return bool(straight and -0.7 < slope < -0.15)


def tight(mask: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect(mask)
    return mask[y : y + height, x : x + width]


def standard(grey: np.ndarray) -> np.ndarray:
    """A mask of any size as the reader would cut it from a screen."""
    zoom = GLYPH_HEIGHT_PX / tight(cv2.inRange(grey, np.array(128), np.array(255))).shape[0]
    return tight(cv2.inRange(zoomed(grey, zoom), np.array(128), np.array(255)))


def _stroke(mask: np.ndarray) -> float:
    """The mean width of its strokes over its height."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    return 2 * cv2.countNonZero(mask) / sum(map(len, outlines)) / mask.shape[0]


def _in_pieces(mask: np.ndarray) -> bool:
    """Like the digits of a calculator, or blocks that meet only at their corners."""
    if _stroke(mask) < 0.11:
        return False  # its hairlines only broke when the mask was made
    stats = cv2.connectedComponentsWithStats(mask, connectivity=4)[2]
    return int(np.count_nonzero(stats[1:, cv2.CC_STAT_AREA] > 8)) > 1
