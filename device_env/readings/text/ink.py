"""Tells a strip's ink from its background, and glyphs from scenery of the same colour."""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from device_env.common.pixels import distance
from device_env.readings.text.strip import HEIGHT, MARGIN, Place, Strip

INKED = 0.3  # the least share of ink that counts as any

_LEAST_CONTRAST = 24
_FAINT = 0.7
_WIDER_THAN_STROKES = np.ones((9, 9), np.uint8)
_BRIDGE = np.ones((5, 1), np.uint8)  # joins the segments of a digit
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Ink(NamedTuple):
    """The digits' colour in BGR, and how far from it the background lies."""

    colour: tuple[float, ...]
    contrast: float

    def shares(self, image: np.ndarray) -> np.ndarray:
        """How much of each pixel is ink, from 0 to 1."""
        far = 0.8 * self.contrast
        shares = (far - distance(image, self.colour).astype(np.float32)) / np.float32(0.7 * far)
        return shares.clip(0, 1)

    def apart(self, other: "Ink") -> float:
        return float(np.abs(np.subtract(self.colour, other.colour)).max())


@dataclass(frozen=True)
class InkMap:
    """Digits that are `plain` have one colour, so any other near them is something in the way."""

    strip: Strip
    ink: Ink
    plain: bool = True

    @cached_property
    def shares(self) -> np.ndarray:
        """Of ink. A patch whose colour only comes near to the ink's has none."""
        shares = self.ink.shares(self.strip.image)
        patches = cv2.morphologyEx(shares, cv2.MORPH_OPEN, _WIDER_THAN_STROKES)
        patches = cv2.threshold(patches, _FAINT, 0, cv2.THRESH_TOZERO_INV)[1]
        return self._without_fringes((shares - patches) / (1 - patches))

    def _without_fringes(self, shares: np.ndarray) -> np.ndarray:
        """Video blurs colour, so the edge of a coloured thing can be a thin line of grey ink."""
        if max(self.ink.colour) - min(self.ink.colour) > 40:
            return shares
        thick = cv2.morphologyEx(shares, cv2.MORPH_OPEN, _NEIGHBOURS)
        line = np.s_[MARGIN:-MARGIN, max(self.strip.span[0] - HEIGHT, 0) : self.strip.span[1]]
        has_fringes = np.count_nonzero(shares - thick > 0.5) > 8
        if not has_fringes or thick[line].sum() < 0.7 * shares[line].sum():
            return shares
        return np.where(self.hidden > 0, thick, shares)

    @cached_property
    def lettering(self) -> np.ndarray:
        """`shares`, less all that reaches out of the line or lies outside it."""
        count, numbered, stats, _ = cv2.connectedComponentsWithStats(
            (self.shares > INKED).view(np.uint8), connectivity=4
        )
        labels = numbered.astype(np.intp)
        top = (stats[:, cv2.CC_STAT_TOP] - MARGIN) / HEIGHT
        bottom = top + stats[:, cv2.CC_STAT_HEIGHT] / HEIGHT
        outside = (top < -0.25) | (bottom > 1.42) | (top > 0.98) | (bottom < 0.05)
        strong = np.bincount(labels[self.shares > _FAINT - 0.1], minlength=count)
        # Scaling and video leave a hairline, such as a 1, paler than the other digits.
        hairline = (stats[:, cv2.CC_STAT_WIDTH] < 0.3 * HEIGHT) & (abs(top) < 0.15)
        hairline &= abs(bottom - 1) < 0.15
        outside |= (strong == 0) & (stats[:, cv2.CC_STAT_AREA] > 40) & ~hairline
        outside[0], shares = False, self.shares
        for pale in np.flatnonzero(hairline & (strong == 0) & ~outside).tolist():
            near = cv2.dilate((labels == pale).view(np.uint8), _NEIGHBOURS) > 0
            shares = np.where(near, shares * np.float32(0.9 / shares[near].max()), shares)
        if not outside.any():
            return shares
        scenery = cv2.dilate(outside.view(np.uint8)[labels], _NEIGHBOURS)
        return np.where((scenery > 0) & (self.shares <= INKED) | outside[labels], 0, shares)

    @cached_property
    def hidden(self) -> np.ndarray:
        """1 where something on a plain background, and of another colour, may cover a digit."""
        first, last = self.strip.span
        around = self.strip.background(first - HEIGHT // 2, last + HEIGHT // 2)
        inside = self.strip.image[MARGIN:-MARGIN, first:last].reshape(-1, 1, 3)
        both = np.concatenate(
            [around.reshape(-1, 1, 3), inside[self.ink.shares(inside) == 0, None]]
        )
        behind = np.median(both, axis=(0, 1))
        if not self.plain or np.mean(distance(both, behind) < 16) < 0.45:
            return np.zeros(self.strip.image.shape[:2], np.float32)
        # A glyph's soft edge is a blend of the two colours.
        offsets, way = self.strip.image - behind, np.subtract(self.ink.colour, behind)
        blend = (offsets @ way / max(way @ way, 1)).clip(0, 1)[..., None] * way
        foreign = (np.abs(offsets - blend).max(axis=2) > 16).view(np.uint8)
        foreign = cv2.morphologyEx(foreign, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        return cv2.dilate(foreign, np.ones((7, 7), np.uint8)).astype(np.float32)

    @property
    def is_solid(self) -> bool:
        """Whether the digits reach this colour, as they do not when they are dimmed or tinted."""
        first, last = self.strip.span
        shares = self.shares[MARGIN:-MARGIN, max(first - HEIGHT, 0) : last + HEIGHT]
        return bool(np.count_nonzero(shares > 0.85) > 10 + 0.1 * np.count_nonzero(shares > INKED))

    def is_covered(self, left: int, right: int) -> bool:
        """Whether something may hide a part of what is written in those columns."""
        return self.hidden[MARGIN:-MARGIN, max(left, 0) : max(right, 1)].mean() > 0.1

    def is_outlined(self, left: int, right: int) -> bool:
        """Whether the glyphs in those columns have a rim of their own colour."""
        glyphs = np.zeros(self.shares.shape, np.uint8)
        glyphs[:, left:right] = self.lettering[:, left:right] > INKED
        inner, outer = (cv2.dilate(glyphs, np.ones((n, n), np.uint8)) for n in (1, 5))
        rim, behind = self.strip.image[outer > inner], self.strip.background(left, right)
        if not len(rim):
            return False
        colour = np.median(rim, axis=0)
        unlike = np.mean(distance(behind, colour) > 50) > 0.7
        blend = _is_between(colour, self.ink.colour, np.median(behind, axis=(0, 1)), 35)
        return bool(unlike and not blend)

    def scenery(self, left: float, right: float) -> float:
        """The share of a digit's rows in which those columns have scenery of the ink's colour."""
        if self.lettering is self.shares:
            return 0
        part = np.s_[MARGIN + 2 : -MARGIN - 2, max(round(left), 0) : max(round(right), 0)]
        scenery = self.shares[part] - self.lettering[part]
        return float(np.mean(scenery.max(axis=1) > 0.6)) if scenery.size else 0

    def has_an_edge(self, left: float, right: float) -> bool:
        """Whether ink runs straight on above and below the line in one of those columns."""
        part = self.shares[MARGIN - 7 : 7 - MARGIN, max(round(left), 0) : max(round(right), 1)]
        return bool((part.min(axis=0) > 0.5).any())

    def refitted(self, sizes: tuple[float, float]) -> "tuple[InkMap, float] | None":
        """The map on the rows of the glyphs in its place, and how much they look like text.

        `sizes` are the least and the most that their height may be, as a share of this one's.
        """
        strip = self.strip
        first, last = max(strip.span[0] - HEIGHT // 2, 0), strip.span[1] + HEIGHT // 2
        shares = self.shares[:, first:last]
        blobs = [b for b in blobs_in(shares > 0.45) if b.top > 0 and b.bottom < len(shares)]
        blobs += [
            b
            for b in blobs_in(shares > 0.45, False)
            if b.top > 0 and b.bottom < len(shares) and b not in blobs
        ]
        blobs = sorted(b for b in blobs if sizes[0] < b.height / HEIGHT < sizes[1])
        if not blobs:
            return None
        rows = ([b for b in blobs if _level(a, b)] for a in blobs)
        row = max(rows, key=lambda row: sum(b.right - b.left for b in row) * row[0].height)
        # Round digits overshoot the line, and a 1 or a 7 in segments falls short of it.
        tallest = max(blob.height for blob in row)
        full = [blob for blob in row if blob.height > 0.92 * tallest]
        top, bottom = median(b.top for b in full), median(b.bottom for b in full)
        on_row = shares[:, int(row[0].left) : int(row[-1].right)]
        tidy = on_row[max(int(top) - 1, 0) : int(bottom) + 2].sum() / on_row.sum()
        apart = sum(1 if b.right - b.left < 1.2 * b.height else 0.6 for b in row)
        top, bottom = (strip.place.top + (y - MARGIN) / strip.zoom for y in (top, bottom))
        place = strip.place._replace(top=top, bottom=bottom)
        return replace(self, strip=replace(strip, place=place)), float(apart * tidy)


def likely_inks(strip: Strip) -> list[Ink]:
    """The most unusual colour in the digits' place, the lightest, the darkest, and the commonest
    of those that the background lacks."""
    first, last = strip.span
    behind = strip.background(first - HEIGHT // 2, last + HEIGHT // 2)
    inside = strip.image[MARGIN:-MARGIN, first:last]
    grey, pixels = cv2.cvtColor(inside, cv2.COLOR_BGR2GRAY), inside.reshape(-1, 3)
    ranks = distance(inside, np.median(behind, axis=(0, 1))), grey, 255 - grey
    groups = [np.argsort(r, axis=None, kind="stable")[-max(30, r.size // 25) :] for r in ranks]
    bins, around = (part.reshape(-1, 3) // 32 @ [1, 8, 64] for part in (inside, behind))
    excess = np.bincount(bins, minlength=512) / len(bins) - np.bincount(
        around, minlength=512
    ) / len(around)
    groups += [bins == common for common in excess.argsort()[:-3:-1] if excess[common] > 0.08]
    inks, usual = list[Ink](), np.median(behind, axis=(0, 1))
    for group in groups:
        colour = tuple(np.median(pixels[group], axis=0).tolist())
        # An outline may be all that sets digits apart from scenery of their own colour.
        near, far = (
            np.percentile(distance(behind, colour), 30),
            np.percentile(distance(inside, colour), 75),
        )
        ink = Ink(colour, float(near if near > 0.5 * far else 0.7 * far))
        edges = (_is_between(colour, other.colour, usual) for other in inks)
        if ink.contrast > _LEAST_CONTRAST and not any(edges):
            inks.append(ink)
    return inks


def blobs_in(inked: np.ndarray, bridged: bool = True) -> list[Place]:
    """From left to right. If `bridged`, pieces that lie just above one another are one blob."""
    padded = cv2.copyMakeBorder(inked.view(np.uint8), 2, 2, 0, 0, cv2.BORDER_CONSTANT)
    joined, inset = (cv2.dilate(padded, _BRIDGE), 0) if bridged else (padded, 2)
    stats = cv2.connectedComponentsWithStats(joined, connectivity=4)[2][1:].tolist()
    return sorted(Place(x, y - inset, x + w, y + h - 4 + inset) for x, y, w, h, _ in stats)


def _is_between(colour: ArrayLike, one: ArrayLike, other: ArrayLike, slack: float = 15) -> bool:
    """Whether it is a blend of the two, as the soft edge of a glyph is."""
    offset, way = np.subtract(colour, one), np.subtract(other, one)
    along = np.clip(offset @ way / max(way @ way, 1), 0, 1)
    return bool(np.abs(offset - along * way).max() < slack)


def _level(one: Place, other: Place) -> bool:
    return max(abs(one.top - other.top), abs(one.bottom - other.bottom)) < 0.2 * one.height
