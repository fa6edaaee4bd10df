"""Looks for known digits by their edges, which works where scenery runs into them or covers them.

A digit fits only if its strokes are all ink, or hidden. It scores by how much of its outline can
be seen, so a patch of the ink's colour scores nothing although any digit fits inside it.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from device_env.readings.text.glyphs import PAD, Glyph, GlyphSet
from device_env.readings.text.ink import InkMap
from device_env.readings.text.strip import HEIGHT, MARGIN

_EACH = 4  # glyphs of one digit that are tried
_MISSING, _LEAST_INKED = 0.04, 0.42  # of a digit's strokes
_LEAST_SEEN = 0.25  # of its outline
_SIDE = 2  # empty columns on either side of a glyph


@dataclass(frozen=True)
class Fit:
    """`seen` is the share of its outline that shows, less what is hidden. `stray` is the ink in
    its place that is not its own, as a share of its own.
    `strokes` is the share of its own that is there."""

    glyph: Glyph
    left: int
    seen: float
    score: float
    outline: float
    stray: float
    strokes: float
    damaged: bool

    @property
    def label(self) -> str:
        return self.glyph.label

    @property
    def right(self) -> int:
        return self.left + self.glyph.width

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def overlaps(self, other: "Fit") -> bool:
        return min(self.right, other.right) - max(self.left, other.left) > 2


def fits_in(inked: InkMap, glyphs: GlyphSet) -> list[Fit]:
    """Those near the strip's place, the best first."""
    first, last = inked.strip.span
    start = max(first - 3 * HEIGHT, 0)
    part = np.s_[MARGIN - PAD - 1 : MARGIN + HEIGHT + PAD + 1, start : last + 3 * HEIGHT]
    shares, hidden = (_padded(each[part]) for each in (inked.shares, inked.hidden))
    bare = (cv2.dilate(shares, np.ones((3, 3))) < 0.35) * (1 - hidden)
    edges, fits = _edges(shares), []
    for glyph in _tried(glyphs):
        if (pattern := _padded(glyph.shares)).shape[1] > shares.shape[1]:
            continue
        core, own_edges = (pattern > 0.65 * pattern.max()).astype(np.float32), _edges(pattern)
        strokes = _summed(shares, core) / (pattern * core).sum()
        there = (strokes > _LEAST_INKED) & (_summed(bare, core) < _MISSING * core.sum())
        if not there.any():
            continue
        strength = (own_edges**2).sum(axis=2)
        outline, shown = float(strength.sum()), _summed(1 - hidden, strength)
        agreed = np.where(there, _summed(edges, own_edges), 0)
        rows, best = agreed.argmax(axis=0), agreed.max(axis=0)
        peaks = (best > _LEAST_SEEN * outline) & (
            best >= cv2.dilate(best[None], np.ones((1, 5)))[0]
        )
        for x in np.flatnonzero(peaks).tolist():
            at, found = (rows[x], x), min(float(best[x]), outline)
            expected = max(float(shown[at]), found, _LEAST_INKED * outline)
            stray = _stray(shares[rows[x] :], x + _SIDE, glyph, glyphs.digit_width)
            damaged = shown[at] < 0.95 * outline and strokes[at] < 0.93
            score = 2 * found - 0.9 * expected
            fits.append(
                Fit(glyph, start + x, found / expected, score, outline, stray, strokes[at], damaged)
            )
    return sorted(fits, key=lambda fit: -fit.score)


def _tried(glyphs: GlyphSet) -> list[Glyph]:
    """Of each digit, the first and those that were used last."""
    tried = []
    for digit in "0123456789":
        own = [glyph for glyph in glyphs.glyphs if glyph.label == digit]
        tried += own[:1] + sorted(own[1:], key=lambda glyph: -glyph.used)[: _EACH - 1]
    return tried


def _stray(shares: np.ndarray, left: int, glyph: Glyph, digit_width: float) -> float:
    """A 1 fits the stem of many digits, so it answers for the width of any."""
    more = max(round(0.45 * (digit_width - glyph.width)), 0)
    own = _padded(cv2.dilate(glyph.shares, np.ones((3, 3))), more)[PAD:-PAD]
    cell = _padded(shares, more)[PAD : PAD + HEIGHT, left : left + own.shape[1]]
    return float((cell * (own < 0.3)).sum() / glyph.shares.sum())


def _padded(shares: np.ndarray, columns: int = _SIDE) -> np.ndarray:
    return cv2.copyMakeBorder(shares, 0, 0, columns, columns, cv2.BORDER_CONSTANT)


def _edges(shares: np.ndarray) -> np.ndarray:
    soft = cv2.GaussianBlur(shares, (3, 3), 0.7)
    return cv2.merge([cv2.Sobel(soft, -1, 1, 0), cv2.Sobel(soft, -1, 0, 1)])


def _summed(image: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return cv2.matchTemplate(image.astype(np.float32), weights, cv2.TM_CCORR)
