"""Learns a bar or a row of icons from labels of what it shows."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, get_args

import cv2
import numpy as np

from calibration.learn.labels import Example
from calibration.learn.layout import fit_layout
from device_env.common.geometry import Rect
from device_env.common.pixels import colour_name, distance
from device_env.readings.bar import Bar, Direction, along
from device_env.readings.icons import TOLERANCE, Icons, is_like
from device_env.readings.ocr.marks import Blob, blobs_of

BAR_SLACK = 0.08  # a share is judged by eye

_MOST_COLOURS, _MOST_ICONS = 60, 20
_LEAST_PX = 5

Values = Sequence[tuple[Example, float]]


def shares_of(values: Values) -> Values | None:
    """Labels of a bar are from 0 to 1, or in per cent."""
    most = max(value for _, value in values)
    if min(value for _, value in values) < 0 or not 0 < most <= 100:
        return None
    return [(example, value / (100 if most > 1 else 1)) for example, value in values]


def find_bar(name: str, shares: Values) -> dict[str, Any] | None:
    """Its settings, if some patch of colour in the fullest picture follows all the labels."""
    example, share = max(shares, key=lambda pair: (name in pair[0].boxes, pair[1]))
    found = []
    for _, blobs in _patches(example, name) if share > 0 and _has_evidence(name, shares) else ():
        for rect, fills in product(_rectangles(blobs), get_args(Direction)):
            if bar := _bar(name, example, rect, share, fills, shares):
                errors = [_error(bar.read(e.area).values[name], value) for e, value in shares]
                found += [(np.mean(errors), -min(rect.size), bar)] * (max(errors) < BAR_SLACK)
    best = min(found, key=lambda each: (round(each[0] / 0.02), each[1]), default=None)
    return best and best[2].model_dump()


def find_icons(name: str, counts: Values) -> tuple[dict[str, Any], np.ndarray] | None:
    """Their settings and their mask, if some row of like shapes follows all the labels."""
    example, most = max(counts, key=lambda pair: (name in pair[0].boxes and pair[1] > 0, pair[1]))
    if not 0 < most <= _MOST_ICONS or any(n % 1 or n < 0 for _, n in counts):
        return None
    found = []
    for colour, blobs in _patches(example, name) if _has_evidence(name, counts) else ():
        for row in _rows([blob for blob in blobs if len(blob.mask) > _LEAST_PX], int(most)):
            icon, room = row[len(row) // 2], 3 * row[0].mask.shape[1]
            left, top = min(b.left for b in row), min(b.top for b in row) - len(icon.mask) // 3
            right, bottom = (
                max(b.right for b in row),
                max(b.bottom for b in row) + len(icon.mask) // 3,
            )
            given = example.boxes.get(name)
            for rect in (
                [given] if given else [Rect(left - n, top, right + n, bottom) for n in (room, 3)]
            ):
                icons = Icons(
                    kind="icons", name=name, box=fit_layout([(rect, example.size)]).box(),
                    image=f"{name}-icon.png", ink=colour,
                    height=round(len(icon.mask) / min(example.size), 4),
                )  # fmt: skip
                if all(icons.read(icon.mask, e.area).values[name] == n for e, n in counts):
                    found.append((icon.pixels, icons.model_dump(), icon.mask))
                    break
    return max(found, key=lambda each: each[0])[1:] if found else None


def _has_evidence(name: str, values: Values) -> bool:
    """One label fits many things, so that needs a box."""
    return len({value for _, value in values}) > 1 or any(name in e.boxes for e, _ in values)


def _error(read: float | None, label: float) -> float:
    return 1 if read is None else abs(read - label)


def _patches(example: Example, name: str) -> Iterator[tuple[str, list[Blob]]]:
    """Each common colour in the box, or else in the picture, and the blobs that have it."""
    rect = example.boxes.get(name) or Rect(0, 0, *example.size)
    part = rect.crop(example.area)
    flat = cv2.morphologyEx(part, cv2.MORPH_GRADIENT, np.ones((3, 3))).max(axis=2) < 30
    pixels, colours = part[flat], list[np.ndarray]()
    counts = np.bincount(bins := pixels // 32 @ [1, 8, 64], minlength=1)
    for common in counts.argsort()[::-1][: min(_MOST_COLOURS, np.count_nonzero(counts > 12))]:
        colour = np.median(pixels[bins == common], axis=0)
        if all(np.abs(colour - other).max() > 24 for other in colours):
            colours.append(colour)
            ink = np.zeros(example.area.shape[:2], np.uint8)
            rect.crop(ink)[:] = (distance(part, colour) <= TOLERANCE - 10) * 255
            yield colour_name(colour), blobs_of(ink, least_height=3)


def _rectangles(blobs: list[Blob]) -> list[Rect]:
    solid = (b for b in blobs if min(b.mask.shape) > 3 and b.pixels > 0.6 * b.mask.size)
    return [blob.rect for blob in sorted(solid, key=lambda blob: -blob.pixels)[:8]]


def _measured_length(area: np.ndarray, filled: Rect, fills: Direction) -> float:
    """From the fill's start to where the colour that follows the fill ends."""
    x, y = (filled.left + filled.right) // 2, (filled.top + filled.bottom) // 2
    onwards = {
        "right": area[y, filled.right :],
        "left": area[y, : filled.left][::-1],
        "down": area[filled.bottom :, x],
        "up": area[: filled.top, x][::-1],
    }[fills][2:]  # past the fill's soft edge
    changes = np.flatnonzero(np.abs(onwards.astype(int) - onwards[:1]).max(axis=1, initial=0) > 20)
    return filled.size[fills in ("up", "down")] + (changes[0] + 2 if changes.size else 0)


def _bar(
    name: str, example: Example, filled: Rect, share: float, fills: Direction, shares: Values
) -> Bar | None:
    """The bar that has this much filled at that `share`."""
    axis, edges = int(fills in ("up", "down")), list(filled)
    length = _measured_length(example.area, filled, fills)
    if abs(filled.size[axis] / length - share) > BAR_SLACK or length < filled.size[axis] + 4:
        length = filled.size[axis] / share
    if fills in ("right", "down"):
        edges[axis + 2] = round(edges[axis] + length)
    else:
        edges[axis] = round(edges[axis + 2] - length)
    if (
        length < 2.5 * filled.size[1 - axis]
        or edges[axis] < -3
        or edges[axis + 2] > example.size[axis] + 3
    ):
        return None
    box = fit_layout([(Rect(*edges), example.size)]).box()
    fill, empty = [], []
    for other, value in sorted(shares, key=lambda pair: -pair[1]):
        pixels = along(box.rect(other.size).crop(other.area), fills)
        end, slack = round(value * pixels.shape[1]), round(BAR_SLACK * pixels.shape[1])
        fill += [pixels[:, 1 : end - slack]] * (end - slack > 2)
        empty += [pixels[:, end + slack : -1]] * (end + slack < pixels.shape[1] - 2)
    if not (colours := _colours(fill)):
        return None
    return Bar(kind="bar", name=name, box=box, fill=colours, empty=_colours(empty), fills=fills)


def _colours(parts: list[np.ndarray]) -> tuple[str, ...]:
    kept: list[np.ndarray] = []
    for colour in (np.median(part, axis=(0, 1)) for part in parts):
        kept += [colour] * all(np.abs(colour - other).max() > 20 for other in kept)
    return tuple(map(colour_name, kept[:16]))


def _rows(blobs: list[Blob], count: int) -> Iterator[list[Blob]]:
    """Each set of just that many like blobs that stand side by side, or above one another."""
    blobs = sorted(blobs, key=lambda blob: -blob.pixels)[:60]
    taken: set[Blob] = set()
    for first in (blob for blob in blobs if blob not in taken and blob.whole):
        row, size = [first], max(first.mask.shape)
        alike = [
            b for b in blobs if 0.6 < len(b.mask) / len(first.mask) < 1.6 and is_like(b, first.mask)
        ]
        for member in row:
            near = (
                b for b in alike if np.hypot(b.left - member.left, b.top - member.top) < 2.2 * size
            )
            row += [blob for blob in near if blob not in row]
        taken.update(row)
        if len(row) == count:
            yield sorted(row, key=lambda blob: (blob.left, blob.top))
