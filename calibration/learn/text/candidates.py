"""A place and an ink that show one typed label, tried on the other typed pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np

from calibration.learn.labels import Example, Labelled
from calibration.learn.text.settings import Sightings, line_format, line_settings
from calibration.learn.text.typed_glyphs import Typed, fitted, typed_in
from device_env.common.pixels import colour_name, distance
from device_env.readings.digits import value_of
from device_env.readings.notation import CLOCK
from device_env.readings.text.context import Context
from device_env.readings.text.glyphs import GlyphSet
from device_env.readings.text.ink import InkMap, blobs_in
from device_env.readings.text.line import TextLine, TextReader
from device_env.readings.text.strip import MARGIN, Place, Strip, place_of

_SEARCH = (0.12, 0.12)  # in units


@dataclass
class Candidate:
    """Of the other labels, it has `missed` some, and found some only where the number had `moved`
    on a screen of the same size. Labels have `overruled` the teacher on so many glyphs."""

    seed: Example
    first: Typed
    spec: TextLine
    glyphs: GlyphSet
    found: Sightings = field(default_factory=list)
    missed: int = 0
    overruled: int = 0
    moved: int = 0

    @property
    def place(self) -> Place:
        return self.first.found.place

    @property
    def faults(self) -> tuple[int, int]:
        return self.missed, self.overruled + self.moved

    @property
    def rank(self) -> tuple[float, ...]:
        """The lower the better. The digits' own colour gives glyphs that are whole, apart, and
        clear to the teacher, as their outline's or their edges' colour does not."""
        numbers = [found.number for _, found in self.found]
        digits = [part for number in numbers for part in number.segments if part.has_digits]
        whole = np.mean([s.shares.size and len(blobs_in(s.shares > 0.5)) == 1 for s in digits])
        pairs = chain.from_iterable(pairwise(number.segments) for number in numbers)
        apart = np.mean([True, *(a.right < b.left for a, b in pairs)])
        stark = min(self.spec.contrast / 150, 1)
        merit = whole + numbers[0].confidence + (apart + stark + self.spec.outlined) / 2
        return *self.faults, -round(float(merit), 1)

    def holds(self, example: Example, rough: Place) -> bool:
        x, y = (rough.left + rough.right) / 2, (rough.top + rough.bottom) / 2
        places = (found.place for other, found in self.found if other is example)
        return any(p.left - 2 < x < p.right + 2 and p.top < y < p.bottom for p in places)

    def compare(self, example: Example, texts: Sequence[str]) -> None:
        """Reads another typed picture, and learns its glyphs."""
        if (typed := self._typed_in(example, texts)) is None:
            self.missed += 1
            return
        Context(self.spec, self.glyphs).learn(number := typed.found.number, confirmed=True)
        for glyph in filter(None, (part.glyph for part in (*number.segments, *number.beside))):
            glyph.confirmed = True
        self.overruled += typed.overruled
        self.add(example, typed)

    def add(self, example: Example, typed: Typed) -> None:
        self.found.append((example, typed.found))
        settings = line_settings(self.spec, self.found, self.first.unit)
        self.spec = TextLine.model_validate(settings | {"crowded": True})

    def _typed_in(self, example: Example, texts: Sequence[str]) -> Typed | None:
        spec, glyphs, values = self.spec, self.glyphs, list(map(value_of, texts))
        usual = Strip(example.area, place_of(spec.box, example.size), spec.slant)
        known, strips = list(glyphs.glyphs), [usual]
        for reach in (spec.reach, _SEARCH):
            reader = TextReader(spec.model_copy(update={"reach": reach}), glyphs, {})
            if list(reader.read(example.area).values.values()) == values and reader.found:
                self.moved += reach == _SEARCH and example.size == self.seed.size
                return Typed(reader.found, 0)
            glyphs.remove([glyph for glyph in glyphs.glyphs if glyph not in known])
            strips[:0] = [reader.found.strip] if reader.found else []
        context = Context(spec, glyphs)
        maps = chain(
            (InkMap(strip, ink) for strip in strips for ink in context.inks), fitted(usual)
        )
        return next(filter(None, (typed_in(context, inked, texts) for inked in maps)), None)


def candidates_at(
    names: Sequence[str], seed: Example, rough: Place, labelled: Labelled
) -> list[Candidate]:
    """The candidate for the best of the colours that the digits there may have, if any fits."""
    texts = next(list(texts.values()) for example, texts in labelled if example is seed)
    maps = fitted(Strip(seed.area, rough))
    tried = list(filter(None, (_seeded(names, seed, inked, texts) for inked in maps)))
    for candidate in tried:
        for example, others in labelled:
            if example is not seed and 2 * candidate.missed <= len(labelled):
                candidate.compare(example, list(others.values()))
    return sorted(tried, key=lambda candidate: candidate.rank)[:1]


def _seeded(
    names: Sequence[str], seed: Example, inked: InkMap, texts: Sequence[str]
) -> Candidate | None:
    outlined = inked.is_outlined(*inked.strip.span)
    inked = _as_strict_as_needed(inked, outlined)
    spec = TextLine.model_validate({
        "kind": "text", "box": {"anchor": (0, 0), "edges": (0, 0, 1, 1)},
        "format": line_format(names, [CLOCK if ":" in text else "" for text in texts]),
        "ink": colour_name(inked.ink.colour), "contrast": round(inked.ink.contrast),
        "slant": inked.strip.slant, "outlined": outlined, "crowded": True,
    })  # fmt: skip
    context = Context(spec, GlyphSet())
    if (typed := typed_in(context, inked, texts)) is None:
        return None
    if names[0] not in seed.boxes and 2 * typed.overruled > len(typed.found.number.digits) + 1:
        return None
    context.learn(typed.found.number, confirmed=True)
    candidate = Candidate(seed, typed, spec, context.glyphs, overruled=typed.overruled)
    candidate.add(seed, typed)
    return candidate


def _as_strict_as_needed(inked: InkMap, outlined: bool) -> InkMap:
    """Scenery that comes near the ink's colour must stay out of the map, if the digits stay in."""
    strip, ink = inked.strip, inked.ink
    if outlined:  # scenery shows between two outlines, close to the digits within them
        return InkMap(strip, ink._replace(contrast=max(0.7 * ink.contrast, 20)))
    nearest = np.percentile(distance(strip.background(0, strip.image.shape[1]), ink.colour), 2)
    strict = InkMap(strip, ink._replace(contrast=min(ink.contrast, max(float(nearest), 80))))
    digits = np.s_[MARGIN:-MARGIN, strip.span[0] : strip.span[1]]
    kept, usual = (np.sum(each.shares[digits] > 0.5) for each in (strict, inked))
    return strict if kept > 0.8 * usual else inked
