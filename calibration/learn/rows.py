"""Finds rows of glyphs in a picture, whatever their colour."""

from dataclasses import dataclass, field
from itertools import combinations, pairwise

import cv2
import numpy as np

from device_env.common.geometry import Rect, size_of
from device_env.common.pixels import colour_name, zoomed
from device_env.readings.ocr.marks import Blob, blobs_of

_SEARCH_UNIT_PX = 480
_LEAST_PX = 6
_MOST_COLOURS = 60
_WORD_GAP = 0.28  # in glyph heights
_FLAT = 30  # the most that one colour of ink varies by


@dataclass(frozen=True)
class Row:
    """`rect` is in the picture's pixels. `steadiness` counts the thresholds that gave this row."""

    rect: Rect
    glyph_height: float
    glyphs: list[np.ndarray] = field(repr=False)
    pixels: np.ndarray = field(repr=False)
    steadiness: int

    @property
    def colour(self) -> np.ndarray:
        return np.median(self.pixels[:, :3], axis=0)


def rows_in(image: np.ndarray, within: Rect | None = None) -> list[Row]:
    """Text is a row of like blobs that stay apart from the background over several thresholds."""
    if within:
        pad = max(3, within.size[1] // 4)
        left, top = max(within.left - pad, 0), max(within.top - pad, 0)
        part = image[top : within.bottom + pad, left : within.right + pad]
        zoom, lowest, tallest = 96 / part.shape[0], 14, 96.0
    else:
        left, top, part = 0, 0, image
        zoom = _SEARCH_UNIT_PX / min(size_of(image))
        lowest, tallest = _LEAST_PX, 0.25 * _SEARCH_UNIT_PX
    small = zoomed(part, zoom)
    blue, _, red = cv2.split(small)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    planes = [grey, 255 - grey, cv2.subtract(red, blue), cv2.subtract(blue, red), blue]
    found: dict[tuple[int, ...], list[list[Blob]]] = {}
    for number, plane in enumerate(planes):
        keys: dict[int, list[Rect]] = {}
        for level in range(16, 250, 10 if within else 18):
            blobs = _glyph_like((plane > level) * np.uint8(255), lowest, tallest)
            for row in (part for whole in _grouped(blobs) for part in _parts(whole)):
                edges = _same_edges(bounds(row), keys.setdefault(len(row), []))
                found.setdefault((number, len(row), *edges), []).append(row)
    rows = []
    for alike in found.values():
        if len(alike) > 1:
            row = sorted(alike, key=lambda blobs: sum(b.pixels for b in blobs))[len(alike) // 2]
            rect = Rect(*(round(e / zoom) + (left, top)[i % 2] for i, e in enumerate(bounds(row))))
            height = float(np.median([blob.bottom - blob.top for blob in row])) / zoom
            pixels = np.concatenate([_core(small, blob) for blob in row])
            rows.append(Row(rect, height, [blob.mask for blob in row], pixels, len(alike)))
    return rows


def rows_by_colour(image: np.ndarray) -> list[Row]:
    """Rows of one flat colour, which finds outlined glyphs on a busy background."""
    counts = np.bincount((image // 16 @ [1, 16, 256]).ravel(), minlength=4096)
    rows = []
    for code in counts.argsort()[::-1][
        : min(_MOST_COLOURS, np.count_nonzero(counts > 30))
    ].tolist():
        colour = 16 * np.array([code % 16, code // 16 % 16, code // 256]) + 8
        blobs = blobs_of(cv2.inRange(image, colour - 16, colour + 16), least_height=_LEAST_PX)
        blobs = [b for b in blobs if b.whole and b.mask.shape[1] < len(b.mask) < 0.2 * len(image)]
        for row in _grouped(blobs):
            height = float(np.median([len(blob.mask) for blob in row]))
            rows.append(Row(bounds(row), height, [blob.mask for blob in row], colour[None], 1))
    return rows


def ink_of(rows: list[Row]) -> str | tuple[str, str]:
    """One colour, or the ends of a gradient from the glyphs' tops to their feet."""
    pixels = np.concatenate([row.pixels for row in rows])
    fifths = np.array_split(pixels[pixels[:, 3].argsort(), :3], 5)
    tops, feet = np.median(fifths[0], axis=0), np.median(fifths[-1], axis=0)
    if np.abs(tops - feet).max() < _FLAT:
        return colour_name(np.median([row.colour for row in rows], axis=0))
    reach = 0.15 * (feet - tops)
    return colour_name(tops - reach), colour_name(feet + reach)


def _glyph_like(ink: np.ndarray, lowest: float, tallest: float) -> list[Blob]:
    return [
        blob
        for blob in blobs_of(ink, bridged=True, least_height=lowest)
        if blob.whole
        and lowest <= blob.mask.shape[0] <= tallest
        and 0.06 < blob.mask.shape[1] / blob.mask.shape[0] < 1.4
        and blob.pixels > 0.14 * blob.mask.size
    ]


def _grouped(blobs: list[Blob]) -> list[list[Blob]]:
    rows: list[list[Blob]] = []
    for blob in sorted(blobs, key=lambda blob: blob.left):
        for row in rows:
            last = row[-1]
            height = min(last.bottom - last.top, blob.bottom - blob.top)
            level = max(abs(last.top - blob.top), abs(last.bottom - blob.bottom)) < 0.3 * height
            if level and -0.25 * height < blob.left - last.right < 1.2 * height:
                row.append(blob)
                break
        else:
            rows.append([blob])
    return rows


def _parts(row: list[Blob]) -> list[list[Blob]]:
    """The row, and each stretch of it between wider gaps: an icon or a word may stand beside it."""
    gaps = [(b.left - a.right) / (b.bottom - b.top) for a, b in pairwise(row)]
    cuts = [0, *(i + 1 for i, gap in enumerate(gaps) if gap > _WORD_GAP), len(row)]
    stretches = combinations(cuts, 2) if len(cuts) < 8 else [(0, len(row))]
    return [row[first:last] for first, last in stretches]


def bounds(row: list[Blob]) -> Rect:
    top, bottom = min(blob.top for blob in row), max(blob.bottom for blob in row)
    return Rect(min(blob.left for blob in row), top, max(blob.right for blob in row), bottom)


def _same_edges(edges: Rect, seen: list[Rect]) -> Rect:
    """The first of `seen` that is nearly the same; if none is, `edges` joins them."""
    slack = max(2, 0.15 * edges.size[1])
    for other in seen:
        if all(abs(a - b) <= slack for a, b in zip(other, edges, strict=True)):
            return other
    seen.append(edges)
    return edges


def _core(image: np.ndarray, blob: Blob) -> np.ndarray:
    """The colours along the middle of its strokes, each followed by its share of the way down."""
    depth = cv2.distanceTransform(np.pad(blob.mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    ys, xs = np.nonzero(depth >= 0.6 * np.percentile(depth[depth > 0], 90))
    return np.column_stack([blob.rect.crop(image)[ys, xs], ys / len(depth)])
