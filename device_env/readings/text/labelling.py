"""Has the teacher label a number's new glyphs, and keeps them if its two readings agree."""

from dataclasses import replace

from device_env.readings.text.context import Context, Decoded, facing, is_remnant
from device_env.readings.text.glyphs import OTHER, UNREAD
from device_env.readings.text.ink import InkMap
from device_env.readings.text.occlusion import read_occluded
from device_env.readings.text.segments import Number, Segment
from device_env.readings.text.strip import HEIGHT
from device_env.readings.text.teacher import (
    LIKELY,
    ODD,
    POSSIBLE,
    SURE,
    name_segment,
    read_colours,
)

_MOST_QUESTIONS = 12
_UNOPPOSED = 0.8  # a confidence


def labelled_segments(context: Context, inked: InkMap) -> list[Segment]:
    """The strip's segments, with the teacher's labels on those that match no glyph."""
    segments = context.segments(inked)

    def off_centre(part: Segment) -> float:
        return abs(part.middle - sum(inked.strip.span) / 2)

    for _ in range(_MOST_QUESTIONS):
        if not (doubts := context.doubts(segments, inked)):
            break
        others = [s for s in segments if s.is_digit_high and s.right - s.left < HEIGHT]
        index = segments.index(asked := min(doubts, key=off_centre))
        company = sorted(others, key=off_centre)[:2]
        segments[index : index + 1] = name_segment(asked, context.glyphs, company)
    return segments


def read_with_teacher(context: Context, inked: InkMap) -> Decoded | None:
    """The glyphs, one by one, are checked against the number as a whole, in its colours."""
    segments = labelled_segments(context, inked)
    if (number := context.number(segments, inked)) is None:
        return None
    found = Decoded(number, inked.strip, inked, sure=False)
    new = [s for s in number.segments if s.has_digits and not s.glyph]
    # What is left of a covered digit can look like another, to the recogniser too.
    covered = any(inked.is_covered(s.left, s.right) for s in new)
    covered |= any(s.rows[0] < -0.13 and s.label in context.glyphs.digits for s in new)
    if covered and (by_edges := read_occluded(context, inked, number)) and by_edges.sure:
        return by_edges
    if number.confidence < POSSIBLE or not context.values(number):
        return found if number.has_glyphs or number.confidence > POSSIBLE else None
    may_go_on = context.may_go_on(number, inked)
    if context.doubts(segments, inked) or (may_go_on and not context.spec.outlined):
        return found
    left, right, clean = number.left - HEIGHT, number.right + HEIGHT, number.confidence > ODD
    for near in (s for s in number.beside if s.label != UNREAD):
        if _may_hold_a_digit(context, near, number):
            return found
        if not _is_harmless(context, near, number):
            tall = near.is_like_a_digit(context.glyphs) or (
                near.is_digit_high and context.last and not context.spec.outlined
            )
            if tall or is_remnant(near, inked):
                return found
            clean = False
        elif near.left < number.left:
            left = max(left, near.right)
        else:
            right = min(right, near.left)
    whole = read_colours(inked.strip, left, right, context.notation)
    unseen = number.confidence > 0.99 and not any(s.label in context.glyphs.labels for s in new)
    if not _agree(context, number, whole, clean and not may_go_on and (unseen or not covered)):
        return found
    if not (covered and all(s.label in context.glyphs.labels for s in new)):
        harmless = [
            s for s in number.beside if s.label != UNREAD and _is_harmless(context, s, number)
        ]
        context.learn(replace(number, beside=harmless))
    return replace(found, sure=True)


def _agree(context: Context, number: Number, whole: Number | None, clean: bool) -> bool:
    """Glyphs that stand `clean` need only that the whole number does not speak against them."""
    other = whole and context.values(replace(whole, crowded=False))
    if whole and other == context.values(number):
        return clean or whole.confidence > LIKELY
    # Alone, a new digit is easily taken for a known one, whose glyphs it has not matched.
    lone = clean and len(number.digits) == 1 and number.confidence > SURE
    if lone and whole and whole.digits in context.glyphs.digits:
        return True
    if whole and "/" in number.text and whole.text == number.text.replace("/", "1"):
        return number.confidence > SURE  # in a tight line, a steep slash passes for a 1
    if any(s.label == "-" and not s.glyph for s in number.segments):
        return False  # a speck of scenery passes for a minus more easily here
    # It has not left out a digit where it has seen some odd character.
    skipped = whole and any(number.left < s.middle < number.right for s in whole.beside)
    if whole and other and whole.confidence > LIKELY and not skipped:
        alike = whole.form == number.form
        return clean and alike and number.confidence > max(SURE, whole.confidence)
    return clean and number.confidence > _UNOPPOSED


def _may_hold_a_digit(context: Context, near: Segment, number: Number) -> bool:
    """Whether something that is too wide for a digit has run into the next one."""
    gap = number.gap_to(near)
    wide = near.spans_the_line and not near.is_like_a_digit(context.glyphs)
    if near.glyph or near.has_digits or context.spec.outlined or not wide:
        return False
    return (
        gap < 0.6 * context.notation.pitch and near.confidence < SURE and context.last is not None
    )


def _is_harmless(context: Context, neighbour: Segment, number: Number) -> bool:
    """Whether something beside the number is surely no part of it."""
    glyphs = context.glyphs
    if neighbour.glyph or neighbour.has_digits or neighbour.confidence > LIKELY:
        return True
    if number.gap_to(neighbour) > 0.85 * HEIGHT or glyphs.resembles(
        facing(neighbour, number), OTHER
    ):
        return True
    return context.is_same(number) and not neighbour.is_like_a_digit(glyphs)
