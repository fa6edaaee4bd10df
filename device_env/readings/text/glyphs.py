"""The quick reader: pictures of a font's glyphs, each with its label, and strict matching."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from device_env.readings.text.strip import HEIGHT, MARGIN

OTHER, UNREAD = "~", "?"  # what is no part of a number, such as an icon; what may be
WIDEST = 36
PAD = 5  # rows above and below the digits that are compared too
ROWS = HEIGHT + 2 * PAD

_STORED = "0123456789-/KMB" + OTHER
_GAP_COLOUR = (255, 0, 0)
_BLUR = 0.9
_WORST, _WORST_OTHER = 0.34, 0.45  # the most that any pixel may differ by
_LEAD = 1.6  # how much worse another label's squared error must be
_ALIKE = 0.84  # a correlation
_MOST, _MOST_OTHER, _KEPT = 14, 40, 2


@dataclass(eq=False)
class Glyph:
    """`shares` are of ink. It is `confirmed` once a person or the readings around it agree."""

    label: str
    shares: np.ndarray
    confirmed: bool = False
    used: int = 0

    @property
    def width(self) -> int:
        return self.shares.shape[1]


class GlyphSet:
    """A glyph is known only if it fits a stored one everywhere, so a new digit is never taken for
    its nearest neighbour."""

    def __init__(self, sheet: np.ndarray | None = None) -> None:
        self.glyphs = [] if sheet is None else _from_sheet(sheet)
        self._matches = 0
        self._index()

    @property
    def digits(self) -> set[str]:
        """Those that are confirmed."""
        return {glyph.label for glyph in self.glyphs if glyph.confirmed and glyph.label.isdigit()}

    @property
    def labels(self) -> set[str]:
        return {glyph.label for glyph in self.glyphs}

    @property
    def widest_possible(self) -> float:
        """The most that a digit may be, while none but 1 is known."""
        return 0 if self.digits - {"1"} else 1.2 * HEIGHT

    def resembles(self, shares: np.ndarray, label: str) -> bool:
        """Whether a piece is roughly like that label's confirmed glyphs, if a digit has any."""
        if label == "1" and shares.shape[1] < 0.35 * HEIGHT and self._has_plain_one():
            return True
        known, outline = (
            [glyph for glyph in self.glyphs if glyph.confirmed],
            _stretched(cut(shares)),
        )
        likeness = {True: [], False: [_ALIKE + 0.03]}
        for glyph in known:
            likeness[glyph.label == label].append(_stretched(glyph.shares) @ outline)
        if not likeness[True]:
            return label != OTHER
        return max(likeness[True]) > max(likeness[False]) + (0.05 if label == OTHER else -0.03)

    def _has_plain_one(self) -> bool:
        return any(glyph.label == "1" and glyph.width < 0.35 * HEIGHT for glyph in self.glyphs)

    def add(self, glyph: Glyph) -> None:
        """Makes room by dropping the one of that label that has gone unused for longest."""
        alike = [other for other in self.glyphs if other.label == glyph.label]
        if len(alike) >= (_MOST_OTHER if glyph.label == OTHER else _MOST):
            self.glyphs.remove(min(alike[_KEPT:], key=lambda other: other.used))
        glyph.used = self._matches
        self.glyphs.append(glyph)
        self._index()

    def remove(self, glyphs: list[Glyph]) -> None:
        self.glyphs = [glyph for glyph in self.glyphs if glyph not in glyphs]
        self._index()

    def match(self, shares: np.ndarray, whole: bool = True) -> Glyph | None:
        """The glyph that these columns are; or unless `whole`, a digit that they begin with.

        `shares` are a strip's rows of one piece of ink.
        """
        if not self.glyphs:
            return None
        shifts = self._shifts(shares)
        energy = (shifts**2).sum(axis=1) if whole else self._columns @ (shifts**2).T
        errors = energy - 2 * self._patterns @ shifts.T + self._energies
        least = errors.min(axis=1) / self._energies[:, 0]
        if not whole:  # of two that fit, the wider explains more
            least = np.where(self._is_digit, least + 0.02 * (1 - self._widths / WIDEST), np.inf)
        order = least.argsort()
        for index in order[:3].tolist():
            glyph, pattern = self.glyphs[index], self._patterns[index]
            difference = np.abs(shifts[errors[index].argmin()] - pattern)
            worst = (difference if whole else difference * self._columns[index]).max()
            limit = _WORST_OTHER if glyph.label == OTHER and glyph.confirmed else _WORST
            if least[index] < np.inf and worst < limit * pattern.max():
                rival = next((i for i in order if self.glyphs[i].label != glyph.label), None)
                if whole and rival is not None and least[rival] < _LEAD * least[index]:
                    return None
                glyph.used = self._matches = self._matches + 1
                return glyph
        return None

    def sheet(self, stored: np.ndarray | None = None) -> np.ndarray:
        """The confirmed glyphs as one picture, with a row for each label. Labels that only the
        `stored` sheet has, as from another run, are kept."""
        own = [glyph for glyph in self.glyphs if glyph.confirmed]
        others = _from_sheet(stored) if stored is not None and is_sheet(stored) else []
        own += [glyph for glyph in others if all(glyph.label != one.label for one in own)]
        rows = [[glyph for glyph in own if glyph.label == label] for label in _STORED]
        width = max(sum(glyph.width + 2 for glyph in row) for row in rows) + 2
        sheet = np.full((len(rows) * ROWS, width, 3), _GAP_COLOUR, np.uint8)
        for number, row in enumerate(rows):
            x = 2
            for glyph in row:
                grey = (255 * glyph.shares).round()[..., None]
                sheet[number * ROWS : (number + 1) * ROWS, x : x + glyph.width] = grey
                x += glyph.width + 2
        return sheet

    @staticmethod
    def _shifts(shares: np.ndarray) -> np.ndarray:
        canvas = _blurred(shares[MARGIN - PAD - 1 : MARGIN + HEIGHT + PAD + 1], WIDEST + 6, 3)
        return sliding_window_view(canvas, (ROWS, WIDEST + 4)).reshape(9, -1)

    def _index(self) -> None:
        size, count = ROWS * (WIDEST + 4), len(self.glyphs)
        self._widths = np.array([glyph.width for glyph in self.glyphs])
        self._is_digit = np.array([glyph.label.isdigit() for glyph in self.glyphs], bool)
        patterns = [_blurred(glyph.shares, WIDEST + 4, 2) for glyph in self.glyphs]
        self._patterns = np.array(patterns, np.float32).reshape(count, size)
        self._energies = (self._patterns**2).sum(axis=1, keepdims=True) + 1e-6
        # A neighbour that touches a digit blurs into its first and last columns.
        columns = np.arange(WIDEST + 4)
        inner = (columns > 2) & (columns <= self._widths.reshape(-1, 1))
        self._columns = np.tile(inner, ROWS).astype(np.float32)
        widths = [g.width for g in self.glyphs if g.label in "023456789" and g.confirmed]
        self.digit_width = float(np.percentile(widths, 80)) if widths else 0.6 * HEIGHT


def cut(shares: np.ndarray) -> np.ndarray:
    """The part of a strip's piece of ink that a glyph keeps."""
    return shares[MARGIN - PAD : MARGIN + HEIGHT + PAD, :WIDEST].copy()


def is_sheet(picture: np.ndarray) -> bool:
    return len(picture) == len(_STORED) * ROWS and bool((picture[:, 0] == _GAP_COLOUR).all())


def _stretched(shares: np.ndarray) -> np.ndarray:
    """A pixel font that has been scaled has glyphs of several widths."""
    more = max(HEIGHT // 2 - shares.shape[1], 0) // 2
    grid = cv2.resize(np.pad(shares, ((0, 0), (more, more))), (8, 17), interpolation=cv2.INTER_AREA)
    return grid.ravel() / (np.linalg.norm(grid) + 1e-6)


def _blurred(shares: np.ndarray, width: int, indent: int) -> np.ndarray:
    canvas = np.zeros((len(shares), width), np.float32)
    kept = shares[:, : min(width - indent, WIDEST)]
    canvas[:, indent : indent + kept.shape[1]] = kept
    return cv2.GaussianBlur(canvas, (5, 5), _BLUR, borderType=cv2.BORDER_CONSTANT)


def _from_sheet(sheet: np.ndarray) -> list[Glyph]:
    glyphs = []
    for label, row in zip(_STORED, np.split(sheet, len(_STORED)), strict=True):
        filled = (row[0] != _GAP_COLOUR).any(axis=1)
        edges = np.flatnonzero(np.diff(filled, prepend=False, append=False)).reshape(-1, 2)
        for left, right in edges[:_MOST_OTHER].tolist():
            shares = row[:, left : min(right, left + WIDEST), 1].astype(np.float32) / 255
            glyphs.append(Glyph(label, shares, confirmed=True))
    return glyphs
