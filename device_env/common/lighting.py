"""Tells a screen that is darker or warmer as a whole from one that a dialog has dimmed.

Low brightness and night filters scale every pixel, so nothing on such a screen is brighter than
the scale allows. A dialog dims further, or has a bright panel of its own.
"""

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from device_env.common.geometry import Rect
from device_env.common.pixels import Ink, Same

DIMMEST = 0.72  # the least brightness that is not taken for a dialog's dimming

_WARMTHS = ((1, 1, 1), (0.85, 0.93, 1), (0.7, 0.86, 1), (0.54, 0.77, 1))  # as blue, green and red
_GAINS = np.array([np.multiply(w, level) for level in (1, 0.88, 0.77) for w in _WARMTHS][1:])
_SLACK = 0.07
_CLOSE = 20  # grey levels
_SAMPLE_PIXELS, _SAMPLE_SIZE = 3000, (160, 96)


def brightest(area: np.ndarray) -> np.ndarray:
    """Each channel's highest share of full scale, but for a few pixels of compression noise."""
    return _brightest(Same(area))


@lru_cache(maxsize=1)  # each template and number of a frame asks
def _brightest(area: Same) -> np.ndarray:
    sample = cv2.resize(area.image, _SAMPLE_SIZE, interpolation=cv2.INTER_NEAREST)
    pairs = cv2.min(sample[:, :-1], sample[:, 1:])
    return cv2.reduce(cv2.reduce(pairs, 0, cv2.REDUCE_MAX), 1, cv2.REDUCE_MAX).ravel() / 255


def relit(area: np.ndarray, rect: Rect, ink: Ink) -> Iterator[np.ndarray]:
    """The area as it is; then, if a filter would explain the ink in `rect`, with that undone."""
    yield area
    shrink = min(1.0, (_SAMPLE_PIXELS / (rect.size[0] * rect.size[1])) ** 0.5)
    size = [max(round(side * shrink), 1) for side in rect.size]
    region = cv2.resize(rect.crop(area), size, interpolation=cv2.INTER_NEAREST)
    plain, any_gain, *each = _ranges(ink)
    least = 5 + 1.5 * cv2.countNonZero(cv2.inRange(region, *plain))
    if cv2.countNonZero(cv2.inRange(region, *any_gain)) <= least:
        return
    possible = np.flatnonzero((brightest(area) <= _GAINS + _SLACK).all(axis=1)).tolist()
    counts = {i: cv2.countNonZero(cv2.inRange(region, *each[i])) for i in possible}
    if max(counts.values(), default=0) > least:
        gain = _GAINS[max(counts, key=counts.__getitem__)]
        # Dark ink is nearly the same in colour under a dialog's dimming.
        lit, dimmed = (ink.bounds(g, g, 0.25 * _CLOSE) for g in (gain, gain * 0.6 / gain.max()))
        dark = np.max(plain) < 128
        if not dark or cv2.inRange(region, *dimmed).sum() <= cv2.inRange(region, *lit).sum():
            yield undone(area, gain)


@lru_cache(maxsize=256)
def _ranges(ink: Ink) -> list[list[np.ndarray]]:
    """Of the ink's colour: as it is, under any gain, and under each."""
    both = [ink.bounds(1, 1, _CLOSE), ink.bounds(_GAINS.min(axis=0), 1, _CLOSE)]
    return both + [ink.bounds(gain, gain, 0.7 * _CLOSE) for gain in _GAINS]


def undone(image: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return cv2.transform(image, np.diag(1 / gain))


def is_filter(gain: np.ndarray, area: np.ndarray) -> bool:
    """Whether colours that are scaled so are what the whole screen's lighting could make."""
    blue, green, red = gain
    warm = 0.45 * red < blue < green + 2 * _SLACK and 0.68 * red < green < red + 2 * _SLACK
    if not (warm and DIMMEST < red < 1.3):
        return False
    return gain.min() > 0.85 or bool((gain + 1.5 * _SLACK >= brightest(area)).all())


def is_dimmed(seen: np.ndarray, usual: np.ndarray, area: np.ndarray) -> bool:
    """Each is the colour of some lettering, and that of its background."""
    if (seen[0].sum() > seen[1].sum()) != (usual[0].sum() > usual[1].sum()):
        return False  # light and dark have been swapped
    ink, behind = seen.max(axis=1) / np.maximum(usual.max(axis=1), 1)
    if usual[0].sum() > usual[1].sum():
        scaled = np.abs(seen[0] - ink * usual[0]).max() < 40  # and not of another colour
        has_panel = ink < 0.88 and brightest(area).max() > ink + 2 * _SLACK
        return bool(scaled and behind < 1 and (ink < DIMMEST or has_panel))
    if usual[0].max() < 30:  # black cannot be dimmed
        return bool(behind < DIMMEST and brightest(area).max() > behind + 2 * _SLACK)
    # Dark lettering that has kept its colour stands on a scene that has merely changed.
    return bool(max(ink, behind) < 0.82 and ink + behind < 1.4)
