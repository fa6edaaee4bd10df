"""Finds where a typed number may stand in a picture, with the pretrained recogniser."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from calibration.learn.labels import Example
from calibration.learn.locate import locate
from calibration.learn.rows import Row
from device_env.common.geometry import Rect
from device_env.common.pixels import cached_by_pixels
from device_env.readings.text.recogniser import Char, detect, recognise
from device_env.readings.text.strip import Place

_SHORT_SIDE_PX, _LONG_SIDE_PX = 640, 1100  # at which the detector looks
_LOOK_ALIKES = {
    "0": "OoDQØ口回", "1": "lI|i]", "2": "Zz", "4": "A", "5": "Ss", "6": "bG", "7": "T1",
    "8": "BS日", "9": "gq",
}  # fmt: skip
_BEST = re.compile(r".?(best|h[il1]|high|top|record|max)(score)?\W*", re.IGNORECASE)
_MOST_ROWS = 5


@dataclass(frozen=True)
class Word:
    rect: Rect
    chars: list[Char]

    @property
    def text(self) -> str:
        return "".join(char.text for char in self.chars)

    def moved(self, across: int, down: int) -> "Word":
        left, top, right, bottom = self.rect
        rect = Rect(max(left + across, 0), max(top + down, 0), right + across, bottom + down)
        return Word(rect, [char._replace(x=char.x + across) for char in self.chars])


def words_in(example: Example, closer: float = 1) -> list[Word]:
    """Its lines of text. Their characters' places are in the picture's pixels."""
    return _words(example.area, closer)


@cached_by_pixels(16)
def _words(area: np.ndarray, closer: float) -> list[Word]:
    words = []
    zoom = min(_SHORT_SIDE_PX / min(area.shape[:2]), _LONG_SIDE_PX / max(area.shape[:2]))
    for rect in detect(area, zoom * closer):
        if rect.size[1] > 6:
            chars = [c._replace(x=c.x + rect.left) for c in recognise(rect.crop(area))]
            words += [Word(rect, chars)] * bool(chars)
    return words


def spotted(example: Example, label: str | None, closer: float = 1) -> Iterator[Place]:
    """Rough places of text that has the label's digits, or letters that look like them. With no
    label, any digits will do."""
    digits = re.sub(r"\D", "", label or "").lstrip("0") or "0"
    zeros = len(digits) - len(core := digits.rstrip("0") or digits)  # which a K may stand for
    each = [f"[{digit}{re.escape(_LOOK_ALIKES.get(digit, ''))}]" for digit in core]
    between = r"\W{0,3}[1Il]?\W{0,3}" if "/" in (label or "") else r"\W{0,3}"
    pattern = between.join(each) + rf"(\W?[0Oo]){{0,{zeros + 2}}}"
    for word in words_in(example, closer):
        for match in re.finditer(pattern if label else r"[\dO口]+", word.text):
            if match[0].isalpha() and len(word.text) > len(match[0]):
                continue
            height, inset = word.rect.size[1], 0.17 * word.rect.size[1]
            first, last = word.chars[match.start()], word.chars[match.end() - 1]
            left, right = max(first.x - 0.3 * height, 0), last.x + 0.3 * height
            yield Place(left, word.rect.top + inset, right, word.rect.bottom - inset)


def by_shape(
    labelled: list[tuple[Example, str]], find: Callable[[np.ndarray], list[Row]]
) -> Iterator[tuple[Example, Place]]:
    """The detector often misses a lone digit. These are rows that have as many glyphs."""
    rows = [(example, label.lstrip("-"), find(example.area)) for example, label in labelled]
    for place in locate(rows)[:_MOST_ROWS]:
        longest = max(place.detections, key=lambda detection: len(detection.chars))
        yield longest.example, Place(*longest.row.rect)


def is_a_record(text: str) -> bool:
    """Whether it is a high score with its caption. A 0 is often read as an O."""
    return bool(_BEST.fullmatch(re.sub(r"[\dO]+$", "", text.replace(" ", ""))))


def caption_says(example: Example, place: Place, name: str) -> int:
    """1 if the text just before or above it is the number's name, and -1 if it is like BEST."""
    height, middle = place.height, (place.left + place.right) / 2
    before = (
        place.left - 6 * height,
        place.top - 0.3 * height,
        place.left,
        place.bottom + 0.3 * height,
    )
    above = middle - 2.5 * height, place.top - 1.7 * height, middle + 2.5 * height, place.top
    crops = (
        Rect(*(max(round(e), 0) for e in edges)).crop(example.area) for edges in (before, above)
    )
    said = ("".join(char.text for char in recognise(crop)) for crop in crops if crop.size)
    captions = [re.split(r"\d", text)[-1].replace(" ", "").lower() for text in said]
    if any(_BEST.fullmatch(text) for text in captions) and not _BEST.match(name):
        return -1
    return int(any(name.lower() in text for text in captions))
