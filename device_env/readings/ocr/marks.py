"""Segments a picture of ink into one line of marks: glyphs, separators, and smudges."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median_low

import cv2
import numpy as np

from device_env.common.geometry import Rect
from device_env.readings.ocr.glyphs import GLYPH_HEIGHT_PX, DigitMasks

UNREAD, SMUDGE = "?", "#"  # a glyph that fits no mask; ink that could be hiding one

# In glyph heights.
_WIDEST_GAP, _WIDEST_SPACE = 0.85, 1.5  # between two digits, and beside a slash or a separator
_LOWEST, _TALLEST, _TALLEST_SLASH = 0.75, 1.28, 1.6
_BRIDGE = np.ones((5, 1), np.uint8)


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

    @property
    def rect(self) -> Rect:
        return Rect(self.left, self.top, self.right, self.bottom)


@dataclass(slots=True)
class Mark:
    """One character of the line. `mask` is cropped to its ink.

    `touching` says whether it was cut from a neighbour, on the left and on the right.
    """

    char: str
    left: int
    top: int
    mask: np.ndarray
    touching: tuple[bool, bool] = (False, False)

    @property
    def right(self) -> int:
        return self.left + self.mask.shape[1]

    @property
    def bottom(self) -> int:
        return self.top + self.mask.shape[0]


@dataclass(frozen=True)
class Line:
    """It is `clipped`, and has no marks, if the region's edge could be cutting digits off."""

    marks: list[Mark] = field(default_factory=list)
    clipped: bool = False

    @property
    def text(self) -> str:
        return "".join(mark.char for mark in self.marks)


Identify = Callable[[Mark], str]


@dataclass(frozen=True)
class Segmenter:
    """`separator` is the point or colon that the line has, if any. Glyphs may swell by `grows`."""

    masks: DigitMasks
    separator: str
    grows: float

    def cut(
        self,
        ink: np.ndarray,
        identify: Identify,
        bridged: bool = False,
        pure: np.ndarray | None = None,
    ) -> Line:
        """If `bridged`, pieces that lie just above one another are one glyph.

        A blob with no `pure` ink in it is background, unless it is a known glyph or a point.
        """
        blobs = blobs_of(ink, bridged)
        faint = {b for b in blobs if pure is not None and not (b.rect.crop(pure) & b.mask).any()}
        tall: dict[Blob, list[Mark]] = {}
        for blob in blobs:
            size = blob.mask.shape[0] / GLYPH_HEIGHT_PX
            if blob.whole and _LOWEST < size < _TALLEST_SLASH * self.grows:
                marks = self._glyphs(Mark(UNREAD, blob.left, blob.top, blob.mask), identify)
                if blob in faint and any(mark.char == UNREAD for mark in marks):
                    continue
                if blob in faint and marks[0].char == "1":
                    marks[0].char = UNREAD  # any sliver looks like one
                if size < _TALLEST * self.grows or marks[0].char == "/":
                    tall[blob] = marks
        digits = [blob for blob in tall if any(mark.char.isdigit() for mark in tall[blob])]
        known = digits or [blob for blob in tall if tall[blob][0].char != "/"]
        if not known:
            return Line()
        top = median_low(blob.top for blob in known)
        bottom = median_low(blob.bottom for blob in known)
        height = bottom - top
        in_line = {}
        for blob, marks in tall.items():
            offset = max(abs(blob.top - top), abs(blob.bottom - bottom))
            if offset < (0.4 if marks[0].char == "/" else 0.2) * height:
                in_line[blob] = marks
        rest = [blob for blob in blobs if blob not in in_line]
        dots = [blob for blob in rest if self._is_dot(blob, top, bottom)]
        dots = [blob for blob in dots if blob not in faint] or dots
        rest = [blob for blob in rest if blob not in faint]
        found = [mark for marks in in_line.values() for mark in marks]
        glyphs = _longest_run(found, dots, height)
        if not glyphs:
            return Line()
        if _may_go_on(glyphs, rest, top, bottom, ink.shape[1]):
            return Line(clipped=True)
        dots = [d for d in dots if glyphs[0].right - 3 <= d.left and d.right <= glyphs[-1].left + 3]
        gaps = {sum(g.left + g.right < dot.left + dot.right for g in glyphs): dot for dot in dots}
        marks = glyphs + [Mark(self.separator, d.left, d.top, d.mask) for d in gaps.values()]
        least = 0.6 * self.masks.least_ink * height**2
        # A digit that has fallen to pieces leaves only small ones.
        stray = [blob for blob in rest if blob.pixels > 0.25 * least and blob not in dots]
        marks += _doubtful_ends(glyphs, found, rest, top, bottom)
        if pure is not None:
            marks += _traces(pure[top:bottom], glyphs, top)
        if stray:
            marks += _smudges(stray, glyphs, top, bottom, least)
        return Line(sorted(marks, key=lambda mark: mark.left + mark.right))

    def _glyphs(self, mark: Mark, identify: Identify) -> list[Mark]:
        """One mark for the blob, or several if it is glyphs that touch."""
        height, width = mark.mask.shape
        mark.char = identify(mark)
        if mark.char != UNREAD or not 1.3 * self.masks.widest < width / height < 5:
            return [mark]
        first, last = round(0.25 * height), min(round(0.95 * height), width - height // 4)
        columns = np.count_nonzero(mark.mask[:, first:last], axis=0)
        # The foot of a 1 is as thin as any join, so a tie goes to an even share.
        share = width / max(2, round(width / height / self.masks.widest))
        costs = columns + 0.25 * np.abs(np.arange(first, last) - share)
        has_join = columns.size and columns.min() < 0.6 * height
        cuts = [first + int(costs.argmin())] if has_join else []
        ways = []
        for cut in dict.fromkeys([*cuts, round(share)] if self.masks.digits else cuts):
            pieces = _piece(mark, 0, cut), _piece(mark, cut + 1, width)
            if all(piece.mask.shape[0] > 0.8 * height for piece in pieces):
                glyphs = [glyph for piece in pieces for glyph in self._glyphs(piece, identify)]
                if all(glyph.char != UNREAD for glyph in glyphs):
                    return glyphs
                ways += [glyphs] * (cut in cuts)
        return ways[0] if ways else [mark]

    def _is_dot(self, blob: Blob, top: int, baseline: int) -> bool:
        """A point, or the lower half of a colon."""
        height, lift = baseline - top, 0.3 if self.separator == ":" else 0.13
        small = all(0.08 < side / height < 0.42 for side in blob.mask.shape)
        solid = blob.pixels > 0.55 * blob.mask.size
        low = -0.13 < (baseline - blob.bottom) / height < lift
        return bool(self.separator) and small and solid and low


def blobs_of(ink: np.ndarray, bridged: bool = False, least_height: float = 0) -> list[Blob]:
    x0, y0, inked_width, inked_height = cv2.boundingRect(ink)
    if not inked_width:
        return []
    inked = ink[y0 : y0 + inked_height, x0 : x0 + inked_width]
    joined = cv2.dilate(inked, _BRIDGE) if bridged else inked
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined, connectivity=4 + 4 * bridged)
    blobs = []
    for label, (x, y, width, height, pixels) in enumerate(stats.tolist()):
        if label and pixels > 5 and height >= least_height:
            mask = (labels[y : y + height, x : x + width] == label) * np.uint8(255)
            if bridged:
                mask &= inked[y : y + height, x : x + width]
                _, down, _, height = cv2.boundingRect(mask)
                mask, y, pixels = mask[down : down + height], y + down, cv2.countNonZero(mask)
            left, top, right, bottom = x0 + x, y0 + y, x0 + x + width, y0 + y + height
            whole = left > 0 and top > 0 and right < ink.shape[1] and bottom < ink.shape[0]
            blobs.append(Blob(left, top, right, bottom, pixels, whole, mask))
    return blobs


def _piece(mark: Mark, first: int, last: int) -> Mark:
    columns = mark.mask[:, first:last].copy()
    x, y, width, height = cv2.boundingRect(columns)
    touching = mark.touching[0] or first > 0, mark.touching[1] or last < mark.mask.shape[1]
    mask = columns[y : y + height, x : x + width]
    return Mark(UNREAD, mark.left + first + x, mark.top + y, mask, touching)


def _may_go_on(glyphs: list[Mark], blobs: list[Blob], top: int, bottom: int, width: int) -> bool:
    """Less room is asked for on the left, where an icon usually stands close."""
    height, start, end = bottom - top, glyphs[0].left, glyphs[-1].right
    if start < 0.25 * height or width - end < 0.6 * height:
        return True
    return any(
        not blob.whole and blob.top > top - 3 and blob.bottom < bottom + 3
        for blob in blobs
        if 0 <= start - blob.right < 0.22 * height or 0 <= blob.left - end < 0.5 * height
    )


def _longest_run(marks: list[Mark], dots: list[Blob], height: int) -> list[Mark]:
    runs: list[list[Mark]] = []
    for mark in sorted(marks, key=lambda mark: mark.left):
        if runs:
            last = runs[-1][-1]
            dotted = any(last.right <= dot.left < mark.left for dot in dots)
            spaced = dotted or "/" in (last.char, mark.char)
            gap = mark.left - last.right - _spare(last, height) - _spare(mark, height)
            if gap < (_WIDEST_SPACE if spaced else _WIDEST_GAP) * height:
                runs[-1].append(mark)
                continue
        runs.append([mark])
    for i in range(len(runs) - 1, 0, -1):  # thousands, set apart by a comma or a space
        near = runs[i][0].left - runs[i - 1][-1].right < _WIDEST_SPACE * height
        if near and len(runs[i]) % 3 == 0 and all(m.char.isdigit() for m in runs[i - 1] + runs[i]):
            runs[i - 1] += runs.pop(i)
    return max(runs, key=lambda run: (sum(m.char != UNREAD for m in run), len(run)), default=[])


def _doubtful_ends(
    glyphs: list[Mark], others: list[Mark], rest: list[Blob], top: int, bottom: int
) -> list[Mark]:
    """A smudge at an end that has a digit just beyond it, or a comma or a minus before it."""
    height, start, end = bottom - top, glyphs[0].left, glyphs[-1].right
    digits = [mark for mark in others if mark.char.isdigit()]
    before = any(0 <= start - mark.right < _WIDEST_SPACE * height for mark in digits)
    after = any(0 <= mark.left - end < _WIDEST_SPACE * height for mark in digits)
    for blob in rest:
        near = -3 <= start - blob.right < 0.55 * height
        if near and blob.whole and blob.pixels > 0.5 * blob.mask.size:
            (tall, wide), down = np.divide(blob.mask.shape, height), (blob.top - top) / height
            minus = 0.3 < down < 0.7 and 0.06 < tall < 0.3 and max(0.25, 1.5 * tall) < wide < 1
            comma = 0.65 < down < 0.95 and 0.25 < tall < 0.6 and 0.12 < wide < 0.42
            before |= bool(minus or comma)
    places = [start - 1] * before + [end] * after
    return [_smudge(left, left + 1, top) for left in places]


def _smudge(left: int, right: int, top: int) -> Mark:
    return Mark(SMUDGE, left, top, np.zeros((1, right - left), np.uint8))


def _spare(mark: Mark, height: int) -> int:
    """A 1 often stands to one side of a cell as wide as any digit's."""
    return max(0, round(0.7 * height) - mark.mask.shape[1]) if mark.char == "1" else 0


def _smudges(
    stray: list[Blob], glyphs: list[Mark], top: int, bottom: int, least: float
) -> list[Mark]:
    """A smudge for each gap, or end of the line, that holds enough stray ink to make a digit."""
    height = bottom - top
    before, after = (round(0.9 * height) + _spare(glyphs[end], height) for end in (0, -1))
    lefts = [glyphs[0].left - before, *(glyph.right for glyph in glyphs)]
    rights = [*(glyph.left for glyph in glyphs), glyphs[-1].right + after]
    smudges = []
    for left, right in zip(lefts, rights, strict=True):
        pixels = 0
        for blob in stray:
            rows = blob.mask[max(top - blob.top, 0) : max(bottom - blob.top, 0)]
            columns = slice(max(left - blob.left, 0), max(right - blob.left, 0))
            pixels += int(np.count_nonzero(rows[:, columns]))
        if pixels > least:
            smudges.append(_smudge(left, right, top))
    return smudges


def _traces(pure: np.ndarray, glyphs: list[Mark], top: int) -> list[Mark]:
    """A smudge at each end of the line where a digit, lost in its background, left pure ink."""
    height, start, end = len(pure), glyphs[0].left, glyphs[-1].right
    usual = cv2.countNonZero(pure[:, start:end]) / len(glyphs)
    near, far = round(0.2 * height), round(0.9 * height)
    return [
        _smudge(left, right, top)
        for left, right in ((max(start - far, 0), start - near), (end + near, end + far))
        if np.count_nonzero(pure[:, left:right]) > 0.3 * usual
    ]
