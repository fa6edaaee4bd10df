"""A line of digits in the HUD, such as `3 / 7`, `13.5` or `1:05`, read by OCR."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import cv2
import numpy as np
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from device_env.common.geometry import Rect, size_of
from device_env.common.lighting import relit
from device_env.common.pixels import Ink, cached_by_pixels, zoomed
from device_env.readings.base import Assets, FormattedReading, Measurement
from device_env.readings.notation import CLOCK
from device_env.readings.ocr.glyphs import DIGITS, GLYPH_HEIGHT_PX, DigitMasks, is_slash
from device_env.readings.ocr.marks import SMUDGE, UNREAD, Identify, Line, Mark, Segmenter
from device_env.readings.settings import Font, Name

_SHIFT = 0.03  # how far, in units, the text may reach outside its box
# Colour tolerances, tried in turn: the usual, two for compression, one for a background
# that is nearly the ink's colour.
_TOLERANCES = (28, 44, 62, 14)
_PURE, _THIN_TOLERANCE = 22, 110
_THIN_PX = 2.8  # a stroke narrower than this is mostly edge, and has little pure ink
_THIN_SHARE = 0.125  # of its glyph's height; such a stroke breaks, and holes open with it
_SMALL_PX = 36


class DigitLine(FormattedReading):
    """It is read with the masks of its font, which has one colour."""

    # The default kind is never written, so older releases can load the profile.
    kind: SkipJsonSchema[Literal["digits"]] = Field("digits", exclude=True)
    height: float = Field(gt=0.005, le=0.5)
    font: Name = "hud"
    grows: float = Field(1, ge=1, le=3)

    def reader(self, assets: Assets) -> Callable[[np.ndarray], Measurement]:
        return LineReader(self, assets.fonts[self.font], assets.masks[self.font]).read

    def font_names(self) -> list[str]:
        return [self.font]


class LineReader:
    def __init__(self, spec: DigitLine, font: Font, masks: DigitMasks) -> None:
        self._spec, self._font, self._masks, self._ink = spec, font, masks, Ink(font.ink)
        self._names, forms = list(spec.fields), list(spec.fields.values())
        self._pattern = re.compile("/".join(map(_pattern, forms)))
        separator = ":" if CLOCK in forms else "." if any(forms) else ""
        self._segmenter = Segmenter(masks, separator, spec.grows)
        self._plain = forms == [""]
        # Most glyphs are, pixel for pixel, ones that an earlier frame had.
        self._identify_pixels = cached_by_pixels(4096)(self._identify_uncached)
        self._last: tuple[object, Measurement] = None, Measurement({})

    def read(self, area: np.ndarray) -> Measurement:
        rect = self._spec.box.rect(size_of(area), _SHIFT)
        pixels = area.shape, rect.crop(area).tobytes()
        if pixels != self._last[0] or not self._last[1].present:
            best = Measurement({})
            for lit in relit(area, rect, self._ink):
                found = self._measure(lit)
                whole = None not in found.values.values()
                if whole or lit is area or (found.present and not best.present):
                    best = found
                if whole:
                    break
            self._last = pixels, best
        return self._last[1]

    def _measure(self, area: np.ndarray) -> Measurement:
        values: dict[str, float | None] = dict.fromkeys(self._names)
        present = clipped = False
        for line in self._lines(area):
            clipped |= line.clipped
            match = self._pattern.fullmatch(line.text)
            if not match or (self._plain and not re.search(r"\d", match[0])):
                continue
            present = True
            for name, text in zip(self._names, match.groups(), strict=True):
                if values[name] is None and UNREAD not in text and SMUDGE not in text:
                    values[name] = value_of(text)
            if None not in values.values():
                break
        return Measurement(values, present, clipped and not present)

    def glyphs(self, area: np.ndarray, least: int = 1) -> list[Mark]:
        """The line's digits, known or not, cut as masks are; none unless there are `least`."""
        for line in self._lines(area, soft_only=True):
            if match := self._pattern.fullmatch(line.text):
                spans = [range(*match.span(group + 1)) for group in range(len(self._names))]
                marks = [line.marks[i] for span in spans for i in span if line.text[i] not in ".:"]
                if len(marks) >= least and all(mark.char != SMUDGE for mark in marks):
                    return marks
        return []

    def _lines(self, area: np.ndarray, soft_only: bool = False) -> Iterator[Line]:
        """The line as each way of telling ink from background finds it, the likeliest first."""
        size, spec, masks = size_of(area), self._spec, self._masks
        rect, height_px = spec.box.rect(size, _SHIFT), spec.height * min(size)
        zoom = GLYPH_HEIGHT_PX / height_px
        region = zoomed(rect.crop(area), zoom)
        # The screen's own edge cuts nothing off.
        left, right = (GLYPH_HEIGHT_PX * edge for edge in (not rect.left, rect.right == size[0]))
        if left or right:
            region = cv2.copyMakeBorder(region, 0, 0, left, right, cv2.BORDER_REPLICATE)
        thin = masks.stroke * height_px < _THIN_PX or masks.stroke < _THIN_SHARE
        if not (soft_only or (masks.digits and (thin or masks.in_pieces))):
            for tolerance in _TOLERANCES:
                line = self._segmenter.cut(self._ink.mask(region, tolerance), self._identify)
                yield self._colour_checked(line, region, height_px)
        inner = [round((edge - rect[i % 2]) * zoom) for i, edge in enumerate(spec.box.rect(size))]
        box, count = Rect(inner[0] + left, inner[1], inner[2] + left, inner[3]), 0
        for line in self._soft_lines(region, box, height_px, thin):
            if self._pattern.fullmatch(line.text):
                glyphs = len(line.text.replace(SMUDGE, ""))
                if glyphs < (count := count or glyphs):
                    continue  # this way has lost a digit that an earlier one saw
            yield self._colour_checked(line, region, height_px)

    def _soft_lines(
        self, region: np.ndarray, box: Rect, height_px: float, thin: bool
    ) -> Iterator[Line]:
        """Ink is what is nearer to the ink's colour than to the background beside it."""
        masks = self._masks
        furthest = _THIN_TOLERANCE if thin and height_px < _SMALL_PX else max(_TOLERANCES)
        widest_px = round(0.5 * GLYPH_HEIGHT_PX * self._spec.grows)
        cover, paleness = self._ink.coverage(region, box, widest_px, furthest)
        if not cover.any():
            return
        palest = self._palest(height_px)
        pure = (paleness <= palest) * np.uint8(255)
        # Beside a dark outline, a background that is nearly the ink's colour passes for ink.
        ways = [(behind, 128, masks.in_pieces) for behind in (255, 90, 50) if behind > 2 * palest]
        # Asking for more ink parts glyphs that touch, but could lose a hairline glyph altogether.
        levels = (95,) if 0 < masks.stroke < _THIN_SHARE else (165, 95)
        ways += [(255, level, masks.in_pieces) for level in levels]
        for behind, level, bridged in ways + [(255, 128, True)] * (not masks.in_pieces):
            shares = cover
            if behind < 255:
                shares = cv2.min(cover, 255 - cv2.convertScaleAbs(paleness, alpha=255 / behind))
            identify: Identify = self._identify
            if thin and len(masks.digits) == len(DIGITS):
                identify = partial(self._identify_blurred, shares, height_px)
            yield self._segmenter.cut((shares >= level) * np.uint8(255), identify, bridged, pure)

    def _colour_checked(self, line: Line, region: np.ndarray, height_px: float) -> Line:
        """No line, if its colour is off: a dialog often dims the HUD, and leaves it readable."""
        digits = [mark for mark in line.marks if mark.char.isdigit()]
        if self._font.tolerance is None or not digits:
            return line
        errors = []
        for mark in digits:
            depth = cv2.distanceTransform(np.pad(mark.mask, 1), cv2.DIST_C, 3)[1:-1, 1:-1]
            pixels = region[mark.top : mark.bottom, mark.left : mark.right]
            errors.append(self._ink.distance(pixels)[depth >= min(depth.max(), 3)])
        allowed = self._font.tolerance + self._palest(height_px) - _PURE
        return line if np.median(np.concatenate(errors)) <= allowed else Line()

    def _palest(self, height_px: float) -> float:
        """How far from the ink a stroke's middle may be: the thinner it is, the paler."""
        return min(max(85 - 30 * (self._masks.stroke or _THIN_SHARE) * height_px, _PURE), 70)

    def _identify(self, mark: Mark) -> str:
        return self._identify_pixels(mark.mask)

    def _identify_uncached(self, mask: np.ndarray) -> str:
        if digit := self._masks.identify(mask):
            return digit
        return "/" if len(self._names) > 1 and is_slash(mask) else UNREAD

    def _identify_blurred(self, cover: np.ndarray, height_px: float, mark: Mark) -> str:
        if len(self._names) > 1 and is_slash(mark.mask):
            return "/"
        height, width = mark.mask.shape
        if width / height > 1.3 * self._masks.widest:
            return UNREAD
        margin = round(height / 8)
        near = cv2.dilate(np.pad(mark.mask, margin), np.ones((2 * margin + 1,) * 2, np.uint8))
        if mark.touching[0]:
            near[:, : margin - 1] = 0
        if mark.touching[1]:
            near[:, 1 - margin :] = 0
        centre = ((mark.left + mark.right - 1) / 2, (mark.top + mark.bottom - 1) / 2)
        patch = cv2.min(cv2.getRectSubPix(cover, size_of(near), centre), near)
        return self._masks.identify_blurred(patch, height_px * height / GLYPH_HEIGHT_PX) or UNREAD


def value_of(text: str) -> float:
    """Minutes and seconds count as seconds."""
    minutes, colon, seconds = text.rpartition(":")
    if colon:
        return 60 * int(minutes) + int(seconds)
    return float(text) if "." in text else int(text)


def _pattern(form: str) -> str:
    """After a fixed count of places, a smudge can hide nothing."""
    if form == CLOCK:
        return r"([\d?#]+:[\d?#]{2})#*"
    return rf"([\d?#]+\.[\d?#]{{{form[1]}}})#*" if form else r"([\d?#]+)"
