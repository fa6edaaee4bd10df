"""The practice game's lettering: proportional glyphs made of round strokes."""

import math

import cv2
import numpy as np

Stroke = list[tuple[float, float]]

_WEIGHT = 0.22  # stroke width, in glyph heights
_GAP = 0.13
_SPACE = 0.26


def arc(x: float, y: float, rx: float, ry: float, start_deg: float, end_deg: float) -> Stroke:
    """Part of an ellipse; angles run clockwise from the right, as y points down."""
    angles = np.radians(np.linspace(start_deg, end_deg, 28))
    return [(x + rx * math.cos(a), y + ry * math.sin(a)) for a in angles]


_SIX = [[*arc(0.36, 0.5, 0.36, 0.5, 285, 180), (0, 0.7)], arc(0.28, 0.7, 0.28, 0.3, 0, 360)]
_BOWL = [(0, 1), (0, 0), *arc(0.28, 0.29, 0.29, 0.29, -90, 90), (0, 0.58)]

# Centre lines; y runs from 0 at the top to 1 on the baseline.
_GLYPHS: dict[str, list[Stroke]] = {
    "0": [
        [*arc(0.28, 0.32, 0.28, 0.32, 180, 360), *arc(0.28, 0.68, 0.28, 0.32, 0, 180), (0, 0.32)]
    ],
    "1": [[(0, 0.2), (0.26, 0), (0.26, 1)]],
    "2": [[*arc(0.27, 0.26, 0.27, 0.26, 195, 395), (0, 1), (0.56, 1)]],
    "3": [arc(0.25, 0.23, 0.26, 0.23, 210, 450), arc(0.26, 0.73, 0.29, 0.27, -90, 150)],
    "4": [[(0.52, 1), (0.52, 0), (0, 0.73), (0.66, 0.73)]],
    "5": [[(0.5, 0), (0.06, 0), *arc(0.24, 0.7, 0.31, 0.3, 235, 500)]],
    "6": _SIX,
    "7": [[(0, 0), (0.55, 0), (0.17, 1)]],
    "8": [arc(0.29, 0.235, 0.25, 0.235, 0, 360), arc(0.29, 0.735, 0.29, 0.265, 0, 360)],
    "9": [[(0.56 - x, 1 - y) for x, y in stroke] for stroke in _SIX],
    "/": [[(0.38, 0), (0, 1)]],
    ".": [[(0, 0.97), (0.03, 0.97), (0.03, 1), (0, 1)]],
    "!": [[(0, 0), (0, 0.6)], [(0, 0.99), (0, 1)]],
    "A": [[(0, 1), (0.36, 0), (0.72, 1)], [(0.12, 0.72), (0.6, 0.72)]],
    "D": [[(0, 0), *arc(0.2, 0.5, 0.42, 0.5, -90, 90), (0, 1), (0, 0)]],
    "E": [[(0.5, 0), (0, 0), (0, 1), (0.5, 1)], [(0, 0.49), (0.42, 0.49)]],
    "L": [[(0, 0), (0, 1), (0.48, 1)]],
    "M": [[(0, 1), (0, 0), (0.41, 0.66), (0.82, 0), (0.82, 1)]],
    "N": [[(0, 1), (0, 0), (0.62, 1), (0.62, 0)]],
    "O": [arc(0.38, 0.5, 0.38, 0.5, 0, 360)],
    "P": [_BOWL],
    "S": [[*arc(0.28, 0.25, 0.27, 0.25, -30, -270), *arc(0.28, 0.75, 0.28, 0.25, -90, 150)]],
    "T": [[(0, 0), (0.64, 0)], [(0.32, 0), (0.32, 1)]],
    "U": [[(0, 0), *arc(0.31, 0.67, 0.31, 0.33, 180, 0), (0.62, 0)]],
    "V": [[(0, 0), (0.35, 1), (0.7, 0)]],
    "W": [[(0, 0), (0.24, 1), (0.52, 0.2), (0.8, 1), (1.04, 0)]],
}


def layout(text: str) -> list[Stroke]:
    """Centre lines of `text`, placed so that its ink starts at (0, 0) and is 1 high."""
    strokes: list[Stroke] = []
    pen, inner, half = 0.0, 1 - _WEIGHT, _WEIGHT / 2
    for char in text:
        if char == " ":
            pen += _SPACE
            continue
        glyph = _GLYPHS[char]
        strokes += [[(pen + half + x * inner, half + y * inner) for x, y in s] for s in glyph]
        pen += max(x for s in glyph for x, _ in s) * inner + _WEIGHT + _GAP
    return strokes


def coverage(
    strokes: list[Stroke], size_px: float, pad_px: int, weight: float = _WEIGHT
) -> tuple[np.ndarray, np.ndarray]:
    """Anti-aliased masks (0 to 1) of the strokes and of their outline, with `pad_px` around."""
    zoom = max(2, math.ceil(120 / size_px))
    lines = [np.round((np.array(s) * size_px + pad_px) * zoom).astype(np.int32) for s in strokes]
    right = max(x for s in strokes for x, _ in s) + weight / 2
    size = (math.ceil(right * size_px) + 2 * pad_px, math.ceil(size_px) + 2 * pad_px)
    masks = []
    for thickness in (weight, weight + 0.11):
        canvas = np.zeros((size[1] * zoom, size[0] * zoom), np.uint8)
        cv2.polylines(canvas, lines, False, (255,), max(1, round(thickness * size_px * zoom)))
        masks.append(cv2.resize(canvas, size, interpolation=cv2.INTER_AREA) / 255.0)
    return masks[0], masks[1]
