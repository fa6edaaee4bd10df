"""Checks newly learned glyphs against the readings before and after them."""

from collections import deque
from dataclasses import dataclass
from itertools import takewhile
from math import inf

from device_env.readings.notation import parse
from device_env.readings.ocr.glyphs import DIGITS
from device_env.readings.text.glyphs import UNREAD, Glyph, GlyphSet, cut
from device_env.readings.text.segments import Number

_KNOWN_AFTER = 5  # changes


@dataclass(frozen=True)
class _Entry:
    """`glyphs` has one for each character of `text`, or None."""

    text: str
    glyphs: list[Glyph | None]
    value: float | None


class History:
    """A value that lies between its neighbours confirms its glyphs. Any other loses them, unless
    just one digit that has never been seen would put it there: it is then that digit.

    Renaming needs readings that are `in_order`. Among pictures in no order, it would rename a digit
    that was read right: 9, 8, 17 and 3 fall steadily if the 1 is a 0.
    """

    def __init__(self, glyphs: GlyphSet, form: str) -> None:
        self._glyphs, self._form = glyphs, form
        self._entries: deque[_Entry] = deque(maxlen=4)
        self._changes: deque[float] = deque(maxlen=30)
        self.learned = False

    def is_usual(self, number: Number) -> bool:
        """Whether it has changed by about as much as lately, and the same way, or is reset."""
        value = parse(number.text.partition("/")[0], self._form)
        last = self._entries[-1].value if self._entries else None
        if not value or last is None or len(self._changes) < _KNOWN_AFTER:
            return True
        return 3 * min(0, *self._changes) <= value - last <= 3 * max(0, *self._changes)

    def add_number(self, number: Number, sure: bool, in_order: bool) -> None:
        """One digit that the teacher was unsure of may yet be worked out."""
        text, glyphs = "", list[Glyph | None]()
        for part in takewhile(lambda part: part.label != "/", number.segments):
            new = not (sure or part.glyph) and part.has_digits and part.shares.size > 0
            text += UNREAD * len(part.label) if new else part.label
            glyphs += [Glyph(UNREAD, cut(part.shares)) if new else part.glyph] * len(part.label)
        if sure or text.count(UNREAD) == 1:
            self.add(text, glyphs, in_order)

    def add(self, text: str, glyphs: list[Glyph | None], in_order: bool) -> None:
        entries = self._entries
        if entries and entries[-1].text == text:
            return
        entries.append(_Entry(text, glyphs, parse(text, self._form)))
        before, now = entries[max(len(entries) - 2, 0)].value, entries[-1].value
        if before is not None and now and not 0 < now < before / 2:  # which is a new round
            self._changes.append(now - before)
        if len(entries) >= 3:
            self._check(entries[-3], entries[-2], entries[-1], in_order)

    def _check(self, before: _Entry, entry: _Entry, after: _Entry, in_order: bool) -> None:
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
        if not (in_order and goes_on):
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
