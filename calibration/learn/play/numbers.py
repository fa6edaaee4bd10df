"""Finds the numbers that change in play, with no labels, and reads them in every frame."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from calibration.learn.labels import Example
from calibration.learn.layout import fit_layout
from calibration.learn.play.lettering import blobs, edges_of, middle_of, pattern_of, steady_edges
from calibration.learn.play.motion import Motion
from calibration.learn.play.timeline import Timeline, spread
from calibration.learn.text.search import find_text_line
from calibration.learn.text.settings import line_format
from calibration.learn.text.spotting import Word, caption_says
from device_env.common.errors import InputError
from device_env.common.geometry import Rect
from device_env.profiles.profile import PLAYING
from device_env.readings.notation import CLOCK
from device_env.readings.text.context import Decoded
from device_env.readings.text.glyphs import GlyphSet
from device_env.readings.text.line import TextLine, TextReader

NAME = "score"  # each is learned under this name, and given its own afterwards

_NUMBER = re.compile(r"-?\d+([.,:/]\d+)*")
_SAMPLES, _MOST_TRIED, _MOST_KEPT = 40, 16, 5
_LEAST_READ = 0.3


@dataclass
class Track:
    """One number through the timeline: NaN where it is unread, though it may be `present`.

    `caption` is 1 if it is called the score, and -1 if the best.
    """

    line: TextLine
    glyphs: GlyphSet
    rect: Rect
    caption: int
    values: np.ndarray
    present: np.ndarray


@dataclass
class _Place:
    rect: Rect
    forms: tuple[str, ...]
    sightings: int = 0

    def is_at(self, rect: Rect) -> bool:
        return overlap(self.rect, rect) and 0.7 < self.rect.size[1] / rect.size[1] < 1.4

    def explains(self, blob: Rect) -> bool:
        """On a busy ground the detector's boxes can be far too tall to read."""
        fits = self.rect.size[1] < 1.4 * blob.size[1]
        return self.sightings > 2 and overlap(self.rect, blob) and fits


def find_tracks(timeline: Timeline, motion: Motion) -> list[Track]:
    """The timeline has scans by now."""
    moving = np.flatnonzero(~motion.still)
    frames = spread(moving if len(moving) > _SAMPLES else np.arange(len(timeline)), _SAMPLES)
    images = [timeline.image(index) for index in frames]
    tracks: list[Track] = []
    least = _LEAST_READ
    for rank, place in enumerate(_places(timeline, frames, images)[:_MOST_TRIED]):
        if len(tracks) < _MOST_KEPT and not any(overlap(t.rect, place.rect) for t in tracks):
            found = _probe(place, images, least)
            wide = place.rect.size[0] > 2 * place.rect.size[1]
            if len(place.forms) == 1 and (rank < _MOST_KEPT or wide):  # it may have a total
                found = _probe(replace(place, forms=("", "")), images, max(least, 0.6)) or found
            if (
                len({example.numbers[NAME] for example, _ in found}) == 1
                and len(found[0][0].numbers[NAME]) < 3
            ):
                forms = place.forms if len(found[0][0].numbers) == 1 else ("", "")
                unusual = _unusual_frames(timeline, place.rect, found[0][0].area)
                found += _probe(replace(place, forms=forms), unusual, 0) if unusual else []
            track = _learned(_as_fractions(found), images) or _learned(found, images)
            if track and not any(overlap(track.rect, other.rect) for other in tracks):
                tracks.append(track)
                # A HUD's numbers are shown together, unlike those on tiles or on enemies.
                if len(tracks) > 1:
                    least = max(least, 0.9 * len(found) / len(images))
    return tracks


def read_tracks(tracks: Sequence[Track], timeline: Timeline) -> None:
    """Goes on from where each has been read to. They learn their other digits on the way."""
    readers = [TextReader(track.line, track.glyphs, {}, in_order=lambda: True) for track in tracks]
    rows: list[list[tuple[float | None, bool]]] = [[] for _ in tracks]
    for index in range(min((len(t.values) for t in tracks), default=len(timeline)), len(timeline)):
        image = timeline.image(index)
        for reader, row in zip(readers, rows, strict=True):
            found = reader.read(image)
            row.append((found.values[NAME], found.present))
    for track, row in zip(tracks, rows, strict=True):
        values, present = np.array(row, float).reshape(-1, 2).T
        track.values = np.append(track.values, values)
        track.present = np.append(track.present, present > 0)


def _places(timeline: Timeline, frames: list[int], images: list[np.ndarray]) -> list[_Place]:
    """Where there is nearly always something, the likeliest first. The detector misses lone digits
    and those on a busy ground, but they also give themselves away by standing still."""
    places: list[_Place] = []
    for rect, forms in (n for words in timeline.scans.values() for w in words for n in _in(w)):
        if (place := next((p for p in places if p.is_at(rect)), None)) is None:
            places.append(place := _Place(rect, forms))
        place.sightings += 1
        place.forms = max(place.forms, forms, key=lambda forms: len("/".join(forms)))
    later = (timeline.image(min(index + 3, len(timeline) - 1)) for index in frames)
    steady = np.mean([steady_edges(*pair) for pair in zip(images, later, strict=True)], axis=0)
    unit = timeline.unit
    for rect in _in_lines(blobs(steady > 0.35, unit // 50, 3)):
        width, height = rect.size
        fits = 0.02 * unit < height < 0.2 * unit and 0.25 * height < width < 8 * height
        if fits and not any(place.explains(rect) for place in places):
            places.append(_Place(Rect(rect.left, rect.top + 1, rect.right, rect.bottom - 1), ("",)))
    edges = [edges_of(image) for image in images]

    def merit(place: _Place) -> float:
        marked = [place.rect.crop(each).mean() > 0.08 for each in edges]
        seen = min(place.sightings / max(len(timeline.scans), 1), 0.3)
        return float(np.mean(marked) + min(place.rect.crop(steady).mean(), 0.3) + seen)

    return sorted((place for place in places if merit(place) > 0.6), key=merit, reverse=True)


def _in_lines(rects: Sequence[Rect]) -> list[Rect]:
    """Joins those that stand side by side like the parts of 3 / 7."""
    lines: list[Rect] = []
    for rect in sorted(rects):
        for index, line in enumerate(lines):
            level = max(abs(line.top - rect.top), abs(line.bottom - rect.bottom))
            if level < 0.09 * rect.size[1] and rect.left - line.right < 0.45 * rect.size[1]:
                lines[index] = line._replace(right=max(line.right, rect.right))
                break
        else:
            lines.append(rect)
    return lines


def _in(word: Word) -> Iterator[tuple[Rect, tuple[str, ...]]]:
    """The place of each number in it, and the forms of its one or two fields."""
    chars = [char for char in word.chars if char.text != " "] if "/" in word.text else word.chars
    height = word.rect.size[1]
    for match in _NUMBER.finditer("".join(char.text for char in chars)):
        left, right = chars[match.start()].x - 0.3 * height, chars[match.end() - 1].x + 0.3 * height
        edges = max(left, 0), word.rect.top + 0.17 * height, right, word.rect.bottom - 0.17 * height
        forms = tuple(CLOCK * (":" in part) for part in match[0].split("/")[:2])
        yield Rect(*map(round, edges)), forms


def _probe(place: _Place, images: list[np.ndarray], least: float) -> list[tuple[Example, Decoded]]:
    """Has the teacher label what is there. Gives up if it reads less than the `least` share."""
    names, size = [NAME, f"{NAME}_total"][: len(place.forms)], images[0].shape[1::-1]
    box = fit_layout([(place.rect, size)]).box()
    line = TextLine(kind="text", box=box, format=line_format(names, place.forms), crowded=True)
    reader, found = TextReader(line, GlyphSet(), {}), list[tuple[Example, Decoded]]()
    order = sorted(range(len(images)), key=lambda index: index % 7)
    for count, index in enumerate(order):
        if count >= 6 and len(found) + (least > _LEAST_READ) < least * count:
            return []
        values = reader.read(images[index]).values
        if None not in values.values() and (decoded := reader.found):
            texts = zip(names, place.forms, values.values(), strict=True)
            labels = {name: _label(value or 0, form) for name, form, value in texts}
            rect = Rect(*(round(edge) for edge in decoded.place))
            found.append((Example("play", images[index], PLAYING, labels, {NAME: rect}), decoded))
    return found


def _unusual_frames(timeline: Timeline, rect: Rect, usual: np.ndarray) -> list[np.ndarray]:
    """Those in which that place looks otherwise, and stays so. A score may be 0 nearly always."""
    found, before, pattern = [], None, pattern_of(usual, rect)
    for index in range(0, len(timeline), len(timeline) // 300 + 2):
        now = pattern_of(timeline.image(index), rect)
        if now @ pattern < 0.85 and before is not None and now @ before > 0.97:
            found.append(index)
        before = now
    return [timeline.image(index) for index in spread(found, 12)]


def _as_fractions(found: list[tuple[Example, Decoded]]) -> list[tuple[Example, Decoded]]:
    """The teacher may take the slash of 3/7 for a 1. No count ends in 17 whatever it does."""
    single = [pair for pair in found if len(pair[0].numbers) == 1]
    for length in (1, 2, 3):
        tails = Counter(decoded.number.text[-length - 1 :] for _, decoded in single)
        for tail, count in tails.most_common(1):
            if tail[0] == "1" and tail[1:].isdigit() and count > 0.9 * len(single):
                alike = ((e, d) for e, d in single if d.number.text.endswith(tail))
                counts = ((e, d, d.number.text.removesuffix(tail)) for e, d in alike)
                return [
                    (replace(example, numbers={NAME: got, f"{NAME}_total": tail[1:]}), decoded)
                    for example, decoded, got in counts
                    if got.isdigit() and int(got) <= int(tail[1:])
                ]
    return []


def _label(value: float, form: str) -> str:
    return "{}:{:02}".format(*divmod(round(value), 60)) if form == CLOCK else f"{value:.12g}"


def _learned(found: list[tuple[Example, Decoded]], images: list[np.ndarray]) -> Track | None:
    """Its clearest readings stand in for typed labels. One that never changes is left out."""
    if len({example.numbers[NAME] for example, _ in found}) < 2:
        return None
    rows = np.median([(decoded.place.top, decoded.place.bottom) for _, decoded in found], axis=0)

    def doubt(pair: tuple[Example, Decoded]) -> tuple[float, ...]:
        number, inked, place = pair[1].number, pair[1].inked, pair[1].place
        astray = abs(place.top - rows[0]) + abs(place.bottom - rows[1]) > 0.25 * place.height
        covered = not inked or inked.is_covered(number.left, number.right)
        strange = sum(not part.glyph for part in number.beside)
        return astray, covered, strange, -len(set(number.digits)), -number.confidence

    different: dict[str, tuple[Example, Decoded]] = {}
    for example, decoded in sorted(found, key=doubt):
        different.setdefault(example.numbers[NAME], (example, decoded))
    clearest = list(different.values())
    others = [Example("play", image, PLAYING) for image in images[:: len(images) // 8 + 1]]
    # The teacher may have been wrong, or the number is not found again in that picture.
    for typed in filter(None, (clearest[:3], clearest[3:6], clearest[1:2], clearest[:1])):
        (first, decoded), labelled = typed[0], [(example, example.numbers) for example, _ in typed]
        with suppress(InputError):
            if learned := find_text_line(list(first.numbers), labelled, others):
                line, nothing = TextLine.model_validate(learned[0]), np.zeros(0, bool)
                caption = np.median([caption_says(e, d.place, NAME) for e, d in clearest[:3]])
                rect = line.box.rect(first.size)
                return Track(line, GlyphSet(learned[1]), rect, int(caption), np.zeros(0), nothing)
    return None


def overlap(one: Rect, other: Rect) -> bool:
    return one.holds(middle_of(other)) or other.holds(middle_of(one))
