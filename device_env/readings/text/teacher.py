"""Asks the recogniser about what the quick reader does not know, in two independent ways."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf

import cv2
import numpy as np

from device_env.readings.text.glyphs import OTHER, PAD, UNREAD, WIDEST, GlyphSet
from device_env.readings.text.recogniser import Char, recognise
from device_env.readings.text.segments import SEPARATORS, Notation, Number, Segment, number_among
from device_env.readings.text.strip import HEIGHT, MARGIN, Strip

SURE = 0.97  # the recogniser is all but never wrong when it is this confident
LIKELY, POSSIBLE = 0.9, 0.5
ODD = 0.55  # for a digit that is unlike the same digit elsewhere

_LOOK_ALIKES = str.maketrans("OoØ\u3007lI|.k\u2212\u2013\u2014", "0000111,K---")
_DIGIT_LIKE = "SsbBGZzgqDQTAFi[]!日口回"
_SIGNS = "\N{MULTIPLICATION SIGN}°€£¥★"
_ROWS = slice(MARGIN - PAD - 1, MARGIN + HEIGHT + PAD + 1)


def name_segment(
    segment: Segment, glyphs: GlyphSet, others: Sequence[Segment] = ()
) -> list[Segment]:
    """The segment with a label, or its parts if it is characters that touch."""
    if segment.right - segment.left <= WIDEST and glyphs.resembles(segment.shares, OTHER):
        return [replace(segment, label=OTHER)]
    chars = _read_among_digits(segment, glyphs, others)
    if len(chars) == 1 and segment.is_like_a_digit(glyphs):
        chars = [_as_a_digit(chars[0], glyphs)]
    labels = [_label(char.text) for char in chars]
    confidence = min((char.confidence for char in chars), default=0)
    if not (segment.is_digit_high and any(map(str.isdigit, labels))):
        return [_named_sign(replace(segment, confidence=confidence), chars)]
    if set(labels) & {*SEPARATORS, "/"}:  # a comma may lie under its neighbour
        return [replace(segment, label="".join(labels), confidence=confidence)]
    parts = split(segment, labels, chars)
    parts = [p if p.has_digits else _named_sign(p, [c]) for p, c in zip(parts, chars, strict=True)]
    for part in (part for part in parts if part.has_digits):
        odd = not glyphs.resembles(part.shares, part.label)
        if not part.is_like_a_digit(glyphs) or (odd and len(parts) == 1 and confidence < LIKELY):
            return [replace(segment, label=OTHER, confidence=0)]
        part.confidence = min(part.confidence, ODD) if odd else part.confidence
    return parts


def _read_among_digits(segment: Segment, glyphs: GlyphSet, others: Sequence[Segment]) -> list[Char]:
    """Alone, a digit in an odd font is often taken for a letter. So it is shown in black on white,
    between two digits of its own font: known ones, or else the `others`."""
    known = sorted({g.label: g for g in glyphs.glyphs[::-1] if g.label in "0123456789"}.items())
    company = [np.pad(glyph.shares, ((1, 1), (0, 0))) for _, glyph in known[-2:]]
    company = company or [other.shares[_ROWS] for other in others or [segment]]
    parts = [np.pad(p, ((0, 0), (2, 2))) for p in (company[0], segment.shares[_ROWS], company[-1])]
    line = np.pad(np.hstack(parts), ((0, 0), (8, 8)))
    read = recognise(cv2.cvtColor((255 * (1 - line)).astype(np.uint8), cv2.COLOR_GRAY2BGR))
    start = 10 + parts[0].shape[1] - segment.left
    chars = [char._replace(x=char.x - start) for char in read if char.text != " "]
    inside = [char for char in chars if segment.left - 3 < char.x < segment.right + 3]
    return chars[1:-1] if len(chars) in (3, len(inside) + 2) else inside


def _as_a_digit(char: Char, glyphs: GlyphSet) -> Char:
    """Where a letter is drawn just as a digit would be, its place among digits decides."""
    if char.text == "B" and (char.confidence > SURE or "8" in glyphs.digits):
        return char
    unsure = char.confidence < (SURE if _label(char.text).isdigit() else POSSIBLE)
    if unsure or char.text in _DIGIT_LIKE:
        return char._replace(text=char.digit, confidence=char.digit_confidence * SURE)
    return char


def _named_sign(segment: Segment, chars: Sequence[Char]) -> Segment:
    """What is no digit. It has no confidence if it could be a damaged one, or is no usual sign."""
    label = _label(chars[0].text) if len(chars) == 1 else OTHER
    top = segment.rows[0]
    fits = {"/": True, ",": top > 0.5, "-": segment.is_dash} | dict.fromkeys("KMB", top < 0.2)
    usual = all(c.text in _SIGNS or (c.text.isascii() and not c.text.isdigit()) for c in chars)
    clear = usual and (label == "B" or not any(char.text in _DIGIT_LIKE for char in chars))
    label = label if fits.get(label) else OTHER
    return replace(segment, label=label, confidence=segment.confidence * clear)


def split(segment: Segment, labels: Sequence[str], chars: Sequence[Char] = ()) -> list[Segment]:
    """Cuts where there is least ink, near to where each character would end."""
    ink, width = segment.shares[MARGIN:-MARGIN].sum(axis=0), segment.right - segment.left
    sizes = np.cumsum([0.7 if label == "1" else 1.2 if label == OTHER else 1 for label in labels])
    cuts = [0]
    for index, end in enumerate(width * sizes[:-1] / sizes[-1]):
        if chars:
            end += 0.25 * ((chars[index].x + chars[index + 1].x) / 2 - segment.left - end)
        columns = np.arange(min(cuts[-1] + 3, width - 1), width)
        cuts.append(int(columns[(ink[columns] + 0.12 * (columns - end) ** 2).argmin()]))
    sure = [char.confidence for char in chars] or [1.0] * len(labels)
    return [
        Segment(segment.left + a, segment.left + b, label, odds, None, segment.shares[:, a:b])
        for (a, b), label, odds in zip(pairwise([*cuts, width]), labels, sure, strict=True)
    ]


def read_colours(
    strip: Strip, left: float, right: float, notation: Notation, rows: int = 7
) -> Number | None:
    """The number as the recogniser reads it in those columns of the picture itself."""
    left = max(round(left), 0)
    crop = strip.image[MARGIN - rows : MARGIN + HEIGHT + rows, left : round(right)]
    if crop.shape[1] < 4:
        return None
    chars = [char for char in recognise(crop) if char.text != " "]
    segments = []
    for index, char in enumerate(chars):
        nearby = (c for c in chars[max(index - 1, 0) : index + 2] if abs(c.x - char.x) < HEIGHT)
        letters = [c for c in nearby if c.text.isalpha() and c.text not in char.text + "KMm"]
        if (letters and char.text.isalpha()) or char.text == "|":
            label = OTHER
        else:
            label = UNREAD if char.text in _DIGIT_LIKE.replace("B", "+") else _label(char.text)
        x, half = round(left + char.x), 2 if label in ",:'" else round(0.35 * notation.pitch)
        segments.append(Segment(x - half, x + half, label, char.confidence))
    return number_among(segments, strip.span, notation)


def read_twice(
    strip: Strip, notation: Notation, left: int = 0, right: float = inf
) -> Number | None:
    """The recogniser alone, within those columns. Two crops must agree, with confidence."""

    def read(first: float, last: float, rows: int = 7) -> Number | None:
        return read_colours(strip, max(first, left), min(last, right), notation, rows)

    first, last = strip.span
    wide = read(first - 2 * HEIGHT, last + 2 * HEIGHT)
    if wide and (wide.left < first - HEIGHT or wide.right > last + HEIGHT):
        wide = read(0, strip.image.shape[1])
    if not wide or wide.confidence < SURE or any(s.label == UNREAD for s in wide.beside):
        return None
    close = read(wide.left - 0.7 * HEIGHT, wide.right + 0.7 * HEIGHT, 5)
    return wide if close and close.text == wide.text and close.confidence > SURE else None


def _label(text: str) -> str:
    text = text.translate(_LOOK_ALIKES)
    return text if text in "0123456789-/KMB,:'" else OTHER
