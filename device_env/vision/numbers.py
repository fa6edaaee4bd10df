"""Reads one line of the HUD, such as `3 / 7` or `13.5`."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import median_low

import cv2
import numpy as np

from device_env.geometry import size_of
from device_env.profile import NumberLine
from device_env.vision.glyphs import GLYPH_HEIGHT_PX, DigitMasks, is_slash, tight
from device_env.vision.pixels import Ink, zoomed

_SHIFT = 0.03  # how far, in units, the text may reach outside its box
# Colour tolerances, tried in turn: the usual, two for compression, one for a background
# that is nearly the ink's colour.
_TOLERANCES = (28, 44, 62, 14)
_WIDEST_GAP = 0.85  # between two glyphs of one line, in glyph heights
_STRANGE, _SMUDGE = "?", "#"  # a glyph that fits no mask; ink that could be hiding one


@dataclass(eq=False, slots=True)
class Blob:
    """Connected ink. It is `whole` unless it touches the edge of the region searched."""

    left: int
    top: int
    right: int
    bottom: int
    pixels: int
    whole: bool
    mask: np.ndarray


@dataclass(slots=True)
class Mark:
    """One character of the line, between two columns."""

    char: str
    left: int
    right: int
    mask: np.ndarray


@dataclass(frozen=True)
class LineReading:
    """`present` says that the line's layout was seen, whether or not its digits are known."""

    values: dict[str, float | None]
    present: bool = False
    strange_glyphs: list[np.ndarray] = field(default_factory=list)


class LineReader:
    def __init__(self, spec: NumberLine, ink: str, masks: DigitMasks) -> None:
        self._spec, self._ink, self._masks = spec, Ink(ink), masks
        self._names = list(spec.fields)
        fields = [rf"[\d?#]+\.[\d?#]{{{n}}}#*" if n else r"[\d?#]+" for n in spec.fields.values()]
        self._pattern = re.compile("/".join(f"({part})" for part in fields))
        self._has_point = any(spec.fields.values())
        self._plain = len(self._names) == 1 and not self._has_point
        # Most glyphs are, pixel for pixel, ones that an earlier frame had.
        self._identify = lru_cache(maxsize=4096)(self._identify_afresh)

    def read(self, area: np.ndarray) -> LineReading:
        unit = min(size_of(area))
        region = self._spec.box.rect(size_of(area), _SHIFT).crop(area)
        region = zoomed(region, GLYPH_HEIGHT_PX / (self._spec.height * unit))
        values: dict[str, float | None] = dict.fromkeys(self._names)
        first: list[Mark] = []
        for tolerance in _TOLERANCES:
            marks = self._marks(self._ink.mask(region, tolerance))
            match = self._pattern.fullmatch("".join(mark.char for mark in marks))
            if not match or (self._plain and not re.search(r"\d", match[0])):
                continue
            first = first or marks
            for name, text in zip(self._names, match.groups(), strict=True):
                if values[name] is None and _STRANGE not in text and _SMUDGE not in text:
                    values[name] = float(text) if "." in text else int(text)
            if None not in values.values():
                break
        return LineReading(values, bool(first), [m.mask for m in first if m.char == _STRANGE])

    def _marks(self, ink: np.ndarray) -> list[Mark]:
        """The line's glyphs from left to right, with a smudge wherever one could be hidden."""
        blobs = _blobs(ink)
        tall = [
            (blob, self._glyphs(blob.mask, blob.left))
            for blob in blobs
            if blob.whole and 0.75 < (blob.bottom - blob.top) / GLYPH_HEIGHT_PX < 1.28
        ]
        known = [t for t in tall if any(mark.char != _STRANGE for mark in t[1])] or tall
        if not known:
            return []
        top = median_low(blob.top for blob, _ in known)
        bottom = median_low(blob.bottom for blob, _ in known)
        height = bottom - top
        in_line = [
            t for t in tall if max(abs(t[0].top - top), abs(t[0].bottom - bottom)) < 0.2 * height
        ]
        glyphs = _longest_run([mark for _, marks in in_line for mark in marks], height)
        if not glyphs or _may_go_on(glyphs, blobs, top, bottom, ink.shape[1]):
            return []
        taken = {id(blob) for blob, _ in in_line}
        rest = [blob for blob in blobs if id(blob) not in taken]
        points = [b for b in rest if self._has_point and _is_point(b, glyphs, bottom, height)]
        marks = glyphs + [Mark(".", blob.left, blob.right, blob.mask) for blob in points]
        least = 0.6 * self._masks.least_ink * height**2
        stray = [blob for blob in rest if blob.pixels > least and blob not in points]
        if stray:
            marks += _smudges(stray, glyphs, top, bottom, least)
        return sorted(marks, key=lambda mark: mark.left + mark.right)

    def _identify_afresh(self, pixels: bytes, shape: tuple[int, ...]) -> str:
        mask = np.frombuffer(pixels, np.uint8).reshape(shape)
        return self._masks.identify(mask) or ("/" if is_slash(mask) else _STRANGE)

    def _glyphs(self, mask: np.ndarray, left: int) -> list[Mark]:
        """One mark for the blob, or several if it is glyphs that touch."""
        height, width = mask.shape
        char = self._identify(mask.tobytes(), mask.shape)
        if char == _STRANGE and 1.3 * self._masks.widest < width / height < 5:
            first, last = round(0.25 * height), min(round(0.95 * height), width - height // 4)
            columns = np.count_nonzero(mask[:, first:last], axis=0)
            if columns.size and columns.min() < 0.6 * height:
                cut = first + int(columns.argmin())
                pieces = tight(mask[:, :cut].copy()), tight(mask[:, cut + 1 :].copy())
                if all(piece.shape[0] > 0.8 * height for piece in pieces):
                    return self._glyphs(pieces[0], left) + self._glyphs(pieces[1], left + cut + 1)
        return [Mark(char, left, left + width, mask)]


def _blobs(ink: np.ndarray) -> list[Blob]:
    x0, y0, inked_width, inked_height = cv2.boundingRect(ink)
    if not inked_width:
        return []
    inked = ink[y0 : y0 + inked_height, x0 : x0 + inked_width]
    _, labels, stats, _ = cv2.connectedComponentsWithStats(inked, connectivity=4, ltype=cv2.CV_16U)
    blobs = []
    for label, (x, y, width, height, pixels) in enumerate(stats.tolist()):
        if label and pixels > 5:
            mask = (labels[y : y + height, x : x + width] == label) * np.uint8(255)
            left, top, right, bottom = x0 + x, y0 + y, x0 + x + width, y0 + y + height
            whole = left > 0 and top > 0 and right < ink.shape[1] and bottom < ink.shape[0]
            blobs.append(Blob(left, top, right, bottom, pixels, whole, mask))
    return blobs


def _may_go_on(glyphs: list[Mark], blobs: list[Blob], top: int, bottom: int, width: int) -> bool:
    """Whether the region's edge could be cutting digits off the line.

    Less room is asked for on the left, where an icon usually stands close.
    """
    height, start, end = bottom - top, glyphs[0].left, glyphs[-1].right
    if start < 0.25 * height or width - end < 0.6 * height:
        return True
    return any(
        not blob.whole and blob.top > top - 3 and blob.bottom < bottom + 3
        for blob in blobs
        if 0 <= start - blob.right < 0.22 * height or 0 <= blob.left - end < 0.5 * height
    )


def _is_point(blob: Blob, glyphs: list[Mark], baseline: int, height: int) -> bool:
    small = all(0.08 < side / height < 0.4 for side in blob.mask.shape)
    solid = blob.pixels > 0.55 * blob.mask.size
    between = glyphs[0].right - 2 <= blob.left and blob.right <= glyphs[-1].left + 2
    return small and solid and between and abs(blob.bottom - baseline) < 0.13 * height


def _longest_run(marks: list[Mark], height: int) -> list[Mark]:
    runs: list[list[Mark]] = []
    for mark in sorted(marks, key=lambda mark: mark.left):
        if runs and mark.left - runs[-1][-1].right < _WIDEST_GAP * height:
            runs[-1].append(mark)
        else:
            runs.append([mark])
    return max(runs, key=lambda run: (sum(m.char != _STRANGE for m in run), len(run)), default=[])


def _smudges(
    stray: list[Blob], glyphs: list[Mark], top: int, bottom: int, least: float
) -> list[Mark]:
    """A smudge for each gap, or end of the line, that holds enough stray ink to make a digit."""
    reach = round(0.9 * (bottom - top))
    lefts = [glyphs[0].left - reach, *(glyph.right for glyph in glyphs)]
    rights = [*(glyph.left for glyph in glyphs), glyphs[-1].right + reach]
    smudges = []
    for blob in stray:
        rows = blob.mask[max(top - blob.top, 0) : max(bottom - blob.top, 0)]
        for left, right in zip(lefts, rights, strict=True):
            part = rows[:, max(left - blob.left, 0) : max(right - blob.left, 0)]
            if np.count_nonzero(part) > least:
                smudges.append(Mark(_SMUDGE, left, right, part))
    return smudges
