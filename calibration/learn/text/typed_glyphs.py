"""Cuts a typed number's glyphs out of one picture, and finds their colour, rows and slant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap

import numpy as np

from calibration.learn.masks import usual_holes
from device_env.common.geometry import size_of
from device_env.readings.digits import value_of
from device_env.readings.notation import MULTIPLIERS, parse
from device_env.readings.ocr.glyphs import Shape, tight
from device_env.readings.text.context import Context, Decoded
from device_env.readings.text.glyphs import OTHER, UNREAD, WIDEST
from device_env.readings.text.ink import InkMap, likely_inks
from device_env.readings.text.labelling import labelled_segments
from device_env.readings.text.segments import SEPARATORS, Number, Segment
from device_env.readings.text.strip import HEIGHT, MARGIN, Strip, place_of
from device_env.readings.text.teacher import LIKELY, SURE, read_colours, split

_SLANTS = np.arange(0, 0.45, 0.05).round(2).tolist()
_MOST_INKS = 3


@dataclass(frozen=True)
class Typed:
    """The number that a label names. The label has `overruled` the teacher on so many glyphs."""

    found: Decoded
    overruled: int
    unit: str = ""


def fitted(rough: Strip) -> Iterator[InkMap]:
    """For each colour that the digits may have, its map on their rows; the likeliest first."""
    fits: list[tuple[InkMap, float]] = []
    for ink in likely_inks(rough):
        if loose := InkMap(rough, ink).refitted((0.45, 1.7)):
            # On the digits' own rows, their colours stand out better.
            for closer in likely_inks(strip := loose[0].strip) or [ink]:
                fit = InkMap(strip, closer).refitted((0.65, 1.25))
                if fit and not any(_is_alike(fit[0], other) for other, _ in fits):
                    fits.append(fit)
    for inked, _ in sorted(fits, key=lambda fit: -fit[1])[:_MOST_INKS]:
        yield inked
        yield from _upright(inked)


def typed_in(context: Context, inked: InkMap, texts: Sequence[str]) -> Typed | None:
    """None if the strip does not show the values that were typed as `texts`."""
    segments, values = labelled_segments(context, inked), list(map(value_of, texts))
    number = context.number(segments, inked)
    without_icons = [
        replace(s, label=OTHER) if _is_an_icon(s, segments, number) else s for s in segments
    ]
    for read in (context.number(without_icons, inked), number):
        if read and _values(read.text) == values:
            return Typed(Decoded(read, inked.strip, inked), 0)
    if number and number.text[-1] in MULTIPLIERS and _values(number.text[:-1]) == values:
        *digits, unit = number.segments
        number = Number(number.text[:-1], digits, [*number.beside[:1], unit], number.crowded)
        return Typed(Decoded(number, inked.strip, inked), 0, unit.label)
    if number and _is_plainly_another(context, inked, number):
        return None
    typed = _overruled(segments, inked, "/".join(texts).replace(".", ","))
    return typed if typed and _values(typed.found.number.text) == values else None


def typed_at(context: Context, area: np.ndarray, texts: Sequence[str]) -> Typed | None:
    """As `typed_in`, at the place and in the ink that a line's settings give."""
    strip = Strip(area, place_of(context.spec.box, size_of(area)), context.spec.slant)
    return next((typed_in(context, InkMap(strip, ink), texts) for ink in context.inks), None)


def _is_plainly_another(context: Context, inked: InkMap, number: Number) -> bool:
    """Whether the teacher reads it so in both ways. A dash or a wide spacing may mislead both."""
    if number.confidence < LIKELY or number.text[0] == "-" or number.crowded:
        return False
    left, right = number.left - HEIGHT, number.right + HEIGHT
    whole = read_colours(inked.strip, left, right, context.notation)
    return bool(whole and whole.confidence > LIKELY and whole.digits == number.digits)


def _is_an_icon(zero: Segment, segments: list[Segment], number: Number | None) -> bool:
    """A round icon beside a number passes for a 0, but not for one of its own font and spacing."""
    digits = [s for s in number.segments if s.has_digits and s is not zero] if number else []
    if zero.label != "0" or zero.glyph or not (number and digits):
        return False
    index = segments.index(zero)
    before, after = segments[index - 1 : index] if index else [], segments[index + 1 : index + 2]
    beyond = before if zero.left < digits[0].left else after
    if any(s.has_digits for s in beyond) or any(s.label in SEPARATORS for s in before + after):
        return False
    nearest = min(digits, key=lambda digit: abs(digit.middle - zero.middle))
    level = np.abs(np.subtract(zero.rows, nearest.rows)).max() < 0.09
    as_bold = zero.shares.mean() > 0.7 * nearest.shares.mean()
    widest = max((s.right - s.left for s in digits if s.label != "1"), default=0)
    gap = max(zero.left - nearest.right, nearest.left - zero.right)
    in_step = not widest or (zero.right - zero.left <= 1.25 * widest and gap <= 0.45 * HEIGHT)
    return not (zero in number.segments and level and as_bold and in_step)


def _overruled(segments: list[Segment], inked: InkMap, text: str) -> Typed | None:
    """Gives the label's characters to the run of glyphs that most agrees with them."""
    (first, last), count = inked.strip.span, sum(map(str.isdigit, text))
    pieces: list[Segment] = []
    for piece in segments:
        inside = first - HEIGHT / 2 < piece.middle < last + HEIGHT / 2
        wide = piece.right - piece.left > WIDEST and piece.is_digit_high and not piece.has_digits
        touching = inside and wide and count > 1
        pieces += split(replace(piece, confidence=0), UNREAD * count) if touching else [piece]
    runs = []
    for start in range(len(pieces) - len(text) + 1):
        run = pieces[start : start + len(text)]
        wrong = [(p, char) for p, char in zip(run, text, strict=True) if p.label != char]
        near = all(b.left - a.right < 1.5 * HEIGHT for a, b in pairwise(run))
        if near and run[0].left < last and run[-1].right > first and all(starmap(_could_be, wrong)):
            overruled = sum(not (char == "1" and _is_a_stroke(piece)) for piece, char in wrong)
            runs.append((overruled, abs(run[0].left + run[-1].right - first - last), start))
    if not runs:
        return None
    overruled, _, start = min(runs)
    before, after = pieces[:start], pieces[start + len(text) :]
    own = [replace(piece, label=char) for piece, char in zip(pieces[start:], text, strict=False)]
    while before and before[-1].label == "0" and own[0].left - before[-1].right < HEIGHT / 2:
        own.insert(0, before.pop())
    number = Number("".join(piece.label for piece in own), own, [], crowded=False)
    for near_one in (p for p in (*before[-1:], *after[:1]) if number.gap_to(p) < 0.85 * HEIGHT):
        is_digit = near_one.has_digits and near_one.confidence > LIKELY
        if is_digit and number.gap_to(near_one) < 0.4 * HEIGHT:
            return None  # the label has left a digit out
        number.beside.append(near_one if near_one.glyph else replace(near_one, label=OTHER))
    return Typed(Decoded(number, inked.strip, inked), overruled)


def _is_a_stroke(piece: Segment) -> bool:
    """Nobody can tell a 1 that is drawn so from an I, unless other digits stand by it."""
    return not piece.has_digits and piece.right - piece.left < 0.3 * HEIGHT


def _could_be(piece: Segment, char: str) -> bool:
    """A label does not overrule a sure teacher, nor give a digit more holes than it has."""
    if piece.glyph or not char.isdigit():
        return not piece.glyph and piece.label in OTHER + UNREAD
    if not piece.is_digit_high or piece.right - piece.left > WIDEST:
        return False
    mask = tight((piece.shares[MARGIN - 3 : 3 - MARGIN] > 0.5) * np.uint8(255))
    sure = piece.has_digits and piece.confidence > SURE
    return bool(mask.size) and not sure and len(Shape.of(mask).holes) <= max(usual_holes(char))


def _values(text: str) -> list[float | None]:
    return [parse(part, "m:ss" if ":" in part else "") for part in text.split("/")]


def _is_alike(one: InkMap, other: InkMap) -> bool:
    apart = np.abs(np.subtract(one.strip.place, other.strip.place)).max()
    return one.ink.apart(other.ink) < 15 and apart < 0.1 * one.strip.place.height


def _upright(inked: InkMap) -> list[InkMap]:
    """Italics are set upright, which gathers each stroke's ink into the fewest columns."""
    maps = [InkMap(replace(inked.strip, slant=slant), inked.ink) for slant in _SLANTS]

    def gathered(slanted: InkMap) -> float:
        first, last = slanted.strip.span
        shares = slanted.lettering[MARGIN:-MARGIN, max(first - 6, 0) : last + 6]
        return float((shares.sum(axis=0) ** 2).sum())

    best = max(maps, key=gathered)
    return [best] if best.strip.slant > 0.07 and gathered(best) > 1.07 * gathered(maps[0]) else []
