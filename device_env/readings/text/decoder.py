"""Reads the number in one place of a frame, by the quickest way that is sure of it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from device_env.common.pixels import distance
from device_env.readings.text import recogniser
from device_env.readings.text.context import Context, Decoded, is_remnant
from device_env.readings.text.ink import InkMap, likely_inks
from device_env.readings.text.labelling import read_with_teacher
from device_env.readings.text.occlusion import read_occluded, traces_in
from device_env.readings.text.segments import Number
from device_env.readings.text.strip import HEIGHT, MARGIN, Strip
from device_env.readings.text.teacher import SURE, read_twice

_SIZES = (0.72, 1.4)  # that digits may have, as they pulse or the screen's shape changes
_FLAT = 20  # grey levels

Way = Callable[[Context, InkMap], Decoded | None]


def read_matched(context: Context, inked: InkMap) -> Decoded | None:
    """The quick way: every glyph is a known one."""
    segments = context.segments(inked)
    number = context.number(segments, inked)
    if not number or context.doubts(segments, inked) or context.may_go_on(number, inked):
        return None
    sure = bool(context.values(number))
    return Decoded(number, inked.strip, inked, sure) if sure or number.crowded else None


def _stricter(inked: InkMap) -> InkMap | None:
    """For a background that has come near to the ink's colour."""
    first, last = inked.strip.span
    behind = distance(inked.strip.background(first - HEIGHT, last + HEIGHT), inked.ink.colour)
    near = behind[(behind > _FLAT) & (behind < 0.7 * inked.ink.contrast)]
    if near.size < 0.1 * behind.size:
        return None
    return replace(inked, ink=inked.ink._replace(contrast=float(np.percentile(near, 30))))


def _loses_strokes(inked: InkMap, maps: list[InkMap]) -> bool:
    """Whether a less strict map of its colour has more lettering there. Video tints thin
    strokes, and an 8 that has lost one is a 3."""
    first, last = inked.strip.span

    def amount(one: InkMap) -> int:
        return int((one.lettering[MARGIN:-MARGIN, max(first - 4, 0) : last + 4] > 0.5).sum())

    colour, contrast = inked.ink
    looser = (m for m in maps if m.ink.colour == colour and m.ink.contrast > contrast)
    return any(amount(other) > 1.5 * amount(inked) for other in looser)


class Decoder:
    """`inks` are the profile's, and the last two others that the digits have had."""

    def __init__(self, context: Context) -> None:
        self.context, self.inks = context, context.inks
        self._has_teacher = recogniser.is_installed()

    def decode(self, strip: Strip, any_ink: bool = True) -> Decoded | None:
        """With `any_ink`, the digits may have changed colour."""
        found, last = self._decode(strip, any_ink), self.context.last
        if not (found and found.sure and found.inked and self._has_teacher):
            return found
        number, strip = found.number, found.strip
        # A digit that is lost or invented changes a number's form, as play seldom does.
        if (last and last.number.form == number.form) or found.inked.is_covered(
            number.left, number.right
        ):
            return found
        known = [s for s in number.beside if (s.glyph and s.glyph.confirmed) or s.has_digits]
        left = max((s.right for s in known if s.left < number.left), default=0)
        right = min((s.left for s in known if s.left > number.left), default=strip.image.shape[1])
        whole = read_twice(strip, self.context.notation, left, right)
        values = whole and self.context.values(whole)
        if whole and values and values != self.context.values(number) and whole.form != number.form:
            return Decoded(whole, strip, None)
        by_edges = not any(part.shares.size for part in number.segments)
        longer = last and len(number.digits) > len(last.number.digits) + (1 if by_edges else 5)
        return replace(found, sure=False) if longer and not whole else found

    def _decode(self, strip: Strip, any_ink: bool) -> Decoded | None:
        last = self.context.last and self.context.last.inked
        inks = sorted(self.inks, key=lambda ink: not (last and last.ink == ink))
        maps = [InkMap(strip, ink, self.context.spec.plain) for ink in inks]
        maps = [m for m in maps if not _loses_strokes(m, maps)]
        if found := next(filter(None, (read_matched(self.context, m) for m in maps)), None):
            return found
        inside = strip.image[
            MARGIN:-MARGIN, max(strip.span[0] - HEIGHT, 0) : strip.span[1] + HEIGHT
        ]
        if np.ptp(inside.reshape(-1, 3), axis=0).max() < _FLAT:
            return None
        stricter = filter(None, map(_stricter, [m for m in maps if m.ink in self.context.inks]))
        maps += [m for m in stricter if not _loses_strokes(m, maps)]
        found = self._in_inks(maps, usual=True)
        if found is None and any_ink:
            new = [i for i in likely_inks(strip) if all(i.apart(old) > 15 for old in self.inks)]
            found = self._in_inks(
                [InkMap(strip, ink, self.context.spec.plain) for ink in new], usual=False
            )
        if found and found.sure and found.inked and found.inked.ink not in self.inks:
            self.inks = [*self.inks[:1], *self.inks[1:][-1:], found.inked.ink]
        if any_ink and self._has_teacher and not (found and found.sure):
            whole = read_twice(strip := found.strip if found else strip, self.context.notation)
            if whole and self.context.values(whole) and self._allows(found, whole):
                return Decoded(whole, strip, None)
        return found or next(filter(None, (traces_in(self.context, m) for m in maps[:1])), None)

    def _in_inks(self, maps: list[InkMap], usual: bool) -> Decoded | None:
        """Digits in a colour that is not `usual` must stand on the usual rows."""
        fits = []
        for inked in (inked for inked in maps if inked.is_solid):
            refit, likeness = inked.refitted(_SIZES) or (inked, 0)
            moved = np.abs(np.subtract(refit.strip.place, inked.strip.place)).sum()
            moved /= inked.strip.place.height
            if usual or (likeness and moved < 0.5):
                fits.append((likeness, [inked, refit] if moved > 0.12 else [inked]))
        tried = [inked for _, rows in sorted(fits, key=lambda fit: -fit[0])[:2] for inked in rows]
        ways: list[Way] = [read_with_teacher] if self._has_teacher else []
        ways += [read_occluded] * usual
        if len(self.context.glyphs.digits) == 10:
            ways.reverse()
        unsure = None
        for way, inked in product([read_matched, *ways], tried):
            if (found := way(self.context, inked)) and found.sure:
                return found
            unsure = unsure or found
        return unsure

    def _allows(self, partial: Decoded | None, whole: Number) -> bool:
        """Whether the glyphs that are known, if any, bear out the recogniser's number."""
        if not (partial and partial.inked):
            return True
        inked, number = partial.inked, partial.number
        if not number.has_glyphs:
            disputed = len(number.digits) == len(whole.digits) and number.digits != whole.digits
            return not (disputed and number.confidence > SURE)
        agrees = all(
            any(
                s.label == w.label and abs(s.middle - w.middle) < HEIGHT / 2 for w in whole.segments
            )
            for s in number.segments
            if s.glyph and s.label.isdigit()
        )
        least = len(number.digits) + any(is_remnant(s, inked) for s in number.beside)
        in_colour = not inked.plain or inked.is_covered(whole.left, whole.right)
        return agrees and in_colour and least <= len(whole.digits) <= len(number.digits) + 2
