"""A line of text in any font: where it is in this frame, and whether to believe what it reads."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from device_env.common.errors import InputError
from device_env.common.geometry import XY, Size, size_of
from device_env.common.lighting import is_dimmed
from device_env.common.pixels import bgr_of
from device_env.readings.base import Assets, Measurement
from device_env.readings.text.context import Context, Decoded
from device_env.readings.text.decoder import Decoder
from device_env.readings.text.glyphs import GlyphSet, is_sheet
from device_env.readings.text.history import History
from device_env.readings.text.occlusion import has_a_covered_end, is_obscured
from device_env.readings.text.search import reach_on, strips_near
from device_env.readings.text.settings import TextSettings
from device_env.readings.text.strip import HEIGHT, Place, Strip, place_of

_PROVEN = 3  # different values, after which a place that was searched for is kept
_MOST_COVERED = 8  # frames in a row
_A_STREAM = 50  # frames of one size; fewer may be screenshots that have nothing in common
_WHOLE_ROW = 60  # digit heights
_STANDS_OUT = 12  # grey levels

Learned = dict[str, Callable[[np.ndarray | None], np.ndarray]]


class TextLine(TextSettings):
    def reader(self, assets: Assets) -> Callable[[np.ndarray], Measurement]:
        glyphs = self.glyph_set(assets.picture)
        return TextReader(self, glyphs, assets.learned, assets.in_order).read

    def glyph_set(self, picture: Callable[[str], np.ndarray | None]) -> GlyphSet:
        sheet = picture(self.glyphs) if self.glyphs else None
        if sheet is not None and not is_sheet(sheet):
            raise InputError(
                f"{self.glyphs} is not a sheet of glyphs as calibrate writes it. Restore it, or "
                "delete it so that the digits are learned again."
            )
        return GlyphSet(sheet)

    def pictures(self) -> list[str]:
        return [self.glyphs] if self.glyphs else []


class TextReader:
    """It learns glyphs as it reads, and leaves a way to get their sheet in `learned`."""

    def __init__(
        self,
        spec: TextSettings,
        glyphs: GlyphSet,
        learned: Learned,
        in_order: Callable[[], bool] = lambda: False,
    ) -> None:
        self._in_order = in_order
        self._spec, self._learned, self._context = spec, learned, Context(spec, glyphs)
        self._decoder = Decoder(self._context)
        self._history = History(glyphs, next(iter(spec.fields.values())))
        self._searched: dict[Size, tuple[Place, set[str]]] = {}  # with what was read there
        self._last: tuple[object, Measurement] = None, Measurement({})
        self._covered = self._frames = 0
        self._size: Size = (0, 0)
        self.found: Decoded | None = None

    def read(self, area: np.ndarray) -> Measurement:
        spec, size = self._spec, size_of(area)
        self._frames = self._frames + 1 if size == self._size else 0
        self._size = size
        place, reach = place_of(spec.box, size), reach_on(spec, size)
        if size in self._searched and len(self._searched[size][1]) >= _PROVEN:
            place, reach = self._searched[size][0], (0, 0)
        strip = Strip(area, place, spec.slant)
        if self.found and self.found.strip.room == _WHOLE_ROW:
            strip = replace(strip, room=_WHOLE_ROW)
        pixels = size, strip.image.tobytes()
        if pixels != self._last[0] or any(reach) or self._covered:
            self.found = self._find(strip, reach)
            self._last = pixels, self._measure(self.found)
        return self._last[1]

    def _find(self, strip: Strip, reach: XY) -> Decoded | None:
        found = self._search(strip, reach) if any(reach) else None
        if not (found and found.sure):
            found = self._decoder.decode(found.strip if found else strip)
        if found and _runs_off(found) and found.strip.room < _WHOLE_ROW:
            return self._decoder.decode(replace(found.strip, room=_WHOLE_ROW))
        return found

    def _search(self, usual: Strip, reach: XY) -> Decoded | None:
        """A number further off may be another, so the nearest is taken, readable or not."""
        decode, size = self._decoder.decode, size_of(usual.area)
        found = decode(usual, any_ink=False)
        for strip in [] if found else strips_near(self._spec, usual, self._decoder.inks, reach):
            if found := decode(strip, any_ink=False):
                break
        if found and found.sure:
            place, texts = self._searched.get(size, (found.strip.place, set()))
            stays = abs(place.top - found.strip.place.top) < 0.5 * place.height
            self._searched[size] = found.strip.place, {found.number.text, *(texts if stays else ())}
        return found

    def _measure(self, found: Decoded | None) -> Measurement:
        spec, context = self._spec, self._context
        unknown: dict[str, float | None] = dict.fromkeys(spec.fields)
        if found is None or self._is_dimmed(found):
            return Measurement(unknown)
        if _runs_off(found):
            return Measurement(unknown, present=True, clipped=True)
        surprises = (
            self._frames > _A_STREAM
            and not self._history.is_usual(found.number)
            and is_obscured(found)
        )
        self._covered = self._covered + 1 if surprises or has_a_covered_end(context, found) else 0
        if 0 < self._covered <= _MOST_COVERED:
            return Measurement(unknown, present=True)
        self._history.add_number(found.number, found.sure, self._in_order())
        if self._history.learned and spec.glyphs:
            self._learned[spec.glyphs] = context.glyphs.sheet
        if not (values := found.sure and context.values(found.number)):
            return Measurement(unknown, present=True)
        self._covered, context.last = 0, found
        return Measurement(dict(zip(spec.fields, values, strict=True)), present=True)

    def _is_dimmed(self, found: Decoded) -> bool:
        if not (self._spec.ink and self._spec.behind):
            return False
        usual = np.array([bgr_of(self._spec.ink), bgr_of(self._spec.behind)])
        colour, lightest = found.colour, found.extremes[1]
        if usual[0].sum() > usual[1].sum() and (lightest - found.behind).min() > _STANDS_OUT:
            colour = lightest  # once dimmed, a dark outline may stand out more than its digits
        return is_dimmed(np.array([colour, found.behind]), usual, found.strip.area)


def _runs_off(found: Decoded) -> bool:
    """Whether it has grown up to an end of its strip, which may be the screen's edge."""
    number, strip = found.number, found.strip
    strange = (s for s in number.beside if not (s.glyph and s.glyph.confirmed) or s.has_digits)
    parts = [*number.segments, *(s for s in strange if s.right - s.left < 1.5 * HEIGHT)]
    start, end = min(part.left for part in parts), max(part.right for part in parts)
    at_edge = strip.left <= 0, strip.right >= strip.area.shape[1]
    before, after = (HEIGHT * (0.25 if edge else 1.7) for edge in at_edge)
    first, last = strip.span
    return start < min(before, first - 4) or end > max(strip.image.shape[1] - after, last + 4)
