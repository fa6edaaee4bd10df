"""Looks for a number that may have moved, as it does on a screen of another shape."""

import numpy as np

from device_env.common.geometry import XY, Size, size_of
from device_env.common.pixels import zoomed
from device_env.readings.text.ink import Ink, blobs_in
from device_env.readings.text.settings import TextSettings
from device_env.readings.text.strip import HEIGHT, Place, Strip

_DRIFT, _FAR = 0.06, 0.4  # in units
_MOST_PLACES = 4


def reach_on(spec: TextSettings, size: Size) -> XY:
    """On an unseen shape it may be anywhere along the longer side, unless two fixed its anchor."""
    if not spec.shapes or spec.knows_shape(size):
        return spec.reach
    sides = np.array([[max(shape, 1), max(1 / shape, 1)] for shape in spec.shapes])
    growth = float(np.abs(np.divide(size, min(size)) - sides).sum(axis=1).min())
    along = _DRIFT + min(growth / 2, _FAR) * (0.3 if np.ptp(sides, axis=0).max() > 0.04 else 1)
    across, down = (along, _DRIFT) if size[0] > size[1] else (_DRIFT, along)
    return spec.reach[0] + across, spec.reach[1] + down


def strips_near(spec: TextSettings, usual: Strip, inks: list[Ink], reach: XY) -> list[Strip]:
    """Strips on rows of glyphs that have one of the inks and the usual size, the nearest first."""
    area, place = usual.area, usual.place
    rect = spec.box.rect(size_of(area), (reach[0] + 0.03, reach[1] + 0.03))
    small = zoomed(rect.crop(area), zoom := min(1.0, HEIGHT / place.height))
    rows = []
    for ink in inks:
        blobs = blobs_in(ink.shares(small) > 0.45)
        blobs = [Place(*np.divide(b, zoom).tolist()).moved(rect.left, rect.top) for b in blobs]
        rows += _rows([blob for blob in blobs if 0.75 < blob.height / place.height < 1.33])

    def gap(row: Place) -> float:
        return max(row.left - place.right, place.left - row.right, 0)

    rows.sort(key=lambda row: np.hypot(gap(row), row.top - place.top))
    level = (row if gap(row) else row._replace(left=place.left, right=place.right) for row in rows)
    return [Strip(area, row, usual.slant) for row in level][:_MOST_PLACES]


def _rows(blobs: list[Place]) -> list[Place]:
    rows: list[Place] = []
    for blob in blobs:
        for index, row in enumerate(rows):
            level = abs(row.top - blob.top) < 0.3 * row.height
            if level and blob.left - row.right < 0.6 * row.height:
                rows[index] = row._replace(right=blob.right)
                break
        else:
            rows.append(blob)
    return rows
