"""Checks newly learned glyphs against the readings before and after them."""

from collections import deque
from dataclasses import dataclass
from itertools import takewhile
from math import inf

from device_env.readings.notation import parse
from device_env.readings.text.glyphs import UNREAD, Glyph, GlyphSet, cut
from device_env.readings.text.segments import Number

DIGITS = "0123456789"


@dataclass(frozen=True)
class _Entry:
    """`glyphs` has one for each character of `text`, or None."""

    text: str
    glyphs: list[Glyph | None]
    value: float | None


class History:
    """A value that lies between its neighbours confirms its glyphs. Any other loses them, unless
    just one digit that has never been seen would put it there: it is then that digit."""

    def __init__(self, glyphs: GlyphSet, form: str) -> None:
        self._glyphs, self._form = glyphs, form
        self._entries: deque[_Entry] = deque(maxlen=4)
        self.learned = False

    def add_number(self, number: Number, sure: bool) -> None:
        """One digit that the teacher was unsure of may yet be worked out."""
        text, glyphs = "", list[Glyph | None]()
        for part in takewhile(lambda part: part.label != "/", number.segments):
            new = not (sure or part.glyph) and part.has_digits and part.shares.size > 0
            text += UNREAD * len(part.label) if new else part.label
            glyphs += [Glyph(UNREAD, cut(part.shares)) if new else part.glyph] * len(part.label)
        if sure or text.count(UNREAD) == 1:
            self.add(text, glyphs)

    def add(self, text: str, glyphs: list[Glyph | None]) -> None:
        entries = self._entries
        if entries and entries[-1].text == text:
            return
        entries.append(_Entry(text, glyphs, parse(text, self._form)))
        if len(entries) >= 3:
            self._check(*list(entries)[-3:])

    def _check(self, before: _Entry, entry: _Entry, after: _Entry) -> None:
        new = list(dict.fromkeys(g for g in entry.glyphs if g and not g.confirmed))
        if not new or before.value is None or after.value is None or entry.value == 0:
            return
        low, high = sorted((before.value, after.value))
        earlier = self._entries[0].value if len(self._entries) == 4 else None
        step = after.value - before.value
        goes_on = earlier is not None and 0 < (before.value - earlier) / (step or inf) < 1
        if entry.value is not None and low < entry.value < high:
            falls = earlier is not None and earlier > before.value  # or else it was reset
            for glyph in new if step > 0 or falls else ():
                glyph.confirmed = self.learned = True
            return
        self._glyphs.remove(new)
        if not goes_on:
            return
        fitting = []
        for glyph in new:
            for digit in DIGITS:
                pairs = zip(entry.text, entry.glyphs, strict=True)
                value = parse("".join(digit if g is glyph else c for c, g in pairs), self._form)
                if value is not None and low < value < high and glyph.label in DIGITS + UNREAD:
                    fitting.append(Glyph(digit, glyph.shares, confirmed=True))
        if len(fitting) == 1 and fitting[0].label not in self._glyphs.digits:
            self._glyphs.add(fitting[0])
            self.learned = True
