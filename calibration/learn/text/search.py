"""Searches the typed pictures for the one place that follows a number's labels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from calibration.learn.labels import Example, Labelled
from calibration.learn.rows import rows_by_colour, rows_in
from calibration.learn.text.candidates import Candidate, candidates_at
from calibration.learn.text.settings import line_settings, requirements
from calibration.learn.text.spotting import by_shape, caption_says, spotted
from device_env.common.errors import InputError
from device_env.readings.text.glyphs import GlyphSet
from device_env.readings.text.line import TextReader
from device_env.readings.text.strip import Place
from device_env.readings.text.teacher import SURE

_MOST_SEEDS, _MOST_COMPARED = 3, 8  # pictures


def find_text_line(
    names: Sequence[str], labelled: Labelled, untyped: Sequence[Example]
) -> tuple[dict[str, Any], np.ndarray] | None:
    """The line's settings and its sheet of glyphs. Raises if several places would do."""
    if not (candidates := _candidates(names, labelled, untyped)):
        return None
    best = _chosen(candidates, names[0], untyped)
    if names[0] not in best.seed.boxes and caption_says(best.seed, best.place, names[0]) < 0:
        raise InputError(
            f"In {best.seed.source}, the only number that follows the labels of '{names[0]}' is "
            "captioned as a high score. Type it for pictures in which it is clear and below the "
            f"high score, or add a column box_{names[0]} with its left, top, right and bottom."
        )
    # Now that its place is known, another colour may prove to be the digits' own.
    for example, typed in best.found[:2]:
        rivals = candidates_at(names, example, typed.place, labelled)
        best = min([best, *rivals], key=lambda candidate: candidate.rank)
    required = requirements(names, best.found)
    reader = TextReader(best.spec.model_copy(update=required), best.glyphs, {})
    for example in untyped:
        if None not in reader.read(example.area).values.values() and (found := reader.found):
            best.found.append((example, found))
            for part in found.number.segments:
                if part.glyph and part.confidence > SURE:
                    part.glyph.confirmed = True
    settings = line_settings(best.spec, best.found, best.first.unit)
    return settings | required, best.glyphs.sheet()


def _candidates(
    names: Sequence[str], labelled: Labelled, untyped: Sequence[Example]
) -> list[Candidate]:
    found: list[Candidate] = []
    for source in _sources(names[0], labelled, untyped):
        for example, rough in source:
            if not any(other.holds(example, rough) for other in found if not other.missed):
                for one in candidates_at(names, example, rough, labelled):
                    one.missed += (1 + one.moved) * _is_mostly_absent(one, untyped[:_MOST_SEEDS])
                    found.append(one)
        # Among many labels, a few that are missed are likelier to be mistakes than the place is.
        if any(
            3 * one.missed < len(labelled) - 1 + (not one.missed)
            and not one.faults[1]
            and caption_says(one.seed, one.place, names[0]) >= 0
            for one in found
        ):
            break
    boxed = any(names[0] in example.boxes for example, _ in labelled)

    def is_plausible(one: Candidate) -> bool:
        """Without a box, a place is not believed on the word of labels alone."""
        digits = sum(len(decoded.number.digits) for _, decoded in one.found)
        return 2 * one.missed <= len(labelled) and (boxed or 2 * one.overruled <= digits)

    return list(filter(is_plausible, found))


def _is_mostly_absent(one: Candidate, untyped: Sequence[Example]) -> bool:
    read = TextReader(one.spec, GlyphSet(one.glyphs.sheet()), {}).read
    return 2 * sum(not read(example.area).present for example in untyped) > len(untyped)


def _sources(
    name: str, labelled: Labelled, untyped: Sequence[Example]
) -> Iterator[Iterable[tuple[Example, Place]]]:
    """Ways to come by rough places in the typed pictures, the quickest first."""
    richest = sorted(labelled, key=lambda pair: -len(set("".join(pair[1].values()))))
    seeds = [(example, "/".join(texts.values())) for example, texts in richest]
    if boxed := [example for example, _ in seeds if name in example.boxes]:
        for example in boxed[:_MOST_SEEDS]:
            left, top, right, bottom = example.boxes[name]
            insets = (share * (bottom - top) for share in (0, 0.2))
            yield [(example, Place(left, top + by, right, bottom - by)) for by in insets]
        return
    for example, label in (seeds := seeds[:_MOST_SEEDS]):
        yield ((example, place) for place in spotted(example, label))
    yield by_shape(seeds, rows_by_colour)
    yield by_shape(seeds, rows_in)
    for other in untyped[:_MOST_SEEDS]:
        alike = [example for example, _ in seeds if example.size == other.size][:1]
        yield ((example, place) for example in alike for place in spotted(other, None))
    yield ((seeds[0][0], place) for place in spotted(*seeds[0], closer=2))


def _chosen(candidates: list[Candidate], name: str, untyped: Sequence[Example]) -> Candidate:
    """A high score often equals the score. Its caption tells them apart, or its being greater."""
    places: list[Candidate] = []
    for one in sorted(candidates, key=lambda one: one.faults):
        if not any(other.holds(one.seed, one.place) for other in places):
            places.append(one)
    # Points float over the score and never over the high score, so that often has fewer faults.
    tied = [one for one in places if one.missed == places[0].missed]
    if len(places) > 1:
        captions = {id(one): caption_says(one.seed, one.place, name) for one in places}
        if all(captions[id(one)] < 0 for one in tied):
            tied = [one for one in places if captions[id(one)] > 0] or tied
        most = max(captions[id(one)] for one in tied)
        tied = [one for one in tied if captions[id(one)] == most]
    tied = [one for one in tied if one.faults == tied[0].faults]
    if len(tied) > 1:
        tied = _lowest(tied, name, untyped[:_MOST_COMPARED]) or tied
    if len(tied) > 1 and not tied[0].missed:
        where = " and ".join("({:.0f}, {:.0f})".format(*one.place) for one in tied)
        raise InputError(
            f"Several places could be '{name}': in {tied[0].seed.source}, those at {where}. Type "
            f"it for a picture in which they differ, or add a column box_{name} with its left, "
            "top, right and bottom."
        )
    return tied[0]


def _lowest(tied: list[Candidate], name: str, untyped: Sequence[Example]) -> list[Candidate]:
    """Of those that most of the pictures show, the ones that are never above another."""
    reads = (TextReader(one.spec, one.glyphs, {}).read for one in tied)
    values = np.array([[read(e.area).values[name] for e in untyped] for read in reads], float)
    counts = np.isfinite(values).sum(axis=1)
    shown = np.flatnonzero(counts == counts.max())
    return [tied[index] for index in shown if not (values[index] > values[shown]).any()]
