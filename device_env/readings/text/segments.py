"""Splits a strip's ink into characters, and picks out the number among them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from device_env.readings.notation import MULTIPLIERS
from device_env.readings.text.glyphs import OTHER, PAD, UNREAD, WIDEST, Glyph, GlyphSet
from device_env.readings.text.ink import INKED
from device_env.readings.text.strip import HEIGHT, MARGIN

SEPARATORS = ",.:'"
_LEAST_INK = 3  # pixels
# In digit heights.
_CHAIN, _SPACE, _NEAR, _STRAY, _SLIVER = 1.7, 1.35, 0.85, 1.2, 0.22
# In pitches, between two digits' middles: the most in a number, and the most across a space.
_TOGETHER, _SPACED = 1.6, 2.5


@dataclass(eq=False)
class Segment:
    """Some columns of a strip, and what is written in them. `glyph` is the one that matched."""

    left: int
    right: int
    label: str = UNREAD
    confidence: float = 1
    glyph: Glyph | None = None
    shares: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)), repr=False)

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    @property
    def rows(self) -> tuple[float, float]:
        """Where its ink begins and ends: a digit's runs from 0 to 1."""
        if not self.shares.size:
            return 0, 1
        near = self.shares[MARGIN - PAD - 3 : MARGIN + HEIGHT + PAD + 3]
        inked = np.flatnonzero(near.max(axis=1) > INKED) - PAD - 3
        return (inked[0] / HEIGHT, (inked[-1] + 1) / HEIGHT) if inked.size else (0.5, 0.5)

    @property
    def is_digit_high(self) -> bool:
        top, bottom = self.rows
        return abs(top) < 0.22 and -0.22 < bottom - 1 < 0.3

    @property
    def spans_the_line(self) -> bool:
        top, bottom = self.rows
        return top < 0.22 and bottom > 0.78

    @property
    def is_speck(self) -> bool:
        """A separator, or something that could be a smudged one."""
        narrow = self.right - self.left < 0.35 * HEIGHT and not self.spans_the_line
        return self.label in SEPARATORS or (narrow and self.label in OTHER + UNREAD)

    @property
    def is_dash(self) -> bool:
        top, bottom = self.rows
        flat = 1.3 * (bottom - top) < (self.right - self.left) / HEIGHT < 1
        return top > 0.25 and bottom < 0.8 and flat and self.shares.max() > 0.7

    def is_like_a_digit(self, glyphs: GlyphSet) -> bool:
        """In its size alone."""
        top, bottom = self.rows
        narrow = self.right - self.left < max(1.4 * glyphs.digit_width, glyphs.widest_possible)
        return abs(top) < 0.17 and abs(bottom - 1) < 0.17 and narrow

    @property
    def has_digits(self) -> bool:
        return any(char.isdigit() for char in self.label)


@dataclass(frozen=True)
class Number:
    """`beside` are the segments that stand right next to it. It is `crowded` by other digits."""

    text: str
    segments: list[Segment]
    beside: list[Segment]
    crowded: bool

    @property
    def left(self) -> int:
        return self.segments[0].left

    @property
    def right(self) -> int:
        return self.segments[-1].right

    @property
    def confidence(self) -> float:
        return min(segment.confidence for segment in self.segments)

    def gap_to(self, neighbour: Segment) -> int:
        return max(neighbour.left - self.right, self.left - neighbour.right)

    @property
    def has_glyphs(self) -> bool:
        return any(segment.glyph for segment in self.segments)

    @property
    def form(self) -> str:
        return re.sub(r"\d", "0", self.text)

    @property
    def digits(self) -> str:
        return re.sub(r"\D", "", self.text)


@dataclass(frozen=True)
class Notation:
    """How a line is written. `pitch` is from one digit to the next, in a strip's pixels."""

    pitch: float
    fields: int = 1
    multipliers: str = "".join(MULTIPLIERS)
    crowded: bool = False


def segment(shares: np.ndarray, span: tuple[int, int], glyphs: GlyphSet) -> list[Segment]:
    """The pieces of ink in `span` and those that follow on from them, matched where they can be."""
    inked = shares[MARGIN + 1 : MARGIN + HEIGHT + 2].max(axis=0) > INKED
    edges = np.flatnonzero(np.diff(inked, prepend=False, append=False)).reshape(-1, 2).tolist()
    text_rows = shares[MARGIN : MARGIN + HEIGHT + PAD]
    pieces = [(a, b) for a, b in edges if b - a > 4 or text_rows[:, a:b].sum() > _LEAST_INK]
    pieces, reach = _mended(pieces, shares, glyphs), _STRAY * HEIGHT
    near = [i for i, (a, b) in enumerate(pieces) if a < span[1] + reach and b > span[0] - reach]
    if not near:
        return []
    found = [part for i in near for part in _matched(shares, *pieces[i], glyphs)]
    for left, right in pieces[near[-1] + 1 :]:
        if left - found[-1].right > _CHAIN * HEIGHT or (
            found[-1].label == OTHER and not found[-1].is_speck
        ):
            break
        found += _matched(shares, left, right, glyphs)
    for left, right in reversed(pieces[: near[0]]):
        if found[0].left - right > _CHAIN * HEIGHT or (
            found[0].label == OTHER and not found[0].is_speck
        ):
            break
        found[:0] = _matched(shares, left, right, glyphs)
    return found


def number_among(
    segments: Sequence[Segment], span: tuple[int, int], notation: Notation
) -> Number | None:
    """The number that has most of `span`, or else stands just beside it."""
    groups = _groups(segments, notation)

    def overlap(group: list[Segment]) -> int:
        return min(group[-1].right, span[1]) - max(group[0].left, span[0])

    group = max(groups, key=overlap, default=None)
    if group is None or overlap(group) < (4 if notation.crowded else -_STRAY * HEIGHT):
        return None
    crowded = any(
        _apart(a[-1], b[0]) < _SPACED * notation.pitch
        and all(s.is_speck for s in segments[segments.index(a[-1]) + 1 : segments.index(b[0])])
        for a, b in pairwise(groups)
        if group in (a, b)
    )
    first, last = segments.index(group[0]), segments.index(group[-1])
    if first and segments[first - 1].label == "-" and _near(segments[first - 1], group[0]):
        first -= 1
    after = segments[last + 1 : last + 2]
    if after and after[0].label in tuple(notation.multipliers):
        last += _near(segments[last], after[0], 1.2)
    start, end = segments.index(group[0]), segments.index(group[-1]) + 1
    own = [*segments[first:start], *group, *segments[end : last + 1]]
    text = own[0].label
    for a, b in pairwise(own):
        spaced = a.label.isdigit() and b.label.isdigit()
        text += " " * (spaced and _apart(a, b) > _TOGETHER * notation.pitch) + b.label
    before = _neighbour(own[0], segments[:first][::-1])
    return Number(text, own, before + _neighbour(own[-1], segments[last + 1 :]), crowded)


def _neighbour(end: Segment, outwards: Sequence[Segment]) -> list[Segment]:
    """What lies beyond one end of a number, as far as more of the number could be there."""
    found = []
    for segment in outwards:
        if _near(end, segment, _SPACE if segment.spans_the_line else _NEAR):
            found += [segment] * (segment.label not in SEPARATORS)
            if segment.spans_the_line or not (segment.is_speck or segment.label == UNREAD):
                break
            end = segment if segment.label in SEPARATORS else end
    return found


def _groups(segments: Sequence[Segment], notation: Notation) -> list[list[Segment]]:
    """Runs of digits, with what stands between their parts."""
    runs: list[list[Segment]] = []
    for index, now in enumerate(segments):
        if not now.has_digits:
            continue
        between = segments[segments.index(runs[-1][-1]) + 1 : index] if runs else []
        marks = "".join(segment.label for segment in between)
        apart = _apart(runs[-1][-1], now) / notation.pitch if runs else np.inf
        specks = all(s.label in OTHER + UNREAD and not s.spans_the_line for s in between)
        if specks and apart < 1.25:
            between, marks = [], ""
        if len(marks) > 1:
            joined = marks == "/-" and notation.fields > 1
        elif marks == "/":
            joined = notation.fields > 1 and apart < 5
        elif marks:
            joined = marks in SEPARATORS + UNREAD and apart < _SPACED + 0.4
        else:
            joined = apart < _TOGETHER
        if joined:
            runs[-1] += [*between, now]
        else:
            runs.append([now])
    for index in range(len(runs) - 1, 0, -1):  # thousands, set apart by a space
        before, after = runs[index - 1 : index + 1]
        texts = "".join(s.label for s in before), "".join(s.label for s in after)
        grouped = re.fullmatch(r"[1-9]\d{0,2}|\d{3}", texts[0]) and re.fullmatch(
            r"(\d{3})+([.,]\d+)?", texts[1]
        )
        adjacent = segments.index(after[0]) == segments.index(before[-1]) + 1
        adjacent &= _near(before[-1], after[0], _SPACE)
        if grouped and adjacent and _apart(before[-1], after[0]) < _SPACED * notation.pitch:
            runs[index - 1] += runs.pop(index)
    return runs


def _apart(one: Segment, other: Segment) -> float:
    """From the middle of one's last character to that of the other's first."""
    halves = ((s.right - s.left) / len(s.label) / 2 for s in (one, other))
    return other.left - one.right + sum(halves)


def _near(one: Segment, other: Segment, heights: float = _NEAR) -> bool:
    return max(other.left - one.right, one.left - other.right) < heights * HEIGHT


def _mended(
    pieces: list[tuple[int, int]], shares: np.ndarray, glyphs: GlyphSet
) -> list[tuple[int, int]]:
    """Joins the parts of a digit that is made of segments, or whose hairlines have broken."""
    widest, mended = max(1.2 * glyphs.digit_width, 0.7 * glyphs.widest_possible), pieces[:1]
    for left, right in pieces[1:]:
        first, last = mended[-1]
        near = left - last <= 3 and right - first <= widest
        if near and _are_one(shares, (first, last), (left, right), glyphs):
            mended[-1] = first, right
        else:
            mended.append((left, right))
    return mended


def _are_one(
    shares: np.ndarray, one: tuple[int, int], other: tuple[int, int], glyphs: GlyphSet
) -> bool:
    if glyphs.match(shares[:, one[0] : other[1]]):
        return True
    parts = [Segment(left, right, shares=shares[:, left:right]) for left, right in (one, other)]
    apart = ",:" if other[0] - one[1] > 1 else ","
    if any(
        (_separator(part) or "-") in apart and part.right - part.left < 0.3 * HEIGHT
        for part in parts
    ):
        return False
    return not all(part.is_digit_high and glyphs.match(part.shares) for part in parts)


def _matched(shares: np.ndarray, left: int, right: int, glyphs: GlyphSet) -> list[Segment]:
    piece = Segment(left, right, shares=shares[:, left:right])
    separator = _separator(piece)
    known = glyphs.match(piece.shares) if right - left <= WIDEST else None
    if known and (known.label != OTHER or not separator):
        piece.glyph, piece.label = known, known.label
        return [piece]
    if separator:
        piece.label = separator
        return [piece]
    parts: list[Segment] = []
    # Digits that touch are taken off one by one.
    while right - left > 1.2 * glyphs.digit_width or parts:
        if parts and right - left < _SLIVER * HEIGHT:
            break  # more likely the edge of a wider digit than a 1
        if parts and right - left <= WIDEST and (last := glyphs.match(shares[:, left:right])):
            return [*parts, Segment(left, right, last.label, 1, last, shares[:, left:right])]
        glyph = glyphs.match(shares[:, left:right], whole=False)
        if glyph is None or glyph.width > right - left + 2:
            break
        end = min(left + glyph.width, right)
        parts.append(Segment(left, end, glyph.label, 1, glyph, shares[:, left:end]))
        if right - (left := end) < 3:
            return parts
    return [piece]


def _separator(piece: Segment) -> str | None:
    """A point, a comma, a colon or an apostrophe, which are known by their shape."""
    if piece.right - piece.left > 0.5 * HEIGHT:
        return None
    top, bottom = piece.rows
    if top > 0.45 and bottom > 0.85 and top + bottom > 1.5:
        return ","
    if bottom < 0.45 and top < 0.15:
        return "'"
    inked = piece.shares[MARGIN : MARGIN + HEIGHT].max(axis=1) > INKED
    starts = np.count_nonzero(np.diff(inked, prepend=False) & inked)
    return ":" if starts == 2 and top > 0.08 and inked.mean() < 0.62 else None
