"""What every way of reading a line shares: its settings, its glyphs and its last number."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from device_env.common.pixels import bgr_of
from device_env.readings.notation import CLOCK, MULTIPLIERS, parse
from device_env.readings.ocr.glyphs import is_slash, tight
from device_env.readings.text.glyphs import OTHER, UNREAD, WIDEST, Glyph, GlyphSet, cut
from device_env.readings.text.ink import Ink, InkMap
from device_env.readings.text.segments import (
    SEPARATORS,
    Notation,
    Number,
    Segment,
    number_among,
    segment,
)
from device_env.readings.text.settings import TextSettings
from device_env.readings.text.strip import HEIGHT, MARGIN, Place, Strip
from device_env.readings.text.teacher import SURE

_LEAST_PITCH = 0.35  # in digit heights, even if a speck has been taken for a digit


@dataclass(frozen=True)
class Decoded:
    """A number that is there. Unless `sure`, it is not believed. It has no `inked` if the
    recogniser read it alone."""

    number: Number
    strip: Strip
    inked: InkMap | None
    sure: bool = True

    @property
    def place(self) -> Place:
        return self.strip.place_of(self.number.left, self.number.right)

    @cached_property
    def behind(self) -> np.ndarray:
        """The colour around it."""
        around = self.strip.background(self.number.left, self.number.right)
        return np.median(around[::2, ::4], axis=(0, 1))

    @cached_property
    def extremes(self) -> np.ndarray:
        """Its darkest colour and its lightest."""
        left, right = max(self.number.left, 0), self.number.right
        pixels = self.strip.image[MARGIN:-MARGIN:2, left:right].reshape(-1, 3)
        order, count = pixels.sum(axis=1, dtype=int).argsort(), len(pixels) // 20
        return pixels[order[[count, -1 - count]]].astype(float)

    @property
    def colour(self) -> np.ndarray:
        """Its lightest, or its darkest if it is darker than what is around it."""
        ends = self.extremes
        apart = np.abs(ends - self.behind).max(axis=1)
        if self.inked and apart.min() > 30:  # the other is its outline, or scenery
            apart = -np.abs(ends - self.inked.ink.colour).max(axis=1)
        return ends[apart.argmax()]


@dataclass
class Context:
    """`last` is the newest number that was believed."""

    spec: TextSettings
    glyphs: GlyphSet
    last: Decoded | None = None

    @property
    def notation(self) -> Notation:
        spec = self.spec
        pitch = max(1.15 * self.glyphs.digit_width, HEIGHT * max(spec.pitch or 0, _LEAST_PITCH))
        multipliers = "".join(MULTIPLIERS).replace(spec.unit[:1].upper(), "")
        return Notation(pitch, len(spec.fields), multipliers, spec.crowded or spec.digits > 1)

    @property
    def inks(self) -> list[Ink]:
        """The profile's, if it names one."""
        return [Ink(bgr_of(self.spec.ink), self.spec.contrast)] if self.spec.ink else []

    def segments(self, inked: InkMap) -> list[Segment]:
        found = segment(inked.lettering, inked.strip.span, self.glyphs)
        forms = self.spec.fields.values()
        for part in found:
            if part.label == ":" and CLOCK not in forms and part.is_digit_high:
                part.label = UNREAD  # a 1 in two segments
            # The recogniser often takes a slash for a 1.
            if part.label == UNREAD and len(forms) > 1 and part.spans_the_line and _is_slash(part):
                part.label = "/"
        return found

    def number(self, segments: list[Segment], inked: InkMap) -> Number | None:
        return number_among(segments, inked.strip.span, self.notation)

    def values(self, number: Number) -> list[float] | None:
        """None unless it is written as this line is."""
        texts, forms = number.text.split("/"), self.spec.fields.values()
        if len(texts) != len(forms) or len(number.digits) < self.spec.digits:
            return None
        if number.crowded and not self.notation.crowded:
            return None
        values = [parse(text, form) for text, form in zip(texts, forms, strict=True)]
        return None if None in values else [value for value in values if value is not None]

    def last_on(self, strip: Strip) -> Decoded | None:
        """`last`, unless it was on a screen of another size."""
        return self.last if self.last and self.last.strip.area.shape == strip.area.shape else None

    def is_same(self, number: Number) -> bool:
        return self.last is not None and self.last.number.text == number.text

    def doubts(self, segments: list[Segment], inked: InkMap) -> list[Segment]:
        """Unread ink that could be part of the number."""
        (first, last), number = inked.strip.span, self.number(segments, inked)
        tall = [s for s in segments if s.label == UNREAD and s.spans_the_line]
        if number is None:
            return [s for s in tall if s.right > first - HEIGHT and s.left < last + HEIGHT]
        doubts = [s for s in number.segments if s.label == UNREAD]
        padded = len(number.digits) == self.spec.digits > 1 and number.text[0] == "0"
        for near in (s for s in number.beside if s.label == UNREAD):
            if padded and number.gap_to(near) > 0.8 * self.notation.pitch:
                continue
            icon = self._has_icon(number, inked, near.left - number.left)
            if icon and not near.is_like_a_digit(self.glyphs):
                continue
            minus = near.is_dash and near.left < number.left
            if near in tall or minus or is_remnant(near, inked):
                wide = near.right - near.left > WIDEST
                known = self.glyphs.match(facing(near, number)) if wide else None
                doubts += [] if known and known.label == OTHER else [near]
        if number.right < first + 4 or number.left > last - 4 or not self.values(number):
            far = 2 * HEIGHT * (len(self.spec.fields) > 1)
            doubts += [s for s in tall if s.right > first - far and s.left < last + far]
        return doubts

    def may_go_on(self, number: Number, inked: InkMap) -> bool:
        """Whether scenery of the ink's colour beside it may have run into a further digit."""
        if self.is_same(number):
            return False
        gaps = [(a.right, b.left) for a, b in pairwise(number.segments) if a.shares.size]
        if any(
            b - a > 0.7 * self.glyphs.digit_width and inked.scenery(a, b) > 0.9 for a, b in gaps
        ):
            return True
        pitch, known = self.notation.pitch, [s for s in number.beside if s.glyph]
        return any(
            _has_scenery(inked, end, step)
            for end, step in ((number.left, -pitch), (number.right, pitch))
            if not any(s.left - 4 < end + 0.4 * step < s.right + 4 for s in known)
            and not self._has_icon(number, inked, step)
        )

    def _has_icon(self, number: Number, inked: InkMap, side: float) -> bool:
        """Whether the number ends, on that side, where it did beside an icon in every example."""
        first, last = inked.strip.span
        name, off = ("left", number.left - first) if side < 0 else ("right", number.right - last)
        return name in self.spec.icons and abs(off) < 0.3 * HEIGHT

    def learn(self, number: Number, confirmed: bool = False) -> None:
        """Keeps its new glyphs, and what stands beside it."""
        for part in (*number.segments, *number.beside):
            own = part in number.segments
            shares = part.shares if own else facing(part, number)
            if part.glyph or part.label in SEPARATORS or not 0 < shares.shape[1] <= WIDEST:
                continue
            unsure = part.is_like_a_digit(self.glyphs) and part.confidence < SURE
            if own or not (part.has_digits or ((unsure or part.label == UNREAD) and not confirmed)):
                label = part.label if own or part.label == "/" else OTHER
                part.glyph = self.glyphs.match(shares)
                if not (part.glyph and part.glyph.label == label):
                    part.glyph = Glyph(label, cut(shares), confirmed)
                    self.glyphs.add(part.glyph)


def _has_scenery(inked: InkMap, end: float, step: float) -> bool:
    """Where the next digit would be. A 1 may stand further off, as may the edge of a panel."""
    near, further, whole = (sorted((end + 0.1 * step, end + n * step)) for n in (0.5, 0.8, 1))
    if inked.scenery(*near) > 0.3:
        return inked.scenery(*whole) > 0.9
    return inked.scenery(*further) > 0.9 and not inked.has_an_edge(*further)


def _is_slash(part: Segment) -> bool:
    masks = (tight((part.shares > least) * np.uint8(255)) for least in (0.5, 0.85))
    return any(len(mask) > HEIGHT / 2 and is_slash(mask) for mask in masks)


def facing(neighbour: Segment, number: Number) -> np.ndarray:
    """As much of it as a glyph holds, from the end that is nearer to the number."""
    before = neighbour.left < number.left
    return neighbour.shares[:, -WIDEST:] if before else neighbour.shares[:, :WIDEST]


def is_remnant(part: Segment, inked: InkMap) -> bool:
    """Whether it could be what is left of a digit that something covers."""
    top, bottom = part.rows
    within = top > -0.15 and bottom < 1.15 and part.right - part.left < HEIGHT
    sizeable = part.shares.sum() > 0.03 * HEIGHT**2
    return within and sizeable and inked.is_covered(part.left - 3, part.right + 3)
