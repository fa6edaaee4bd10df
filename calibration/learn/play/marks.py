"""Finds what may mark a screen, such as its title, and the frames that show each such mark."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import InitVar, dataclass
from itertools import combinations

import cv2
import numpy as np

from calibration.learn.play import lettering
from calibration.learn.play.lettering import SHOWN, is_lettering, pattern_of
from calibration.learn.play.motion import Motion
from calibration.learn.play.timeline import Timeline, runs_of
from calibration.learn.text.spotting import Word, is_a_record
from device_env.common.geometry import Rect
from device_env.common.pixels import distance

_MOST_MARKS, _MOST_ENDS = 80, 6
_FLICKER_S = 0.25


@dataclass(eq=False)
class Mark:
    """A part of the frame `source`. It has no `text` if it was found by its shape alone."""

    rect: Rect
    text: str
    source: InitVar[np.ndarray]

    def __post_init__(self, source: np.ndarray) -> None:
        inks = None, lettering.ink_in(source, self.rect)
        self._patterns = [(ink, pattern_of(source, self.rect, ink)) for ink in inks]
        self._strokes = distance(self.rect.crop(source), inks[1]) < 20
        self.shown = np.zeros(0, bool)

    def likeness(self, image: np.ndarray) -> float:
        """In its colours, or in its ink alone, since the scene may show through a menu. If all its
        strokes are there, it matters less what else of that colour lies behind them."""
        alike = [float(own @ pattern_of(image, self.rect, ink)) for ink, own in self._patterns]
        if self.text and 0.3 < alike[1] < SHOWN and (ink := self._patterns[1][0]) is not None:
            inked = distance(self.rect.crop(image), ink)[self._strokes] < 40
            alike[1] += 0.3 * (inked.mean() > 0.97)
        return max(alike)


def find_marks(timeline: Timeline, motion: Motion, ends: Sequence[int]) -> list[Mark]:
    """`ends` are frames at which a round seems to be over."""
    marks: list[Mark] = []

    def add(rect: Rect, text: str, image: np.ndarray) -> None:
        near = (m for m in marks if m.rect.holds(lettering.middle_of(rect)))
        if not any(m.likeness(image) > 0.8 and (m.text or not text) for m in near):
            marks.append(Mark(rect, text, image))

    for index, words in sorted(timeline.scans.items()):
        image = timeline.image(index)
        for word in filter(is_lettering, words):
            if not is_a_record(word.text):
                add(*_without_numbers(word), image)
    for rect, index in _shared_by(timeline, motion, ends[:_MOST_ENDS]):
        add(rect, "", timeline.image(index))
    marks = sorted(marks, key=lambda mark: (not mark.text, -mark.rect.size[1]))[:_MOST_MARKS]
    images = map(timeline.image, range(len(timeline)))
    likeness = np.array([[m.likeness(i) for m in marks] for i in images])
    for mark, alike in zip(marks, likeness.T, strict=True):
        mark.shown = alike > SHOWN
        for first, last in runs_of(~mark.shown):
            inside = first > 0 and last < len(timeline)
            if inside and timeline.times[last] - timeline.times[first] < _FLICKER_S:
                mark.shown[first:last] = True
    return marks


def _without_numbers(word: Word) -> tuple[Rect, str]:
    """One that stands before or after the words may be another next time."""
    start, end = re.fullmatch(r"(?:\d+ )?(.*?)(?: ?\d*)", word.text, re.DOTALL).span(1)  # type: ignore[union-attr]
    rect, room = word.rect, 0.45 * word.rect.size[1]
    left = round(word.chars[start].x - room) if start else rect.left
    right = round(word.chars[end - 1].x + room) if word.text[end:].strip() else rect.right
    return rect._replace(left=max(left, rect.left), right=right), word.text[start:end].strip()


def _shared_by(
    timeline: Timeline, motion: Motion, ends: Sequence[int]
) -> Iterator[tuple[Rect, int]]:
    """Details that two rounds end with, and that play usually lacks."""
    images, unit = {index: timeline.image(index) for index in ends}, timeline.unit
    for one, other in combinations(images, 2):
        unusual = distance(cv2.absdiff(images[one], motion.usual), (0, 0, 0)) > 40
        shared = lettering.steady_edges(images[one], images[other]) & unusual
        solid = cv2.blur(shared.astype(np.float32), (7, 7)) > 0.3
        found = lettering.blobs(shared & solid, unit // 20, 3)
        found = [r for r in found if r.size[0] > 0.08 * unit and 0.02 < r.size[1] / unit < 0.4]
        for rect in sorted(found, key=lambda rect: -rect.crop(shared).sum())[:2]:
            yield lettering.grown(rect, 2, images[one]), one
