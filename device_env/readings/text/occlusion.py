"""Reads a number that scenery runs into, or that something partly covers."""

from dataclasses import replace

import numpy as np

from device_env.common.pixels import distance
from device_env.readings.ocr.glyphs import DIGITS
from device_env.readings.text import recogniser
from device_env.readings.text.context import Context, Decoded
from device_env.readings.text.edges import Fit, fits_in
from device_env.readings.text.glyphs import OTHER, UNREAD
from device_env.readings.text.ink import InkMap
from device_env.readings.text.segments import SEPARATORS, Number, Segment
from device_env.readings.text.strip import HEIGHT, MARGIN
from device_env.readings.text.teacher import LIKELY, SURE, read_colours

_DIGITS = frozenset(DIGITS)
_CLEAR, _AGAIN = 0.72, 0.5  # of a digit's outline: enough alone; enough if it was there before
_TRACE = 0.55
_LEAD = 0.1  # of its outline, over any other digit's score
_STRAY, _BURIED = 0.05, 0.45  # other ink in a digit's place, as a share of its own
_WHOLE = 0.98  # of its strokes
_MOST_DIGITS = 12


class _Run:
    """The digits that fit side by side in a strip's place. The last reading settles close calls."""

    def __init__(self, context: Context, inked: InkMap) -> None:
        self._context, self._fits = context, fits_in(inked, context.glyphs)
        strip, self._before = inked.strip, list[tuple[str, float]]()
        if last := context.last_on(strip):
            for part in last.number.segments:
                x = last.strip.place_of(part.middle, part.middle).left
                self._before.append((part.label, (x - strip.left) * strip.zoom))
        inside = (f for f in self._fits if f.right > strip.span[0] and f.left < strip.span[1])
        self.fits = list(filter(self._is_evident, inside))[:1]
        self.is_open = bool(self.fits) and self._extend(-1) | self._extend(1)
        self.fits = [next(filter(self._was_there, self._close(fit)), fit) for fit in self.fits]

    @property
    def is_buried(self) -> bool:
        return any(fit.stray > _BURIED for fit in self.fits)

    def may_be(self, fit: Fit) -> set[str]:
        """One that is not whole and alone could also be any digit that has not been seen."""
        stem = fit.label == "1" and fit.stray > _STRAY  # which many digits have
        labels = {other.label for other in self._close(fit, 9 if stem else _LEAD)}
        labels |= {"8"} if fit.stray > _STRAY and not fit.damaged else set()  # which holds most
        unseen = _DIGITS - self._context.glyphs.labels
        return labels | unseen if fit.strokes < _WHOLE or fit.stray > _STRAY / 2 else labels

    def _extend(self, side: int) -> bool:
        """Returns whether a further digit fits there, though too little of it shows."""
        pitch = self._context.notation.pitch
        while len(self.fits) < _MOST_DIGITS:
            end = self.fits[0 if side < 0 else -1]
            apart = (fit for fit in self._fits if not fit.overlaps(end))
            beside = [fit for fit in apart if 0.5 < side * (fit.middle - end.middle) / pitch < 1.4]
            if not (evident := next(filter(self._is_evident, beside), None)):
                return any(abs(fit.middle - end.middle) < 1.1 * pitch for fit in beside)
            self.fits.insert(0 if side < 0 else len(self.fits), evident)
        return True

    def _close(self, fit: Fit, lead: float = _LEAD) -> list[Fit]:
        least = fit.score - lead * fit.outline
        return [other for other in self._fits if other.overlaps(fit) and other.score > least]

    def _was_there(self, fit: Fit) -> bool:
        there = (label == fit.label and abs(x - fit.middle) < 2.5 for label, x in self._before)
        return fit.seen > _AGAIN and any(there)

    def _is_evident(self, fit: Fit) -> bool:
        return fit.seen > _CLEAR or self._was_there(fit)


def read_occluded(context: Context, inked: InkMap, taught: Number | None = None) -> Decoded | None:
    """`taught` is what the teacher made of the glyphs, if it has been asked."""
    if not (run := _Run(context, inked)).fits:
        return None
    digits = [Segment(fit.left, fit.right, fit.label, 1, fit.glyph) for fit in run.fits]
    segments = _with_the_rest(context, inked, digits)
    if not (number := context.number(segments, inked)):
        return None
    found, same = Decoded(number, inked.strip, inked, sure=False), context.is_same(number)
    doubts = context.doubts(segments, inked)
    if not context.values(number) or any(s.is_like_a_digit(context.glyphs) for s in doubts):
        return found
    choices = [run.may_be(fit) for fit in run.fits]
    damaged = any(fit.damaged for fit in run.fits)
    unseen = len(context.glyphs.labels & _DIGITS) < 10
    if same and not damaged and not (unseen and run.is_buried):
        return replace(found, sure=True)
    lost_sign = context.last and context.last.number.text[0] == "-" != number.text[0]
    may_go_on = doubts or run.is_open or (unseen and context.may_go_on(number, inked))
    if not same and (may_go_on or lost_sign):
        return found
    if all(len(choice) == 1 for choice in choices) or (taught and taught.text == number.text):
        return replace(found, sure=True)
    if taught and _is_new_digit(context, taught, number):
        return replace(found, number=taught, sure=True)
    whole = None
    if recogniser.is_installed():
        left, right = digits[0].left - HEIGHT / 2, digits[-1].right + HEIGHT / 2
        whole = read_colours(inked.strip, left, right, context.notation)
    if not whole or whole.confidence < LIKELY or len(whole.digits) != len(digits):
        return replace(found, sure=same and damaged)
    # The recogniser sees through what is see-through, but not through the ink's own colour.
    fits = all(digit in choice for digit, choice in zip(whole.digits, choices, strict=True))
    if not (damaged and fits and whole.confidence > SURE):
        return replace(found, sure=whole.text == number.text and not run.is_buried)
    for part, digit in zip(digits, whole.digits, strict=True):
        part.label, part.glyph = digit, part.glyph if digit == part.label else None
    return replace(found, number=context.number(segments, inked) or number, sure=True)


def traces_in(context: Context, inked: InkMap) -> Decoded | None:
    """Enough of a known digit to tell that the number is there, though not what it is."""
    first, last = inked.strip.span
    for fit in fits_in(inked, context.glyphs):
        if fit.seen > _TRACE and fit.label != "1" and first < fit.middle < last:
            number = Number(UNREAD, [Segment(fit.left, fit.right)], [], crowded=False)
            return Decoded(number, inked.strip, inked, sure=False)
    return None


def is_obscured(found: Decoded) -> bool:
    """Whether something lies on the number, or scenery of its colour stands right beside it."""
    left, right, inked = found.number.left, found.number.right, found.inked
    return bool(
        inked
        and (inked.is_covered(left - 6, right + 6) or inked.scenery(left - HEIGHT, right + HEIGHT))
    )


def has_a_covered_end(context: Context, found: Decoded) -> bool:
    """Whether something now lies where the last reading, or an example, had a further digit."""
    number, strip, pitch = found.number, found.strip, round(context.notation.pitch)
    before = last.place if (last := context.last_on(strip)) else strip.place
    usual = [s for s in number.beside if s.glyph and s.glyph.confirmed]
    for left in (number.left - pitch, number.right):
        cell = strip.place_of(left + 0.3 * pitch, left + 0.7 * pitch)
        had_one = before.left < cell.left and cell.right < before.right
        taken = any(s.left < left + pitch and s.right > left for s in usual)
        if found.inked and had_one and not taken and 0 <= left < strip.image.shape[1] - pitch:
            part = np.s_[MARGIN:-MARGIN, left + 4 : left + pitch - 3]
            stark = np.mean(distance(strip.image[part], found.behind) > 50) > 0.3
            if stark and found.inked.hidden[part].mean() > 0.6:
                return True
            if last and found.inked.plain and np.mean(found.inked.shares[part] > 0.7) > 0.2:
                return True
    return False


def _is_new_digit(context: Context, taught: Number, fitted: Number) -> bool:
    """Whether they differ only where the teacher is sure of a digit that has no glyph to fit."""
    pairs = zip(taught.segments, fitted.segments, strict=False)
    return len(taught.segments) == len(fitted.segments) and all(
        a.label == b.label or (a.label not in context.glyphs.labels and a.confidence > SURE)
        for a, b in pairs
    )


def _with_the_rest(context: Context, inked: InkMap, digits: list[Segment]) -> list[Segment]:
    """None at all, if one of them lies in an icon, or in a whole glyph that is not known."""
    rest = []
    for piece in context.segments(inked):
        beside = piece.right <= digits[0].left + 2 or piece.left >= digits[-1].right - 2
        if beside or piece.label in SEPARATORS:
            rest.append(piece)
        elif piece.label == OTHER and piece.glyph and piece.glyph.confirmed:
            return []
        elif piece.label == UNREAD and piece.is_like_a_digit(context.glyphs):
            snug = any(d.left - 3 < piece.left and piece.right < d.right + 3 for d in digits)
            if not (snug and inked.is_covered(piece.left, piece.right)):
                return []
    return sorted([*digits, *rest], key=lambda part: part.middle)
