"""Finds where a labelled number is: the row of glyphs that follows its labels in every picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations

import numpy as np

from calibration.learn.labels import Example
from calibration.learn.masks import features, usual_holes
from calibration.learn.rows import Row
from device_env.readings.ocr.glyphs import Shape, is_slash

_SAME_GLYPH = 0.13
_MOST_SEEDS = 40
_LEAST_FIT = 0.55


@dataclass(frozen=True)
class Detection:
    """`chars` are the label's digits and slash as they are drawn, with any leading zeros."""

    example: Example
    row: Row
    chars: str
    padded: bool

    @cached_property
    def looks_right(self) -> float:
        """Rises with the glyphs that have the holes and the build of their digits in any font."""
        right = []
        for char, glyph in zip(self.chars, self.row.glyphs, strict=True):
            shape = Shape.of(glyph)
            usual = 0.35 < shape.aspect < 1.15 and glyph.mean() < 215
            build = shape.aspect < 0.8 if char == "1" else usual
            holes = len(shape.holes) in usual_holes(char)
            right.append(is_slash(glyph) if char == "/" else build and holes)
        return 0.3 + 0.7 * float(np.mean(right))


@dataclass(frozen=True)
class Place:
    """`fit` runs from 0 to 1."""

    detections: list[Detection]
    fit: float


def locate(labelled: Sequence[tuple[Example, str, Sequence[Row]]]) -> list[Place]:
    """Each picture comes with its label and its rows. Returns the places that fit, best first."""
    choices = [list(_aligned(example, label, rows)) for example, label, rows in labelled]
    richest = sorted(range(len(choices)), key=lambda i: (not choices[i], -len(set(labelled[i][1]))))
    ranked = (sorted(choices[i], key=_score, reverse=True)[:_MOST_SEEDS] for i in richest[:2])
    places = []
    for seed in chain.from_iterable(ranked):
        alike = [[other for other in found if _same_place(seed, other)] for found in choices]
        detections = [max(found, key=_score) for found in alike if found]
        share = len(detections) / len(labelled)
        looks = float(np.mean([detection.looks_right for detection in detections]))
        places.append(Place(detections, share**0.5 * looks * _consistency(detections)))
    places.sort(key=lambda p: (round(p.fit, 2), sum(map(_score, p.detections))), reverse=True)
    distinct: list[Place] = []
    for place in places:
        if place.fit > _LEAST_FIT and not any(_overlap(place, other) for other in distinct):
            distinct.append(place)
    return distinct


def _aligned(example: Example, label: str, rows: Sequence[Row]) -> Iterator[Detection]:
    chars = label.replace(".", "").replace(":", "")
    for row in rows:
        if 0 <= (zeros := len(row.glyphs) - len(chars)) <= (0 if "/" in chars else 5):
            yield Detection(example, row, "0" * zeros + chars, zeros > 0)


def _score(detection: Detection) -> float:
    steady = min(detection.row.steadiness, 10)
    return detection.looks_right + 0.01 * steady + 0.03 * len(detection.chars)


def _consistency(detections: Sequence[Detection]) -> float:
    """Like digits must look alike, and unlike ones must not."""
    glyphs = [
        (char, features(glyph))
        for detection in detections[:12]
        for char, glyph in zip(detection.chars, detection.row.glyphs, strict=True)
    ]
    passed: dict[bool, list[bool]] = {True: [], False: []}
    for (one, first), (other, second) in combinations(glyphs, 2):
        apart = np.abs(first - second).mean()
        same = one == other
        passed[same].append(apart < _SAME_GLYPH if same else apart > 0.3 * _SAME_GLYPH)
    return float(np.prod([np.mean(found) for found in passed.values() if found]))


def _same_place(one: Detection, other: Detection) -> bool:
    if any(a.padded and len(a.chars) > len(b.chars) for a, b in ((one, other), (other, one))):
        return False  # leading zeros fill a number up to one width
    sizes = [np.array(s.example.size) / min(s.example.size) for s in (one, other)]
    rects = [np.array(s.row.rect) / min(s.example.size) for s in (one, other)]
    heights = [s.row.glyph_height / min(s.example.size) for s in (one, other)]
    recoloured = np.abs(one.row.colour - other.row.colour).max() > 60
    if recoloured or not 0.8 < heights[0] / heights[1] < 1.25:
        return False
    for axis in (0, 1):
        moves = (rects[1] - rects[0])[axis::2]
        growth = sizes[1][axis] - sizes[0][axis]
        low, high = min(growth, 0) - heights[0], max(growth, 0) + heights[0]
        if not any(low < move < high for move in (*moves, moves.mean())):
            return False
    return True


def _overlap(one: Place, other: Place) -> bool:
    rects = {id(s.example): s.row.rect for s in one.detections}
    pairs = ((rects[id(s.example)], s.row.rect) for s in other.detections if id(s.example) in rects)
    return any(all(a[i] < b[i + 2] and b[i] < a[i + 2] for i in (0, 1)) for a, b in pairs)
