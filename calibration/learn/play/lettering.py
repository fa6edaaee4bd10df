"""Finds the text on a screen, and tells whether a piece of it is still there."""

import cv2
import numpy as np

from calibration.learn.text.spotting import Word
from device_env.common.geometry import Rect, size_of
from device_env.common.pixels import distance
from device_env.readings.text.recogniser import detect, recognise

SHOWN = 0.6  # a likeness

_UNIT_PX, _MOST_PIXELS = 640, 450_000  # at which the detector looks
_MOST_WORDS, _MOST_ZOOM = 40, 2
_PLAIN = 6  # grey levels


def scan(
    image: np.ndarray,
    within: Rect | None = None,
    unit_px: int = _UNIT_PX,
    lines_only: bool = False,
) -> list[Word]:
    """With `lines_only`, it leaves out what has the shape of one glyph, as sprites do."""
    within = within or grown(content_of(image), 8, image)
    part, words = within.crop(image), []
    zoom = min(_MOST_ZOOM, unit_px / min(size_of(image)), (3 * _MOST_PIXELS / part.size) ** 0.5)
    rects = sorted(detect(part, zoom), key=lambda rect: -rect.size[1] * rect.size[0])
    rects = [r for r in rects if r.size[1] > 6 and r.size[0] > 1.2 * lines_only * r.size[1]]
    for rect in rects[:_MOST_WORDS]:
        if chars := [char._replace(x=char.x + rect.left) for char in recognise(rect.crop(part))]:
            words.append(Word(rect, chars).moved(within.left, within.top))
    return words


def is_lettering(word: Word) -> bool:
    """The recogniser makes a letter or two of many a sprite. Beyond Latin, two make a word."""
    letters = [char for char in word.chars if char.text.isalpha()]
    least = 3 if all(char.text.isascii() for char in letters) else 2
    sure = len(letters) >= least and np.mean([char.confidence for char in letters]) > 0.7
    return bool(sure and 4 * sum(char.text.isdigit() for char in word.chars) <= len(letters))


def content_of(image: np.ndarray) -> Rect:
    """The picture less its plain margins."""
    unlike = distance(image, np.median(image[[0, -1]], axis=(0, 1))) > _PLAIN
    left, top, width, height = cv2.boundingRect(unlike.view(np.uint8))
    whole = Rect(0, 0, *size_of(image))
    return Rect(left, top, left + width, top + height) if min(width, height) > 16 else whole


def grown(rect: Rect, by: float, image: np.ndarray) -> Rect:
    edges = np.add(rect, np.multiply(by, (-1, -1, 1, 1))).clip(0, size_of(image) * 2)
    return Rect(*edges.round().astype(int).tolist())


def middle_of(rect: Rect) -> tuple[float, float]:
    return (rect.left + rect.right) / 2, (rect.top + rect.bottom) / 2


def ink_in(image: np.ndarray, rect: Rect) -> np.ndarray:
    """The colour that stands out most."""
    part = rect.crop(image)
    unlike = distance(part, np.median(part, axis=(0, 1)))
    return np.median(part[unlike >= np.percentile(unlike, 92)], axis=0)


def pattern_of(image: np.ndarray, rect: Rect, ink: np.ndarray | None = None) -> np.ndarray:
    """The product of two of these is their likeness. Each row's mean is taken away, since any two
    lines of text are alike as bands. With `ink`, other colours are all the same."""
    step = rect.size[1] // 24 + 1
    part = np.ascontiguousarray(rect.crop(image)[::step, ::step])
    part = (part if ink is None else distance(part, ink).clip(15, 60)).astype(np.float32)
    part = (part - part.mean(axis=1, keepdims=True)).ravel()
    return part / (np.linalg.norm(part) + 1e-3)


def edges_of(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 40


def steady_edges(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    same = distance(cv2.absdiff(one, other), (0, 0, 0)) < 24
    return edges_of(one) & edges_of(other) & same


def blobs(mask: np.ndarray, across: int, down: int) -> list[Rect]:
    """Around its pieces, of which those so many pixels apart are one."""
    joined = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((down | 1, across | 1)))
    stats = cv2.connectedComponentsWithStats(joined)[2][1:].tolist()
    return [Rect(x, y, x + width, y + height) for x, y, width, height, _ in stats]


def icons_in(one: np.ndarray, other: np.ndarray) -> list[Rect]:
    """What could be buttons: steady, about square, and of a finger's size."""
    unit = min(size_of(one))
    found = blobs(steady_edges(one, other), unit // 30, unit // 30)
    return [
        r
        for r in found
        if min(r.size) > 0.06 * unit and max(r.size) < min(0.4 * unit, 3 * min(r.size))
    ]
