"""Finds the game area: the picture less the black bars of a cutout or a letterbox."""

import cv2
import numpy as np

from device_env.common.geometry import Rect

_SAMPLES = 32
_BLACK = 6  # a bar is pure black; the darkest artwork seen in a real game is twice this
_BAR_SHARE = 0.8  # of a bar's pixels are black; the rest may be navigation icons
_WIDEST_BAR = 0.4
_STATUS_SHARE, _WIDEST_STATUS = 0.3, 0.1
_RINGING_PX = 16  # how far JPEG and H.264 smear the game into a bar


def find_area(image: np.ndarray) -> Rect:
    height, width = image.shape[:2]
    rows = cv2.resize(image, (width, _SAMPLES), interpolation=cv2.INTER_NEAREST)
    columns = cv2.resize(image, (_SAMPLES, height), interpolation=cv2.INTER_NEAREST)
    left, right = _span(cv2.cvtColor(rows, cv2.COLOR_BGR2GRAY).T)
    top, bottom = _span(cv2.cvtColor(columns, cv2.COLOR_BGR2GRAY))
    return Rect(left, top, right, bottom)


def _span(lines: np.ndarray) -> tuple[int, int]:
    return _bar(lines), len(lines) - _bar(lines[::-1])


def _bar(lines: np.ndarray) -> int:
    """How many of the first lines belong to a bar."""
    if np.count_nonzero(lines[0] <= _BLACK) < _BAR_SHARE * _SAMPLES:
        return 0
    black = (lines <= _BLACK).mean(axis=1)
    first_lit = int((black >= _BAR_SHARE).argmin())
    # A status bar's clock and icons can take more of some lines, with black again below them.
    edge = int((black >= _STATUS_SHARE).argmin())
    if first_lit < edge <= _WIDEST_STATUS * len(lines) and black[edge - 2 : edge].max() > 0.95:
        first_lit = edge
    if not 0 < first_lit <= _WIDEST_BAR * len(lines):
        return 0
    # A bar ends in a straight line; the black around a scene does not.
    near = max(2, len(lines) // 200)
    if np.ptp(black[max(first_lit - near, 0) : first_lit + near]) < 1 - _BAR_SHARE:
        return 0
    brightness = lines[first_lit - 1 : first_lit + _RINGING_PX].mean(axis=1)
    rises = np.diff(brightness)
    return first_lit + int((rises >= 0.7 * rises.max()).argmax())
