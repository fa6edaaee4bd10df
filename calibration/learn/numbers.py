"""Learns a line of numbers from pictures of it: its place, form, colour and digits."""

from collections.abc import Sequence
from itertools import chain, product
from typing import Any

import numpy as np

from calibration.learn.labels import Labelled, disagreements, form_of, shown
from calibration.learn.layout import fit_layout
from calibration.learn.locate import Place, locate
from calibration.learn.masks import add_digits, digit_lines, line_reader
from calibration.learn.rows import ink_of, rows_in
from device_env.common.errors import InputError
from device_env.common.geometry import Box
from device_env.common.pixels import Ink
from device_env.profiles.games import Game
from device_env.readings.digits import CLOCK, DigitLine, LineReader, value_of
from device_env.readings.ocr.glyphs import DIGITS
from device_env.vision.reader import Reader

_SPARE_DIGITS = 3
_TOLERANCES = (26, 45, None)  # the tightest that reads every example is kept
_GROWTH = ((0, 1), (1, 0), (0, 2), (1, 1), (0, 3), (2.5, 0), (0, 5))  # left, right; glyph heights
_SPARE = 0.35  # so that a wider digit than these fits too


def find_line(names: Sequence[str], labelled: Labelled) -> tuple[Place, str] | None:
    """Where these values stand in one line, and its format. Raises if several places would do."""
    exact = [form_of([texts[name] for _, texts in labelled]) for name in names]
    whole = all(value_of(text) % 1 == 0 for _, texts in labelled for text in texts.values())
    rows = [rows_in(example.area, example.boxes.get(names[0])) for example, _ in labelled]
    pictures, found = [example for example, _ in labelled], []
    rounded = ["" if whole and form != CLOCK else form for form in exact]
    for forms in dict.fromkeys([tuple(exact), tuple(rounded)]):
        labels = ["/".join(map(shown, (texts[n] for n in names), forms)) for _, texts in labelled]
        parts = (f"{{{n}:{f}}}" if f else f"{{{n}}}" for n, f in zip(names, forms, strict=True))
        fields = " / ".join(parts)
        places = locate(list(zip(pictures, labels, rows, strict=True)))
        found += [(place, fields) for place in places]
    found.sort(key=lambda pair: -pair[0].fit)
    tied = [p for p, fields in found if fields == found[0][1] and p.fit > 0.95 * found[0][0].fit]
    if len(tied) > 1 and not any(names[0] in example.boxes for example in pictures):
        raise InputError(
            f"Several places could be '{names[0]}'. Add pictures in which it has other "
            f"values, or a column box_{names[0]} with its left, top, right and bottom."
        )
    return found[0] if found else None


def add_line(
    game: Game, name: str, place: Place, fields: str, labelled: Labelled, live: bool = False
) -> Game:
    """Unless the user marked it `live`, the box also covers screens of unseen shapes."""
    detections = place.detections
    height = float(np.median([s.row.glyph_height / min(s.example.size) for s in detections]))
    layout = fit_layout([(s.row.rect, s.example.size) for s in detections])
    ink = ink_of([s.row for s in detections])
    font = _font_for(game, name, ink)
    fonts: list[dict[str, Any]] = [{}]
    if all(n == name for n, other in game.profile.numbers.items() if font in other.font_names()):
        folder = _folder_for(game, font)
        fonts = [{font: {"folder": folder, "ink": ink, "tolerance": t}} for t in _TOLERANCES]
    lefts, rights = layout.edges[:, 0], layout.edges[:, 2]
    left_aligned = np.ptp(lefts) < 0.3 * height < np.ptp(rights)
    right_aligned = np.ptp(rights) < 0.3 * height < np.ptp(lefts)
    room = _SPARE_DIGITS * height
    sides = [(0.3 * height if left_aligned else room, 0.7 * height if right_aligned else room)]
    if _icon_before(place, Ink(ink)):
        sides = []
    sides += [(0.1 * height, room), (room, 0.7 * height), (0.1 * height, 0.7 * height)]
    drafts = []
    doubts = dict.fromkeys([(0, 0) if live else layout.doubt, (0, 0)])
    for new_font, (across, down), (before, after) in product(fonts, doubts, sides):
        slack = 0.25 * height + down
        box = layout.box((before + across, slack, after + across, slack)).model_dump()
        line = {"box": box, "format": fields, "height": round(height, 4), "font": font}
        draft = game.draft({"fonts": new_font, "numbers": {name: line}})
        drafts.append(add_digits(draft, name, labelled, insist=live))
        if not misreadings(drafts[-1], name, labelled):
            return drafts[-1]
    return min(drafts, key=lambda draft: len(misreadings(draft, name, labelled)))


def misreadings(game: Game, name: str, labelled: Labelled) -> list[str]:
    read = line_reader(game, digit_lines(game)[name]).read
    faults = (disagreements(e, texts, read(e.area).values) for e, texts in labelled)
    return list(chain.from_iterable(faults))


def widen_clipped(game: Game, area: np.ndarray) -> tuple[Game, list[str]]:
    """A draft in which the lines that `area` shows have room to spare, and those that changed."""
    reader, changes = Reader(game), {}

    def fits(line: DigitLine, before: float, after: float) -> bool:
        trial = line.model_copy(update={"box": _grown(line, before, after - _SPARE)})
        found = LineReader(trial, game.profile.fonts[line.font], reader.fonts[line.font]).read(area)
        # Scenery can pass for a glyph, but not for a known digit.
        known = bool(reader.missing_digits(line.font)) or None not in found.values.values()
        return found.present and known

    for name, line in digit_lines(game).items():
        if not fits(line, 0, 0) and (more := next((g for g in _GROWTH if fits(line, *g)), None)):
            changes[name] = {"box": {"edges": _grown(line, more[0], more[1] + 1).edges}}
    return game.draft({"numbers": changes}), list(changes)


def _grown(line: DigitLine, before: float, after: float) -> Box:
    left, top, right, bottom = line.box.edges
    left, right = round(left - before * line.height, 4), round(right + after * line.height, 4)
    return line.box.model_copy(update={"edges": (left, top, right, bottom)})


def _icon_before(place: Place, ink: Ink) -> bool:
    """Whether something in the digits' own colour stands just to their left."""
    shares = []
    for detection in place.detections:
        (left, top, _, bottom), height = detection.row.rect, round(detection.row.glyph_height)
        strip = detection.example.area[top:bottom, max(left - 2 * height, 0) : max(left - 2, 1)]
        shares.append(np.mean(ink.mask(strip, 30) > 0))
    return bool(np.median(shares) > 0.03)


def _font_for(game: Game, name: str, ink: str | tuple[str, str]) -> str:
    """Numbers of one colour are taken to share a font."""
    profile = game.profile
    if line := digit_lines(game).get(name):
        return line.font
    middle = Ink(ink).middle[None, None]
    alike = (n for n, font in profile.fonts.items() if Ink(font.ink).distance(middle).max() < 20)
    return next(alike, name if profile.fonts else "hud")


def _folder_for(game: Game, font: str) -> str:
    if known := game.profile.fonts.get(font):
        return known.folder
    used = {other.folder for other in game.profile.fonts.values()}
    names = ("digits", f"digits-{font}", *(f"digits-{font}-{n}" for n in range(2, 99)))
    unused = (folder for folder in names if folder not in used)
    return next(f for f in unused if all(game.picture(f"{f}/{d}.png") is None for d in DIGITS))
